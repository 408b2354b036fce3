//! The entry table on the GPU. Changed rows are sent as a list, and a kernel puts each in its place.

use bytemuck::{Pod, Zeroable};
use encase::ShaderType;
use glam::Vec3;
use wgpu::{Buffer, BufferUsages};

use super::backend::Frame;
use crate::{
    Result, RtGeomEntry,
    gpu::{Gpu, Pipeline, STAGING_CHUNK_BYTES, Source, Table, Transfers, kernel, uniform_bytes},
    plan::{
        Model,
        frame::{InstanceChange, InstanceWrite},
        index::Index,
    },
};

/// An [`RtGeomEntry`], and after it what the kernel keeps: its motion and its TLAS index.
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

/// `RtRowWrite` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct RowWrite {
    pub entry: RtGeomEntry,
    pub instance_tail: [u32; 4],
    pub row: u32,
    pub tlas_index: u32,
    pub was_traced: u32,
    pub unused: u32,
}

pub(crate) fn source() -> Source {
    let forms = [
        ("RT_NO_INSTANCES", InstanceForm::None as u32),
        ("RT_INVERSE_INSTANCES", InstanceForm::Inverse as u32),
    ];
    let linker = kernel::base_linker().constants("generated/instance_forms", &forms);
    kernel::link(linker, "upkeep/scatter")
}

#[derive(Debug)]
pub(crate) struct EntryTable {
    pub table: Table,
    /// For slides, other moves and whole rows.
    kernels: [Pipeline; 3],
    /// Bound in place of a buffer of instances.
    placeholder: Buffer,
}

/// So many fill a chunk of staging memory, with room for the header.
const fn per_dispatch<T>() -> usize {
    (STAGING_CHUNK_BYTES as usize - 256) / size_of::<T>()
}

impl EntryTable {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let entry_points = ["rt_scatter_slides", "rt_scatter_retransforms", "rt_scatter_rows"];
        Ok(Self {
            table: Table::new(gpu, "table rows", ROW_BYTES, BufferUsages::empty()),
            kernels: kernel::compile(gpu, &source(), entry_points)?,
            placeholder: gpu.buffer("rt no instances", 64, BufferUsages::STORAGE),
        })
    }

    pub fn limit(&self) -> u32 {
        self.table.limit.min(MAX_ROWS)
    }

    fn scatter<T: Pod>(
        &self,
        (kernel, name): (usize, &'static str),
        records: &[T],
        (header, instances): (ScatterHeader, Option<&Buffer>),
        transfers: &mut Transfers,
    ) -> Result<()> {
        let buffers = [
            ("rt_rows", &self.table.buffer),
            ("rt_instances", instances.unwrap_or(&self.placeholder)),
        ];
        for piece in records.chunks(per_dispatch::<T>()) {
            let header = ScatterHeader { count: piece.len() as u32, ..header };
            let parameters = [&uniform_bytes(&header), bytemuck::cast_slice(piece)];
            transfers.dispatch(
                &self.kernels[kernel],
                (name, &parameters),
                &buffers,
                header.count,
            )?;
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
        let (origin_shift, frame) = (plan.origin_shift, plan.frame as u32);
        let target = (
            ScatterHeader {
                origin_shift,
                frame,
                count: 0,
                instance_form: instances.map_or(InstanceForm::None, |array| array.form) as u32,
                first_instance: instances.map_or(0, |array| array.offset),
            },
            instances.map(|array| array.buffer),
        );
        entries.scatter((0, "rt_slides"), &plan.slides, target, transfers)?;
        entries.scatter((1, "rt_retransforms"), &plan.retransforms, target, transfers)?;
        let mut records = Vec::new();
        for writes in plan.writes.chunks(per_dispatch::<RowWrite>()) {
            records.clear();
            records.extend(writes.iter().map(|write| {
                let entry = scene.entry(write);
                RowWrite {
                    entry,
                    instance_tail: on_write(write, &entry.model),
                    row: write.row.get(),
                    tlas_index: write.instance.index.get(),
                    was_traced: (write.change != InstanceChange::Arrived).into(),
                    unused: 0,
                }
            }));
            entries.scatter((2, "rt_writes"), &records, target, transfers)?;
        }
        Ok(())
    }
}
