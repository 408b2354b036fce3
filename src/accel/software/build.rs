//! The kernels that build and refit trees, of triangles and of instances alike.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use wgpu::{Buffer, BufferUsages};

use super::shape::{self, CHUNK, LEVELS, Leaves, Level, Tree};
use crate::{
    Error, Result,
    gpu::{Command, Gpu, GroupNumbers, Pipeline, Source, Table, Transfers, kernel},
};

/// Sorted runs that one round merges.
const MERGE_WIDTH: u32 = 4;
/// More than there can be levels, or rounds of merging.
const STEPS: u32 = 10;
/// One element of `rt_bounds`.
const BOUNDS_BYTES: usize = size_of::<[u32; 6]>();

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
    /// How many of the jobs are builds, and the chunks of those.
    builds: usize,
    built_chunks: [u32; LEVELS],
}

/// In the order of their entry points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kernel {
    Bound,
    Sort,
    Merge,
    Cluster,
    Fit,
}

const ENTRY_POINTS: [&str; 5] =
    ["rt_bound_leaves", "rt_sort_chunks", "rt_merge_runs", "rt_cluster_level", "rt_fit_level"];

/// One dispatch. Its chunks do not depend on each other.
#[derive(Clone, Copy, Debug)]
struct Stage {
    kernel: Kernel,
    step: u32,
    chunks: u32,
}

impl Batch {
    /// Every build must come before the first refit.
    pub fn push(&mut self, tree: Tree, leaves: Leaves, is_refit: bool) {
        let mut levels = leaves.levels();
        for (level, chunks) in levels.iter_mut().zip(&mut self.chunks) {
            level.first_chunk = *chunks;
            *chunks += level.slots.div_ceil(CHUNK);
        }
        let runs = if is_refit { 1 } else { leaves.count().div_ceil(CHUNK).max(1) };
        let merges = (runs - 1).checked_ilog(MERGE_WIDTH).map_or(0, |log| log + 1);
        let has_instances = matches!(leaves, Leaves::Instances(_)).into();
        self.jobs.push(TreeJob { tree, has_instances, merges, levels });
        if !is_refit {
            (self.builds, self.built_chunks) = (self.jobs.len(), self.chunks);
        }
    }

    fn stages(&self) -> impl Iterator<Item = Stage> {
        let merges = self.jobs.iter().map(|job| job.merges).max().unwrap_or(0);
        let sorting = [(Kernel::Bound, 0), (Kernel::Sort, 0)]
            .into_iter()
            .chain((0..merges).map(|round| (Kernel::Merge, round)))
            .map(|(kernel, step)| Stage { kernel, step, chunks: self.built_chunks[0] });
        let levels = (0..).zip(self.built_chunks.into_iter().zip(self.chunks));
        sorting.chain(levels.flat_map(|(step, (built, chunks))| {
            let cluster = Stage { kernel: Kernel::Cluster, step, chunks: built };
            [cluster, Stage { kernel: Kernel::Fit, step, chunks }]
        }))
    }
}

/// A build that is spread over frames.
#[derive(Debug)]
pub(super) struct Progress {
    /// As `rt_bounds` has them, which other builds would write over.
    bounds: Buffer,
}

impl Progress {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            bounds: gpu.buffer("rt bounds of a tree", BOUNDS_BYTES as u64, BufferUsages::STORAGE),
        }
    }
}

/// The chunks of each stage that fall in `part` of all the work, of which there is `whole`.
///
/// A dispatch is rounded up to whole rows of workgroups, so the cuts fall between rows.
fn divide(stages: &[u32], part: [u32; 2], whole: u32) -> impl Iterator<Item = Range<u32>> {
    let rows = stages.iter().map(|chunks| chunks.div_ceil(kernel::WIDTH));
    let total = u64::from(rows.clone().sum::<u32>());
    let cuts = part.map(|done| (total * u64::from(done) / u64::from(whole)) as u32);
    rows.zip(stages).scan(0, move |before, (rows, &chunks)| {
        let [start, end] =
            cuts.map(|cut| (cut.saturating_sub(*before) * kernel::WIDTH).min(chunks));
        *before += rows;
        Some(start..end)
    })
}

