//! The kernels that build and refit trees, of triangles and of instances alike.

use bytemuck::{Pod, Zeroable};
use wgpu::{Buffer, BufferUsages};

use super::shape::{self, CHUNK, LEVELS, Leaves, Level, Tree};
use crate::{
    Result,
    gpu::{Command, Gpu, OWN_GROUP, Pipeline, Source, Table, Transfers, kernel},
};

/// Sorted runs that one round merges.
const MERGE_WIDTH: u32 = 4;
/// More than there can be levels, or rounds of merging.
const STEPS: u32 = 10;

/// `RtTreeJob` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct TreeJob {
    pub tree: Tree,
    pub has_instances: u32,
    pub merges: u32,
    pub levels: [Level; LEVELS],
}

/// Trees whose leaves are in place.
#[derive(Debug, Default)]
pub(super) struct Batch {
    jobs: Vec<TreeJob>,
    /// At each level.
    chunks: [u32; LEVELS],
    /// The builds come first, so that a kernel for those alone can stop at their last chunk.
    built_chunks: [u32; LEVELS],
}

impl Batch {
    /// Every build must come before the first refit.
    pub fn push(&mut self, tree: Tree, leaves: Leaves, is_refit: bool) {
        let mut levels = leaves.levels();
        for (level, chunks) in levels.iter_mut().zip(&mut self.chunks) {
            level.first_chunk = *chunks;
            *chunks += level.slots.div_ceil(CHUNK);
        }
        let runs = leaves.count().div_ceil(CHUNK);
        let merges = (runs.max(1) - 1).checked_ilog(MERGE_WIDTH).map_or(0, |log| log + 1);
        let has_instances = matches!(leaves, Leaves::Instances(_)).into();
        self.jobs.push(TreeJob {
            tree,
            has_instances,
            merges: merges * u32::from(!is_refit),
            levels,
        });
        if !is_refit {
            self.built_chunks = self.chunks;
        }
    }
}

pub(crate) fn source() -> Source {
    let linker = kernel::base_linker()
        .constants("generated/group", &[("RT_GROUP", OWN_GROUP)])
        .define("generated/build", "#import bvh/sort\n#import bvh/cluster\n#import bvh/fit");
    kernel::link(shape::link(linker), "generated/build")
}

#[derive(Debug)]
pub(super) struct Builder {
    bound: Pipeline,
    sort: Pipeline,
    merge: Pipeline,
    cluster: Pipeline,
    fit: Pipeline,
    /// A uniform for each number, so that the dispatches of a batch need no copies between them.
    steps: Vec<Buffer>,
    bounds: Table,
}

impl Builder {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let entry_points = [
            "rt_bound_leaves",
            "rt_sort_chunks",
            "rt_merge_runs",
            "rt_cluster_level",
            "rt_fit_level",
        ];
        let [bound, sort, merge, cluster, fit] = kernel::compile(gpu, &source(), entry_points)?;
        let steps = (0..STEPS).map(|step| gpu.uniform_buffer("rt build step", &step)).collect();
        let bounds =
            Table::new(gpu, "bounds of trees", size_of::<[u32; 6]>(), BufferUsages::empty());
        Ok(Self { bound, sort, merge, cluster, fit, steps, bounds })
    }

    /// `rows` is the entry table, which has the instances' models.
    pub fn run(
        &mut self,
        Batch { jobs, chunks, built_chunks }: &Batch,
        [heap, rows]: [&Buffer; 2],
        transfers: &mut Transfers,
    ) -> Result<()> {
        if chunks[0] == 0 {
            return Ok(());
        }
        if built_chunks[0] > 0 {
            let built = jobs.partition_point(|job| job.levels[0].first_chunk < built_chunks[0]);
            self.bounds.fit(transfers, built as u64)?;
            transfers.push(Command::Clear(self.bounds.buffer.clone()));
        }
        let header = kernel::jobs_header(jobs.len(), 0);
        let parameters = transfers
            .write_parameters(&[bytemuck::bytes_of(&header), bytemuck::cast_slice(jobs)])?;
        let mut run = |pipeline: &Pipeline, step: usize, workgroups: u32| {
            let buffers = [
                ("rt_tree_jobs", &parameters),
                ("rt_bvh", heap),
                ("rt_entries", rows),
                ("rt_bounds", &self.bounds.buffer),
                ("rt_step", &self.steps[step]),
            ];
            transfers.run(pipeline, &buffers, workgroups);
        };
        run(&self.bound, 0, built_chunks[0]);
        run(&self.sort, 0, built_chunks[0]);
        for round in 0..jobs.iter().map(|job| job.merges).max().unwrap_or(0) {
            run(&self.merge, round as usize, built_chunks[0]);
        }
        for level in 0..LEVELS {
            run(&self.cluster, level, built_chunks[level]);
            run(&self.fit, level, chunks[level]);
        }
        Ok(())
    }
}
