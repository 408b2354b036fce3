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

use super::view::ViewFrame;
use crate::{
    Result,
    gpu::{Gpu, texture_descriptor},
};

const WORD: TextureFormat = TextureFormat::R32Uint;
const TWO_WORDS: TextureFormat = TextureFormat::Rgba16Uint;
const RADIANCE: TextureFormat = TextureFormat::Rgba16Float;
/// For each pixel of [`Targets::sums`].
pub(super) const SUM_BYTES: u64 = 16;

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
    pub size: [u32; 2],
    pub guides: PingPong,
    pub states: PingPong,
    pub samples: TextureView,
    pub image: TextureView,
    pub history: TextureView,
    /// The size of the trace's launch, and the length of the ray list.
    pub ray_count: wgpu::Buffer,
    /// For reference quality only.
    pub sums: Option<wgpu::Buffer>,
    /// For the diffuse output only.
    pub irradiance: Option<TextureView>,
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
        Self {
            size,
            guides: pair("rt guide", TWO_WORDS),
            states: pair("rt history state", WORD),
            samples: texture("rt samples", TWO_WORDS),
            image: texture("rt reflections", RADIANCE),
            history: texture("rt history", RADIANCE),
            ray_count: gpu.buffer("rt ray count", 16, count_usage),
            sums: has_sums.then(|| gpu.buffer("rt sums", sum_bytes, BufferUsages::STORAGE)),
            irradiance: None,
        }
    }

    pub fn add_irradiance(&mut self, gpu: &Gpu) -> Result<()> {
        let create = || Ok(storage_texture(gpu, "rt irradiance", self.size, RADIANCE));
        self.irradiance = Some(gpu.checked(create)?);
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        let single = [&self.samples, &self.image, &self.history];
        let views =
            self.guides.0.iter().chain(&self.states.0).chain(single).chain(&self.irradiance);
        let textures = views.map(|view| {
            view.texture().format().theoretical_memory_footprint(view.texture().size())
        });
        textures.chain(self.sums.iter().map(wgpu::Buffer::size)).sum()
    }
}
