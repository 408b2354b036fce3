//! A view's own textures and buffers, as `targets.wgsl` declares and explains them.

use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureView};

use crate::gpu::{Gpu, Slot, texture_descriptor};

/// In the order of the bindings.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Guide,
    GuideOut,
    PreviousGuide,
    Samples,
    SamplesOut,
    Image,
    ImageOut,
    History,
    HistoryOut,
    State,
    StateOut,
    PreviousState,
    Queue,
    QueueOut,
    Sums,
}

const WORD: TextureFormat = TextureFormat::R32Uint;
const TWO_WORDS: TextureFormat = TextureFormat::Rg32Uint;
const RADIANCE: TextureFormat = TextureFormat::Rgba16Float;
pub(super) const SUM_BYTES: u64 = 16;

/// The layout of a pass that uses `targets`.
pub(super) fn layout(
    gpu: &Gpu,
    label: &str,
    stages: wgpu::ShaderStages,
    targets: &[Target],
) -> wgpu::BindGroupLayout {
    use Target::*;
    let slot = |target| match target {
        Guide | PreviousGuide | Samples | State | PreviousState => Slot::Integers,
        Image | History => Slot::Filtered,
        GuideOut | SamplesOut => Slot::Written(TWO_WORDS),
        ImageOut | HistoryOut => Slot::Written(RADIANCE),
        StateOut => Slot::Written(WORD),
        Queue => Slot::Read,
        QueueOut | Sums => Slot::ReadWrite,
    };
    gpu.layout(label, stages, targets.iter().map(|&target| (target as u32, slot(target))))
}

#[derive(Debug)]
pub(super) struct Targets {
    pub size: [u32; 2],
    /// This frame's, then the last one's.
    guides: [TextureView; 2],
    states: [TextureView; 2],
    samples: TextureView,
    pub image: TextureView,
    history: TextureView,
    pub queue: wgpu::Buffer,
    /// For reference quality only.
    pub sums: Option<wgpu::Buffer>,
}

impl Targets {
    pub fn new(gpu: &Gpu, size: [u32; 2], has_sums: bool) -> Self {
        let texture = |label, format| {
            let usage = wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_SRC;
            gpu.device
                .create_texture(&texture_descriptor(label, size, format, usage))
                .create_view(&Default::default())
        };
        let queue_usage = BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::COPY_DST;
        let sum_bytes = u64::from(size[0]) * u64::from(size[1]) * SUM_BYTES;
        Self {
            size,
            guides: [(); 2].map(|()| texture("rt guide", TWO_WORDS)),
            states: [(); 2].map(|()| texture("rt state", WORD)),
            samples: texture("rt samples", TWO_WORDS),
            image: texture("rt reflections", RADIANCE),
            history: texture("rt history", RADIANCE),
            queue: gpu.buffer("rt ray queue", 16, queue_usage),
            sums: has_sums.then(|| gpu.buffer("rt sums", sum_bytes, BufferUsages::STORAGE)),
        }
    }

    pub fn bytes(&self) -> u64 {
        let views = self.guides.iter().chain(&self.states).chain([
            &self.samples,
            &self.image,
            &self.history,
        ]);
        let textures = views.map(|view| {
            view.texture().format().theoretical_memory_footprint(view.texture().size())
        });
        textures.chain(self.sums.iter().map(wgpu::Buffer::size)).sum()
    }

    pub fn advance(&mut self) {
        self.guides.reverse();
        self.states.reverse();
    }

    pub fn group(
        &self,
        gpu: &Gpu,
        layout: &wgpu::BindGroupLayout,
        targets: &[Target],
    ) -> wgpu::BindGroup {
        use Target::*;
        let resource = |target| {
            Some(BindingResource::TextureView(match target {
                Guide | GuideOut => &self.guides[0],
                PreviousGuide => &self.guides[1],
                Samples | SamplesOut => &self.samples,
                Image | ImageOut => &self.image,
                History | HistoryOut => &self.history,
                State | StateOut => &self.states[0],
                PreviousState => &self.states[1],
                Queue | QueueOut => return Some(self.queue.as_entire_binding()),
                Sums => return self.sums.as_ref().map(wgpu::Buffer::as_entire_binding),
            }))
        };
        gpu.group(
            "rt targets",
            layout,
            targets.iter().filter_map(|&target| Some((target as u32, resource(target)?))),
        )
    }
}
