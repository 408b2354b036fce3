//! The sky: what a ray that hits nothing sees, and the ambient light at hits.

use std::f32::consts::{PI, TAU};

use glam::{Vec3, Vec4};
use half::{f16, slice::HalfFloatSliceExt};

use super::mips::{Level, check_image, smaller_levels};
use crate::{Result, Scene, error::check_numbers, gpu::Gpu};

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
pub(super) type Irradiance = [Vec4; 9];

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

pub(super) fn upload(
    gpu: &Gpu,
    size: [u32; 2],
    pixels: &[[f32; 3]],
) -> (wgpu::TextureView, Irradiance) {
    let texel = |&pixel: &[f32; 3]| {
        Vec3::from(pixel).clamp(Vec3::ZERO, Vec3::splat(f16::MAX.into())).extend(1.0)
    };
    let mut levels = vec![Level { size, texels: pixels.iter().map(texel).collect() }];
    levels.extend(smaller_levels(size, |at| levels[0].texels[at]).collect::<Vec<_>>());
    let small = levels.iter().position(|level| level.size[0] <= 128 && level.size[1] <= 64);
    let halves = |level: &Level| {
        let mut halves = vec![f16::ZERO; 4 * level.texels.len()];
        halves.convert_from_f32_slice(bytemuck::cast_slice(&level.texels));
        bytemuck::cast_slice(&halves).to_vec()
    };
    let bytes: Vec<Vec<u8>> = levels.iter().map(halves).collect();
    let view = gpu.texture_with("rt environment", size, wgpu::TextureFormat::Rgba16Float, &bytes);
    (view, irradiance(&levels[small.unwrap_or(0)]))
}

impl Scene {
    /// Replaces the sky.
    pub fn set_environment(&mut self, environment: Environment) -> Result<()> {
        let (size, pixels) = match &environment {
            Environment::Uniform(radiance) => ([1, 1], std::slice::from_ref(radiance)),
            Environment::Equirectangular { size, pixels } => (*size, *pixels),
        };
        check_image(&self.gpu, size, pixels.len())?;
        (0..)
            .zip(pixels)
            .try_for_each(|(index, pixel)| check_numbers("environment pixel", index, pixel))?;
        (self.lighting.sky, self.lighting.irradiance) =
            self.gpu.checked(|| Ok(upload(&self.gpu, size, pixels)))?;
        self.lighting.is_dirty = true;
        self.textures.is_dirty = true;
        Ok(())
    }
}
