//! What a scene has done, holds and can hold.

use crate::{AccelMemory, Totals, plan::planner::Status};

/// A scene as of its last `prepare`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The work done so far.
    pub totals: Totals,
    /// Instances in the TLAS.
    pub traced_instances: u32,
    /// Rows of the entry table up to the last one in use.
    pub table_rows: u32,
    /// BLAS alive.
    pub blas_count: u32,
    /// BLAS that coming frames will build.
    pub pending_builds: u32,
    /// BLAS that are wanted, but too far away to fit under the memory cap.
    pub shut_out: u32,
    /// Deformed meshes whose BLAS lags behind their pose.
    pub pending_poses: u32,
    /// BLAS on their way through compaction.
    pub pending_compactions: u32,
    /// Acceleration-structure memory.
    pub memory: AccelMemory,
    /// GPU bytes of the vertex, index and skin pools.
    pub pool_bytes: u64,
    /// GPU bytes of the entry, material and light tables.
    pub table_bytes: u64,
    /// GPU bytes of the cache of indirect light.
    pub cache_bytes: u64,
    /// GPU bytes of the copies of textures, on a device without texture arrays.
    pub atlas_bytes: u64,
}

/// The most that a scene can hold on its device. Going past one is
/// [`Error::OverLimit`](crate::Error::OverLimit).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Objects and cluster instances together. A memory cap may lower it.
    pub instances: u32,
    /// Triangles in one mesh.
    pub mesh_triangles: u32,
    /// Triangles in all meshes and posed objects together, each of which counts one more than it
    /// has. Only the software tracer limits these, and not under a memory cap below two bindings.
    pub triangles: u64,
    /// Vertices in the pool. Posed objects have a pool as large, and take twice their vertices
    /// and one more for every twelve indices.
    pub pool_vertices: u32,
    /// Indices in the pool.
    pub pool_indices: u32,
    /// Textures in the pool. It is never `None`.
    pub textures: Option<u32>,
    /// Joints, and also morph targets, in one skin.
    pub joints: u32,
    /// The longer side of a texture, an environment or a view.
    pub image_side: u32,
}

impl Stats {
    pub(super) fn new(status: Status) -> Self {
        Self {
            totals: status.totals,
            traced_instances: status.traced_instances,
            table_rows: status.rows,
            blas_count: status.blas_count,
            pending_builds: status.pending_builds,
            shut_out: status.shut_out,
            pending_poses: status.pending_poses,
            pending_compactions: status.pending_compactions,
            memory: status.memory,
            ..Default::default()
        }
    }
}
