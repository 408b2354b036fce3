//! Diffing a plain draw list into edits.

use std::{hash::BuildHasher, slice::from_ref};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{DrawEditor, DrawParameters};
use crate::{
    DrawObject, Result,
    plan::{Model, index::Row, models_dirty},
};

/// Rows that are fetched into the cache together.
const BATCH: usize = 64;

/// What draws are matched by. A false match costs only work, since a row then takes all of its draw.
#[derive(Clone, Copy)]
struct Key {
    parameters: DrawParameters,
    /// A hash of the model matrix.
    place: u64,
}

impl Key {
    fn new(parameters: DrawParameters, model: &Model) -> Self {
        let words: [u64; 6] = bytemuck::cast(*model);
        Self { parameters, place: FxBuildHasher.hash_one(words) }
    }
}

/// A position at which the new list differs from the old.
struct Difference {
    position: usize,
    /// The new draw there, and the row that it takes over.
    wanted: Option<Key>,
    row: Option<Row>,
    /// The old draw there, until its row is taken over.
    spare: Option<(Key, Row)>,
}

impl Difference {
    fn unmatched(&self) -> Option<Key> {
        self.wanted.filter(|_| self.row.is_none())
    }
}

/// Matches draws that have the same `part` and the same position.
fn match_in_place<T: Eq>(differences: &mut [Difference], part: impl Fn(Key) -> T) {
    for difference in differences {
        if let Some(wanted) = difference.unmatched() {
            let spare = difference.spare.take_if(|(spare, _)| part(*spare) == part(wanted));
            difference.row = spare.map(|(_, row)| row);
        }
    }
}

/// Matches draws that have the same `part`, in their order.
fn match_anywhere<T: std::hash::Hash>(differences: &mut [Difference], part: impl Fn(Key) -> T) {
    let spares = differences.iter().filter(|difference| difference.spare.is_some()).count();
    if spares == 0 || differences.iter().all(|difference| difference.unmatched().is_none()) {
        return;
    }
    // The spares with each hash make a linked list.
    let hash = |key| FxBuildHasher.hash_one(part(key));
    let mut first = FxHashMap::with_capacity_and_hasher(spares, FxBuildHasher);
    let mut next = vec![None; differences.len()];
    for (at, difference) in differences.iter().enumerate().rev() {
        if let Some((spare, _)) = difference.spare {
            next[at] = first.insert(hash(spare), Some(at as u32)).flatten();
        }
    }
    for at in 0..differences.len() {
        let head = differences[at].unmatched().and_then(|wanted| first.get_mut(&hash(wanted)));
        if let Some(head) = head
            && let Some(found) = *head
        {
            *head = next[found as usize];
            differences[at].row = differences[found as usize].spare.take().map(|(_, row)| row);
        }
    }
}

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
        self.draws.check_room(list.len().saturating_sub(old.len()))?;
        let mut differences = self.differences(list, old)?;

        // From the surest sign to the weakest. Another mesh in another place is another thing: the
        // old one must not stand in for it.
        match_anywhere(&mut differences, |key| (key.parameters, key.place));
        match_in_place(&mut differences, |key| key.place);
        match_in_place(&mut differences, |key| key.parameters);
        match_anywhere(&mut differences, |key| (key.parameters.mesh, key.place));
        match_anywhere(&mut differences, |key| key.parameters);
        match_in_place(&mut differences, |key| key.parameters.mesh);

        let (kept, mut synced) = (old.len(), std::mem::take(&mut self.draws.synced));
        let tail = synced.split_off(kept);
        synced.truncate(list.len());
        let spares = differences.iter().filter_map(|difference| difference.spare);
        spares.for_each(|(_, row)| self.remove_row(row));
        for (at, &Difference { position, wanted, row, .. }) in differences.iter().enumerate() {
            if at % BATCH == 0 {
                self.draws
                    .prefetch(differences[at..].iter().take(BATCH).filter_map(|next| next.row));
            }
            let Some(Key { parameters, .. }) = wanted else { break };
            let model = Model::new(list[position].model);
            if let Some(row) = row {
                self.set_parameters(row, parameters);
                self.set_model(row, model);
            }
            let row = row.unwrap_or_else(|| self.add_row(parameters, model, None).0.index);
            match synced.get_mut(position) {
                Some(slot) => *slot = row,
                None => synced.push(row),
            }
        }
        synced.extend(tail);
        self.draws.synced = synced;
        Ok(())
    }

    fn differences(&self, list: &[DrawObject], old: &[Row]) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        for position in 0..list.len().max(old.len()) {
            // While all is in order, the processor fetches ahead by itself.
            if position % BATCH == 0 && !differences.is_empty() {
                self.draws.prefetch(old.iter().skip(position).take(BATCH).copied());
            }
            let (draw, row) = (list.get(position), old.get(position).copied());
            if row.zip(draw).is_some_and(|(row, draw)| self.is_current(row, draw)) {
                continue;
            }
            let key = |draw: &DrawObject| {
                let parameters = self.resolve(draw)?;
                draw.model.check_affine("model matrix", position)?;
                Ok(Key::new(parameters, &Model::new(draw.model)))
            };
            let spare =
                row.map(|row| (Key::new(self.draws.parameters(row), &self.draws.models[row]), row));
            differences.push(Difference {
                position,
                wanted: draw.map(key).transpose()?,
                row: None,
                spare,
            });
        }
        Ok(differences)
    }

    #[inline]
    fn resolve(&self, draw: &DrawObject) -> Result<DrawParameters> {
        self.assets.resolve(draw.mesh, draw.material, draw.visibility, draw.user)
    }

    #[inline]
    fn is_current(&self, row: Row, draw: &DrawObject) -> bool {
        self.resolve(draw).is_ok_and(|wanted| wanted == self.draws.parameters(row))
            && !models_dirty(&[Model::new(draw.model)], from_ref(&self.draws.models[row]))
    }
}
