//! The sky: what a ray that hits nothing sees, and the ambient light at hits.

use std::f32::consts::TAU;

use glam::{Vec3, Vec4};
use half::{f16, slice::HalfFloatSliceExt};
use wgpu::TextureFormat;

use super::sky_table;
use crate::{
    Result,
    error::check_numbers,
    gpu::{
        Gpu,
        mips::{Level, check_image},
    },
};

/// Linear radiance from every direction. For a cube map or a sky model, use [`Hooks::miss`](crate::Hooks::miss).
#[derive(Clone, Copy, Debug)]
pub enum Environment<'a> {
    /// The same all round.
    Uniform([f32; 3]),
    /// A panorama with +Y at the top, +X in the middle, and +Z three quarters across.
    Equirectangular {
        /// Width and height.
        size: [u32; 2],
        /// Row by row from the top.
        pixels: &'a [[f32; 3]],
    },
}

/// Coefficients of 1, y, z, x, xy, yz, 3z² - 1, xz and x² - y² that give a white diffuse surface's
/// radiance from its normal.
pub(crate) type Irradiance = [Vec4; 9];

/// The largest levels that the harmonics, and the table of bright parts, are made from.
const HARMONICS_SIZE: [u32; 2] = [128, 64];
const TABLE_SIZE: [u32; 2] = [512, 256];
/// The brightest texel is stored as at most this, which half floats hold.
const STORED_PEAK: f32 = 32768.0;

/// The share of the sphere that lies above a height in a panorama, from 0 at the top to 1.
pub(super) fn share_above(v: f64) -> f64 {
    (v * std::f64::consts::FRAC_PI_2).sin().powi(2)
}

/// For each of `to` texels along an axis: the first of `from` texels that it overlaps, and the
/// share that each has in it. `measure` is the area up to a position between 0 and 1.
fn overlaps(from: u32, to: u32, measure: fn(f64) -> f64) -> Vec<(usize, Vec<f32>)> {
    let edge = |at: u32, count: u32| measure(f64::from(at) / f64::from(count));
    let spans = (0..to).map(|at| {
        let (start, end) = (edge(at, to), edge(at + 1, to));
        let overlap = |old| edge(old + 1, from).min(end) - edge(old, from).max(start);
        let sources = at * from / to..((at + 1) * from).div_ceil(to);
        (sources.start as usize, sources.map(|old| (overlap(old) / (end - start)) as f32).collect())
    });
    spans.collect()
}

/// Gives a panorama another size. Each texel counts by its solid angle, so no energy is lost or gained.
fn resample(from: [u32; 2], texel: impl Fn(usize) -> Vec4, size: [u32; 2]) -> Level {
    let columns = overlaps(from[0], size[0], |u| u);
    let mut texels = vec![Vec4::ZERO; size[0] as usize * size[1] as usize];
    let rows = overlaps(from[1], size[1], share_above);
    for (row, (top, heights)) in texels.chunks_mut(columns.len()).zip(rows) {
        for (y, height) in (top..).zip(heights) {
            for (sum, (left, widths)) in row.iter_mut().zip(&columns) {
                let sources = (y * from[0] as usize + left..).zip(widths);
                *sum += height * sources.map(|(at, width)| texel(at) * width).sum::<Vec4>();
            }
        }
    }
    Level { size, texels }
}

/// Projects onto spherical harmonics and convolves with the cosine, after Ramamoorthi and
/// Hanrahan, "An Efficient Representation for Irradiance Environment Maps" (2001).
fn irradiance(level: &Level) -> Irradiance {
    // Each basis function's squared norm, times the cosine's response in its band, times 4π.
    const SCALES: [f32; 9] = [1.0, 2.0, 2.0, 2.0, 3.75, 3.75, 0.3125, 3.75, 0.9375];
    let [width, height] = HARMONICS_SIZE;
    let grid = resample(level.size, |at| level.texels[at], HARMONICS_SIZE);
    let mut sums = [Vec4::ZERO; 9];
    for (row, texels) in (0..).zip(grid.texels.chunks(width as usize)) {
        let [top, bottom] =
            [row, row + 1].map(|row| share_above(f64::from(row) / f64::from(height)));
        let (y, area) = ((1.0 - top - bottom) as f32, (bottom - top) as f32 / width as f32);
        let ring = (1.0 - y * y).sqrt();
        for (column, radiance) in (0..).zip(texels) {
            let (sin, cos) = (((column as f32 + 0.5) / width as f32 - 0.5) * TAU).sin_cos();
            let (x, z) = (ring * cos, ring * sin);
            let basis = [1.0, y, z, x, x * y, y * z, 3.0 * z * z - 1.0, x * z, x * x - y * y];
            sums.iter_mut().zip(basis).for_each(|(sum, value)| *sum += radiance * (value * area));
        }
    }
    std::array::from_fn(|at| sums[at] * SCALES[at])
}

