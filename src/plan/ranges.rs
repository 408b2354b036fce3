//! Ranges of a pool that grows and shrinks at its end.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

/// A best-fit allocator. Unlike those with a fixed size, it knows where the free tail begins.
#[derive(Debug, Default)]
pub(crate) struct Ranges {
    end: u32,
    used: u32,
    /// The holes below `end`, as start → length.
    holes: BTreeMap<u32, u32>,
    /// The same holes, as (length, start).
    by_length: BTreeSet<(u32, u32)>,
}

/// Elements in use that have moved down together.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    /// Where they were.
    pub start: u32,
    pub length: u32,
    pub shift: u32,
}

/// In order, and the first starts at 0.
#[derive(Debug)]
pub(crate) struct Runs(pub Vec<Run>);

impl Runs {
    /// How far the element that was at `position` has moved.
    pub fn shift(&self, position: u32) -> u32 {
        self.0[self.0.partition_point(|run| run.start <= position) - 1].shift
    }

    /// The same, where each element is `factor` smaller ones.
    pub fn scaled(&self, factor: u32) -> Self {
        let scale = |&Run { start, length, shift }| Run {
            start: start * factor,
            length: length * factor,
            shift: shift * factor,
        };
        Self(self.0.iter().map(scale).collect())
    }
}

impl Ranges {
    /// One past the last element in use.
    pub fn end(&self) -> u32 {
        self.end
    }

    /// How many elements are in use.
    pub fn used(&self) -> u32 {
        self.used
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
        self.used += length;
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
        self.used -= end - start;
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

    /// Moves all that is in use down over the holes.
    pub fn close_holes(&mut self) -> Runs {
        let packed = Self { end: self.used, used: self.used, ..Self::default() };
        let Self { end, holes, .. } = std::mem::replace(self, packed);
        let (mut start, mut shift) = (0, 0);
        let run_before = |(hole, length)| {
            let run = Run { start, length: hole - start, shift };
            (start, shift) = (hole + length, shift + length);
            run
        };
        Runs(holes.into_iter().chain([(end, 0)]).map(run_before).collect())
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
pub(crate) fn next_capacity(capacity: u64, needed: u64, least: u64) -> Option<u64> {
    let wasteful = capacity > least && needed < capacity / 4;
    (needed > capacity || wasteful).then(|| fitting_capacity(needed, least))
}

/// With a quarter to spare, so that repeated growth costs linear time.
pub(crate) fn fitting_capacity(needed: u64, least: u64) -> u64 {
    (needed + needed / 4).max(least)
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

            live.sort_by_key(|range| range.start);
            let (runs, mut end) = (ranges.close_holes(), 0);
            for range in live {
                prop_assert_eq!(range.start - runs.shift(range.start), end);
                end += range.len() as u32;
            }
            prop_assert_eq!([ranges.end(), ranges.used()], [end; 2]);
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
