//! Box-filtered mip levels.

use glam::Vec4;

use crate::{
    Result,
    error::{check_limit, ensure},
    gpu::Gpu,
};

pub(crate) fn check_image(gpu: &Gpu, [width, height]: [u32; 2], pixels: usize) -> Result<()> {
    let side_limit = gpu.device.limits().max_texture_dimension_2d;
    check_limit("pixels along an image's side", width.max(height).into(), side_limit)?;
    ensure!(width.min(height) > 0, "an image of {width}×{height} is empty");
    ensure!(
        pixels == width as usize * height as usize,
        "an image of {width}×{height} cannot have {pixels} pixels"
    );
    Ok(())
}

/// One mip level, in linear colour.
pub(crate) struct Level {
    pub size: [u32; 2],
    pub texels: Vec<Vec4>,
}

/// The levels below an image whose texels `texel` gives by index.
pub(crate) fn smaller_levels(
    size: [u32; 2],
    texel: impl Fn(usize) -> Vec4,
) -> impl Iterator<Item = Level> {
    std::iter::successors(halve(size, texel), |level| halve(level.size, |at| level.texels[at]))
}

fn halve(size: [u32; 2], texel: impl Fn(usize) -> Vec4) -> Option<Level> {
    if size == [1, 1] {
        return None;
    }
    let [width, height] = size.map(|side| side as usize);
    let size = size.map(|side| (side / 2).max(1));
    let mut texels = Vec::with_capacity(size[0] as usize * size[1] as usize);
    for y in 0..size[1] as usize {
        let [top, bottom] = [2 * y, (2 * y + 1).min(height - 1)].map(|y| y * width);
        texels.extend((0..size[0] as usize).map(|x| {
            let [left, right] = [2 * x, (2 * x + 1).min(width - 1)];
            (texel(top + left) + texel(top + right) + texel(bottom + left) + texel(bottom + right))
                / 4.0
        }));
    }
    Some(Level { size, texels })
}
