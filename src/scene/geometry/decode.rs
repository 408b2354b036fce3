//! Copying a mesh from a host's buffer into the pool on the GPU, through the host's WGSL.

use std::sync::Arc;

use encase::{ShaderSize, ShaderType};
use glam::Vec4;
use wgpu::{BufferSlice, ShaderStages};

use super::{Indices, SlicePool, upload::Upload};
use crate::{
    Result,
    error::ensure,
    gpu::{
        BufferRange, Gpu, GroupNumbers, Layout, Pipeline, SharedGroups, Source, Transfers, kernel,
        uniform_bytes,
    },
};

/// The group that binds the host's buffers.
const SOURCE_GROUP: u32 = GroupNumbers::USUAL.host;
const JOB: &str = "rt_decode_job";
/// The largest alignment that a device may ask of a uniform binding.
const JOB_STRIDE: usize = 256;

/// A compiled vertex decoder, from [`Scene::create_decoder`](crate::Scene::create_decoder).
#[derive(Clone, Debug)]
pub struct Decoder(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    pipeline: Pipeline,
    source_layout: Layout,
}

/// A mesh in the host's GPU buffers, which need the usage `STORAGE`.
///
/// It is read when the next frame's [`Builds`](crate::Builds) run. Indices that are out of range
/// make empty triangles, and numbers that are not finite become 0.
#[derive(Clone, Copy, Debug)]
pub struct GpuMeshData<'a> {
    /// Unpacks one vertex.
    pub decoder: &'a Decoder,
    /// What the decoder reads as `rt_source(word)`. It must start at a multiple of 4.
    pub vertices: BufferSlice<'a>,
    /// How many vertices to decode.
    pub vertex_count: u32,
    /// How they make triangles.
    pub indices: GpuIndices<'a>,
    /// Handed to the decoder: a scale and an offset, say.
    pub parameters: [f32; 4],
    /// Its lowest and highest corner, roughly. They only guide budgets and refits.
    pub bounds: [[f32; 3]; 2],
}

/// As [`Indices`], on the GPU. Index 0 names the first decoded vertex.
#[derive(Clone, Copy, Debug)]
pub enum GpuIndices<'a> {
    /// Every three vertices are a triangle.
    Triangles,
    /// Every four are a quad, in order around it.
    Quads,
    /// A triangle list.
    List(BufferSlice<'a>, wgpu::IndexFormat),
}

/// `RtDecodeJob` in WGSL.
#[derive(Clone, Copy, Debug, ShaderType)]
pub(crate) struct DecodeJob {
    parameters: Vec4,
    source_word: u32,
    source_words: u32,
    vertex_offset: u32,
    vertex_count: u32,
    index_byte: u32,
    /// 0 if there is no list.
    index_bytes: u32,
    index_offset: u32,
    /// 0 to leave the indices alone.
    index_count: u32,
    is_quads: u32,
}

/// A decode that has been checked, and waits for the next frame.
#[derive(Debug)]
pub(super) struct Decode {
    decoder: Decoder,
    source: wgpu::BindGroup,
    /// All but its place in the pool.
    job: DecodeJob,
}

pub(crate) fn source(host: &str) -> Source {
    kernel::link(kernel::base_linker().host(host), "upkeep/decode")
}

impl Decoder {
    pub(in crate::scene) fn new(gpu: &Gpu, wgsl: &str) -> Result<Self> {
        gpu.checked(|| {
            let shader = source(wgsl).compile(gpu, "rt decoder")?.with_dynamic_offset(JOB);
            let slots = shader.slots("rt_decode", SOURCE_GROUP);
            let layout = Layout::new(gpu, "rt decoder source", ShaderStages::COMPUTE, &slots);
            let shared = SharedGroups { scene: None, host: Some(&layout.raw) };
            let pipeline = Pipeline::compute(gpu, &shader, "rt_decode", &shared, &[]);
            Ok(Self(Arc::new(Compiled { pipeline, source_layout: layout })))
        })
    }
}

