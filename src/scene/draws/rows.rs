//! The host's side of the entry table, and its lists of what changed.
//!
//! All that a move touches lies together, so that it costs one trip to memory.

use std::slice::from_ref;

use glam::DVec3;
use wgpu::BufferUsages;

use super::{Look, Motion, Users, scatter};
use crate::{
    Error, ObjectId, Result, RtGeomEntry,
    error::check_limit,
    gpu::{Gpu, Kernel, Table},
    plan::{
        Model,
        drift::Anchor,
        handle::{Key, Stamps},
        models_dirty,
        slots::Slots,
    },
};

/// No place in the TLAS, or no geometry.
pub(in crate::scene) const NONE: u32 = u32::MAX;
/// A hit names its row in 24 bits.
const MAX_ROWS: u32 = 1 << 24;

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::scene) struct Flags {
    /// It is in `Rows::moved`.
    pub moved: bool,
    /// It is in `Rows::edited`.
    pub edited: bool,
    /// `Draw::world` holds its translation.
    pub has_world: bool,
    pub in_cluster: bool,
}

/// What every move reads.
#[derive(Clone, Copy, Debug)]
pub(in crate::scene) struct Track {
    /// 0 once the host has removed it.
    pub stamp: u64,
    /// Its position among the TLAS's instances.
    pub place: u32,
    /// The geometry that it traces. That is an older one while the wanted one awaits its BLAS.
    pub shown: u32,
    pub flags: Flags,
    /// The mask and alpha testing that its instance has.
    pub traits: (u8, bool),
    pub model: Model,
    /// Its matrix in the live TLAS.
    pub baked: Model,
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

    pub moved: Vec<u32>,
    pub edited: Vec<u32>,
    /// The row at each place in the TLAS.
    pub placed: Vec<u32>,
    /// Rows that have not been removed.
    pub live: u32,

    pub entries: Table,
    pub motions: Table,
    pub kernels: [Kernel; 2],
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
            moved: Vec::new(),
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
        let flags = Flags { in_cluster, ..Default::default() };
        let row = key.index as usize;
        put(
            &mut self.tracks,
            row,
            Track {
                stamp: key.stamp,
                place: NONE,
                shown: NONE,
                flags,
                traits: (0, false),
                model,
                baked: model,
                anchor: Anchor::default(),
            },
        );
        put(&mut self.draws, row, Draw { claimed: NONE, ..Default::default() });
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
        if !std::mem::replace(&mut self.tracks[row as usize].flags.edited, true) {
            self.edited.push(row);
        }
    }

    pub fn edit_all(&mut self, users: &Users) {
        users.rows().for_each(|row| self.edit(row));
    }

    #[inline]
    pub(super) fn set_model(&mut self, row: u32, model: Model) {
        let Track { model: current, flags, .. } = &mut self.tracks[row as usize];
        if models_dirty(from_ref(&model), from_ref(current)) {
            *current = model;
            flags.has_world = false;
            if !std::mem::replace(&mut flags.moved, true) {
                self.moved.push(row);
            }
        }
    }

    /// Makes every matrix relative to `to` instead of `from`.
    pub fn rebase(&mut self, from: DVec3, to: DVec3) {
        for row in 0..self.tracks.len() {
            if self.tracks[row].stamp == 0 {
                continue;
            }
            let mut model = self.tracks[row].model;
            if !self.tracks[row].flags.has_world {
                self.draws[row].world = from + model.translation().as_dvec3();
            }
            model.set_translation((self.draws[row].world - to).as_vec3());
            self.set_model(row as u32, model);
            self.tracks[row].flags.has_world = true;
        }
    }

    /// Gives back host memory after a peak. The lists of changes must name no freed row.
    pub fn trim(&mut self) {
        let end = self.slots.end() as usize;
        cut(&mut self.tracks, end, end);
        cut(&mut self.draws, end, end);
        for list in [&mut self.moved, &mut self.edited, &mut self.placed] {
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
