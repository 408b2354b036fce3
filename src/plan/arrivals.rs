//! Rows that wait to join the TLAS, for the budget or for room.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    index::{Bits, Row},
    ranking::Priority,
};

/// Nearest first, as of when each began to wait. It may name rows that have since been removed.
#[derive(Debug, Default)]
pub(super) struct Arrivals {
    queue: BinaryHeap<Reverse<(Priority, Row)>>,
    is_queued: Bits<Row>,
}

impl Arrivals {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn extend(&mut self, rows: impl Iterator<Item = (Priority, Row)>) {
        self.queue.extend(rows.filter(|&(_, row)| self.is_queued.insert(row)).map(Reverse));
    }

    pub fn next(&self) -> Option<Row> {
        self.queue.peek().map(|&Reverse((_, row))| row)
    }

    pub fn pop(&mut self) {
        self.queue.pop().into_iter().for_each(|Reverse((_, row))| self.is_queued.remove(row));
        if self.queue.is_empty() {
            *self = Self::default();
        }
    }
}
