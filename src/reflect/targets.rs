//! A view's own textures and buffers. To save memory, most hold different things in turn:
//!
//! | | classify | trace | accumulate | filter along | filter across | match samples |
//! | --- | --- | --- | --- | --- | --- | --- |
//! | `guides` | guide | | | | | |
//! | `samples` | | samples | | half blurred | | matches |
//! | `image` | detail | | accumulated | | output | |
//! | `history` | | | | history | | |
//! | `states` | ray list | | history state | | | |

use wgpu::{BufferUsages, TextureFormat, TextureView};

use super::{Settings, passes::TILE_SIDE, view::ViewFrame};
use crate::{
    Result,
    gpu::{Gpu, texture_descriptor},
};

const WORD: TextureFormat = TextureFormat::R32Uint;
const TWO_WORDS: TextureFormat = TextureFormat::Rgba16Uint;
const RADIANCE: TextureFormat = TextureFormat::Rgba16Float;
const DISTANCE: TextureFormat = TextureFormat::R32Float;
/// For each pixel of [`Targets::sums`].
pub(super) const SUM_BYTES: u64 = 16;
/// For each tile of [`Targets::residuals`].
const RESIDUAL_BYTES: u64 = 32;

/// Two textures that swap roles on each frame.
#[derive(Debug)]
pub(super) struct PingPong([TextureView; 2]);

impl PingPong {
    pub fn current(&self, frame: &ViewFrame) -> &TextureView {
        &self.0[frame.number as usize % 2]
    }

    pub fn previous(&self, frame: &ViewFrame) -> &TextureView {
        &self.0[1 - frame.number as usize % 2]
    }
}

#[derive(Debug)]
pub(super) struct Targets {
    /// At least that of the viewport.
    pub size: [u32; 2],
    pub guides: PingPong,
    pub states: PingPong,
    pub samples: TextureView,
    pub image: TextureView,
    pub history: TextureView,
    /// The size of the trace's launch, and the length of the ray list.
    pub ray_count: wgpu::Buffer,
    /// What `residuals.wgsl` keeps for each tile.
    pub residuals: wgpu::Buffer,
    /// For reference quality only.
    pub sums: Option<wgpu::Buffer>,
    /// For the diffuse output only.
    pub irradiance: Option<TextureView>,
    /// For the output of hit distances only.
    pub hit_distance: Option<TextureView>,
}

fn storage_texture(gpu: &Gpu, label: &str, size: [u32; 2], format: TextureFormat) -> TextureView {
    let usage = wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_SRC;
    gpu.device
        .create_texture(&texture_descriptor(label, size, format, usage))
        .create_view(&Default::default())
}

impl Targets {
    pub fn new(gpu: &Gpu, size: [u32; 2], has_sums: bool) -> Self {
        let texture = |label, format| storage_texture(gpu, label, size, format);
        let pair = |label, format| PingPong([(); 2].map(|()| texture(label, format)));
        let count_usage = BufferUsages::STORAGE
            | BufferUsages::UNIFORM
            | BufferUsages::INDIRECT
            | BufferUsages::COPY_DST;
        let sum_bytes = u64::from(size[0]) * u64::from(size[1]) * SUM_BYTES;
        let tiles: u64 = size.iter().map(|side| u64::from(side.div_ceil(TILE_SIDE))).product();
        Self {
            size,
            guides: pair("rt guide", TWO_WORDS),
            states: pair("rt history state", WORD),
            samples: texture("rt samples", TWO_WORDS),
            image: texture("rt reflections", RADIANCE),
            history: texture("rt history", RADIANCE),
            ray_count: gpu.buffer("rt ray count", 16, count_usage),
            residuals: gpu.buffer("rt residuals", tiles * RESIDUAL_BYTES, BufferUsages::STORAGE),
            sums: has_sums.then(|| gpu.buffer("rt sums", sum_bytes, BufferUsages::STORAGE)),
            irradiance: None,
            hit_distance: None,
        }
    }

    /// Makes the optional outputs that `settings` asks for, and drops the others.
    pub fn fit_outputs(&mut self, gpu: &Gpu, settings: &Settings) -> Result<()> {
        for (output, is_wanted, label, format) in [
            (&mut self.irradiance, settings.diffuse, "rt irradiance", RADIANCE),
            (&mut self.hit_distance, settings.hit_distance, "rt hit distance", DISTANCE),
        ] {
            if output.is_some() != is_wanted {
                let create =
                    || Ok(is_wanted.then(|| storage_texture(gpu, label, self.size, format)));
                *output = gpu.checked(create)?;
            }
        }
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        let single = [&self.samples, &self.image, &self.history];
        let optional = self.irradiance.iter().chain(&self.hit_distance);
        let views = self.guides.0.iter().chain(&self.states.0).chain(single).chain(optional);
        let textures = views.map(|view| {
            view.texture().format().theoretical_memory_footprint(view.texture().size())
        });
        textures.chain(self.sums.iter().chain([&self.residuals]).map(wgpu::Buffer::size)).sum()
    }
}
