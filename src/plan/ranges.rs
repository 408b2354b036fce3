//! Ranges of a pool that grows and shrinks at its end.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

/// A best-fit allocator. Unlike those with a fixed size, it knows where the free tail begins.
#[derive(Debug, Default)]
pub(crate) struct Ranges {
    end: u32,
    /// The holes below `end`, as start → length.
    holes: BTreeMap<u32, u32>,
    /// The same holes, as (length, start).
    by_length: BTreeSet<(u32, u32)>,
}

impl Ranges {
    /// One past the last element in use.
    pub fn end(&self) -> u32 {
        self.end
    }

    /// What `end` would be after `allocate(length)`.
    pub fn end_after(&self, length: u64) -> u64 {
        let fits = self.by_length.last().is_some_and(|&(longest, _)| u64::from(longest) >= length);
        u64::from(self.end) + if fits { 0 } else { length }
    }

    /// The start of a new range. The caller has checked `end_after` against its limit.
    pub fn allocate(&mut self, length: u32) -> u32 {
        if length == 0 {
            return 0;
        }
        let Some(&(found, start)) = self.by_length.range((length, 0)..).next() else {
            self.end += length;
            return self.end - length;
        };
        self.close_hole(start);
        if found > length {
            self.open_hole(start + length..start + found);
        }
        start
    }

    pub fn free(&mut self, Range { mut start, mut end }: Range<u32>) {
        if start == end {
            return;
        }
        end += self.close_hole(end);
        if let Some((&before, &length)) = self.holes.range(..start).next_back()
            && before + length == start
        {
            start -= self.close_hole(before);
        }
        if end == self.end {
            self.end = start;
        } else {
            self.open_hole(start..end);
        }
    }

    /// What lies between the holes, in order.
    pub fn used(self) -> impl Iterator<Item = Range<u32>> {
        let holes = self.holes.into_iter().chain([(self.end, 0)]);
        holes.scan(0, |start, (hole, length)| Some(std::mem::replace(start, hole + length)..hole))
    }

    fn open_hole(&mut self, hole: Range<u32>) {
        self.holes.insert(hole.start, hole.end - hole.start);
        self.by_length.insert((hole.end - hole.start, hole.start));
    }

    /// Returns the length of the hole at `start`, or 0 if there is none.
    fn close_hole(&mut self, start: u32) -> u32 {
        let length = self.holes.remove(&start).unwrap_or(0);
        self.by_length.remove(&(length, start));
        length
    }
}

/// The capacity to move to so that `needed` fits, or to give memory back after a peak.
///
/// Growth is by a quarter of the need or more, so that repeated growth costs linear time.
pub(crate) fn next_capacity(capacity: u64, needed: u64, least: u64) -> Option<u64> {
    let fitting = (needed + needed / 4).max(least);
    let wasteful = capacity > least && needed < capacity / 4;
    (needed > capacity || wasteful).then_some(fitting)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn ranges_never_overlap_and_the_tail_is_trimmed(steps in vec((1..20u32, 0..30usize), 0..80)) {
            let mut ranges = Ranges::default();
            let mut live: Vec<Range<u32>> = vec![];
            for (length, victim) in steps {
                if victim < live.len() {
                    ranges.free(live.swap_remove(victim));
                } else {
                    let foretold = ranges.end_after(length.into());
                    let start = ranges.allocate(length);
                    prop_assert_eq!(foretold, ranges.end().into());
                    prop_assert!(live.iter().all(|r| r.end <= start || start + length <= r.start));
                    live.push(start..start + length);
                }
                prop_assert_eq!(ranges.end(), live.iter().map(|r| r.end).max().unwrap_or(0));
            }
        }
    }

    #[test]
    fn capacity_follows_need_with_slack_both_ways() {
        let next = |needed| next_capacity(1000, needed, 64);
        assert_eq!(
            [1200, 1000, 250, 200, 0].map(next),
            [Some(1500), None, None, Some(250), Some(64)]
        );
        assert_eq!(next_capacity(64, 0, 64), None);
    }
}
