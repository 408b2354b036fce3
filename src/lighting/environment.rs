//! What a host can give as the sky.

use glam::{Mat3, Vec3};
use wgpu::TextureView;

use crate::{
    Error, Matrix, Result,
    error::{check_numbers, ensure},
};

/// Linear radiance from every direction. For a sky model, use [`Hooks::miss`](crate::Hooks::miss).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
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
    /// Such a panorama in a 2D texture of any float format.
    Panorama(SkyTexture<'a>),
    /// A cube view of a filterable texture. It is kept at up to 1,024 texels a face.
    CubeMap(SkyTexture<'a>),
}

/// A sky that is already on the GPU. It is read when the next frame's [`Builds`](crate::Builds)
/// run, so set it again whenever its contents change, on every frame if need be.
#[derive(Clone, Copy, Debug)]
pub struct SkyTexture<'a> {
    /// Only its first level is read. What is not finite counts as black.
    pub view: &'a TextureView,
    /// From its directions to the world's. It may mirror them too.
    pub rotation: Matrix,
    /// What to multiply it by.
    pub intensity: f32,
}

impl<'a> SkyTexture<'a> {
    /// As it is.
    pub fn new(view: &'a TextureView) -> Self {
        Self { view, rotation: Matrix::IDENTITY, intensity: 1.0 }
    }

    /// Checks it, and returns the way back from the world's directions.
    pub(super) fn sky_from_world(&self) -> Result<Mat3> {
        check_numbers("sky intensity", 0, &[self.intensity])?;
        self.rotation.check_affine("sky rotation", 0)?;
        let inverse = Mat3::from_mat4(self.rotation.0).inverse();
        ensure!(inverse.is_finite(), "the sky's rotation is singular");
        Ok(inverse)
    }

    /// A browser would find these faults too late to refuse the call.
    pub(super) fn check_texture(&self, features: wgpu::Features, is_cube: bool) -> Result<()> {
        let (texture, format) = (self.view.texture(), self.view.texture().format());
        let is_plain = texture.dimension() == wgpu::TextureDimension::D2
            && texture.sample_count() == 1
            && texture.usage().contains(wgpu::TextureUsages::TEXTURE_BINDING);
        ensure!(is_plain, "a sky texture must be 2D, with one sample and TEXTURE_BINDING");
        let Some(wgpu::TextureSampleType::Float { filterable }) =
            format.sample_type(None, Some(features))
        else {
            return Err(Error::Invalid(format!("a sky texture must hold floats, not {format:?}")));
        };
        ensure!(!is_cube || filterable, "a cube map must be filterable, and {format:?} is not");
        ensure!(!is_cube || texture.depth_or_array_layers() >= 6, "a cube map needs six layers");
        Ok(())
    }
}

/// Checks `pixels`, and returns the largest of their channels.
pub(super) fn peak(pixels: &[[f32; 3]]) -> Result<f32> {
    let mut peak = Vec3::ZERO;
    for (index, pixel) in pixels.iter().enumerate() {
        check_numbers("environment pixel", index, pixel)?;
        peak = peak.max(Vec3::from(*pixel));
    }
    Ok(peak.max_element())
}
