//! One frame's GPU work as data, and its encoding.

use super::{
    Accel, BlasJob, Builds, GeometryInput, Receipt, Submissions, native, retirement::Lease,
};
use crate::{Result, gpu::Transfer, plan::drift::TlasWork};

/// Encoding changes nothing in it, so a frame that the host dropped can be encoded again.
#[derive(Debug, Default)]
pub(crate) struct Recording {
    pub frame: u64,
    pub transfers: Vec<Transfer>,
    /// The shared buffers, and then the deformed ones.
    pub inputs: Vec<GeometryInput>,
    pub builds: Vec<BlasJob>,
    /// For the native builder only.
    pub refits: Vec<BlasJob>,
    pub tlas: TlasWork,
    /// For the refits and the TLAS, if the builder is native.
    pub(super) scratch: Option<wgpu::Buffer>,
    pub(super) lease: Option<Lease>,
}

impl Recording {
    pub fn new(frame: u64) -> Self {
        Self { frame, ..Default::default() }
    }

    pub fn input(&self, job: &BlasJob) -> &GeometryInput {
        &self.inputs[usize::from(job.is_posed)]
    }

    /// The buffers that `jobs` read.
    pub fn inputs_of<'a>(&'a self, jobs: &'a [BlasJob]) -> impl Iterator<Item = &'a wgpu::Buffer> {
        let is_read = |&is_posed: &bool| jobs.iter().any(|job| job.is_posed == is_posed);
        let inputs = [false, true].into_iter().filter(is_read);
        inputs
            .map(|is_posed| &self.inputs[usize::from(is_posed)])
            .flat_map(|input| [&input.vertices, &input.indices])
    }
}

/// The state that build inputs are in on both sides of a build.
///
/// wgpu merges barriers, and without ray queries Vulkan forbids one that joins a build's access
/// with a shader's stage. Starting from and returning to this state keeps ours apart.
pub(super) const AT_REST: wgpu::BufferUses = wgpu::BufferUses::STORAGE_READ_ONLY;

pub(super) fn rest<'a>(
    encoder: &mut wgpu::CommandEncoder,
    buffers: impl Iterator<Item = &'a wgpu::Buffer>,
) {
    let transitions = buffers.map(|buffer| wgpu::BufferTransition { buffer, state: AT_REST });
    encoder.transition_resources(transitions, std::iter::empty());
}

impl Accel {
    pub(super) fn encode(
        &mut self,
        recording: &Recording,
        mut encoder: wgpu::CommandEncoder,
    ) -> Result<Builds> {
        for transfer in &recording.transfers {
            transfer.encode(&mut encoder);
        }
        let entries: Vec<_> =
            recording.builds.iter().map(|job| job.entry(recording.input(job))).collect();
        let has_tlas_work = recording.tlas != TlasWork::None;
        let split = self.gpu.backend == wgpu::Backend::Metal && !entries.is_empty();
        let builds_tlas_now = has_tlas_work && !self.is_native && !split;
        if !entries.is_empty() || builds_tlas_now {
            let inputs = || recording.inputs_of(&recording.builds);
            rest(&mut encoder, inputs());
            encoder
                .build_acceleration_structures(&entries, builds_tlas_now.then_some(&self.tlas.raw));
            rest(&mut encoder, inputs());
        }

        let mut first = None;
        let mut buffers = Vec::with_capacity(2);
        if has_tlas_work && !builds_tlas_now {
            let mut second = self.gpu.encoder("rt TLAS");
            if let Some(scratch) = &recording.scratch {
                let inputs = recording.inputs_of(&recording.refits);
                rest(&mut encoder, inputs.chain([&self.tlas.instances]));
                native::build(&self.gpu, &mut second, recording, &mut self.tlas, scratch)?;
                buffers.push(encoder.finish());
            } else {
                second.build_acceleration_structures([], [&self.tlas.raw]);
                first = Some(encoder.finish());
            }
            encoder = second;
        }
        // Raw commands are invisible to wgpu's own tracking.
        let held = (recording.lease.clone(), recording.scratch.clone(), self.tlas.keeper.clone());
        let receipt = Receipt::watch(&encoder, held);
        buffers.push(encoder.finish());
        let submissions = match first {
            Some(first) => Submissions::Two { first, then: buffers },
            None => Submissions::One(buffers),
        };
        Ok(Builds::new(&self.gpu.queue, submissions, receipt))
    }
}
