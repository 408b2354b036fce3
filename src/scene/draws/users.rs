//! The rows that use one mesh or material.

use crate::plan::index::Row;

/// Each row remembers its position here. One that leaves makes a gap for the next to fill, since
/// moving another row into it would miss the cache twice.
#[derive(Debug, Default)]
pub(in crate::scene) struct Users {
    rows: Vec<Option<Row>>,
    gaps: Vec<u32>,
}

impl Users {
    pub const NONE: &Self = &Self { rows: Vec::new(), gaps: Vec::new() };

    pub fn count(&self) -> usize {
        self.rows.len() - self.gaps.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> {
        self.rows.iter().copied().flatten()
    }

    /// Returns the row's position.
    pub(super) fn join(&mut self, row: Row) -> u32 {
        let Some(gap) = self.gaps.pop() else {
            self.rows.push(Some(row));
            return self.rows.len() as u32 - 1;
        };
        self.rows[gap as usize] = Some(row);
        gap
    }

    pub(super) fn leave(&mut self, position: u32) {
        self.rows[position as usize] = None;
        self.gaps.push(position);
        if self.count() == 0 {
            *self = Self::default();
        }
    }
}
