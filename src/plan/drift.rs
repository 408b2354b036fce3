//! When a TLAS may be refitted, and when it must be rebuilt.
//!
//! A refit keeps the tree that was built for the old positions, so tracing slows as instances
//! leave them. What counts is each one's distance from there, in its own diameters, and not the
//! length of its path: things that bob in place never force a rebuild.

use glam::Vec3;

/// Squared diameters. One instance this far from where it was built stretches every node above it.
const TELEPORT_SQUARED: f32 = 4.0 * 4.0;
/// Squared diameters, as a mean over all instances. Up to here a trace is within a few percent.
const MEAN_SQUARED_LIMIT: f64 = 0.1;
/// Poses move geometry where the host cannot see, so they get a number of refits instead.
const POSED_REFITS: u32 = 64;

/// How one instance's bounds have changed since a rebuild.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Anchor {
    offset: Vec3,
    /// Of the squared radius.
    growth: f32,
    per_squared_diameter: f32,
    /// Set lazily on the first move after a rebuild, so that a rebuild visits no instance.
    rebuild: u32,
}

impl Anchor {
    #[inline]
    fn squared_drift(&self) -> f32 {
        // Unlike `max` and `min`, these need no extra instructions for NaN.
        let growth = if self.growth > 0.0 { self.growth } else { 0.0 };
        let squared = (self.offset.length_squared() + growth) * self.per_squared_diameter;
        if squared < TELEPORT_SQUARED { squared } else { TELEPORT_SQUARED }
    }
}

/// The motion since the last rebuild.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Drift {
    rebuilds: u32,
    squared_sum: f64,
    teleports: i32,
    posed_refits: u32,
}

impl Drift {
    /// Notes that an instance's centre took a `step`, and that its squared radius grew from
    /// `radius_squared()` by `growth`.
    #[inline]
    pub fn moved(
        &mut self,
        anchor: &mut Anchor,
        radius_squared: impl FnOnce() -> f32,
        step: Vec3,
        growth: f32,
    ) {
        if anchor.rebuild != self.rebuilds {
            let per_squared_diameter = 0.25 / radius_squared().max(1e-30);
            *anchor = Anchor { per_squared_diameter, rebuild: self.rebuilds, ..Default::default() };
        }
        let before = anchor.squared_drift();
        anchor.offset += step;
        anchor.growth += growth;
        let squared = anchor.squared_drift();
        self.squared_sum += f64::from(squared - before);
        self.teleports +=
            i32::from(squared == TELEPORT_SQUARED) - i32::from(before == TELEPORT_SQUARED);
    }

    /// Notes a frame in which some BLAS changed shape.
    pub fn deformed(&mut self) {
        self.posed_refits += 1;
    }

    /// Whether things have moved too far for a refit.
    pub fn is_worn(&self, instances: u32) -> bool {
        self.teleports > 0
            || self.posed_refits > POSED_REFITS
            || self.squared_sum > MEAN_SQUARED_LIMIT * f64::from(instances)
    }

    /// Notes a rebuild.
    pub fn reset(&mut self) {
        *self = Self { rebuilds: self.rebuilds.wrapping_add(1), ..Self::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Moves the first `movers` of 100 instances, one unit wide, along `path`. Says which steps rebuild.
    fn rebuilds(movers: usize, path: &[f32]) -> Vec<bool> {
        let (mut drift, mut anchors) = (Drift::default(), vec![Anchor::default(); movers]);
        drift.reset();
        let frame = |step: &[f32]| {
            for anchor in &mut anchors {
                drift.moved(anchor, || 0.25, Vec3::X * (step[1] - step[0]), 0.0);
            }
            drift.is_worn(100).then(|| drift.reset()).is_some()
        };
        path.windows(2).map(frame).collect()
    }

    #[test]
    fn bobbing_only_refits() {
        assert!(!rebuilds(100, &[0.0, 0.3].repeat(500)).contains(&true));
    }

    #[test]
    fn small_steps_add_up_to_a_rebuild_and_start_afresh() {
        assert_eq!(rebuilds(100, &[0.0, 0.2, 0.4, 0.6, 0.8]), [false, true, false, true]);
    }

    #[test]
    fn one_teleport_rebuilds() {
        assert_eq!(rebuilds(1, &[0.0, 2.0, 50.0, 51.0]), [false, true, false]);
    }
}
