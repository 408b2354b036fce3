//! What a host can give as the sky.

use glam::{Mat3, Vec3};
use wgpu::TextureView;

use crate::{
    Matrix, Result,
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
        let texture = self.view.texture();
        ensure!(
            texture.sample_count() == 1
                && texture.usage().contains(wgpu::TextureUsages::TEXTURE_BINDING),
            "a sky texture must have one sample and the usage TEXTURE_BINDING"
        );
        Ok(inverse)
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
