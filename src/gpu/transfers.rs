//! Uploads, copies and dispatches, kept in order as data until a frame encodes them.
//!
//! `Queue::write_buffer` would run ahead of the copy that grows its buffer, and allocates a
//! staging buffer for each call.

use wgpu::{Buffer, BufferUsages, util::StagingBelt};

use super::{Gpu, Slot, Wgsl};
use crate::{Error, Result};

pub(crate) const STAGING_CHUNK_BYTES: u64 = 1 << 20;
/// Staging memory is given back after this many frames far below its peak.
const CALM_FRAMES: u32 = 60;
/// Threads in a kernel's workgroup, and workgroups in a row of its dispatch.
const KERNEL_WIDTH: u32 = 128;

#[derive(Debug)]
pub(crate) enum Transfer {
    Copy { from: Buffer, from_offset: u64, to: Buffer, to_offset: u64, size: u64 },
    Dispatch { pipeline: wgpu::ComputePipeline, group: wgpu::BindGroup, workgroups: u32 },
}

impl Transfer {
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        match self {
            Self::Copy { from, from_offset, to, to_offset, size } => {
                encoder.copy_buffer_to_buffer(from, *from_offset, to, *to_offset, *size);
            }
            Self::Dispatch { pipeline, group, workgroups } => {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, group, &[]);
                let rows = workgroups.div_ceil(KERNEL_WIDTH);
                pass.dispatch_workgroups(KERNEL_WIDTH.min(*workgroups), rows, 1);
            }
        }
    }
}

/// A compute shader with one thread for each item, which reads its orders from binding 0.
#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    /// Its last bind group, which serves again if the buffers are the same.
    bound: Option<(Vec<Binding>, wgpu::BindGroup)>,
}

/// A range of a buffer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Binding {
    pub buffer: Buffer,
    pub offset: u64,
    pub size: Option<wgpu::BufferSize>,
}

impl Binding {
    pub fn whole(buffer: &Buffer) -> Self {
        Self { buffer: buffer.clone(), offset: 0, size: None }
    }

    pub fn resource(&self) -> wgpu::BindingResource<'_> {
        wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &self.buffer,
            offset: self.offset,
            size: self.size,
        })
    }
}

impl Kernel {
    /// The start of every kernel's source.
    pub fn source() -> Wgsl {
        let mut wgsl = Wgsl::default();
        wgsl.constants(&[("KERNEL_WIDTH", KERNEL_WIDTH)]).add(super::shader!("upkeep/kernel"));
        wgsl
    }

    /// Lets go of the buffers that it last ran on, which may have been replaced.
    pub fn unbind(&mut self) {
        self.bound = None;
    }

    /// `slots` are the bindings from 1 on.
    pub fn new(gpu: &Gpu, entry_point: &str, source: &Wgsl, slots: &[Slot]) -> Result<Self> {
        gpu.checked(|| {
            let slots = (0..).zip([Slot::Read].into_iter().chain(slots.iter().copied()));
            let layout = gpu.layout(entry_point, wgpu::ShaderStages::COMPUTE, slots);
            let module = source.compile(gpu, entry_point)?;
            Ok(Self {
                pipeline: gpu.compute_pipeline(&module, entry_point, &[Some(&layout)], &[]),
                layout,
                bound: None,
            })
        })
    }
}

#[derive(Debug)]
pub(crate) struct Transfers {
    pub gpu: Gpu,
    pending: Vec<Transfer>,
    belt: StagingBelt,
    /// Where each dispatch finds its orders.
    orders: Buffer,
    staged_bytes: u64,
    peak_bytes: u64,
    calm_frames: u32,
}

