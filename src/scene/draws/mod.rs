//! Objects and clusters. Each object and each cluster instance is one row of the entry table.

mod clusters;
mod moves;
mod objects;
mod rows;
pub(super) mod scatter;
mod sync;

pub(super) use clusters::Cluster;
use moves::Moves;
pub(super) use rows::{Draw, NONE, Rows, Track};
pub(super) use scatter::{Motion, MoveOrder, Order, RowOrder, ScatterHeader, SlideOrder};

use crate::Visibility;

/// All that a draw is besides its transform.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Look {
    pub mesh: u32,
    pub material: u32,
    pub user: u32,
    pub visibility: Visibility,
}

/// The rows that use one mesh or material. Each row remembers its position here.
///
/// A row that leaves makes a gap for the next to fill, as moving another would miss the cache twice.
#[derive(Debug, Default)]
pub(super) struct Users {
    rows: Vec<u32>,
    gaps: Vec<u32>,
}

impl Users {
    pub const NONE: &Self = &Self { rows: Vec::new(), gaps: Vec::new() };

    pub fn count(&self) -> usize {
        self.rows.len() - self.gaps.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = u32> {
        self.rows.iter().copied().filter(|&row| row != NONE)
    }

    fn join(&mut self, row: u32) -> u32 {
        let Some(gap) = self.gaps.pop() else {
            self.rows.push(row);
            return self.rows.len() as u32 - 1;
        };
        self.rows[gap as usize] = row;
        gap
    }

    fn leave(&mut self, position: u32) {
        self.rows[position as usize] = NONE;
        self.gaps.push(position);
        if self.count() == 0 {
            *self = Self::default();
        }
    }
}
