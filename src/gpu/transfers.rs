//! Uploads, copies and dispatches, kept in order as data until a frame encodes them.
//!
//! `Queue::write_buffer` would run ahead of the copy that grows its buffer, and allocates a
//! staging buffer for each call.

use wgpu::{BindGroup, BindGroupLayout, Buffer, BufferUsages, util::StagingBelt};

use super::{Command, Gpu, Pipeline, SharedGroups, kernel};
use crate::{Error, Result};

pub(crate) const STAGING_CHUNK_BYTES: u64 = 1 << 20;
/// Staging memory is given back after this many frames far below its peak.
const CALM_FRAMES: u32 = 60;

/// A kernel's bind group, kept for as long as every frame uses it.
#[derive(Debug)]
struct CachedGroup {
    layout: BindGroupLayout,
    buffers: Vec<Buffer>,
    group: BindGroup,
    is_used: bool,
}

/// Staging memory, which can be filled until its frame is encoded.
#[derive(Debug)]
pub(crate) struct Staged {
    buffer: Buffer,
    offset: u64,
    pub capacity: u64,
}

fn total_bytes(parts: &[&[u8]]) -> u64 {
    parts.iter().map(|part| part.len() as u64).sum()
}

impl Staged {
    /// Puts `parts` at its start, end to end.
    pub fn fill(&self, parts: &[&[u8]]) -> Result<()> {
        self.fill_with(|write| parts.iter().for_each(|part| write(part)))
    }

    /// The same, for the parts that `fill` hands to its argument.
    fn fill_with(&self, fill: impl FnOnce(&mut dyn FnMut(&[u8]))) -> Result<()> {
        let mut mapped = (self
            .buffer
            .get_mapped_range_mut(self.offset..self.offset + self.capacity))
        .map_err(|error| Error::Gpu(format!("the device is lost or out of memory: {error}")))?;
        let mut at = 0;
        fill(&mut |part| {
            mapped.slice(at..at + part.len()).copy_from_slice(part);
            at += part.len();
        });
        Ok(())
    }

    /// Its buffer and offset.
    pub fn place(&self) -> (&Buffer, u64) {
        (&self.buffer, self.offset)
    }

    pub fn copy(&self, size: u64, to: &Buffer, to_offset: u64) -> Command {
        let (from, to) = (self.buffer.clone(), to.clone());
        Command::Copy { from, from_offset: self.offset, to, to_offset, size }
    }
}

#[derive(Debug)]
pub(crate) struct Transfers {
    pub gpu: Gpu,
    pending: Vec<Command>,
    belt: StagingBelt,
    /// Each dispatch in turn finds its parameters here.
    parameters: Buffer,
    groups: Vec<CachedGroup>,
    staged_bytes: u64,
    peak_bytes: u64,
    calm_frames: u32,
}

fn parameter_buffer(gpu: &Gpu, size: u64) -> Buffer {
    gpu.buffer(
        "rt kernel parameters",
        size,
        BufferUsages::STORAGE
            | BufferUsages::UNIFORM
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST,
    )
}

