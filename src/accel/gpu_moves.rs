//! Moving instances by matrices that stay in the host's buffer.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use wgpu::{BindGroup, BufferSlice, ShaderStages};

use super::entry_table::{ScatterHeader, ScatterTarget};
use crate::{
    Result,
    error::ensure,
    gpu::{
        BufferRange, Gpu, GroupNumbers, Layout, Pipeline, Shader, SharedGroups, Transfers, kernel,
        uniform_bytes,
    },
};

const ENTRY_POINT: &str = "rt_scatter_gpu_moves";

/// How a matrix of `f32` lies in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixLayout {
    /// Four columns of four, as [`Matrix`](crate::Matrix) and WGSL's `mat4x4f`. The bottom row is not read.
    #[default]
    Columns,
    /// The three top rows of four, as [`Model`](crate::plan::Model) and Vulkan's instances.
    Rows,
}

/// Model matrices in the host's buffer, for [`Scene::set_gpu_transforms`](crate::Scene::set_gpu_transforms).
#[derive(Clone, Copy, Debug)]
pub struct GpuTransforms<'a> {
    /// It begins with the first matrix, at a multiple of 4. Its buffer needs the usage `STORAGE`.
    pub matrices: BufferSlice<'a>,
    /// How many there are.
    pub count: u32,
    /// Bytes from one to the next: a multiple of 4.
    pub stride: u32,
    /// How each is stored.
    pub layout: MatrixLayout,
}

impl<'a> GpuTransforms<'a> {
    /// An `array<mat4x4f>` that fills `matrices`.
    pub fn new(matrices: BufferSlice<'a>) -> Self {
        let count = (matrices.size() / 64).try_into().unwrap_or(u32::MAX);
        Self { matrices, count, stride: 64, layout: MatrixLayout::Columns }
    }
}

/// [`GpuTransforms`] that have been checked and bound.
#[derive(Debug)]
pub(crate) struct BoundTransforms {
    group: BindGroup,
    pub count: u32,
    first_word: u32,
    stride_words: u32,
    layout: MatrixLayout,
}

/// One cluster's move.
pub(crate) struct GpuMove<'a> {
    pub transforms: &'a BoundTransforms,
    /// Added to each translation.
    pub offset: Vec3,
    /// Instances in consecutive rows: the number of the first, and its row.
    pub runs: &'a [[u32; 2]],
}

/// `RtGpuMoveJob` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct GpuMoveJob {
    pub offset: Vec3,
    pub first_thread: u32,
    pub first_word: u32,
    pub stride_words: u32,
    pub row_words: u32,
    pub column_words: u32,
    pub first_run: u32,
    pub run_count: u32,
    pub unused: [u32; 2],
}

#[derive(Debug)]
pub(crate) struct GpuMover {
    pipeline: Pipeline,
    source_layout: Layout,
    /// What was bound last in this frame. Clusters that share a group share a dispatch.
    last_bound: Option<(BufferRange, BindGroup)>,
}

impl GpuMover {
    pub(super) fn new(gpu: &Gpu, shader: &Shader) -> Self {
        let slots = shader.slots(ENTRY_POINT, GroupNumbers::USUAL.host);
        let source_layout = Layout::new(gpu, "rt GPU transforms", ShaderStages::COMPUTE, &slots);
        let shared = SharedGroups { scene: None, host: Some(&source_layout.raw) };
        let pipeline = Pipeline::compute(gpu, shader, ENTRY_POINT, &shared, &[]);
        Self { pipeline, source_layout, last_bound: None }
    }

    /// `None` if there are no matrices.
    pub fn bind(
        &mut self,
        gpu: &Gpu,
        transforms: GpuTransforms,
    ) -> Result<Option<BoundTransforms>> {
        let GpuTransforms { matrices, count, stride, layout } = transforms;
        let Some(last) = count.checked_sub(1) else { return Ok(None) };
        let size = if layout == MatrixLayout::Rows { 48 } else { 64 };
        ensure!(
            stride >= size && stride.is_multiple_of(4),
            "the stride of transforms is {stride}, and not a multiple of 4 from {size} up"
        );
        let (needed, given) =
            (u64::from(last) * u64::from(stride) + u64::from(size), matrices.size());
        ensure!(
            needed <= given,
            "{count} transforms take {needed} bytes, but their range has {given}"
        );
        let (mut range, _) = BufferRange::storage(gpu, "transforms", matrices.slice(..needed), 4)?;
        if range.buffer.size() <= gpu.max_buffer_bytes {
            (range.offset, range.size) = (0, wgpu::BufferSize::new(range.buffer.size() / 4 * 4));
        }
        let (first_word, stride_words) =
            (((matrices.offset() - range.offset) / 4) as u32, stride / 4);
        let group = match self.last_bound.take().filter(|(last, _)| *last == range) {
            Some((_, group)) => group,
            None => {
                let resources = [("rt_host_matrices", range.resource())];
                gpu.checked(|| Ok(self.source_layout.bind(gpu, &resources)))?
            }
        };
        self.last_bound = Some((range, group.clone()));
        Ok(Some(BoundTransforms { group, count, first_word, stride_words, layout }))
    }

    pub(super) fn run(
        &mut self,
        moves: &[GpuMove],
        target: &ScatterTarget,
        transfers: &mut Transfers,
    ) -> Result<()> {
        self.last_bound = None;
        for batch in moves.chunk_by(|a, b| a.transforms.group == b.transforms.group) {
            let (mut jobs, mut runs, mut count) = (Vec::new(), Vec::new(), 0);
            for moved in batch {
                let &BoundTransforms { first_word, stride_words, layout, .. } = moved.transforms;
                let (row_words, column_words) =
                    if layout == MatrixLayout::Rows { (4, 1) } else { (1, 4) };
                jobs.push(GpuMoveJob {
                    offset: moved.offset,
                    first_thread: count,
                    first_word,
                    stride_words,
                    row_words,
                    column_words,
                    first_run: runs.len() as u32,
                    run_count: moved.runs.len() as u32,
                    unused: [0; 2],
                });
                runs.extend_from_slice(moved.runs);
                count += moved.transforms.count;
            }
            let header = uniform_bytes(&ScatterHeader { count, ..target.header });
            let counts = kernel::jobs_header(jobs.len(), count);
            let parameters = [
                &header,
                bytemuck::bytes_of(&counts),
                bytemuck::cast_slice(&jobs),
                bytemuck::cast_slice(&runs),
            ];
            let (parameters, [rows, instances]) =
                (transfers.write_parameters(&parameters)?, target.buffers);
            let buffers = [("rt_gpu_moves", &parameters), rows, instances];
            let shared = SharedGroups { scene: None, host: Some(&batch[0].transforms.group) };
            transfers.run_with(&self.pipeline, &buffers, &shared, kernel::workgroups(count));
        }
        Ok(())
    }
}
