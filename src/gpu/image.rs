//! Images in the host's memory: their check, and box-filtered mip levels.

use std::sync::LazyLock;

use glam::{Vec3A, Vec4, Vec4Swizzles};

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

type Texel = [u8; 4];

/// The levels below an image. With `srgb`, colour is averaged as light, and weighed by alpha so
/// that a clear texel's does not bleed into them.
pub(crate) fn smaller_levels(size: [u32; 2], texels: &[Texel], srgb: bool) -> Vec<Vec<Texel>> {
    let (mut size, mut levels) = (size.map(|side| side as usize), Vec::<Vec<_>>::new());
    let tables = &*SRGB;
    while size != [1, 1] {
        let last = levels.last().map_or(texels, |level| level);
        levels.push(match srgb {
            true => halve(size[0], last, |square| tables.mean(square)),
            false => halve(size[0], last, plain_mean),
        });
        size = size.map(|side| (side / 2).max(1));
    }
    levels
}

/// A side of 1 stays 1.
fn halve(width: usize, texels: &[Texel], mean: impl Fn([Texel; 4]) -> Texel) -> Vec<Texel> {
    if width == 1 || width == texels.len() {
        return texels.as_chunks().0.iter().map(|&[a, b]| mean([a, b, a, b])).collect();
    }
    let mut half = Vec::with_capacity(texels.len() / 4);
    for rows in texels.chunks_exact(2 * width) {
        let (top, bottom) = rows.split_at(width);
        let squares = top.as_chunks().0.iter().zip(bottom.as_chunks().0);
        half.extend(squares.map(|(&[a, b], &[c, d])| mean([a, b, c, d])));
    }
    half
}

fn plain_mean(square: [Texel; 4]) -> Texel {
    let sum = |channel| square.iter().map(|texel: &Texel| u16::from(texel[channel])).sum::<u16>();
    std::array::from_fn(|channel| ((sum(channel) + 2) / 4) as u8)
}

struct SrgbTables {
    to_linear: [f32; 256],
    /// By the square root of the linear value.
    from_root: [u8; 4096],
}

static SRGB: LazyLock<SrgbTables> = LazyLock::new(|| {
    let decode = |c: f32| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) };
    let encode =
        |c: f32| if c <= 0.003_130_8 { c * 12.92 } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 };
    let byte = |root: usize| (encode((root as f32 / 4095.0).powi(2)) * 255.0).round() as u8;
    SrgbTables {
        to_linear: std::array::from_fn(|byte| decode(byte as f32 / 255.0)),
        from_root: std::array::from_fn(byte),
    }
});

impl SrgbTables {
    #[inline]
    fn mean(&self, square: [Texel; 4]) -> Texel {
        /// Added to alpha, so that a square with none keeps a colour.
        const LEAST_WEIGHT: f32 = 0.01;
        let linear = |byte: u8| self.to_linear[usize::from(byte)];
        let weighed = |[r, g, b, a]: Texel| {
            Vec4::new(linear(r), linear(g), linear(b), 1.0) * (f32::from(a) + LEAST_WEIGHT)
        };
        let sum: Vec4 = square.into_iter().map(weighed).sum();
        let roots = (Vec3A::from_vec4(sum / sum.wwww()).sqrt() * 4095.0 + 0.5).to_array();
        let [r, g, b] = roots.map(|root| self.from_root[(root as usize).min(4095)]);
        [r, g, b, (sum.w / 4.0 + 0.5) as u8]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_have_the_sizes_of_a_textures_and_keep_a_flat_colour() {
        for (size, lengths) in [([5, 3], &[2, 1][..]), ([1, 6], &[3, 1]), ([9, 1], &[4, 2, 1])] {
            for (byte, srgb) in (0..=255).flat_map(|byte| [(byte, false), (byte, true)]) {
                let texel = [byte, 255 - byte, byte, byte];
                let levels = smaller_levels(size, &vec![texel; (size[0] * size[1]) as usize], srgb);
                assert_eq!(levels, Vec::from_iter(lengths.iter().map(|&count| vec![texel; count])));
            }
        }
    }

    #[test]
    fn colour_is_averaged_as_light_and_a_clear_texel_adds_none() {
        let image = [[255, 0, 0, 255], [0, 0, 0, 255], [0, 255, 0, 0], [0, 255, 0, 0]];
        assert_eq!(smaller_levels([2, 2], &image, true), [[[188, 0, 0, 128]]]);
        assert_eq!(smaller_levels([2, 2], &image, false), [[[64, 128, 0, 128]]]);
    }
}
