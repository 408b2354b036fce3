//! Moving rows: one, many at once, or all of them with the origin.

use std::slice::from_ref;

use glam::DVec3;

use super::{DrawEditor, Draws};
use crate::{
    Matrix, Result,
    plan::{Model, index::Row, models_dirty},
};

impl DrawEditor<'_> {
    #[inline(always)]
    pub fn set_model(&mut self, row: Row, model: Model) {
        let stored = &mut self.draws.models[row];
        if models_dirty(from_ref(&model), from_ref(stored)) {
            self.changes.record_move(row, stored, &model);
            *stored = model;
        }
    }

    /// Applies all of `moves`, or none. It reads them once, and undoes its work if one is refused.
    #[inline]
    pub fn set_models<K>(
        &mut self,
        what: &'static str,
        moves: impl Iterator<Item = (K, impl Into<Matrix>)>,
        row_of: impl Fn(&Draws, K) -> Result<Row>,
    ) -> Result<()> {
        // Only a row's first move in a frame can be undone from the change set, so the others wait.
        let (moved_before, mut repeats) = (self.changes.moves.rows().len(), Vec::new());
        let outcome = moves.enumerate().try_for_each(|(index, (key, matrix))| {
            let (row, matrix) = (row_of(self.draws, key)?, matrix.into());
            matrix.check_affine(what, index)?;
            if self.changes.moves.contains(row) {
                repeats.push((row, Model::new(matrix)));
            } else {
                self.set_model(row, Model::new(matrix));
            }
            Ok(())
        });
        if outcome.is_err() {
            let moves = self.changes.moves.rows().iter().zip(self.changes.moves.baked());
            repeats = moves.skip(moved_before).map(|(&row, &baked)| (row, baked)).collect();
        }
        repeats.into_iter().for_each(|(row, model)| self.set_model(row, model));
        outcome
    }

    /// Makes every matrix, and the viewers, relative to `origin`.
    pub fn set_origin(&mut self, origin: DVec3) {
        let old = std::mem::replace(&mut self.changes.origin, origin);
        for viewer in &mut self.changes.viewers.0 {
            *viewer = (viewer.as_dvec3() + old - origin).as_vec3();
        }
        self.shift_gpu_clusters();
        self.draws.world_positions.resize(self.draws.end());
        for row in self.draws.models.indices() {
            let model =
                self.draws.models.get(row).filter(|_| !self.draws.is_placed_on_gpu.contains(row));
            let Some(&model) = model else { continue };
            let world = &mut self.draws.world_positions[row];
            let has_moved_since = (*world - old).as_vec3() != model.translation();
            if has_moved_since {
                *world = old + model.translation().as_dvec3();
            }
            let translation = (*world - origin).as_vec3();
            self.set_model(row, model.with_translation(translation));
        }
    }
}
