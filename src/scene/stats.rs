//! What a scene has done, holds and can hold.

use super::Scene;
use crate::AccelMemory;

/// Counts since the scene was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// BLAS builds, rebuilds included.
    pub blas_built: u64,
    /// BLAS refits.
    pub blas_refitted: u64,
    /// For each topology refresh, the BLAS that it kept and the new draws that shared one.
    pub blas_reused: u64,
    /// BLAS dropped because nothing draws them any more.
    pub blas_retired: u64,
    /// BLAS dropped to keep under the memory cap.
    pub blas_evicted: u64,
    /// BLAS replaced by their compacted copies.
    pub blas_compacted: u64,
    /// TLAS builds, refits included.
    pub tlas_builds: u64,
    /// TLAS refits.
    pub tlas_refits: u64,
}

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
    /// GPU bytes of the entry, motion, material and light tables.
    pub table_bytes: u64,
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
    /// Vertices in the pool. Posed objects have a pool as large, and take twice their vertices.
    pub pool_vertices: u32,
    /// Indices in the pool.
    pub pool_indices: u32,
    /// Textures in the pool, or `None` if the device has no texture arrays and maps are ignored.
    pub textures: Option<u32>,
    /// Joints, and also morph targets, in one skin.
    pub joints: u32,
    /// The longer side of a texture, an environment or a view.
    pub image_side: u32,
}

impl Scene {
    /// Counts and sizes. Cheap enough for every frame.
    pub fn stats(&self) -> Stats {
        let tables = [&self.rows.entries, &self.rows.motions, &self.materials.table];
        let tables = tables.into_iter().chain(self.lighting.tables());
        Stats {
            totals: self.frame.totals,
            traced_instances: self.rows.placed.len() as u32,
            table_rows: self.rows.slots.end(),
            blas_count: self.accel.blases.count(),
            pending_builds: self.frame.pending_builds(),
            shut_out: self.frame.shut_out,
            pending_poses: self.geometries.lagging.len() as u32,
            pending_compactions: self.accel.compactor.pending() as u32,
            memory: self.accel.memory(),
            pool_bytes: self.geometries.pools().map(|pool| pool.table.buffer.size()).sum(),
            table_bytes: tables.map(|table| table.buffer.size()).sum(),
        }
    }

    /// The most that this scene can hold.
    pub fn limits(&self) -> Limits {
        Limits {
            instances: self.rows.limit,
            mesh_triangles: self.geometries.triangle_limit,
            pool_vertices: self.geometries.pool.vertices.table.limit,
            pool_indices: self.geometries.pool.indices.table.limit,
            textures: self.textures.limit(),
            joints: super::geometry::MAX_JOINTS,
            image_side: self.gpu.device.limits().max_texture_dimension_2d,
        }
    }
}
