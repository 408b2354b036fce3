//! The back end that needs nothing of the driver: kernels build our own trees in one buffer.
//!
//! Every build runs on the GPU, from the buffers that shading reads, so all sources of geometry are
//! alike and none costs the host more for being large.

pub(crate) mod build;
mod heap;
mod shape;

use std::ops::Range;

use build::{Batch, Progress, TreeBuilder};
use heap::Heap;
use rustc_hash::FxHashMap;
#[cfg(test)]
pub(crate) use shape::Level;
use shape::{ADDRESSES_PER_BLOCK, BLOCK_BYTES, Leaves, MAX_TRIANGLE_BYTES};
pub(crate) use shape::{Tree, link};
use wgpu::CommandEncoder;

use super::{
    backend::{Backend, Capacity, Encoders, Frame, Recording},
    entry_table::{InstanceArray, InstanceForm},
    gather::{Gather, GatherJob},
};
use crate::{
    Result, RtGeomEntry,
    gpu::{Command, Gpu, Named, Pipeline, Source, Transfers, kernel},
    plan::{
        GeomSlice,
        frame::{BlasBuild, BuildMode, FramePlan, TlasWork},
        index::{GeometryIndex, Index, IndexVec},
        inputs::{BlasKind, Capabilities, CompactionSupport, SizeQueries, Sizes},
        ranges::Runs,
    },
};

/// The heap keeps one part in this many for the tree of instances.
const INSTANCE_SHARE: u64 = 4;
/// Of the heap, for each instance: that tree's share, beside its predecessor's while it grows.
const INSTANCE_BYTES: u64 = 2 * 102;

/// Triangles. A smaller share of a build would leave most GPUs partly idle.
const LEAST_PART: u32 = 1 << 16;

/// A tree's blocks in the heap.
#[derive(Clone, Copy, Debug)]
struct Allocation {
    start: u32,
    tree: Tree,
    /// For instances, the most that it has room for.
    leaves: Leaves,
}

impl Allocation {
    fn at(start: u32, leaves: Leaves) -> Self {
        Self { start, tree: leaves.tree_at(start), leaves }
    }

    fn first_leaf_block(&self) -> u32 {
        self.tree.leaves / ADDRESSES_PER_BLOCK
    }
}

pub(crate) fn relocation_source() -> Source {
    kernel::link(kernel::base_linker(), "bvh/relocate")
}

#[derive(Debug)]
pub(super) struct Software {
    heap: Heap,
    blases: IndexVec<GeometryIndex, Option<Allocation>>,
    unfinished: FxHashMap<GeometryIndex, Progress>,
    tlas: Option<Allocation>,
    instance_count: u32,
    /// What the heap's header names. Zeros mean that nothing is traced.
    published: Tree,
    gather: Gather,
    builder: TreeBuilder,
    relocate: Pipeline,
}

impl Software {
    pub fn new(gpu: &Gpu, memory_cap: Option<u64>) -> Result<Self> {
        let [relocate] = kernel::compile(gpu, &relocation_source(), ["rt_relocate"])?;
        Ok(Self {
            heap: Heap::new(gpu, memory_cap),
            blases: IndexVec::default(),
            unfinished: FxHashMap::default(),
            tlas: None,
            instance_count: 0,
            published: Tree::default(),
            gather: Gather::new(gpu, "rt_gather_leaves")?,
            builder: TreeBuilder::new(gpu)?,
            relocate,
        })
    }

    fn blas(&self, geometry: GeometryIndex) -> Option<Allocation> {
        *self.blases.get(geometry)?
    }

    fn free(&mut self, allocation: Option<Allocation>) {
        allocation.into_iter().for_each(|old| self.heap.free(old.start, old.leaves.blocks()));
    }

