//! Where the viewers are, and which distances from them have grown stale.

use std::collections::BTreeSet;

use glam::Vec3;

use super::{
    index::{Index, IndexVec},
    matrix::Sphere,
};

/// A path this long is started afresh, so that small steps still add to it.
const LONGEST_PATH: f64 = 1e9;

/// Positions relative to the origin. There is always at least one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Viewers(pub Vec<Vec3>);

impl Default for Viewers {
    fn default() -> Self {
        Self(vec![Vec3::ZERO])
    }
}

impl Viewers {
    /// From the nearest viewer to the surface of `sphere`. It is negative inside.
    #[inline]
    pub fn distance(&self, sphere: Sphere) -> f32 {
        self.distance_to(sphere.centre) - sphere.radius_squared.sqrt()
    }

    #[inline]
    fn distance_to(&self, point: Vec3) -> f32 {
        self.0.iter().map(|viewer| viewer.distance_squared(point)).fold(f32::MAX, f32::min).sqrt()
    }

    /// The most by which any distance differs from `other`'s: the Hausdorff distance.
    fn step_from(&self, other: &Self) -> f64 {
        let farthest = |from: &Self, to: &Self| {
            from.0.iter().map(|&viewer| to.distance_to(viewer)).fold(0.0, f32::max)
        };
        farthest(self, other).max(farthest(other, self)).into()
    }
}

/// Things whose distances have been measured. No distance changes by more than the viewers travel,
/// so each is left alone until they have travelled as far as its slack.
#[derive(Debug)]
pub(crate) struct Watchlist<I> {
    viewers: Viewers,
    travelled: f64,
    /// The value of `travelled` past which each is stale, as bits, which sort as the numbers do.
    limits: IndexVec<I, Option<u64>>,
    by_limit: BTreeSet<(u64, I)>,
}

impl<I> Default for Watchlist<I> {
    fn default() -> Self {
        let (viewers, limits, by_limit) = Default::default();
        Self { viewers, travelled: 0.0, limits, by_limit }
    }
}

impl<I: Index> Watchlist<I> {
    #[inline]
    pub fn contains(&self, index: I) -> bool {
        self.limits.get(index).is_some_and(Option::is_some)
    }

    /// Notes a measurement from the viewers of the last [`Watchlist::take_stale`]. An earlier limit
    /// stays, which saves filing a moving thing again on each frame.
    pub fn watch(&mut self, index: I, slack: f32) {
        let limit = (self.travelled + f64::from(slack.max(0.0))).to_bits();
        if self.limits.entry(index).is_none_or(|earlier| limit < earlier) {
            self.forget(index);
            self.limits[index] = Some(limit);
            self.by_limit.insert((limit, index));
        }
    }

    #[inline]
    pub fn forget(&mut self, index: I) {
        if let Some(limit) = self.limits.get_mut(index).and_then(Option::take) {
            self.by_limit.remove(&(limit, index));
        }
    }

    pub fn has_stale(&self, viewers: &Viewers) -> bool {
        let travelled = || self.travelled + viewers.step_from(&self.viewers);
        self.by_limit.first().is_some_and(|&(limit, _)| limit < travelled().to_bits())
    }

    /// Follows the viewers, and forgets and returns what must be measured again.
    pub fn take_stale(&mut self, viewers: &Viewers) -> Vec<I> {
        self.travelled += viewers.step_from(&self.viewers);
        self.viewers.0.clone_from(&viewers.0);
        let mut passed = self.travelled.to_bits();
        if self.travelled > LONGEST_PATH {
            (self.travelled, passed) = (0.0, u64::MAX);
        }
        let stale = self.by_limit.extract_if(..(passed, I::new(0)), |_| true);
        stale.map(|(_, index)| index).inspect(|&index| self.limits[index] = None).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::index::Row;

    fn at(xs: &[f32]) -> Viewers {
        Viewers(xs.iter().map(|&x| Vec3::X * x).collect())
    }

    #[test]
    fn a_distance_is_stale_once_any_viewer_has_used_up_its_slack() {
        let (mut list, [tight, loose]) = (Watchlist::default(), [0, 1].map(Row::new));
        list.watch(tight, 1.0);
        list.watch(loose, 10.0);
        assert_eq!(list.take_stale(&at(&[0.75])), []);
        assert!(list.has_stale(&at(&[1.5])) && !list.has_stale(&at(&[0.875])));
        assert_eq!(list.take_stale(&at(&[1.5])), [tight]);
        assert_eq!(list.take_stale(&at(&[1.5, 20.0])), [loose]);
    }

    #[test]
    fn small_steps_count_after_a_huge_one() {
        let (mut list, row) = (Watchlist::default(), Row::new(0));
        list.take_stale(&at(&[1e18]));
        list.take_stale(&at(&[0.0]));
        list.watch(row, 0.5);
        assert_eq!(list.take_stale(&at(&[1.0])), [row]);
    }
}
