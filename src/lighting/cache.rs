//! The buffer of the cache of indirect light. `shaders/lighting/cache.wgsl` describes it.

use std::sync::atomic::{AtomicU64, Ordering};

use glam::{DVec3, UVec4, Vec3};
use wgpu::{Buffer, BufferUsages};

use crate::{
    Result,
    gpu::{Gpu, GroupNumbers, Linker, Pipeline, Source, Transfers, kernel},
};

/// Sizes of cell, each twice the last. The middle one is 1 across.
pub(crate) const LEVELS: usize = 48;
/// About four times the cells that a view asks for, so that few buckets overflow.
pub(crate) const SLOTS: u32 = 1 << 18;
/// Traced by each update, however large or small the views are.
pub(crate) const RAYS: u32 = 1 << 16;
/// Places in the hash table of regions, in which changes of light are looked for.
const REGIONS: u32 = 1 << 16;
/// Threads in a workgroup of the passes over all slots.
pub(crate) const GROUP: u32 = 256;

/// The size of `RtCache` in WGSL.
pub(crate) const BYTES: u64 = 48 + 164 * SLOTS as u64 + 36 * RAYS as u64 + 12 * REGIONS as u64;

/// Adds the constants that the cache's shaders, and the tables' header, need.
pub(crate) fn link(linker: Linker) -> Linker {
    linker.constants(
        "generated/cache",
        &[
            ("RT_CACHE_LEVELS", LEVELS as u32),
            ("RT_CACHE_SLOTS", SLOTS),
            ("RT_CACHE_RAYS", RAYS),
            ("RT_CACHE_REGIONS", REGIONS),
            ("RT_CACHE_GROUP", GROUP),
        ],
    )
}

pub(crate) fn shift_source() -> Source {
    let linker = kernel::base_linker()
        .constants("generated/group", &[("RT_GROUP", GroupNumbers::USUAL.own)]);
    kernel::link(link(linker), "upkeep/shift_cells")
}

/// For each level, where `origin` lies in 256ths of a cell, modulo 2³². Cells keep their keys when
/// the origin moves.
pub(crate) fn level_origins(origin: DVec3) -> [UVec4; LEVELS] {
    std::array::from_fn(|level| {
        let steps = (origin * 2f64.powi((LEVELS / 2 + 8) as i32 - level as i32)).round();
        steps.rem_euclid(DVec3::splat(2f64.powi(32))).as_uvec3().extend(0)
    })
}

#[derive(Debug)]
pub(crate) struct Cache {
    pub buffer: Buffer,
    /// Compiled when the origin first moves.
    shift_kernel: Pipeline,
    updates: AtomicU64,
}

impl Cache {
    pub(super) fn new(gpu: &Gpu) -> Result<Self> {
        let [shift_kernel] = kernel::compile(gpu, &shift_source(), ["rt_shift_cells"])?;
        Ok(Self {
            buffer: gpu.buffer("rt light cache", BYTES, BufferUsages::STORAGE),
            shift_kernel,
            updates: AtomicU64::new(0),
        })
    }

    /// How many times passes have been recorded to update it.
    pub fn updates(&self) -> u64 {
        self.updates.load(Ordering::Relaxed)
    }

    pub fn count_update(&self) {
        self.updates.fetch_add(1, Ordering::Relaxed);
    }

    /// Follows a move of the origin.
    pub(super) fn shift(&self, shift: Vec3, transfers: &mut Transfers) -> Result<()> {
        let shift = shift.extend(0.0);
        let parameters = ("rt_origin_shift", &[bytemuck::bytes_of(&shift)][..]);
        transfers.dispatch(&self.shift_kernel, parameters, &[("rt_cache", &self.buffer)], SLOTS)
    }
}
