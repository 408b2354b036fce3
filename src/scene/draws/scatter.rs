//! Sending changed rows to the GPU, where a kernel puts each in its place.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::Rows;
use crate::{
    Result, RtGeomEntry,
    accel::Tlas,
    gpu::{Binding, Gpu, Kernel, Slot, Transfers, Wgsl, shader},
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
    /// A piece this long is still in the cache when it is copied out.
    const PER_PIECE: usize = ((1 << 19) - size_of::<ScatterHeader>()) / size_of::<Self>();
}

impl Order for MoveOrder {
    const KERNEL: usize = 0;
}

impl Order for RowOrder {
    const KERNEL: usize = 1;
}

pub(crate) fn scatter_source() -> Wgsl {
    let mut wgsl = Kernel::source();
    wgsl.add(shader!("scene/entry")).add(shader!("upkeep/scatter"));
    wgsl
}

pub(super) fn kernels(gpu: &Gpu) -> Result<[Kernel; 2]> {
    let wgsl = scatter_source();
    let kernel = |entry_point| Kernel::new(gpu, entry_point, &wgsl, &[Slot::ReadWrite; 3]);
    Ok([kernel("rt_scatter_moves")?, kernel("rt_scatter_rows")?])
}

impl Rows {
    /// Sends `orders` and empties it.
    pub fn send<T: Order>(
        &mut self,
        orders: &mut Vec<T>,
        header: ScatterHeader,
        tlas: &Tlas,
        transfers: &mut Transfers,
    ) -> Result<()> {
        if orders.is_empty() {
            return Ok(());
        }
        let header = ScatterHeader {
            count: orders.len() as u32,
            writes_instances: tlas.is_native.into(),
            ..header
        };
        let buffers = [&self.entries.buffer, &self.motions.buffer, &tlas.instances];
        let bytes = [bytemuck::bytes_of(&header), bytemuck::cast_slice(orders)];
        transfers.dispatch(
            &mut self.kernels[T::KERNEL],
            &bytes,
            &buffers.map(Binding::whole),
            header.count,
        )?;
        orders.clear();
        Ok(())
    }
}