#[derive(Debug)]
pub(crate) struct Sky {
    pub view: wgpu::TextureView,
    /// What to multiply `view` by. A power of two.
    pub scale: f32,
    pub irradiance: Irradiance,
    /// `rt_sky_table` in WGSL. It is all zeros unless the sky `has_bright_parts`.
    pub table: wgpu::TextureView,
    pub has_bright_parts: bool,
}

impl Sky {
    /// Bright parts are looked for only if the sky `is_sampled`.
    pub(super) fn new(gpu: &Gpu, environment: Environment, is_sampled: bool) -> Result<Self> {
        let (size, pixels) = match &environment {
            Environment::Uniform(radiance) => ([1, 1], std::slice::from_ref(radiance)),
            Environment::Equirectangular { size, pixels } => (*size, *pixels),
        };
        check_image(gpu, size, pixels.len())?;
        let mut peak = Vec3::splat(1e-20);
        for (index, pixel) in pixels.iter().enumerate() {
            check_numbers("environment pixel", index, pixel)?;
            peak = peak.max(Vec3::from(*pixel));
        }
        let scale = peak.max_element().log2().ceil().exp2() / STORED_PEAK;
        let texel = |at: usize| Vec3::from(pixels[at]).max(Vec3::ZERO).extend(0.0);
        let halves = |texel: Vec4| {
            let mut halves = [f16::ZERO; 4];
            halves.convert_from_f32_slice((texel * scale.recip()).as_ref());
            halves
        };

        let halved = |size: [u32; 2]| (size != [1, 1]).then(|| size.map(|side| (side / 2).max(1)));
        let fits = |size: [u32; 2]| size[0] <= TABLE_SIZE[0] && size[1] <= TABLE_SIZE[1];
        let mut small = fits(size).then(|| resample(size, texel, size));
        let mut levels: Vec<Vec<_>> = vec![(0..pixels.len()).map(texel).map(halves).collect()];
        let second = halved(size).map(|half| resample(size, texel, half));
        let next =
            |level: &Level| Some(resample(level.size, |at| level.texels[at], halved(level.size)?));
        for level in std::iter::successors(second, next) {
            levels.push(level.texels.iter().copied().map(halves).collect());
            small = small.or(fits(level.size).then_some(level));
        }
        let small = small.expect("the last level is 1×1");
        let table = is_sampled.then(|| sky_table::build(&small)).flatten();
        let has_bright_parts = table.is_some();
        let table = table.unwrap_or_else(|| Level { size: [1, 1], texels: vec![Vec4::ZERO] });

        let bytes: Vec<&[u8]> = levels.iter().map(|level| bytemuck::cast_slice(level)).collect();
        let entries: &[u8] = bytemuck::cast_slice(&table.texels);
        gpu.checked(|| {
            Ok(Self {
                view: gpu.texture_with("rt sky", size, TextureFormat::Rgba16Float, &bytes),
                scale,
                irradiance: irradiance(&small),
                table: gpu.texture_with(
                    "rt sky table",
                    table.size,
                    TextureFormat::Rgba32Float,
                    &[entries],
                ),
                has_bright_parts,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bright_texel_keeps_its_energy_at_any_size() {
        let from = [37, 19];
        for row in [0, 1, 9, 18] {
            let texel = |at: usize| Vec4::splat(f32::from(at == row * 37 + 36));
            let area =
                (share_above((row + 1) as f64 / 19.0) - share_above(row as f64 / 19.0)) / 37.0;
            for size in [[18, 9], [4, 2], [1, 1], from] {
                let mean = irradiance(&resample(from, texel, size))[0].x;
                assert!((f64::from(mean) / area - 1.0).abs() < 1e-3, "row {row} at {size:?}");
            }
        }
    }
}