impl Transfers {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            pending: Vec::new(),
            belt: StagingBelt::new(gpu.device.clone(), STAGING_CHUNK_BYTES),
            orders: Self::orders(gpu, 1 << 16),
            staged_bytes: 0,
            peak_bytes: 0,
            calm_frames: 0,
        }
    }

    fn orders(gpu: &Gpu, size: u64) -> Buffer {
        gpu.buffer("rt kernel orders", size, BufferUsages::STORAGE | BufferUsages::COPY_DST)
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Uploads `parts`, end to end.
    pub fn write(&mut self, to: &Buffer, to_offset: u64, parts: &[&[u8]]) -> Result<()> {
        let size: u64 = parts.iter().map(|part| part.len() as u64).sum();
        let Some(nonzero) = wgpu::BufferSize::new(size) else { return Ok(()) };
        let staging =
            self.gpu.checked(|| Ok(self.belt.allocate(nonzero, wgpu::BufferSize::MIN)))?;
        let mut mapped = (staging.get_mapped_range_mut())
            .map_err(|error| Error::Gpu(format!("the device is lost or out of memory: {error}")))?;
        let mut at = 0;
        for part in parts {
            mapped.slice(at..at + part.len()).copy_from_slice(part);
            at += part.len();
        }
        let (from, from_offset) = (staging.buffer().clone(), staging.offset());
        self.pending.push(Transfer::Copy { from, from_offset, to: to.clone(), to_offset, size });
        self.staged_bytes += size;
        Ok(())
    }

    /// Copies the first `size` bytes.
    pub fn copy(&mut self, from: &Buffer, to: &Buffer, size: u64) {
        if size > 0 {
            let (from, to) = (from.clone(), to.clone());
            self.pending.push(Transfer::Copy { from, from_offset: 0, to, to_offset: 0, size });
        }
    }

    /// Runs `kernel` on at least `threads` threads, with `orders` end to end at its binding 0.
    pub fn dispatch(
        &mut self,
        kernel: &mut Kernel,
        orders: &[&[u8]],
        buffers: &[Binding],
        threads: u32,
    ) -> Result<()> {
        let size: u64 = orders.iter().map(|part| part.len() as u64).sum();
        if size > self.orders.size() {
            let size = size.next_power_of_two().min(self.gpu.max_buffer_bytes);
            self.orders = self.gpu.checked(|| Ok(Self::orders(&self.gpu, size)))?;
        }
        let first = Binding::whole(&self.orders);
        let bindings = || [&first].into_iter().chain(buffers);
        let group = match &kernel.bound {
            Some((bound, group)) if bound.iter().eq(bindings()) => group.clone(),
            _ => {
                let resources = (0..).zip(bindings().map(Binding::resource));
                let group = self
                    .gpu
                    .checked(|| Ok(self.gpu.group("rt kernel", &kernel.layout, resources)))?;
                kernel.bound.insert((bindings().cloned().collect(), group)).1.clone()
            }
        };
        self.write(&first.buffer, 0, orders)?;
        let (pipeline, workgroups) = (kernel.pipeline.clone(), threads.div_ceil(KERNEL_WIDTH));
        self.pending.push(Transfer::Dispatch { pipeline, group, workgroups });
        Ok(())
    }

    /// Takes everything pending. Staging memory comes back once `encoder` has been submitted.
    pub fn take(&mut self, encoder: &wgpu::CommandEncoder) -> Vec<Transfer> {
        self.belt.finish_and_recall_on_submit(encoder);
        std::mem::take(&mut self.pending)
    }

    /// Call at the end of every frame, quiet ones too.
    pub fn trim(&mut self) {
        let staged = std::mem::take(&mut self.staged_bytes);
        self.peak_bytes = self.peak_bytes.max(staged);
        let calm = self.peak_bytes > 4 * STAGING_CHUNK_BYTES && staged < self.peak_bytes / 4;
        self.calm_frames = if calm { self.calm_frames + 1 } else { 0 };
        if self.calm_frames > CALM_FRAMES {
            self.belt = StagingBelt::new(self.gpu.device.clone(), STAGING_CHUNK_BYTES);
            self.peak_bytes = 0;
        }
    }
}
