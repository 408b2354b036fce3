//! Sending changed rows to the GPU, where a kernel puts each in its place.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::Rows;
use crate::{
    Result, RtGeomEntry,
    accel::Tlas,
    gpu::{Binding, Gpu, Kernel, STAGING_CHUNK_BYTES, Slot, Transfers, Wgsl, shader},
    plan::Model,
};

/// `RtMotion` in WGSL: where a row was, if it changed in `frame`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Motion {
    pub previous_model: Model,
    pub frame: u32,
    pub padding: [u32; 3],
}

/// `RtScatterHeader` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct ScatterHeader {
    pub origin_shift: Vec3,
    pub frame: u32,
    pub count: u32,
    pub writes_instances: u32,
    pub padding: [u32; 2],
}

/// `RtSlideOrder` in WGSL: a new translation.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct SlideOrder {
    pub translation: Vec3,
    pub row: u32,
    pub place: u32,
}

/// `RtMoveOrder` in WGSL: a new transform.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct MoveOrder {
    pub model: Model,
    pub row: u32,
    pub place: u32,
}

/// `RtRowOrder` in WGSL: a whole row and its instance.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct RowOrder {
    pub entry: RtGeomEntry,
    pub instance_tail: [u32; 4],
    pub row: u32,
    pub place: u32,
    /// 0 if it was not traced in the frame before.
    pub has_past: u32,
    pub padding: u32,
}

pub(in crate::scene) trait Order: Pod {
    /// Its position in [`kernels`].
    const KERNEL: usize;
    /// So many fill a chunk of staging memory.
    const PER_PIECE: usize = (STAGING_CHUNK_BYTES as usize - 256) / size_of::<Self>();

    fn row(&self) -> u32;
}

macro_rules! orders {
    ($($type:ty = $kernel:literal),+) => {$(
        impl Order for $type {
            const KERNEL: usize = $kernel;

            #[inline]
            fn row(&self) -> u32 {
                self.row
            }
        }
    )+};
}

orders!(SlideOrder = 0, MoveOrder = 1, RowOrder = 2);

pub(crate) fn scatter_source() -> Wgsl {
    let mut wgsl = Kernel::source();
    wgsl.add(shader!("scene/entry")).add(shader!("upkeep/scatter"));
    wgsl
}

pub(super) fn kernels(gpu: &Gpu) -> Result<[Kernel; 3]> {
    let wgsl = scatter_source();
    let kernel = |entry_point| Kernel::new(gpu, entry_point, &wgsl, &[Slot::ReadWrite; 3]);
    Ok([kernel("rt_scatter_slides")?, kernel("rt_scatter_moves")?, kernel("rt_scatter_rows")?])
}

impl Rows {
    pub fn send<T: Order>(
        &mut self,
        orders: &[T],
        header: ScatterHeader,
        tlas: &Tlas,
        transfers: &mut Transfers,
    ) -> Result<()> {
        for piece in orders.chunks(T::PER_PIECE) {
            let (count, writes_instances) = (piece.len() as u32, tlas.is_native.into());
            let header = ScatterHeader { count, writes_instances, ..header };
            let buffers = [&self.entries.buffer, &self.motions.buffer, &tlas.instances];
            let bytes = [bytemuck::bytes_of(&header), bytemuck::cast_slice(piece)];
            let kernel = &mut self.kernels[T::KERNEL];
            transfers.dispatch(kernel, &bytes, &buffers.map(Binding::whole), count)?;
        }
        Ok(())
    }
}
