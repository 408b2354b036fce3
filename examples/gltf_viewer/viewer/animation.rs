//! Sampling a glTF animation.

use anyhow::{Context, Result, ensure};
use glam::DQuat;
use gltf::animation::{Interpolation, Property};

use super::file::File;

pub struct Channel {
    pub node: usize,
    pub property: Property,
    interpolation: Interpolation,
    times: Vec<f64>,
    values: Vec<f64>,
    width: usize,
}

#[derive(Default)]
pub struct Animation {
    pub channels: Vec<Channel>,
    pub duration: f64,
}

impl Animation {
    /// The one with this name or index; by default the first, if there is any.
    pub fn choose(file: &File, wanted: Option<&str>) -> Result<Self> {
        let all = &file.document.as_json().animations;
        let source = match wanted {
            None => all.first(),
            Some(wanted) => {
                let named = all.iter().find(|animation| animation.name.as_deref() == Some(wanted));
                let names: Vec<_> = all
                    .iter()
                    .map(|animation| animation.name.as_deref().unwrap_or("unnamed"))
                    .collect();
                let found = named.or_else(|| all.get(wanted.parse::<usize>().ok()?));
                Some(
                    found.with_context(|| {
                        format!("it has no animation {wanted:?}; it has {names:?}")
                    })?,
                )
            }
        };
        let Some(source) = source else { return Ok(Self::default()) };
        let mut animation = Self::default();
        for channel in &source.channels {
            use gltf::json::validation::Checked::Valid;
            let sampler = source
                .samplers
                .get(channel.sampler.value())
                .context("an animation channel has no sampler")?;
            let (Valid(property), Valid(interpolation)) =
                (channel.target.path, sampler.interpolation)
            else {
                continue;
            };
            let read = |index: usize| {
                file.read(
                    &file
                        .document
                        .accessors()
                        .nth(index)
                        .context("a keyframe accessor is missing")?,
                    |value| value,
                )
            };
            let (times, values) = (read(sampler.input.value())?, read(sampler.output.value())?);
            let keys =
                times.len() * if interpolation == Interpolation::CubicSpline { 3 } else { 1 };
            let width = match property {
                Property::Translation | Property::Scale => 3,
                Property::Rotation => 4,
                Property::MorphTargetWeights => values.len() / keys.max(1),
            };
            ensure!(
                keys > 0 && values.len() == keys * width,
                "an animation's times and values do not match"
            );
            let node = channel.target.node.value();
            ensure!(
                node < file.document.nodes().len(),
                "an animation moves node {node}, which does not exist"
            );
            animation.duration = times.iter().copied().fold(animation.duration, f64::max);
            animation.channels.push(Channel {
                node,
                property,
                interpolation,
                times,
                values,
                width,
            });
        }
        Ok(animation)
    }
}

impl Channel {
    pub fn sample(&self, time: f64) -> Vec<f64> {
        let next = self.times.partition_point(|&key| key <= time);
        let (from, to) = (next.saturating_sub(1), next.min(self.times.len() - 1));
        let span = self.times[to] - self.times[from];
        let t = if span > 0.0 { (time - self.times[from]) / span } else { 0.0 };
        let key = |at: usize| &self.values[at * self.width..][..self.width];
        let blend = |terms: &[(usize, f64)]| {
            (0..self.width)
                .map(|k| terms.iter().map(|&(at, weight)| key(at)[k] * weight).sum())
                .collect()
        };
        match (self.interpolation, self.property) {
            (Interpolation::Step, _) => key(from).into(),
            (Interpolation::Linear, Property::Rotation) => {
                let [from, to] = [from, to].map(|at| DQuat::from_slice(key(at)).normalize());
                from.slerp(to, t).to_array().into()
            }
            (Interpolation::Linear, _) => blend(&[(from, 1.0 - t), (to, t)]),
            // Each key holds an in-tangent, a value and an out-tangent.
            (Interpolation::CubicSpline, _) => {
                let ease = t * t * (3.0 - 2.0 * t);
                let tangents = [span * t * (1.0 - t) * (1.0 - t), span * t * t * (t - 1.0)];
                blend(&[
                    (3 * from + 1, 1.0 - ease),
                    (3 * to + 1, ease),
                    (3 * from + 2, tangents[0]),
                    (3 * to, tangents[1]),
                ])
            }
        }
    }
}
