//! Diffing a plain draw list into edits.

use std::slice::from_ref;

use super::Look;
use crate::{
    DrawObject, ObjectId, Result, Scene,
    plan::{Model, models_dirty},
};

impl Scene {
    /// Makes the objects of the last `sync` match `list`, for hosts that keep no handles. Objects
    /// added in other ways are left alone.
    ///
    /// Draws are matched by position, from both ends if the length changed, so a stable order
    /// keeps the work small and lets the denoiser follow motion.
    pub fn sync(&mut self, list: &[DrawObject]) -> Result<()> {
        let mut tail = 0;
        if list.len() != self.synced.len() {
            let pairs = self.synced.iter().rev().zip(list.iter().rev());
            tail = pairs.take_while(|&(&object, draw)| self.is_current(object, draw)).count();
        }
        let (list, kept) = (&list[..list.len() - tail], self.synced.len() - tail);

        // Everything is checked before anything is changed.
        let mut changes = Vec::new();
        let mut additions = 0;
        for (at, draw) in list.iter().enumerate() {
            let object = self.synced[..kept].get(at).copied();
            if object.is_some_and(|object| self.is_current(object, draw)) {
                continue;
            }
            let look = self.look_of(draw)?;
            draw.model.check_affine("model matrix", at)?;
            // Another mesh in another place is another thing: the old one must not stand in for it.
            let same = object.filter(|&object| {
                self.rows.draws[object.0.index as usize].look.mesh == look.mesh
                    || !self.has_moved(object, draw)
            });
            additions += usize::from(same.is_none());
            changes.push((at, look, same));
        }
        self.rows.check_room(additions)?;

        let tail = self.synced.split_off(kept);
        for (at, look, same) in changes {
            if let Some(ObjectId(key)) = same {
                self.set_look(key.index, look);
                self.set_model(key.index, Model::new(list[at].model));
                continue;
            }
            let object = self.add_row(look, list[at].model, false);
            match self.synced.get_mut(at).map(|slot| std::mem::replace(slot, object)) {
                Some(ObjectId(old)) => self.remove_row(old.index),
                None => self.synced.push(object),
            }
        }
        for ObjectId(surplus) in self.synced.split_off(list.len()) {
            self.remove_row(surplus.index);
        }
        self.synced.extend(tail);
        Ok(())
    }

    #[inline]
    fn look_of(&self, draw: &DrawObject) -> Result<Look> {
        self.resolve_look(draw.mesh, draw.material, draw.visibility, draw.user)
    }

    #[inline]
    fn has_moved(&self, ObjectId(key): ObjectId, draw: &DrawObject) -> bool {
        models_dirty(
            &[Model::new(draw.model)],
            from_ref(&self.rows.tracks[key.index as usize].model),
        )
    }

    #[inline]
    fn is_current(&self, object: ObjectId, draw: &DrawObject) -> bool {
        let look = self.rows.draws[object.0.index as usize].look;
        self.look_of(draw).is_ok_and(|wanted| wanted == look) && !self.has_moved(object, draw)
    }
}
