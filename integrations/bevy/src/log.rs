//! Saying each thing once, although systems meet it on every frame.

use std::fmt::Display;

use bevy::{platform::collections::HashSet, prelude::*};

/// After so many different messages, more would help nobody.
const MOST_MESSAGES: usize = 100;

#[derive(Default)]
pub(crate) struct Log(HashSet<String>);

impl Log {
    pub fn warn(&mut self, message: String) {
        if self.0.len() < MOST_MESSAGES && !self.0.contains(&message) {
            warn!("{message}");
            self.0.insert(message);
        }
    }

    /// Warns of an error as the cause of `outcome`.
    #[inline]
    pub fn ok<T>(&mut self, result: Result<T, impl Display>, outcome: impl Display) -> Option<T> {
        result.map_err(|error| self.warn(format!("{outcome}: {error}"))).ok()
    }
}
