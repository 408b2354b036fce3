//! Stable slots in a table.

/// Hands out the lowest free slot, so that a table's tail empties after a peak.
#[derive(Debug, Default)]
pub(crate) struct Slots {
    /// One bit a slot, set when taken. The last word is never zero.
    words: Vec<u64>,
    /// One bit for each of `words`, set when that is full.
    full: Vec<u64>,
    /// Every word of `full` before this one is all ones.
    first_open: usize,
    taken: u32,
}

impl Slots {
    pub fn taken(&self) -> u32 {
        self.taken
    }

    /// One past the highest slot taken.
    pub fn end(&self) -> u32 {
        self.words.last().map_or(0, |last| self.words.len() as u32 * 64 - last.leading_zeros())
    }

    pub fn take(&mut self) -> u32 {
        while self.full.get(self.first_open) == Some(&u64::MAX) {
            self.first_open += 1;
        }
        if self.first_open == self.full.len() {
            self.full.push(0);
        }
        let word = 64 * self.first_open + self.full[self.first_open].trailing_ones() as usize;
        if word == self.words.len() {
            self.words.push(0);
        }
        let bit = self.words[word].trailing_ones();
        self.words[word] |= 1 << bit;
        self.full[word / 64] |= u64::from(self.words[word] == u64::MAX) << (word % 64);
        self.taken += 1;
        word as u32 * 64 + bit
    }

    pub fn free(&mut self, slot: u32) {
        let word = slot as usize / 64;
        self.words[word] &= !(1 << (slot % 64));
        self.full[word / 64] &= !(1 << (word % 64));
        self.first_open = self.first_open.min(word / 64);
        self.taken -= 1;
        while self.words.last() == Some(&0) {
            self.words.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_slot_is_reused_and_the_end_falls_back() {
        let mut slots = Slots::default();
        assert!((0..9000).all(|expected| slots.take() == expected));
        [5000, 7].into_iter().for_each(|slot| slots.free(slot));
        assert_eq!([slots.take(), slots.take(), slots.take()], [7, 5000, 9000]);
        (3..=9000).for_each(|slot| slots.free(slot));
        assert_eq!([slots.end(), slots.taken(), slots.take()], [3, 3, 3]);
    }
}
