//! The entry table on the GPU. Changed rows are sent as a list, and a kernel puts each in its place.

use bytemuck::{Pod, Zeroable};
use encase::ShaderType;
use glam::Vec3;
use wgpu::{Buffer, BufferUsages};

use super::{backend::Frame, gpu_moves::GpuMover};
use crate::{
    Result, RtGeomEntry,
    gpu::{
        Gpu, Pipeline, STAGING_CHUNK_BYTES, SharedGroups, Source, Table, Transfers, kernel,
        uniform_bytes,
    },
    plan::{
        Model,
        frame::{Instance, InstanceChange, InstanceWrite},
        index::{Index, Row},
        ranges::Runs,
    },
};

/// An [`RtGeomEntry`], and after it what the kernel keeps: its motion and its instance.
pub(crate) const ROW_BYTES: usize = 128;
/// A hit names its row in 24 bits.
const MAX_ROWS: u32 = 1 << 24;

/// `RtScatterHeader` in WGSL.
#[derive(Clone, Copy, Debug, ShaderType)]
pub(crate) struct ScatterHeader {
    pub origin_shift: Vec3,
    pub frame: u32,
    pub count: u32,
    pub instance_form: u32,
    pub first_instance: u32,
    pub capacity: u32,
}

/// What the kernel writes as an instance's transform.
#[derive(Clone, Copy, Debug)]
pub(super) enum InstanceForm {
    None,
    Model,
    Inverse,
}

/// Where a back end keeps its instances on the GPU.
#[derive(Clone, Copy, Debug)]
pub(super) struct InstanceArray<'a> {
    pub buffer: &'a Buffer,
    /// In instances.
    pub offset: u32,
    pub form: InstanceForm,
}

/// `RtMove` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Move {
    pub model: Model,
    pub row: u32,
}

/// `RtRowWrite` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct RowWrite {
    pub entry: RtGeomEntry,
    pub instance_tail: [u32; 4],
    pub row: u32,
    pub instance: u32,
    pub was_traced: u32,
    pub is_placed_on_gpu: u32,
}

pub(crate) fn source() -> Source {
    let constants = [
        ("RT_NO_INSTANCES", InstanceForm::None as u32),
        ("RT_INVERSE_INSTANCES", InstanceForm::Inverse as u32),
        ("RT_UNSEEN_MASK", Instance::UNSEEN.into()),
        ("RT_POSED", RtGeomEntry::SKINNED),
    ];
    let linker = kernel::base_linker().constants("generated/rows", &constants);
    kernel::link(linker, "upkeep/scatter")
}

#[derive(Debug)]
pub(crate) struct EntryTable {
    pub table: Table,
    moves: Pipeline,
    writes: Pipeline,
    follow_indices: Pipeline,
    pub gpu_mover: GpuMover,
    /// Bound in place of a buffer of instances.
    placeholder: Buffer,
}

/// So many fill a chunk of staging memory, with room for the header.
const fn per_dispatch<T>() -> usize {
    (STAGING_CHUNK_BYTES as usize - 256) / size_of::<T>()
}

impl EntryTable {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let shader = source().compile(gpu, "rt scatter")?;
        let kernel = |name| Pipeline::compute(gpu, &shader, name, &SharedGroups::NONE, &[]);
        Ok(Self {
            table: Table::new(gpu, "table rows", ROW_BYTES, BufferUsages::empty()),
            moves: kernel("rt_scatter_moves"),
            writes: kernel("rt_scatter_rows"),
            follow_indices: kernel("rt_follow_indices"),
            gpu_mover: GpuMover::new(gpu, &shader),
            placeholder: gpu.buffer("rt no instances", 64, BufferUsages::STORAGE),
        })
    }

    pub fn limit(&self) -> u32 {
        self.table.limit.min(MAX_ROWS)
    }

    /// Has the first `rows` follow the indices of the posed buffer, or else the shared one.
    pub fn follow_indices(
        &self,
        (runs, is_posed): &(Runs, bool),
        rows: u32,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let mut jobs = kernel::run_jobs(runs);
        let header = kernel::jobs_header(jobs.len(), rows);
        jobs.push(kernel::job(&[if *is_posed { RtGeomEntry::SKINNED } else { 0 }]));
        let parameters = [bytemuck::bytes_of(&header), bytemuck::cast_slice(&jobs)];
        let buffers = [("rt_rows", &self.table.buffer)];
        transfers.dispatch(&self.follow_indices, ("rt_jobs", &parameters), &buffers, rows)
    }
}

