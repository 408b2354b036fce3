//! The moves since the last frame, written as orders for the GPU as they come.
//!
//! So a move visits its row once, which is most of what it costs.

use std::slice::from_ref;

use glam::{DVec3, Vec3};

use super::{MoveOrder, NONE, SlideOrder, Track, scatter::Order};
use crate::{
    Scene,
    plan::{Model, drift::TlasWork, models_dirty},
};

/// At most one order for each row, and beside it what the live TLAS has instead.
#[derive(Debug)]
pub(in crate::scene) struct Journal<T, Baked> {
    pub orders: Vec<T>,
    baked: Vec<Baked>,
}

impl<T, Baked> Default for Journal<T, Baked> {
    fn default() -> Self {
        Self { orders: Vec::new(), baked: Vec::new() }
    }
}

impl<T: Order, Baked> Journal<T, Baked> {
    /// Returns the order's position.
    #[inline]
    fn push(&mut self, order: T, baked: Baked) -> u32 {
        self.orders.push(order);
        self.baked.push(baked);
        self.orders.len() as u32 - 1
    }

    /// Cancels the row's order, if it has one. Positions are never reset, so they are checked.
    #[inline]
    fn take_back(&mut self, row: u32, tracks: &mut [Track]) -> Option<Baked> {
        let position = tracks[row as usize].order;
        self.orders.get(position as usize).filter(|order| order.row() == row)?;
        tracks[self.orders.last()?.row() as usize].order = position;
        self.orders.swap_remove(position as usize);
        Some(self.baked.swap_remove(position as usize))
    }

    /// Keeps no more memory than a frame like this one needs.
    fn clear(&mut self) {
        let kept = 2 * self.orders.len() + 1024;
        self.orders.clear();
        self.baked.clear();
        if self.orders.capacity() > 4 * kept {
            *self = Self::default();
        }
    }
}

/// A slide keeps rotation and scale, and its order is a third the size.
#[derive(Debug, Default)]
pub(in crate::scene) struct Moves {
    pub slides: Journal<SlideOrder, Vec3>,
    pub others: Journal<MoveOrder, Model>,
}

impl Moves {
    pub fn is_empty(&self) -> bool {
        self.slides.orders.is_empty() && self.others.orders.is_empty()
    }

    pub fn clear(&mut self) {
        self.slides.clear();
        self.others.clear();
    }
}

impl Scene {
    #[inline]
    pub(super) fn set_model(&mut self, row: u32, model: Model) {
        let Self { rows, frame, geometries, .. } = self;
        let track = &mut rows.tracks[row as usize];
        if !models_dirty(from_ref(&model), from_ref(&track.model)) {
            return;
        }
        let before = std::mem::replace(&mut track.model, model);
        track.has_world = false;
        let (place, shown, slide) = (track.place, track.shown, model.slide_from(&before));
        if place == NONE {
            return rows.edit(row);
        }
        // A slide needs neither a determinant nor, as a rule, the mesh's bounds.
        if slide.is_none() && !model.is_traceable() {
            frame.drift.require(TlasWork::Rebuild);
            return rows.edit(row);
        }
        let bounds = |model: &Model| geometries.all[shown].bounds.placed(model);
        let (step, growth) =
            slide.map_or_else(|| bounds(&model).change_from(&bounds(&before)), |step| (step, 0.0));
        frame.drift.moved(&mut track.anchor, || bounds(&before).radius_squared, step, growth);

        let Moves { slides, others } = &mut rows.moves;
        let slid = slides.take_back(row, &mut rows.tracks).map(|from| before.at(from));
        let (baked, is_slide) = match slid.or_else(|| others.take_back(row, &mut rows.tracks)) {
            Some(baked) if !models_dirty(from_ref(&model), from_ref(&baked)) => return,
            Some(baked) => (baked, model.slide_from(&baked).is_some()),
            None => (before, slide.is_some()),
        };
        rows.tracks[row as usize].order = if is_slide {
            slides.push(
                SlideOrder { translation: model.translation(), row, place },
                baked.translation(),
            )
        } else {
            others.push(MoveOrder { model, row, place }, baked)
        };
    }

    /// Makes every matrix relative to `to` instead of the present origin.
    pub(in crate::scene) fn rebase(&mut self, to: DVec3) {
        for row in 0..self.rows.tracks.len() {
            let Track { stamp, model, has_world, .. } = self.rows.tracks[row];
            if stamp != 0 {
                let world = &mut self.rows.draws[row].world;
                if !has_world {
                    *world = self.origin + model.translation().as_dvec3();
                }
                let model = model.at((*world - to).as_vec3());
                self.set_model(row as u32, model);
                self.rows.tracks[row].has_world = true;
            }
        }
    }
}
