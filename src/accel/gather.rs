//! Copying triangles out of their buffers, and checking them on the way.
//!
//! A driver given an index out of range, or a NaN, may crash. So a host's buffers reach it
//! only as a copy. Our own trees always hold one.

use bytemuck::{Pod, Zeroable};
use wgpu::{Buffer, BufferUsages};

use super::{MeshBuffers, software::Tree};
use crate::{
    Result,
    gpu::{Gpu, Pipeline, Source, Transfers, kernel},
    plan::GeomSlice,
};

/// Three positions, with no indices.
pub(crate) const TRIANGLE_BYTES: u64 = 36;

/// `RtGatherJob` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct GatherJob {
    pub first_thread: u32,
    pub first_index: u32,
    pub index_bytes: u32,
    pub base_vertex: u32,
    pub first_vertex: u32,
    pub vertex_count: u32,
    pub stride_words: u32,
    pub tree: Tree,
    pub unused: [u32; 7],
}

impl GatherJob {
    pub(super) fn new(first_thread: u32, slice: &GeomSlice, from: &MeshBuffers) -> Self {
        Self {
            first_thread,
            first_index: slice.sig.index_offset,
            index_bytes: from.index_format.byte_size(),
            base_vertex: slice.sig.base_vertex,
            first_vertex: slice.sig.vertex_offset,
            vertex_count: slice.vertex_count,
            stride_words: from.stride as u32 / 4,
            ..Default::default()
        }
    }
}

pub(crate) fn source() -> Source {
    kernel::link(kernel::base_linker(), "upkeep/gather")
}

#[derive(Debug)]
pub(super) struct Gather(Pipeline);

impl Gather {
    pub fn new(gpu: &Gpu, entry_point: &'static str) -> Result<Self> {
        let [pipeline] = kernel::compile(gpu, &source(), [entry_point])?;
        Ok(Self(pipeline))
    }

    /// The jobs have this many `triangles` in all.
    pub fn run(
        &self,
        (jobs, triangles): (&[GatherJob], u32),
        from: &MeshBuffers,
        to: &Buffer,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let header = kernel::jobs_header(jobs.len(), triangles);
        let parameters = [bytemuck::bytes_of(&header), bytemuck::cast_slice(jobs)];
        let buffers = [
            ("rt_source_vertices", &from.vertices),
            ("rt_source_indices", &from.indices),
            ("rt_positions", to),
        ];
        transfers.dispatch(&self.0, ("rt_jobs", &parameters), &buffers, triangles)
    }

    /// Returns the buffer and the first vertex of each slice's copy. Each slice must fit in one buffer.
    pub fn copy(
        &self,
        mut slices: &[GeomSlice],
        from: &MeshBuffers,
        transfers: &mut Transfers,
    ) -> Result<Vec<(Buffer, u32)>> {
        let max_triangles = (transfers.gpu.max_buffer_bytes / TRIANGLE_BYTES) as u32;
        let max_jobs = transfers.gpu.max_buffer_bytes as usize / size_of::<GatherJob>() - 1;
        let mut copies = Vec::with_capacity(slices.len());
        while !slices.is_empty() {
            let (mut jobs, mut triangles) = (Vec::new(), 0);
            while let Some((slice, rest)) = slices.split_first()
                && triangles + slice.triangles() <= max_triangles
                && jobs.len() < max_jobs
            {
                jobs.push(GatherJob::new(triangles, slice, from));
                (triangles, slices) = (triangles + slice.triangles(), rest);
            }
            let usage = BufferUsages::STORAGE | BufferUsages::BLAS_INPUT;
            let copy = transfers.gpu.buffer(
                "rt checked triangles",
                u64::from(triangles) * TRIANGLE_BYTES,
                usage,
            );
            self.run((&jobs, triangles), from, &copy, transfers)?;
            copies.extend(jobs.iter().map(|job| (copy.clone(), 3 * job.first_thread)));
        }
        Ok(copies)
    }
}
