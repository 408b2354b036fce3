//! Things that are named by handles, and live on while anything else refers to them.

use std::{num::NonZeroU32, ops};

use super::{
    handle::{Key, Stamps},
    index::{Index, IndexVec},
    slots::Slots,
};
use crate::{Error, Result};

#[derive(Debug)]
struct Entry<T, Alignment> {
    _alignment: [Alignment; 0],
    /// 0 once the handle has been revoked.
    stamp: u64,
    references: NonZeroU32,
    value: T,
}

/// As a registry's `Alignment`, this keeps an entry of 64 bytes within one cache line.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct CacheLine;

#[derive(Debug)]
pub(crate) struct Registry<I, T, Alignment = ()> {
    /// Names the handles in errors.
    kind: &'static str,
    entries: IndexVec<I, Option<Entry<T, Alignment>>>,
    slots: Slots,
    stamps: Stamps,
}

impl<I: Index, T, A> Registry<I, T, A> {
    pub fn new(kind: &'static str) -> Self {
        Self {
            kind,
            entries: IndexVec::default(),
            slots: Slots::default(),
            stamps: Stamps::default(),
        }
    }

    pub fn count(&self) -> u32 {
        self.slots.taken()
    }

    /// One past the highest index in use.
    pub fn end(&self) -> u32 {
        self.entries.len()
    }

    /// Takes the lowest free index. The key holds the first reference.
    #[inline]
    pub fn insert(&mut self, value: T) -> Key<I> {
        let key = Key { index: I::new(self.slots.take()), stamp: self.stamps.next() };
        *self.entries.entry(key.index) =
            Some(Entry { _alignment: [], stamp: key.stamp, references: NonZeroU32::MIN, value });
        key
    }

    /// The one check of every handle that a host passes in.
    #[inline]
    pub fn resolve(&self, key: Key<I>) -> Result<I> {
        match self.entries.get(key.index) {
            Some(Some(entry)) if entry.stamp == key.stamp => Ok(key.index),
            _ => Err(Error::StaleHandle(self.kind)),
        }
    }

    /// The handle of what is at `index`, unless it has been revoked.
    pub fn key(&self, index: I) -> Option<Key<I>> {
        let stamp = self.entries.get(index)?.as_ref()?.stamp;
        (stamp != 0).then_some(Key { index, stamp })
    }

    /// Makes `key` stale. The caller takes over its reference.
    pub fn revoke(&mut self, key: Key<I>) -> Result<I> {
        let index = self.resolve(key)?;
        self.entry_mut(index).stamp = 0;
        Ok(index)
    }

    #[inline]
    pub fn retain(&mut self, index: I) {
        let entry = self.entry_mut(index);
        entry.references = entry.references.saturating_add(1);
    }

    pub fn retain_all(&mut self) {
        for entry in self.entries.values_mut().flatten() {
            entry.references = entry.references.saturating_add(1);
        }
    }

    /// Returns the value if that was the last reference.
    #[inline]
    pub fn release(&mut self, index: I) -> Option<T> {
        let entry = self.entry_mut(index);
        if let Some(left) = NonZeroU32::new(entry.references.get() - 1) {
            entry.references = left;
            return None;
        }
        let entry = self.entries[index].take()?;
        self.slots.free(index.get());
        self.entries.truncate(self.slots.end());
        Some(entry.value)
    }

    #[inline]
    pub fn get(&self, index: I) -> Option<&T> {
        Some(&self.entries.get(index)?.as_ref()?.value)
    }

    pub fn get_mut(&mut self, index: I) -> Option<&mut T> {
        Some(&mut self.entries.get_mut(index)?.as_mut()?.value)
    }

    /// Every index below `end`, whether it is in use or not.
    pub fn indices(&self) -> impl Iterator<Item = I> + use<I, T, A> {
        (0..self.end()).map(I::new)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().filter_map(|(_, entry)| Some(&entry.as_ref()?.value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.values_mut().flatten().map(|entry| &mut entry.value)
    }

    #[inline]
    fn entry_mut(&mut self, index: I) -> &mut Entry<T, A> {
        self.entries[index].as_mut().expect("a reference keeps its entry")
    }
}

impl<I: Index, T, A> ops::Index<I> for Registry<I, T, A> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        self.get(index).expect("a reference keeps its entry")
    }
}

impl<I: Index, T, A> ops::IndexMut<I> for Registry<I, T, A> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut T {
        &mut self.entry_mut(index).value
    }
}