    /// Gives the plan's new trees their blocks, and returns those of the TLAS.
    fn allocate(&mut self, plan: &FramePlan, transfers: &mut Transfers) -> Result<Allocation> {
        for &geometry in &plan.retired {
            let old = self.blases.entry(geometry).take();
            self.free(old);
            self.unfinished.remove(&geometry);
        }
        let created = plan.builds.iter().filter(|build| build.mode == BuildMode::Create);
        let created =
            created.map(|build| (build.geometry, Leaves::Triangles(build.slice.triangles())));
        let instances = Leaves::Instances(plan.tlas.capacity);
        let is_resized = self.tlas.is_none_or(|tlas| tlas.leaves != instances);
        let new = created.clone().map(|(_, leaves)| leaves).chain(is_resized.then_some(instances));
        if self.heap.is_fragmented(new.map(Leaves::blocks)) {
            let runs = self.heap.compact(transfers);
            self.follow(&runs, transfers)?;
        }

        let mut allocate =
            |leaves: Leaves| Allocation::at(self.heap.allocate(leaves.blocks()), leaves);
        for (geometry, leaves) in created {
            *self.blases.entry(geometry) = Some(allocate(leaves));
        }
        let old = self.tlas.take_if(|_| is_resized);
        let tlas = *self.tlas.get_or_insert_with(|| allocate(instances));
        self.heap.fit(transfers)?;
        if let Some(old) = old {
            let kept = self.instance_count;
            self.heap.copy(old.first_leaf_block(), tlas.first_leaf_block(), kept, transfers);
        }
        self.free(old);
        Ok(tlas)
    }

    /// Brings every address up to date after a compaction.
    fn follow(&mut self, runs: &Runs, transfers: &mut Transfers) -> Result<()> {
        for moved in self.blases.values_mut().flatten().chain(&mut self.tlas) {
            *moved = Allocation::at(moved.start - runs.shift(moved.start), moved.leaves);
        }
        let Some(tlas) = self.tlas else { return Ok(()) };
        let jobs = kernel::run_jobs(&runs.scaled(ADDRESSES_PER_BLOCK));
        let header = kernel::jobs_header(jobs.len(), self.instance_count);
        let top = [tlas.tree, Tree::default()];
        let parameters =
            [bytemuck::bytes_of(&header), bytemuck::cast_slice(&jobs), bytemuck::bytes_of(&top)];
        let buffers = [("rt_bvh", self.heap.buffer())];
        transfers.dispatch(&self.relocate, ("rt_jobs", &parameters), &buffers, self.instance_count)
    }

    /// Carries on the builds that are spread over frames.
    fn build_parts(&mut self, Frame { plan, scene, entries, transfers }: &mut Frame) -> Result<()> {
        for build in plan.builds.iter().filter(|build| !is_whole(build)) {
            let Some(Allocation { tree, leaves, .. }) = self.blas(build.geometry) else { continue };
            let progress = self.unfinished.remove(&build.geometry);
            let progress = progress.unwrap_or_else(|| Progress::new(&transfers.gpu));
            let (from, heap) = (scene.geometry_buffers().shared, self.heap.buffer());
            let gather = |triangles: Range<u32>, transfers: &mut Transfers| {
                // A negative start gives the first thread the range's first triangle.
                let job = GatherJob::new(triangles.start.wrapping_neg(), &build.slice, &from);
                let count = triangles.end - triangles.start;
                self.gather.run((&[GatherJob { tree, ..job }], count), &from, heap, transfers)
            };
            let buffers = [heap, &entries.table.buffer];
            self.builder.run_part(
                (tree, leaves),
                (build.part, &progress),
                buffers,
                gather,
                transfers,
            )?;
            self.unfinished.extend((!build.is_finished()).then_some((build.geometry, progress)));
        }
        Ok(())
    }

    /// Copies the triangles of the plan's other builds into their trees, and lists those.
    fn gather(&self, Frame { plan, scene, transfers, .. }: &mut Frame) -> Result<Batch> {
        // A plan may refit a BLAS and retire it too.
        let whole = plan.builds.iter().filter(|build| is_whole(build));
        let builds = whole.filter_map(|build| Some((build, self.blas(build.geometry)?)));
        let buffers = scene.geometry_buffers();
        for (from, is_posed) in [(&buffers.shared, false), (&buffers.posed, true)] {
            let (mut jobs, mut triangles) = (Vec::new(), 0);
            for (BlasBuild { slice, pose, .. }, blas) in builds.clone() {
                if pose.is_some() == is_posed {
                    let mut job =
                        GatherJob { tree: blas.tree, ..GatherJob::new(triangles, slice, from) };
                    let offset = pose.map_or(0, |pose| pose.offset(slice));
                    job.base_vertex += offset;
                    job.first_vertex += offset;
                    jobs.push(job);
                    triangles += slice.triangles();
                }
            }
            if triangles > 0 {
                self.gather.run((&jobs, triangles), from, self.heap.buffer(), transfers)?;
            }
        }
        let mut batch = Batch::default();
        for is_refit in [false, true] {
            let alike =
                builds.clone().filter(|(build, _)| (build.mode == BuildMode::Refit) == is_refit);
            alike.for_each(|(_, blas)| batch.push(blas.tree, blas.leaves, is_refit));
        }
        Ok(batch)
    }
}

