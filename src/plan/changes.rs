//! The change set: what the host has edited since the last frame that was planned.
//!
//! It holds each row at most once, so its size follows the scene and not the number of edits.

use std::slice::from_ref;

use glam::DVec3;

use super::{
    Model,
    index::{Bits, ClusterIndex, GeometryIndex, IndexSet, IndexVec, Row, clear_for_reuse},
    models_dirty,
    viewers::Viewers,
};

/// The rows whose transforms differ from what the live TLAS has.
#[derive(Debug, Default)]
pub(crate) struct Moves {
    rows: Vec<Row>,
    /// What the live TLAS has for each of them.
    baked: Vec<Model>,
    is_listed: Bits<Row>,
    /// Where each is in those lists.
    positions: IndexVec<Row, u32>,
}

impl Moves {
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn baked(&self) -> &[Model] {
        &self.baked
    }

    #[inline]
    pub fn contains(&self, row: Row) -> bool {
        self.is_listed.contains(row)
    }

    #[inline(always)]
    fn record(&mut self, row: Row, before: &Model, model: &Model) {
        if self.is_listed.insert(row) {
            self.positions[row] = self.rows.len() as u32;
            self.rows.push(row);
            self.baked.push(*before);
        } else if !models_dirty(from_ref(model), from_ref(&self.baked[self.position(row)])) {
            self.cancel(row);
        }
    }

    fn position(&self, row: Row) -> usize {
        self.positions[row] as usize
    }

    /// The row must be listed.
    #[cold]
    fn cancel(&mut self, row: Row) {
        let position = self.position(row);
        self.positions[self.rows[self.rows.len() - 1]] = position as u32;
        self.is_listed.remove(self.rows.swap_remove(position));
        self.baked.swap_remove(position);
    }

    fn clear(&mut self, row_end: u32) {
        self.is_listed.clear(&self.rows);
        clear_for_reuse(&mut self.rows);
        clear_for_reuse(&mut self.baked);
        self.positions.truncate(row_end);
    }
}

#[derive(Debug, Default)]
pub(crate) struct ChangeSet {
    /// Rows that were added or removed, or changed in anything but their transform.
    pub edited: IndexSet<Row>,
    /// Those that hold a new draw, which inherits nothing from one that was removed from the row.
    pub spawned: IndexSet<Row>,
    pub moves: Moves,
    /// Rows that were given a transform which cannot be traced.
    pub flattened: IndexSet<Row>,
    /// Clusters whose transforms are to be read from the host's buffers.
    pub gpu_moves: IndexSet<ClusterIndex>,
    /// Geometry whose vertices have a newer pose.
    pub posed: IndexSet<GeometryIndex>,
    /// Whether the [`Contents`](super::inputs::Contents) of any geometry changed.
    pub contents_changed: bool,
    /// The viewers and the origin are kept when the rest is cleared.
    pub viewers: Viewers,
    pub origin: DVec3,
}

impl ChangeSet {
    #[inline]
    pub fn spawn(&mut self, row: Row) {
        self.moves.positions.entry(row);
        self.edited.insert(row);
        self.spawned.insert(row);
    }

    #[inline]
    pub fn despawn(&mut self, row: Row) {
        if self.moves.contains(row) {
            self.moves.cancel(row);
        }
        self.edited.insert(row);
    }

    /// Notes that a row's transform went from `before` to another `model`. A move back to where the
    /// live TLAS has it is no change.
    #[inline(always)]
    pub fn record_move(&mut self, row: Row, before: &Model, model: &Model) {
        self.moves.record(row, before, model);
        if !model.is_traceable() {
            self.flattened.insert(row);
        }
    }

    /// Leaves the viewers and the origin out.
    pub fn is_empty(&self) -> bool {
        self.edited.is_empty()
            && self.posed.is_empty()
            && self.moves.rows.is_empty()
            && self.gpu_moves.is_empty()
            && !self.contents_changed
    }

    /// `row_end` is one past the highest row in use.
    pub fn clear(&mut self, row_end: u32) {
        self.edited.clear();
        self.spawned.clear();
        self.moves.clear(row_end);
        self.flattened.clear();
        self.gpu_moves.clear();
        self.posed.clear();
        self.contents_changed = false;
    }
}
