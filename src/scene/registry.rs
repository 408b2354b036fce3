//! Things that are named by handles, and live on while anything else refers to them.

use std::ops::{Index, IndexMut};

use crate::{
    Error, Result,
    plan::{
        handle::{Key, Stamps},
        slots::Slots,
    },
};

#[derive(Debug)]
struct Entry<T> {
    /// 0 once the handle has been revoked.
    stamp: u64,
    references: u32,
    value: T,
}

#[derive(Debug)]
pub(super) struct Registry<T> {
    /// Names the handles in errors.
    kind: &'static str,
    entries: Vec<Option<Entry<T>>>,
    slots: Slots,
    stamps: Stamps,
}

impl<T> Registry<T> {
    pub fn new(kind: &'static str) -> Self {
        Self { kind, entries: Vec::new(), slots: Slots::default(), stamps: Stamps::default() }
    }

    pub fn count(&self) -> u32 {
        self.slots.taken()
    }

    /// One past the highest index in use.
    pub fn end(&self) -> u32 {
        self.entries.len() as u32
    }

    /// The key holds the first reference.
    pub fn insert(&mut self, value: T) -> Key {
        let key = Key { index: self.slots.take(), stamp: self.stamps.next() };
        self.entries.resize_with(self.slots.end() as usize, || None);
        self.entries[key.index as usize] = Some(Entry { stamp: key.stamp, references: 1, value });
        key
    }

    #[inline]
    pub fn resolve(&self, key: Key) -> Result<u32> {
        match self.entries.get(key.index as usize) {
            Some(Some(entry)) if entry.stamp == key.stamp => Ok(key.index),
            _ => Err(Error::StaleHandle(self.kind)),
        }
    }

    pub fn key(&self, index: u32) -> Key {
        Key { index, stamp: self.entry(index).stamp }
    }

    /// Makes `key` stale. The caller takes over its reference.
    pub fn revoke(&mut self, key: Key) -> Result<u32> {
        let index = self.resolve(key)?;
        self.entry_mut(index).stamp = 0;
        Ok(index)
    }

    #[inline]
    pub fn retain(&mut self, index: u32) {
        self.entry_mut(index).references += 1;
    }

    pub fn retain_all(&mut self) {
        self.entries.iter_mut().flatten().for_each(|entry| entry.references += 1);
    }

    /// Returns the value if that was the last reference.
    #[inline]
    pub fn release(&mut self, index: u32) -> Option<T> {
        let entry = self.entry_mut(index);
        entry.references -= 1;
        if entry.references > 0 {
            return None;
        }
        let entry = self.entries[index as usize].take()?;
        self.slots.free(index);
        self.entries.truncate(self.slots.end() as usize);
        Some(entry.value)
    }

    pub fn get(&self, index: u32) -> Option<&T> {
        Some(&self.entries.get(index as usize)?.as_ref()?.value)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().flatten().map(|entry| &entry.value)
    }

    #[inline]
    fn entry(&self, index: u32) -> &Entry<T> {
        self.entries[index as usize].as_ref().expect("a reference keeps its entry")
    }

    #[inline]
    fn entry_mut(&mut self, index: u32) -> &mut Entry<T> {
        self.entries[index as usize].as_mut().expect("a reference keeps its entry")
    }
}

impl<T> Index<u32> for Registry<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        &self.entry(index).value
    }
}

impl<T> IndexMut<u32> for Registry<T> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.entry_mut(index).value
    }
}