/// Runs each decode into the pool, at its first vertex and index. Their jobs go up together, so
/// that the dispatches can share a pass.
pub(super) fn run(
    decodes: &[(Decode, [u32; 2])],
    pool: &SlicePool,
    transfers: &mut Transfers,
) -> Result<()> {
    for batch in decodes.chunks(transfers.gpu.max_buffer_bytes as usize / JOB_STRIDE) {
        let mut bytes = Vec::with_capacity(batch.len() * JOB_STRIDE);
        for &(Decode { job, .. }, [vertex_offset, index_offset]) in batch {
            bytes.extend(uniform_bytes(&DecodeJob { vertex_offset, index_offset, ..job }));
            bytes.resize(bytes.len().next_multiple_of(JOB_STRIDE), 0);
        }
        let jobs = transfers.write_parameters(&[&bytes])?;
        let job = BufferRange { buffer: jobs, offset: 0, size: Some(DecodeJob::SHADER_SIZE) };
        let resources = [
            (JOB, job.resource()),
            ("rt_pool_vertices", pool.vertices.table.buffer.as_entire_binding()),
            ("rt_pool_indices", pool.indices.table.buffer.as_entire_binding()),
        ];
        // wgpu takes equal layouts for one, so this serves every decoder.
        let own = batch[0].0.decoder.0.pipeline.layout.bind(&transfers.gpu, &resources);
        for (offset, (Decode { decoder, source, job }, _)) in (0..).step_by(JOB_STRIDE).zip(batch) {
            let (shared, threads) = (
                SharedGroups { scene: None, host: Some(source) },
                job.vertex_count.max(job.index_count / 3),
            );
            transfers.push(decoder.0.pipeline.run_at(
                &own,
                Some(offset),
                &shared,
                kernel::grid(kernel::workgroups(threads)),
            ));
        }
    }
    Ok(())
}

impl GpuMeshData<'_> {
    pub(super) fn index_count(&self) -> Result<u64> {
        let count = match self.indices {
            GpuIndices::Triangles => Indices::Triangles.count(self.vertex_count.into())?,
            GpuIndices::Quads => Indices::Quads.count(self.vertex_count.into())?,
            GpuIndices::List(list, format) => list.size() / u64::from(format.byte_size()),
        };
        ensure!(count == 0 || self.vertex_count > 0, "a mesh has indices but no vertices");
        Ok(count)
    }

    /// Checks and binds the source. An `index_count` of 0 decodes the vertices alone.
    pub(super) fn prepare(&self, gpu: &Gpu, pool: &SlicePool, index_count: u32) -> Result<Upload> {
        if self.vertex_count == 0 {
            return Ok(Upload::Staged([None, None]));
        }
        let (list, index_bytes) = match self.indices {
            GpuIndices::List(list, format) if list.size() > 0 => (list, format.byte_size()),
            _ => (self.vertices, 0),
        };
        let targets = [&pool.vertices.table.buffer, &pool.indices.table.buffer];
        let is_pool = [self.vertices, list].iter().any(|range| targets.contains(&range.buffer()));
        ensure!(!is_pool, "the pool cannot be decoded into itself");
        let (vertices, source_byte) = BufferRange::storage(gpu, "vertices", self.vertices, 4)?;
        let (indices, index_byte) = BufferRange::storage(gpu, "indices", list, index_bytes.max(1))?;
        let resources = [
            ("rt_source_vertices", vertices.resource()),
            ("rt_source_indices", indices.resource()),
        ];
        let source = gpu.checked(|| Ok(self.decoder.0.source_layout.bind(gpu, &resources)))?;
        let job = DecodeJob {
            parameters: self.parameters.into(),
            source_word: source_byte / 4,
            source_words: self.vertices.size().div_ceil(4) as u32,
            vertex_offset: 0,
            vertex_count: self.vertex_count,
            index_byte,
            index_bytes,
            index_offset: 0,
            index_count,
            is_quads: matches!(self.indices, GpuIndices::Quads).into(),
        };
        Ok(Upload::Decoded(Decode { decoder: self.decoder.clone(), source, job }))
    }
}
