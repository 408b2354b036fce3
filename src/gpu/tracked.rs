//! An array that remembers which of its parts a GPU buffer has yet to be told of.

use std::{collections::BTreeSet, ops};

use bytemuck::Pod;

/// Changes are noted in blocks of about this size, since each upload has a cost of its own.
const BLOCK_BYTES: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct Tracked<T> {
    values: Vec<T>,
    is_dirty: Vec<bool>,
    dirty: BTreeSet<usize>,
}

impl<T: Pod> Tracked<T> {
    const BLOCK: usize = BLOCK_BYTES.div_ceil(size_of::<T>());

    /// The element at `index`, after filling up to it with zeros.
    #[inline]
    pub fn edit(&mut self, index: u32) -> &mut T {
        let index = index as usize;
        if index >= self.values.len() {
            self.grow(index + 1);
        }
        self.mark(index / Self::BLOCK);
        &mut self.values[index]
    }

    pub fn truncate(&mut self, length: u32) {
        self.values.truncate(length as usize);
        self.values.shrink_to(2 * self.values.len());
    }

    pub fn assign(&mut self, values: &[T]) {
        self.truncate(0);
        self.grow(values.len());
        self.values.copy_from_slice(values);
    }

    fn grow(&mut self, length: usize) {
        let blocks = self.values.len() / Self::BLOCK..length.div_ceil(Self::BLOCK);
        self.values.resize(length, T::zeroed());
        self.is_dirty.resize(self.is_dirty.len().max(blocks.end), false);
        blocks.for_each(|block| self.mark(block));
    }

    #[inline]
    fn mark(&mut self, block: usize) {
        if !std::mem::replace(&mut self.is_dirty[block], true) {
            self.dirty.insert(block);
        }
    }
}

impl<T> ops::Deref for Tracked<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

/// A [`Tracked`] array of any type.
pub(crate) trait TrackedBytes {
    fn bytes(&self) -> &[u8];

    fn has_changes(&self) -> bool;

    /// The ranges of `bytes` that have changed since the last call.
    fn take_changes(&mut self) -> Vec<ops::Range<usize>>;
}

impl<T: Pod> TrackedBytes for Tracked<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.values)
    }

    fn has_changes(&self) -> bool {
        !self.dirty.is_empty()
    }

    fn take_changes(&mut self) -> Vec<ops::Range<usize>> {
        let blocks: Vec<_> = std::mem::take(&mut self.dirty).into_iter().collect();
        blocks.iter().for_each(|&block| self.is_dirty[block] = false);
        let offset = |block: usize| (block * Self::BLOCK).min(self.values.len()) * size_of::<T>();
        let runs = blocks.chunk_by(|a, b| a + 1 == *b);
        runs.map(|run| offset(run[0])..offset(run[0] + run.len())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_cover_what_was_edited_and_what_grew() {
        let mut words = Tracked::<u32>::default();
        *words.edit(999) = 1;
        assert_eq!(words.take_changes().first(), Some(&(0..4000)));
        assert!(!words.has_changes());
        [0, 256, 800].into_iter().for_each(|index| *words.edit(index) = 2);
        assert_eq!(words.take_changes(), [0..2048, 3072..4000]);
    }
}