fn is_whole(build: &BlasBuild) -> bool {
    build.part[0] == 0 && build.is_finished()
}

fn sizes(blocks: u32) -> Result<Sizes> {
    Ok(Sizes { structure: u64::from(blocks) * BLOCK_BYTES, ..Default::default() })
}

impl SizeQueries for Software {
    fn blas_sizes(&self, slice: &GeomSlice, _: BlasKind) -> Result<Sizes> {
        sizes(Leaves::Triangles(slice.triangles()).blocks())
    }

    /// With the heap's header.
    fn tlas_sizes(&self, capacity: u32) -> Result<Sizes> {
        sizes(Leaves::Instances(capacity).blocks() + 1)
    }

    fn compacted_size(&self, _: usize, _: GeometryIndex) -> Result<u64> {
        unreachable!("no plan measures what cannot be compacted")
    }
}

impl Backend for Software {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            refits: true,
            keeps_scratch: false,
            compaction: CompactionSupport::None,
            least_part: Some(LEAST_PART),
        }
    }

    fn capacity(&self) -> Capacity {
        // The planner evicts to stay within a reserved heap. Otherwise edits must be refused.
        let Heap { is_reserved, .. } = self.heap;
        let most = if is_reserved { u32::MAX.into() } else { self.heap.limit() };
        let for_instances = most / INSTANCE_SHARE;
        let triangles = (most - for_instances) / MAX_TRIANGLE_BYTES;
        Capacity {
            instances: (for_instances / INSTANCE_BYTES) as u32,
            mesh_triangles: triangles as u32 - 1,
            triangles: if is_reserved { u64::MAX } else { triangles },
            capped_bytes: if is_reserved { self.heap.limit() } else { u64::MAX },
            vertices: u32::MAX,
            input_usage: wgpu::BufferUsages::empty(),
            has_gpu_instances: true,
        }
    }

    fn binding(&self) -> Option<Named<'_>> {
        self.tlas.map(|_| ("rt_bvh", self.heap.buffer().as_entire_binding()))
    }

    fn record(&mut self, mut frame: Frame) -> Result<()> {
        let plan = frame.plan;
        let tlas = self.allocate(plan, frame.transfers)?;
        self.build_parts(&mut frame)?;
        let blases = self.gather(&mut frame)?;
        let buffer = self.heap.buffer();
        let instances =
            InstanceArray { buffer, offset: tlas.first_leaf_block(), form: InstanceForm::Inverse };
        frame.write_rows(Some(instances), |write, _| {
            let instance = write.instance;
            let Tree { nodes, leaves } =
                self.blas(instance.geometry).expect("a plan names only live BLAS").tree;
            let has_holes = u32::from(instance.has(RtGeomEntry::CUT_OUT)) << u8::BITS;
            [write.row.get(), u32::from(instance.mask()) | has_holes, nodes, leaves]
        })?;
        self.instance_count = plan.tlas.count;

        let mut top = Batch::default();
        if plan.tlas_work != TlasWork::None {
            let is_refit = plan.tlas_work == TlasWork::Refit;
            top.push(tlas.tree, Leaves::Instances(plan.tlas.count), is_refit);
        }
        for batch in [blases, top] {
            self.builder.run(&batch, [buffer, &frame.entries.table.buffer], frame.transfers)?;
        }
        let header = if plan.tlas.count > 0 { tlas.tree } else { Tree::default() };
        if std::mem::replace(&mut self.published, header) != header {
            frame.transfers.write(buffer, 0, &[bytemuck::bytes_of(&header)])?;
        }
        Ok(())
    }

    fn take_recording(&mut self) -> Recording {
        Recording::default()
    }

    fn encode(
        &mut self,
        recording: &mut Recording,
        mut encoder: CommandEncoder,
    ) -> Result<Encoders> {
        Command::encode_all(&recording.transfers, "rt upkeep", &mut encoder);
        Ok(Encoders { first: None, middle: [None, None], last: encoder })
    }

    /// A bind group keeps the heap alive.
    fn close(&mut self, _: bool, _: Option<&Recording>) -> Result<()> {
        Ok(())
    }
}
