//! The sky: what a ray that hits nothing sees, and the ambient light at hits.

use std::f32::consts::{PI, TAU};

use glam::{Vec3, Vec4};
use half::{f16, slice::HalfFloatSliceExt};

use crate::{
    Result,
    error::check_numbers,
    gpu::{
        Gpu,
        mips::{Level, check_image, smaller_levels},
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
        /// Row by row from the top. Values are kept up to 65,504.
        pixels: &'a [[f32; 3]],
    },
}

/// Coefficients of 1, y, z, x, xy, yz, 3z² - 1, xz and x² - y² that give a white diffuse surface's
/// radiance from its normal.
pub(crate) type Irradiance = [Vec4; 9];

/// Projects onto spherical harmonics and convolves with the cosine, after Ramamoorthi and
/// Hanrahan, "An Efficient Representation for Irradiance Environment Maps" (2001).
fn irradiance(level: &Level) -> Irradiance {
    const GRID: [usize; 2] = [128, 64];
    // Each basis function's squared norm, times the cosine's response in its band, times 4π.
    const SCALES: [f32; 9] = [1.0, 2.0, 2.0, 2.0, 3.75, 3.75, 0.3125, 3.75, 0.9375];
    let [width, height] = level.size.map(|side| side as usize);
    let (mut sums, mut area) = ([Vec4::ZERO; 9], 0.0);
    for row in 0..GRID[1] {
        let (ring, y) = ((row as f32 + 0.5) / GRID[1] as f32 * PI).sin_cos();
        for column in 0..GRID[0] {
            let (sin, cos) = (((column as f32 + 0.5) / GRID[0] as f32 - 0.5) * TAU).sin_cos();
            let (x, z) = (ring * cos, ring * sin);
            let radiance = level.texels[row * height / GRID[1] * width + column * width / GRID[0]];
            let basis = [1.0, y, z, x, x * y, y * z, 3.0 * z * z - 1.0, x * z, x * x - y * y];
            sums.iter_mut().zip(basis).for_each(|(sum, value)| *sum += radiance * (value * ring));
            area += ring;
        }
    }
    std::array::from_fn(|at| sums[at] * SCALES[at] / area)
}

fn upload(gpu: &Gpu, size: [u32; 2], pixels: &[[f32; 3]]) -> Sky {
    let most = Vec3::splat(f16::MAX.into());
    let texel = |at: usize| Vec3::from(pixels[at]).clamp(Vec3::ZERO, most).extend(1.0);
    let halves = |texel: Vec4| {
        let mut halves = [f16::ZERO; 4];
        halves.convert_from_f32_slice(texel.as_ref());
        halves
    };
    let is_small = |[width, height]: [u32; 2]| width <= 128 && height <= 64;
    let mut small =
        is_small(size).then(|| Level { size, texels: (0..pixels.len()).map(texel).collect() });
    let mut levels: Vec<Vec<_>> = vec![(0..pixels.len()).map(texel).map(halves).collect()];
    for level in smaller_levels(size, texel) {
        levels.push(level.texels.iter().copied().map(halves).collect());
        small = small.or(is_small(level.size).then_some(level));
    }
    let bytes: Vec<&[u8]> = levels.iter().map(|level| bytemuck::cast_slice(level)).collect();
    let view = gpu.texture_with("rt environment", size, wgpu::TextureFormat::Rgba16Float, &bytes);
    Sky { view, irradiance: irradiance(&small.expect("the last level is 1×1")) }
}

#[derive(Debug)]
pub(crate) struct Sky {
    pub view: wgpu::TextureView,
    pub irradiance: Irradiance,
}

impl Sky {
    pub(super) fn new(gpu: &Gpu, environment: Environment) -> Result<Self> {
        let (size, pixels) = match &environment {
            Environment::Uniform(radiance) => ([1, 1], std::slice::from_ref(radiance)),
            Environment::Equirectangular { size, pixels } => (*size, *pixels),
        };
        check_image(gpu, size, pixels.len())?;
        (0..)
            .zip(pixels)
            .try_for_each(|(index, pixel)| check_numbers("environment pixel", index, pixel))?;
        gpu.checked(|| Ok(upload(gpu, size, pixels)))
    }
}