impl Transfers {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            gpu: gpu.clone(),
            pending: Vec::new(),
            belt: StagingBelt::new(gpu.device.clone(), STAGING_CHUNK_BYTES),
            parameters: parameter_buffer(gpu, 1 << 16),
            groups: Vec::new(),
            staged_bytes: 0,
            peak_bytes: 0,
            calm_frames: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.staged_bytes == 0
    }

    pub fn push(&mut self, command: Command) {
        self.pending.push(command);
    }

    /// Uploads `parts`, end to end. Call it within [`Gpu::checked`].
    pub fn write(&mut self, to: &Buffer, to_offset: u64, parts: &[&[u8]]) -> Result<()> {
        let size = total_bytes(parts);
        if size > 0 {
            let staged = self.allocate(size);
            staged.fill(parts)?;
            self.pending.push(staged.copy(size, to, to_offset));
        }
        Ok(())
    }

    /// Staging memory for the coming frame. Call it within [`Gpu::checked`].
    pub fn allocate(&mut self, capacity: u64) -> Staged {
        let size = wgpu::BufferSize::new(capacity).expect("no caller stages nothing");
        let slice = self.belt.allocate(size, wgpu::BufferSize::MIN);
        self.staged_bytes += capacity;
        Staged { buffer: slice.buffer().clone(), offset: slice.offset(), capacity }
    }

    /// Copies the first `size` bytes.
    pub fn copy(&mut self, from: &Buffer, to: &Buffer, size: u64) {
        if size > 0 {
            let (from, to) = (from.clone(), to.clone());
            self.pending.push(Command::Copy { from, from_offset: 0, to, to_offset: 0, size });
        }
    }

    /// The buffer that dispatches read their parameters from, with at least `size` bytes.
    pub fn parameter_buffer(&mut self, size: u64) -> Buffer {
        if size > self.parameters.size() {
            self.parameters = parameter_buffer(
                &self.gpu,
                size.next_power_of_two().min(self.gpu.max_buffer_bytes),
            );
        }
        self.parameters.clone()
    }

    /// Fills it for the next dispatches.
    pub fn write_parameters(&mut self, parameters: &[&[u8]]) -> Result<Buffer> {
        let own = self.parameter_buffer(total_bytes(parameters));
        self.write(&own, 0, parameters)?;
        Ok(own)
    }

    /// The same, with the `size` bytes that `fill` hands to its argument, a part at a time.
    pub fn fill_parameters(
        &mut self,
        size: u64,
        fill: impl FnOnce(&mut dyn FnMut(&[u8])),
    ) -> Result<Buffer> {
        let (own, staged) = (self.parameter_buffer(size), self.allocate(size));
        staged.fill_with(fill)?;
        self.pending.push(staged.copy(size, &own, 0));
        Ok(own)
    }

    /// Runs a kernel on at least `threads` threads. It finds `parameters`, end to end, in the
    /// variable that they name. Call it within [`Gpu::checked`].
    pub fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        (name, parameters): (&'static str, &[&[u8]]),
        buffers: &[(&'static str, &Buffer)],
        threads: u32,
    ) -> Result<()> {
        let own = self.write_parameters(parameters)?;
        self.run(pipeline, &[&[(name, &own)], buffers].concat(), kernel::workgroups(threads));
        Ok(())
    }

    /// Runs a kernel on at least this many `workgroups`, with those of `buffers` that it names.
    pub fn run(
        &mut self,
        pipeline: &Pipeline,
        buffers: &[(&'static str, &Buffer)],
        workgroups: u32,
    ) {
        self.run_with(pipeline, buffers, &SharedGroups::NONE, workgroups);
    }

    /// The same, for a kernel that has other groups too.
    pub fn run_with(
        &mut self,
        pipeline: &Pipeline,
        buffers: &[(&'static str, &Buffer)],
        shared: &SharedGroups<BindGroup>,
        workgroups: u32,
    ) {
        if workgroups == 0 {
            return;
        }
        let named = || buffers.iter().copied();
        let matches = |cached: &CachedGroup| {
            cached.layout == pipeline.layout.raw
                && cached.buffers.iter().eq(named().map(|(_, buffer)| buffer))
        };
        let at = self.groups.iter().position(matches).unwrap_or_else(|| {
            let resources: Vec<_> =
                named().map(|(name, buffer)| (name, buffer.as_entire_binding())).collect();
            self.groups.push(CachedGroup {
                layout: pipeline.layout.raw.clone(),
                buffers: named().map(|(_, buffer)| buffer.clone()).collect(),
                group: pipeline.layout.bind(&self.gpu, &resources),
                is_used: true,
            });
            self.groups.len() - 1
        });
        self.groups[at].is_used = true;
        self.pending.push(pipeline.run(&self.groups[at].group, shared, kernel::grid(workgroups)));
    }

    /// Takes everything pending. Staging memory comes back once `encoder` has been submitted.
    pub fn take(&mut self, encoder: &wgpu::CommandEncoder) -> Vec<Command> {
        self.belt.finish_and_recall_on_submit(encoder);
        std::mem::take(&mut self.pending)
    }

    /// Gives back what frames no longer need. Call it on quiet ones too.
    pub fn end_frame(&mut self) {
        self.groups.retain_mut(|cached| std::mem::take(&mut cached.is_used));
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
