//! The buffers that slices are allocated in.

use std::ops::Range;

use wgpu::{BufferUsages, IndexFormat};

use super::mesh_data::PackedVertex;
use crate::{
    GeomSig, Result,
    accel::{Capacity, MeshBuffers},
    gpu::{Gpu, Pool, Transfers},
    plan::GeomSlice,
    skinned_index_buffer_bytes,
};

const VERTEX_BYTES: u64 = size_of::<PackedVertex>() as u64;
pub(super) const VERTEX_WORDS: u32 = VERTEX_BYTES as u32 / 4;

fn vertex_pool(gpu: &Gpu, what: &'static str, usage: BufferUsages, capacity: Capacity) -> Pool {
    let mut pool = Pool::new(
        gpu,
        what,
        size_of::<PackedVertex>(),
        usage | BufferUsages::VERTEX | capacity.input_usage,
    );
    pool.table.limit = pool.table.limit.min(capacity.vertices);
    pool
}

fn buffers(vertices: &Pool, indices: &Pool) -> MeshBuffers {
    let (vertices, indices) = (vertices.table.buffer.clone(), indices.table.buffer.clone());
    MeshBuffers { vertices, stride: VERTEX_BYTES, indices, index_format: IndexFormat::Uint32 }
}

fn slice(vertex_offset: u32, vertex_count: u32, index_offset: u32, index_count: u32) -> GeomSlice {
    GeomSlice {
        sig: GeomSig { vertex_offset, index_offset, index_count, ..Default::default() },
        vertex_count,
    }
}

/// Static geometry: a vertex pool and an index pool that slices span together.
#[derive(Debug)]
pub(in crate::scene) struct SlicePool {
    pub vertices: Pool,
    pub indices: Pool,
}

impl SlicePool {
    pub(super) fn new(gpu: &Gpu, capacity: Capacity) -> Self {
        Self {
            vertices: vertex_pool(gpu, "pool vertices", BufferUsages::empty(), capacity),
            indices: Pool::new(
                gpu,
                "pool indices",
                size_of::<u32>(),
                BufferUsages::INDEX | capacity.input_usage,
            ),
        }
    }

    pub(super) fn check(&self, vertices: u64, indices: u64) -> Result<()> {
        self.vertices.check(vertices).and(self.indices.check(indices))
    }

    pub(super) fn is_too_fragmented(&self, vertices: u64, indices: u64) -> bool {
        self.vertices.is_too_fragmented(vertices) || self.indices.is_too_fragmented(indices)
    }

    pub(super) fn allocate(
        &mut self,
        transfers: &mut Transfers,
        vertices: u64,
        indices: u64,
    ) -> Result<GeomSlice> {
        self.vertices.reserve(transfers, vertices)?;
        self.indices.reserve(transfers, indices)?;
        let (vertices, indices) = (vertices as u32, indices as u32);
        Ok(slice(
            self.vertices.ranges.allocate(vertices),
            vertices,
            self.indices.ranges.allocate(indices),
            indices,
        ))
    }

    pub(super) fn free(&mut self, slice: &GeomSlice) {
        self.vertices.ranges.free(slice.vertices());
        self.indices.ranges.free(slice.indices());
    }

    pub(super) fn buffers(&self) -> MeshBuffers {
        buffers(&self.vertices, &self.indices)
    }
}

/// Posed geometry. Each range holds two poses and then the indices, so that all take one binding.
#[derive(Debug)]
pub(super) struct PosedPool(pub Pool);

/// In vertices.
pub(super) fn posed_length(slice: &GeomSlice) -> u64 {
    let indices = skinned_index_buffer_bytes(slice.sig.index_count).div_ceil(VERTEX_BYTES);
    2 * u64::from(slice.vertex_count) + indices
}

/// All that a slice of the posed pool takes.
pub(super) fn posed_range(slice: &GeomSlice) -> Range<u32> {
    slice.sig.vertex_offset..slice.sig.vertex_offset + posed_length(slice) as u32
}

impl PosedPool {
    pub fn new(gpu: &Gpu, capacity: Capacity) -> Self {
        Self(vertex_pool(gpu, "posed vertices", BufferUsages::INDEX, capacity))
    }

    /// Room for poses of `source`. The slice is that of the first.
    pub fn allocate(&mut self, transfers: &mut Transfers, source: &GeomSlice) -> Result<GeomSlice> {
        let (vertices, indices) = (source.vertex_count, source.sig.index_count);
        let length = posed_length(source);
        self.0.reserve(transfers, length)?;
        let start = self.0.ranges.allocate(length as u32);
        Ok(slice(start, vertices, (start + 2 * vertices) * VERTEX_WORDS, indices))
    }

    pub fn free(&mut self, slice: &GeomSlice) {
        self.0.ranges.free(posed_range(slice));
    }

    pub fn buffers(&self) -> MeshBuffers {
        buffers(&self.0, &self.0)
    }
}
