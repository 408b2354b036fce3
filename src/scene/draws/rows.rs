//! The host's side of the entry table, and its lists of what changed.
//!
//! All that a move touches lies together, so that it costs one trip to memory.

use glam::DVec3;
use wgpu::BufferUsages;

use super::{Look, Motion, Moves, Users, scatter};
use crate::{
    Error, ObjectId, Result, RtGeomEntry,
    error::check_limit,
    gpu::{Gpu, Kernel, Table},
    plan::{
        Model,
        drift::Anchor,
        handle::{Key, Stamps},
        slots::Slots,
    },
};

/// No place in the TLAS, or no geometry.
pub(in crate::scene) const NONE: u32 = u32::MAX;
/// A hit names its row in 24 bits.
const MAX_ROWS: u32 = 1 << 24;

/// What every move reads.
#[derive(Clone, Copy, Debug)]
pub(in crate::scene) struct Track {
    /// 0 once the host has removed it.
    pub stamp: u64,
    /// Its position among the TLAS's instances.
    pub place: u32,
    /// The geometry that it traces. That is an older one while the wanted one awaits its BLAS.
    pub shown: u32,
    /// Where among the [`Moves`] its last order was put.
    pub order: u32,
    /// It is in `Rows::edited`.
    pub is_edited: bool,
    /// `Draw::world` holds its translation.
    pub has_world: bool,
    pub model: Model,
    pub anchor: Anchor,
}

/// What only edits read.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::scene) struct Draw {
    pub look: Look,
    /// Its positions among the users of its mesh and of its material.
    pub links: [u32; 2],
    /// The geometry that it wanted at the last topology refresh.
    pub claimed: u32,
    /// The mask and alpha testing that its instance has.
    pub traits: (u8, bool),
    pub in_cluster: bool,
    /// Kept from the first move of the origin on, so that no error builds up.
    pub(super) world: DVec3,
}

#[derive(Debug)]
pub(in crate::scene) struct Rows {
    pub slots: Slots,
    stamps: Stamps,
    pub limit: u32,

    pub tracks: Vec<Track>,
    pub draws: Vec<Draw>,

    pub moves: Moves,
    pub edited: Vec<u32>,
    /// The row at each place in the TLAS.
    pub placed: Vec<u32>,
    /// Rows that have not been removed.
    pub live: u32,

    pub entries: Table,
    pub motions: Table,
    pub kernels: [Kernel; 3],
}

impl Rows {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let entries =
            Table::new(gpu, "table rows", size_of::<RtGeomEntry>(), BufferUsages::empty());
        Ok(Self {
            slots: Slots::default(),
            stamps: Stamps::default(),
            limit: entries.limit.min(MAX_ROWS).min(gpu.device.limits().max_tlas_instance_count),
            tracks: Vec::new(),
            draws: Vec::new(),
            moves: Moves::default(),
            edited: Vec::new(),
            placed: Vec::new(),
            live: 0,
            entries,
            motions: Table::new(gpu, "row motions", size_of::<Motion>(), BufferUsages::empty()),
            kernels: scatter::kernels(gpu)?,
        })
    }

    #[inline]
    pub fn resolve(&self, ObjectId(key): ObjectId) -> Result<u32> {
        match self.tracks.get(key.index as usize) {
            Some(track) if track.stamp == key.stamp => Ok(key.index),
            _ => Err(Error::StaleHandle("object")),
        }
    }

    /// Rows removed since the last frame still count, as the live TLAS names them.
    pub fn check_room(&self, more: usize) -> Result<()> {
        check_limit("instances", u64::from(self.slots.taken()) + more as u64, self.limit)
    }

    pub(super) fn insert(&mut self, model: Model, in_cluster: bool) -> ObjectId {
        let key = Key { index: self.slots.take(), stamp: self.stamps.next() };
        let track = Track {
            stamp: key.stamp,
            place: NONE,
            shown: NONE,
            order: NONE,
            is_edited: false,
            has_world: false,
            model,
            anchor: Anchor::default(),
        };
        let draw = Draw { claimed: NONE, in_cluster, ..Default::default() };
        put(&mut self.tracks, key.index as usize, track);
        put(&mut self.draws, key.index as usize, draw);
        self.live += 1;
        self.edit(key.index);
        ObjectId(key)
    }

    /// The row itself goes at the next frame, with its instance.
    pub(super) fn remove(&mut self, row: u32) {
        self.tracks[row as usize].stamp = 0;
        self.live -= 1;
        self.edit(row);
    }

    #[inline]
    pub fn edit(&mut self, row: u32) {
        if !std::mem::replace(&mut self.tracks[row as usize].is_edited, true) {
            self.edited.push(row);
        }
    }

    pub fn edit_all(&mut self, users: &Users) {
        users.rows().for_each(|row| self.edit(row));
    }

    /// Gives back host memory after a peak. The lists of changes must name no freed row.
    pub fn trim(&mut self) {
        let end = self.slots.end() as usize;
        cut(&mut self.tracks, end, end);
        cut(&mut self.draws, end, end);
        for list in [&mut self.edited, &mut self.placed] {
            cut(list, usize::MAX, end);
        }
    }
}

/// Sets or appends. Columns grow by an eighth: doubling would waste more than they hold.
fn put<T>(column: &mut Vec<T>, row: usize, value: T) {
    if let Some(slot) = column.get_mut(row) {
        *slot = value;
    } else {
        if column.len() == column.capacity() {
            column.reserve_exact(column.len() / 8 + 64);
        }
        column.push(value);
    }
}

fn cut<T>(column: &mut Vec<T>, length: usize, rows: usize) {
    column.truncate(length);
    if column.capacity() > 4 * rows + 1024 {
        column.shrink_to(rows);
    }
}
