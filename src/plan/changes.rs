//! The change set: what the host has edited since the last frame that was planned.
//!
//! It holds each row at most once, so its size follows the scene and not the number of edits.

use std::slice::from_ref;

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};

use super::{
    Model,
    index::{GeometryIndex, Index, IndexSet, IndexVec, Row, clear_for_reuse},
    models_dirty,
};

/// A row's new transform, laid out as the GPU reads it.
pub(crate) trait Move: Pod {
    fn row(&self) -> Row;
}

/// A move that keeps rotation and scale.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Slide {
    pub translation: Vec3,
    pub row: u32,
}

/// Any other move.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct Retransform {
    pub model: Model,
    pub row: u32,
}

impl Move for Slide {
    #[inline]
    fn row(&self) -> Row {
        Row::new(self.row)
    }
}

impl Move for Retransform {
    #[inline]
    fn row(&self) -> Row {
        Row::new(self.row)
    }
}

/// Moves of one kind, and beside each what the live TLAS has instead.
#[derive(Debug)]
pub(crate) struct Journal<M, Baked> {
    pub moves: Vec<M>,
    pub baked: Vec<Baked>,
}

impl<M, Baked> Default for Journal<M, Baked> {
    fn default() -> Self {
        Self { moves: Vec::new(), baked: Vec::new() }
    }
}

/// Where in a journal each row's move was last put. Stale values are told by the row found there.
type Positions = IndexVec<Row, u32>;

impl<M: Move, Baked> Journal<M, Baked> {
    #[inline]
    fn push(&mut self, positions: &mut Positions, new: M, baked: Baked) {
        positions[new.row()] = self.moves.len() as u32;
        self.moves.push(new);
        self.baked.push(baked);
    }

    /// Cancels the row's move, if it has one.
    #[inline]
    fn cancel(&mut self, positions: &mut Positions, row: Row) -> Option<Baked> {
        let last = self.moves.last()?;
        let position = positions[row];
        self.moves.get(position as usize).filter(|found| found.row() == row)?;
        positions[last.row()] = position;
        self.moves.swap_remove(position as usize);
        Some(self.baked.swap_remove(position as usize))
    }

    fn clear(&mut self) {
        clear_for_reuse(&mut self.moves);
        clear_for_reuse(&mut self.baked);
    }
}

#[derive(Debug, Default)]
pub(crate) struct ChangeSet {
    /// Rows that were added or removed, or changed in anything but their transform.
    pub edited: IndexSet<Row>,
    /// Those that hold a new draw, which inherits nothing from one that was removed from the row.
    pub spawned: IndexSet<Row>,
    pub slides: Journal<Slide, Vec3>,
    pub retransforms: Journal<Retransform, Model>,
    positions: Positions,
    /// Geometry whose vertices have a newer pose.
    pub posed: IndexSet<GeometryIndex>,
    /// Whether the [`Contents`](super::inputs::Contents) of any geometry changed.
    pub contents_changed: bool,
    /// The viewer and the origin are kept when the rest is cleared.
    pub viewer: Vec3,
    pub origin: DVec3,
}

impl ChangeSet {
    #[inline]
    pub fn spawn(&mut self, row: Row) {
        self.positions.entry(row);
        self.edited.insert(row);
        self.spawned.insert(row);
    }

    #[inline]
    pub fn despawn(&mut self, row: Row) {
        self.slides.cancel(&mut self.positions, row);
        self.retransforms.cancel(&mut self.positions, row);
        self.edited.insert(row);
    }

    /// Notes that a row's transform went from `before` to another `model`. A move back to where the
    /// live TLAS has it is no change.
    #[inline]
    pub fn record_move(&mut self, row: Row, before: &Model, model: &Model) {
        let slid =
            self.slides.cancel(&mut self.positions, row).map(|from| before.with_translation(from));
        match slid.or_else(|| self.retransforms.cancel(&mut self.positions, row)) {
            None => self.push_move(row, before, model),
            Some(baked) if models_dirty(from_ref(model), from_ref(&baked)) => {
                self.push_move(row, &baked, model)
            }
            Some(_) => {}
        }
    }

    #[inline(always)]
    fn push_move(&mut self, row: Row, baked: &Model, model: &Model) {
        if model.is_slide_of(baked) {
            let slide = Slide { translation: model.translation(), row: row.get() };
            self.slides.push(&mut self.positions, slide, baked.translation());
        } else {
            self.retransforms.push(
                &mut self.positions,
                Retransform { model: *model, row: row.get() },
                *baked,
            );
        }
    }

    pub fn has_moves(&self) -> bool {
        !(self.slides.moves.is_empty() && self.retransforms.moves.is_empty())
    }

    /// Leaves the viewer and the origin out.
    pub fn is_empty(&self) -> bool {
        self.edited.is_empty()
            && self.posed.is_empty()
            && !self.has_moves()
            && !self.contents_changed
    }

    /// `row_end` is one past the highest row in use.
    pub fn clear(&mut self, row_end: u32) {
        self.edited.clear();
        self.spawned.clear();
        self.slides.clear();
        self.retransforms.clear();
        self.positions.truncate(row_end);
        self.posed.clear();
        self.contents_changed = false;
    }
}
