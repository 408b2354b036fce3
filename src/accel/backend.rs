//! The interface that every back end implements.

use wgpu::{Buffer, CommandEncoder};

use super::{
    Submissions,
    entry_table::{EntryTable, Move},
    gpu_moves::GpuMove,
};
use crate::{
    Result, RtGeomEntry,
    gpu::{Command, Named, Transfers},
    plan::{
        frame::{FramePlan, InstanceWrite},
        index::{ClusterIndex, Row},
        inputs::{Capabilities, SizeQueries},
    },
};

pub(super) trait Backend: SizeQueries + std::fmt::Debug + Send + Sync {
    fn capabilities(&self) -> Capabilities;

    fn capacity(&self) -> Capacity;

    /// What rays traverse. `None` until a plan has been recorded.
    fn binding(&self) -> Option<Named<'_>>;

    /// Creates and retires what the plan says, writes its rows, and notes its builds.
    fn record(&mut self, frame: Frame) -> Result<()>;

    /// What has been noted since the last call. It leaves the frame and the transfers empty.
    fn take_recording(&mut self) -> Recording;

    /// Encodes the last recording. `encoder` is empty, and must be among the result.
    fn encode(&mut self, recording: &mut Recording, encoder: CommandEncoder) -> Result<Encoders>;

    /// Leaves the binding safe to trace once the back end is gone: as it is if `is_intact`, and
    /// otherwise in any state. `failed` is a recording that never ran.
    fn close(&mut self, is_intact: bool, failed: Option<&Recording>) -> Result<()>;
}

/// The most that a back end can trace.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub instances: u32,
    pub mesh_triangles: u32,
    /// Of all meshes together, where each counts one more than it has.
    pub triangles: u64,
    /// The most of a memory cap that it can use.
    pub capped_bytes: u64,
    /// In a buffer that builds read.
    pub vertices: u32,
    /// What such a buffer needs besides `STORAGE`.
    pub input_usage: wgpu::BufferUsages,
    /// Whether a kernel can move its instances.
    pub has_gpu_instances: bool,
}

/// The data that a plan refers to.
pub(crate) trait SceneData {
    fn entry(&self, write: &InstanceWrite) -> RtGeomEntry;

    fn is_placed_on_gpu(&self, row: Row) -> bool;

    /// Appends one for each of `rows`.
    fn pack_moves(&self, rows: &[Row], moves: &mut Vec<Move>);

    /// `None` if the cluster has been removed or is empty.
    fn gpu_move(&self, cluster: ClusterIndex) -> Option<GpuMove<'_>>;

    fn geometry_buffers(&self) -> GeometryBuffers;
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GeometryBuffers {
    pub shared: MeshBuffers,
    pub posed: MeshBuffers,
}

/// A pair of buffers that slices refer to. Each vertex begins with its position.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MeshBuffers {
    pub vertices: Buffer,
    pub stride: u64,
    pub indices: Buffer,
    pub index_format: wgpu::IndexFormat,
}

pub(super) struct Frame<'a> {
    pub plan: &'a FramePlan<'a>,
    pub scene: &'a dyn SceneData,
    pub entries: &'a mut EntryTable,
    pub transfers: &'a mut Transfers,
}

/// One frame's GPU work, in order. It is kept until the GPU has finished that.
#[derive(Debug, Default)]
pub(super) struct Recording {
    pub frame: u64,
    pub transfers: Vec<Command>,
    #[cfg(not(target_family = "wasm"))]
    pub driver: super::driver::DriverWork,
}

/// A frame's encoders, in order.
pub(super) struct Encoders {
    /// It must have finished before the rest begin, which takes a submission of its own.
    pub first: Option<CommandEncoder>,
    pub middle: [Option<CommandEncoder>; 2],
    pub last: CommandEncoder,
}

impl Encoders {
    pub fn finish(self) -> Submissions {
        let then = self
            .middle
            .into_iter()
            .flatten()
            .chain([self.last])
            .map(CommandEncoder::finish)
            .collect();
        match self.first {
            Some(first) => Submissions::Two { first: first.finish(), then },
            None => Submissions::One(then),
        }
    }
}
