//! Objects and clusters. Each object and each cluster instance is one row of the entry table.

mod clusters;
mod objects;
mod rows;
pub(super) mod scatter;
mod sync;

pub(super) use clusters::Cluster;
pub(super) use rows::{NONE, Rows};
pub(super) use scatter::{Motion, MoveOrder, Order, RowOrder, ScatterHeader};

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
#[derive(Debug, Default)]
pub(super) struct Users(Vec<u32>);

impl Users {
    pub fn rows(&self) -> &[u32] {
        &self.0
    }

    fn join(&mut self, row: u32) -> u32 {
        self.0.push(row);
        self.0.len() as u32 - 1
    }

    /// Returns the row that takes over `position`.
    fn leave(&mut self, position: u32) -> Option<u32> {
        self.0.swap_remove(position as usize);
        if self.0.len() < self.0.capacity() / 4 {
            self.0.shrink_to(2 * self.0.len());
        }
        self.0.get(position as usize).copied()
    }
}
