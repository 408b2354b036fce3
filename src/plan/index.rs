//! Indices with types of their own, and collections that are indexed by them.

use std::{marker::PhantomData, num::NonZeroU32, ops};

pub(crate) trait Index: Copy + Ord {
    fn new(value: u32) -> Self;

    fn get(self) -> u32;

    #[inline]
    fn position(self) -> usize {
        self.get() as usize
    }
}

macro_rules! indices {
    ($($(#[$doc:meta])* $name:ident),+) => {$(
        $(#[$doc])*
        // One more than its value, so that an `Option` of it is no larger.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $name(NonZeroU32);

        impl Index for $name {
            #[inline]
            fn new(value: u32) -> Self {
                Self(NonZeroU32::MIN.saturating_add(value))
            }

            #[inline]
            fn get(self) -> u32 {
                self.0.get() - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), self.get())
            }
        }
    )+};
}

indices! {
    /// A row of the entry table: one object, or one instance of a cluster.
    Row,
    /// A position among the TLAS's instances.
    TlasIndex,
    /// One version of a mesh's contents, which has at most one BLAS.
    GeometryIndex,
    MeshIndex,
    SkinIndex,
    ClusterIndex,
    /// A row of the material table.
    MaterialIndex,
    /// A position in the texture pool.
    TextureIndex,
    LightIndex
}

/// A `Vec` that takes one type of index.
#[derive(Debug)]
pub(crate) struct IndexVec<I, T>(Vec<T>, PhantomData<I>);

impl<I, T> Default for IndexVec<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Index, T> IndexVec<I, T> {
    pub fn len(&self) -> u32 {
        self.0.len() as u32
    }

    #[inline]
    pub fn get(&self, index: I) -> Option<&T> {
        self.0.get(index.position())
    }

    #[inline]
    pub fn get_mut(&mut self, index: I) -> Option<&mut T> {
        self.0.get_mut(index.position())
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        (0..).map(I::new).zip(&self.0)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }

    /// The element at `index`, after filling up to it with defaults.
    #[inline]
    pub fn entry(&mut self, index: I) -> &mut T
    where
        T: Default,
    {
        let length = index.position() + 1;
        if length > self.0.len() {
            if length > self.0.capacity() {
                // By an eighth: with a million rows, doubling would waste too much.
                self.0.reserve_exact(length - self.0.len() + length / 8 + 64);
            }
            self.0.resize_with(length, T::default);
        }
        &mut self.0[index.position()]
    }

    pub fn resize(&mut self, length: u32)
    where
        T: Default,
    {
        self.truncate(length);
        self.0.resize_with(length as usize, T::default);
    }

    /// Also gives memory back after a peak.
    #[inline]
    pub fn truncate(&mut self, length: u32) {
        self.0.truncate(length as usize);
        let length = self.0.len();
        shrink_after_peak(&mut self.0, length);
    }
}

impl<I: Index, T> ops::Index<I> for IndexVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        &self.0[index.position()]
    }
}

impl<I: Index, T> ops::IndexMut<I> for IndexVec<I, T> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut T {
        &mut self.0[index.position()]
    }
}

/// One bit for each index.
#[derive(Debug)]
pub(crate) struct Bits<I>(Vec<u64>, PhantomData<I>);

impl<I> Default for Bits<I> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Index> Bits<I> {
    #[inline]
    pub fn contains(&self, index: I) -> bool {
        self.0.get(index.position() / 64).is_some_and(|word| word >> (index.get() % 64) & 1 == 1)
    }

    /// Returns whether the bit was clear.
    #[inline]
    pub fn insert(&mut self, index: I) -> bool {
        let (at, bit) = (index.position() / 64, 1 << (index.get() % 64));
        if at >= self.0.len() {
            self.0.resize(at + 1, 0);
        }
        let before = self.0[at];
        self.0[at] |= bit;
        before & bit == 0
    }

    #[inline]
    pub fn remove(&mut self, index: I) {
        if let Some(word) = self.0.get_mut(index.position() / 64) {
            *word &= !(1 << (index.get() % 64));
        }
    }

    /// Clears every bit, given the indices of all that are set.
    pub fn clear(&mut self, members: &[I]) {
        if members.len() < self.0.len() {
            members.iter().for_each(|index| self.0[index.position() / 64] = 0);
        } else {
            self.0.fill(0);
        }
    }
}

/// A set whose every operation, clearing included, costs only what it holds.
#[derive(Debug)]
pub(crate) struct IndexSet<I> {
    members: Vec<I>,
    bits: Bits<I>,
}

impl<I> Default for IndexSet<I> {
    fn default() -> Self {
        Self { members: Vec::new(), bits: Bits::default() }
    }
}

impl<I: Index> IndexSet<I> {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// In the order of insertion.
    pub fn members(&self) -> &[I] {
        &self.members
    }

    #[inline]
    pub fn contains(&self, index: I) -> bool {
        self.bits.contains(index)
    }

    #[inline]
    pub fn insert(&mut self, index: I) {
        if self.bits.insert(index) {
            self.members.push(index);
        }
    }

    pub fn clear(&mut self) {
        self.bits.clear(&self.members);
        clear_for_reuse(&mut self.members);
    }

    /// Empties the set, and returns what it held.
    pub fn take(&mut self) -> Vec<I> {
        self.bits.clear(&self.members);
        std::mem::take(&mut self.members)
    }
}

impl<I: Index> Extend<I> for IndexSet<I> {
    fn extend<T: IntoIterator<Item = I>>(&mut self, indices: T) {
        indices.into_iter().for_each(|index| self.insert(index));
    }
}

/// Clears a list that is refilled on each frame, and keeps no more memory than such frames need.
pub(crate) fn clear_for_reuse<T>(list: &mut Vec<T>) {
    let length = list.len();
    list.clear();
    shrink_after_peak(list, length);
}

#[inline]
fn shrink_after_peak<T>(list: &mut Vec<T>, needed: usize) {
    if list.capacity() > 4 * needed + 4096 {
        list.shrink_to(2 * needed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_holds_each_index_once_until_it_is_cleared() {
        let mut set = IndexSet::default();
        set.extend([70, 3, 70, 64].map(Row::new));
        assert_eq!(set.members(), [70, 3, 64].map(Row::new));
        assert!(
            set.contains(Row::new(3)) && !set.contains(Row::new(6)) && !set.contains(Row::new(999))
        );
        set.clear();
        assert!(set.is_empty() && !set.contains(Row::new(70)));
    }
}
