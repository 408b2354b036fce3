//! Diffing a plain draw list into edits.

use std::slice::from_ref;

use super::{DrawEditor, DrawParameters};
use crate::{
    DrawObject, Result,
    plan::{Model, index::Row, models_dirty},
};

impl DrawEditor<'_> {
    pub fn sync(&mut self, list: &[DrawObject]) -> Result<()> {
        let synced = &self.draws.synced;
        let mut tail = 0;
        if list.len() != synced.len() {
            let pairs = synced.iter().rev().zip(list.iter().rev());
            tail = pairs.take_while(|&(&row, draw)| self.is_current(row, draw)).count();
        }
        let (list, old) = (&list[..list.len() - tail], &synced[..synced.len() - tail]);

        // Everything is checked before anything is changed.
        let (mut edits, mut additions) = (Vec::new(), Vec::new());
        for (at, draw) in list.iter().enumerate() {
            let row = old.get(at).copied();
            if row.is_some_and(|row| self.is_current(row, draw)) {
                continue;
            }
            let parameters = self.resolve(draw)?;
            draw.model.check_affine("model matrix", at)?;
            // Another mesh in another place is another thing: the old one must not stand in for it.
            match row.filter(|&row| {
                self.draws.parameters(row).mesh == parameters.mesh || !self.has_moved(row, draw)
            }) {
                Some(row) => edits.push((at, parameters, row)),
                None => additions.push((at, parameters)),
            }
        }
        self.draws.check_room(list.len().saturating_sub(old.len()))?;

        let kept = old.len();
        let mut synced = std::mem::take(&mut self.draws.synced);
        let tail = synced.split_off(kept);
        for (at, parameters, row) in edits {
            self.set_parameters(row, parameters);
            self.set_model(row, Model::new(list[at].model));
        }
        synced.drain(list.len().min(kept)..).for_each(|surplus| self.remove_row(surplus));
        for (at, parameters) in additions {
            synced.get(at).into_iter().for_each(|&replaced| self.remove_row(replaced));
            let row = self.add_row(parameters, Model::new(list[at].model), None).0.index;
            match synced.get_mut(at) {
                Some(slot) => *slot = row,
                None => synced.push(row),
            }
        }
        synced.extend(tail);
        self.draws.synced = synced;
        Ok(())
    }

    #[inline]
    fn resolve(&self, draw: &DrawObject) -> Result<DrawParameters> {
        self.assets.resolve(draw.mesh, draw.material, draw.visibility, draw.user)
    }

    #[inline]
    fn has_moved(&self, row: Row, draw: &DrawObject) -> bool {
        models_dirty(&[Model::new(draw.model)], from_ref(&self.draws.models[row]))
    }

    #[inline]
    fn is_current(&self, row: Row, draw: &DrawObject) -> bool {
        self.resolve(draw).is_ok_and(|wanted| wanted == self.draws.parameters(row))
            && !self.has_moved(row, draw)
    }
}
