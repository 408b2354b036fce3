//! The table that samples the bright parts of the sky, by Vose's form of the alias method.
//!
//! Only what stands above the rest is sampled, as lobes find the rest themselves (Karlík et al.,
//! "MIS Compensation", 2019).

use glam::Vec4;

use super::{LUMINANCE, environment::share_above};
use crate::gpu::mips::Level;

/// Light above this multiple of the sky's mean is bright.
const BRIGHT: f64 = 4.0;
/// A sky with less than this share of its energy in bright parts is not worth a shadow ray.
const LEAST_SHARE: f64 = 0.05;
/// Filtering spreads a texel's light into its neighbours, so each is given this share of its weight.
const MARGIN: f64 = 0.125;

/// For each texel of `sky`: the chance of keeping it, its alias, and the density of each per steradian.
pub(super) fn build(sky: &Level) -> Option<Level> {
    let [width, height] = sky.size.map(|side| side as usize);
    let edges: Vec<_> = (0..=height).map(|row| share_above(row as f64 / height as f64)).collect();
    let area = |at: usize| (edges[at / width + 1] - edges[at / width]) / width as f64;
    let integrate =
        |values: &[f64]| (0..).zip(values).map(|(at, value)| value * area(at)).sum::<f64>();

    let luminance = |texel: &Vec4| f64::from(texel.truncate().dot(LUMINANCE));
    let mut bright: Vec<_> = sky.texels.iter().map(luminance).collect();
    let mean = integrate(&bright);
    bright.iter_mut().for_each(|value| *value = (*value - BRIGHT * mean).max(0.0));
    if integrate(&bright) <= LEAST_SHARE * mean {
        return None;
    }
    let spread = |values: Vec<f64>, neighbours: &dyn Fn(usize) -> [usize; 2]| -> Vec<f64> {
        let around = |at| neighbours(at).map(|other| values[other]).iter().sum::<f64>();
        (0..values.len())
            .map(|at| values[at] * (1.0 - 2.0 * MARGIN) + MARGIN * around(at))
            .collect()
    };
    let across =
        spread(bright, &|at| [1, width - 1].map(|step| at - at % width + (at + step) % width));
    let count = across.len();
    let weights = spread(across, &|at| {
        [at.checked_sub(width), Some(at + width).filter(|&below| below < count)]
            .map(|other| other.unwrap_or(at))
    });

    let total = integrate(&weights);
    let density = |at: usize| (weights[at] / total / (4.0 * std::f64::consts::PI)) as f32;
    let mut shares: Vec<_> =
        (0..count).map(|at| weights[at] * area(at) / total * count as f64).collect();
    let heaviest = (0..count).max_by(|&a, &b| shares[a].total_cmp(&shares[b]))?;
    let (mut light, mut heavy): (Vec<_>, Vec<_>) = (0..count).partition(|&at| shares[at] < 1.0);
    let mut aliases = vec![heaviest; count];
    while let (Some(at), Some(&donor)) = (light.pop(), heavy.last()) {
        aliases[at] = donor;
        shares[donor] -= 1.0 - shares[at];
        if shares[donor] < 1.0 {
            light.extend(heavy.pop());
        }
    }
    let entry = |at: usize| {
        Vec4::new(shares[at] as f32, aliases[at] as f32, density(at), density(aliases[at]))
    };
    Some(Level { size: sky.size, texels: (0..count).map(entry).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sky(radiance: impl Fn(usize) -> f32) -> Level {
        Level { size: [16, 8], texels: (0..128).map(|at| Vec4::splat(radiance(at))).collect() }
    }

    #[test]
    fn each_texel_is_drawn_with_the_density_that_the_table_states() {
        let table = build(&sky(|at| {
            [(3, 900.0), (70, 300.0)].iter().find(|sun| sun.0 == at).map_or(1.0, |sun| sun.1)
        }));
        let (entries, mut chances) = (table.unwrap().texels, [0.0; 128]);
        for (at, entry) in entries.iter().enumerate() {
            chances[at] += entry.x.min(1.0) / 128.0;
            chances[entry.y as usize] += (1.0 - entry.x.min(1.0)) / 128.0;
            assert_eq!(entry.w, entries[entry.y as usize].z);
        }
        for (at, entry) in entries.iter().enumerate() {
            let [top, bottom] =
                [0, 1].map(|edge| share_above((at / 16 + edge) as f64 / 8.0) as f32);
            let steradians = (bottom - top) / 16.0 * 4.0 * std::f32::consts::PI;
            assert!((chances[at] - entry.z * steradians).abs() < 1e-5, "texel {at}");
        }
        assert!(chances[3] > 0.1 && chances[70] > 0.1 && chances[100] == 0.0);
    }

    #[test]
    fn an_even_or_black_sky_has_no_table() {
        assert!(
            build(&sky(|at| 1.0 + (at % 3) as f32)).is_none() && build(&sky(|_| 0.0)).is_none()
        );
    }
}