pub(crate) fn source() -> Source {
    let linker = kernel::base_linker()
        .constants("generated/group", &[("RT_GROUP", GroupNumbers::USUAL.own)])
        .define("generated/build", "#import bvh/sort\n#import bvh/cluster\n#import bvh/fit");
    kernel::link(shape::link(linker), "generated/build")
}

#[derive(Debug)]
pub(super) struct TreeBuilder {
    kernels: [Pipeline; ENTRY_POINTS.len()],
    /// A uniform for each number, so that the dispatches of a batch need no copies between them.
    steps: Vec<Buffer>,
    bounds: Table,
}

fn write_jobs(jobs: &[TreeJob], builds: usize, transfers: &mut Transfers) -> Result<Buffer> {
    let header = [jobs.len() as u32, builds as u32, 0, 0];
    transfers.write_parameters(&[bytemuck::bytes_of(&header), bytemuck::cast_slice(jobs)])
}

impl TreeBuilder {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let step = |step| gpu.uniform_buffer("rt build step", &step);
        // Only on a lost device can wgpu find fault with these.
        let steps = gpu.checked(|| Ok((0..STEPS).map(step).collect()));
        Ok(Self {
            steps: steps.map_err(|error| Error::Gpu(error.to_string()))?,
            kernels: kernel::compile(gpu, &source(), ENTRY_POINTS)?,
            bounds: Table::new(gpu, "bounds of trees", BOUNDS_BYTES, BufferUsages::empty()),
        })
    }

    /// `rows` is the entry table, which has the instances' models.
    pub fn run(
        &mut self,
        batch: &Batch,
        [heap, rows]: [&Buffer; 2],
        transfers: &mut Transfers,
    ) -> Result<()> {
        let Batch { jobs, chunks, builds, .. } = batch;
        if chunks[0] == 0 {
            return Ok(());
        }
        if *builds > 0 {
            self.bounds.fit(transfers, *builds as u64)?;
            transfers.push(Command::Clear(self.bounds.buffer.clone()));
        }
        let buffers = [&write_jobs(jobs, *builds, transfers)?, heap, rows, &self.bounds.buffer];
        batch.stages().for_each(|stage| self.dispatch(stage, buffers, transfers));
        Ok(())
    }

    /// Does a `part` of one tree's build, as [`BlasBuild`](crate::plan::frame::BlasBuild) counts it.
    /// Its first stage is `gather`, which puts a range of the leaves in place.
    pub fn run_part(
        &self,
        (tree, leaves): (Tree, Leaves),
        (part, progress): ([u32; 2], &Progress),
        [heap, rows]: [&Buffer; 2],
        gather: impl FnOnce(Range<u32>, &mut Transfers) -> Result<()>,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let mut batch = Batch::default();
        batch.push(tree, leaves, false);
        let sizes = [batch.chunks[0]].into_iter().chain(batch.stages().map(|stage| stage.chunks));
        let sizes: Vec<_> = sizes.collect();
        let mut shares = divide(&sizes, part, leaves.count());
        let Range { start, end } = shares.next().unwrap_or_default();
        if start < end {
            gather(start * CHUNK..(end * CHUNK).min(leaves.count()), transfers)?;
        }
        for (stage, share) in batch.stages().zip(shares).filter(|(_, share)| !share.is_empty()) {
            // A negative start gives the first workgroup the share's first chunk.
            let mut job = batch.jobs[0];
            job.levels.iter_mut().for_each(|level| level.first_chunk = share.start.wrapping_neg());
            let buffers = [&write_jobs(&[job], 1, transfers)?, heap, rows, &progress.bounds];
            self.dispatch(Stage { chunks: share.end - share.start, ..stage }, buffers, transfers);
        }
        Ok(())
    }

    fn dispatch(
        &self,
        stage: Stage,
        [jobs, heap, rows, bounds]: [&Buffer; 4],
        transfers: &mut Transfers,
    ) {
        let buffers = [
            ("rt_tree_jobs", jobs),
            ("rt_bvh", heap),
            ("rt_entries", rows),
            ("rt_bounds", bounds),
            ("rt_step", &self.steps[stage.step as usize]),
        ];
        transfers.run(&self.kernels[stage.kernel as usize], &buffers, stage.chunks);
    }
}