/// The buffers that the kernels write, and the header that describes those.
pub(super) struct ScatterTarget<'a> {
    pub header: ScatterHeader,
    pub buffers: [(&'static str, &'a Buffer); 2],
}

impl ScatterTarget<'_> {
    /// Sends one record for each of `items`, to the variable that `kernel` names.
    fn scatter<I, T: Pod>(
        &self,
        (kernel, name): (&Pipeline, &'static str),
        items: &[I],
        mut pack: impl FnMut(&[I], &mut Vec<T>),
        transfers: &mut Transfers,
    ) -> Result<()> {
        /// So many records stay in the nearest cache until they are staged.
        const BATCH: usize = 128;
        let mut records = Vec::with_capacity(items.len().min(BATCH));
        for piece in items.chunks(per_dispatch::<T>()) {
            let count = piece.len() as u32;
            let header = uniform_bytes(&ScatterHeader { count, ..self.header });
            let size = header.len() + piece.len() * size_of::<T>();
            let parameters = transfers.fill_parameters(size as u64, |write| {
                write(&header);
                for batch in piece.chunks(BATCH) {
                    records.clear();
                    pack(batch, &mut records);
                    write(bytemuck::cast_slice(&records));
                }
            })?;
            let [rows, instances] = self.buffers;
            transfers.run(
                kernel,
                &[(name, &parameters), rows, instances],
                kernel::workgroups(count),
            );
        }
        Ok(())
    }
}

impl Frame<'_> {
    /// Applies the plan's moves and writes to the table, and to `instances` if the back end keeps
    /// those on the GPU. `on_write` sees each write, and returns the words that follow the
    /// instance's transform there.
    pub(super) fn write_rows(
        &mut self,
        instances: Option<InstanceArray>,
        mut on_write: impl FnMut(&InstanceWrite, &Model) -> [u32; 4],
    ) -> Result<()> {
        let Self { plan, scene, entries, transfers } = self;
        entries.table.fit(transfers, plan.row_count.into())?;
        let target = ScatterTarget {
            header: ScatterHeader {
                origin_shift: plan.origin_shift,
                frame: plan.frame as u32,
                count: 0,
                instance_form: instances.map_or(InstanceForm::None, |array| array.form) as u32,
                first_instance: instances.map_or(0, |array| array.offset),
                capacity: plan.tlas.capacity,
            },
            buffers: [
                ("rt_rows", &entries.table.buffer),
                ("rt_instances", instances.map_or(&entries.placeholder, |array| array.buffer)),
            ],
        };
        let pack_moves = |rows: &[Row], moves: &mut _| scene.pack_moves(rows, moves);
        target.scatter((&entries.moves, "rt_moves"), &plan.moves, pack_moves, transfers)?;
        let gpu_moves = plan.gpu_moves.iter().filter_map(|&cluster| scene.gpu_move(cluster));
        entries.gpu_mover.run(&gpu_moves.collect::<Vec<_>>(), &target, transfers)?;
        let mut record = |write: &InstanceWrite| {
            let (entry, InstanceWrite { row, instance, change, .. }) = (scene.entry(write), *write);
            RowWrite {
                entry,
                instance_tail: on_write(write, &entry.model),
                row: row.get(),
                instance: instance.index.get() | u32::from(instance.mask()) << 24,
                was_traced: (change != InstanceChange::Arrived).into(),
                is_placed_on_gpu: scene.is_placed_on_gpu(row).into(),
            }
        };
        let pack_writes =
            |writes: &[_], records: &mut Vec<_>| records.extend(writes.iter().map(&mut record));
        target.scatter((&entries.writes, "rt_writes"), &plan.writes, pack_writes, transfers)
    }
}
