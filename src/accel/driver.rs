//! What a frame asks of the driver, for the portable and the native back end alike.

use wgpu::{Buffer, CommandEncoder};

use super::blases::BlasJobs;
use crate::plan::frame::TlasWork;

/// The builds that follow a frame's transfers.
#[derive(Debug, Default)]
pub(super) struct DriverWork {
    pub blases: BlasJobs,
    pub tlas_work: TlasWork,
    /// For the native back end: see [`ScratchSizes`](crate::plan::frame::ScratchSizes).
    pub transient_scratch: Option<Buffer>,
    /// A TLAS that has been replaced. A bind group may still reach it, so it is built empty.
    pub old_tlas: Option<wgpu::Tlas>,
    #[expect(dead_code, reason = "held only to be dropped")]
    pub held: Vec<Held>,
}

/// Something that the GPU may use without wgpu's knowledge: a submission that only traces does
/// not hold the TLAS's BLAS, and native commands hold nothing.
#[derive(Clone, Debug)]
#[expect(dead_code, reason = "held only to be dropped")]
pub(super) enum Held {
    Blas(wgpu::Blas),
    Buffer(Buffer),
    /// A TLAS cannot be cloned, but a group that binds it can.
    Tlas(wgpu::BindGroup),
}

/// The state that build inputs are in on both sides of a build.
///
/// wgpu merges barriers, and without ray queries Vulkan forbids one that joins a build's access
/// with a shader's stage. Starting from and returning to this state keeps ours apart.
pub(super) const AT_REST: wgpu::BufferUses = wgpu::BufferUses::STORAGE_READ_ONLY;

pub(super) fn bring_to_rest<'a>(
    encoder: &mut CommandEncoder,
    buffers: impl Iterator<Item = &'a Buffer>,
) {
    let transitions = buffers.map(|buffer| wgpu::BufferTransition { buffer, state: AT_REST });
    encoder.transition_resources(transitions, std::iter::empty());
}
