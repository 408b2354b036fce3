//! Geometry in the order in which the viewers need it. The order is kept from frame to frame, so a
//! frame pays only for what has changed its place.

use std::{cmp::Ordering, collections::BTreeSet};

use rustc_hash::FxHashMap;

use super::{
    index::{GeometryIndex, Index, IndexSet, Row},
    inputs::DrawList,
    matrix::Sphere,
    viewers::{Viewers, Watchlist},
};

/// How soon the viewers need some geometry. Less is sooner: visible before hidden, and near before far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Priority {
    pub is_hidden: bool,
    pub distance: f32,
}

impl Priority {
    pub const HIGHEST: Self = Self { is_hidden: false, distance: -1.0 };
    pub const LOWEST: Self = Self::new(f32::MAX, true);

    /// All that a viewer is inside ranks alike.
    pub const fn new(distance: f32, is_hidden: bool) -> Self {
        Self { is_hidden, distance: if distance > 0.0 { distance } else { 0.0 } }
    }
}

impl Ord for Priority {
    fn cmp(&self, other: &Self) -> Ordering {
        self.is_hidden.cmp(&other.is_hidden).then(self.distance.total_cmp(&other.distance))
    }
}

impl PartialOrd for Priority {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Priority {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Priority {}

/// [`Viewers::distance`] to a row whose geometry has these `bounds`. A row that only the GPU
/// can place ranks first, as if a viewer were inside it.
#[inline]
pub(super) fn distance(bounds: Sphere, row: Row, list: &impl DrawList, viewers: &Viewers) -> f32 {
    if list.is_placed_on_gpu(row) {
        f32::MIN
    } else {
        viewers.distance(bounds.placed(list.model(row)))
    }
}

/// A BLAS that waits to be built. Its fields are in the order that ranks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    /// Otherwise nothing can stand in for it, and it is built outside the budget.
    pub can_wait: bool,
    pub priority: Priority,
    pub geometry: GeometryIndex,
    pub triangles: u32,
    pub footprint: Footprint,
    pub waiting_since: u64,
}

/// The bytes that a build takes of the memory cap. With no cap, they are left at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Footprint {
    /// What it keeps.
    pub bytes: u64,
    /// What it needs besides, until it has run.
    pub scratch: u64,
}

impl Footprint {
    pub fn peak(&self) -> u64 {
        self.bytes + self.scratch
    }
}

/// The candidates, in each order that a frame asks for.
#[derive(Debug, Default)]
pub(super) struct Queue {
    all: FxHashMap<GeometryIndex, Candidate>,
    by_rank: BTreeSet<(bool, Priority, GeometryIndex)>,
    by_age: BTreeSet<(bool, u64, Priority, GeometryIndex)>,
    by_peak: BTreeSet<(u64, GeometryIndex)>,
    /// Of all their peaks.
    pub total_bytes: u64,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn insert(&mut self, candidate: Candidate) {
        let Candidate { can_wait, priority, geometry, footprint, waiting_since, .. } = candidate;
        self.remove(geometry);
        self.all.insert(geometry, candidate);
        self.by_rank.insert((can_wait, priority, geometry));
        self.by_age.insert((priority.is_hidden, waiting_since, priority, geometry));
        self.by_peak.extend((footprint.peak() > 0).then_some((footprint.peak(), geometry)));
        self.total_bytes += footprint.peak();
    }

    pub fn remove(&mut self, geometry: GeometryIndex) {
        let Some(old) = self.all.remove(&geometry) else { return };
        self.by_rank.remove(&(old.can_wait, old.priority, geometry));
        self.by_age.remove(&(old.priority.is_hidden, old.waiting_since, old.priority, geometry));
        self.by_peak.remove(&(old.footprint.peak(), geometry));
        self.total_bytes -= old.footprint.peak();
    }

    pub fn by_rank(&self) -> impl Iterator<Item = Candidate> {
        self.by_rank.iter().map(|(.., geometry)| self.all[geometry])
    }

    /// Those that began to wait before `frame`: the visible and then the hidden, oldest first.
    pub fn older_than(&self, frame: u64) -> impl Iterator<Item = Candidate> {
        let first_of =
            |is_hidden, since| (is_hidden, since, Priority::HIGHEST, GeometryIndex::new(0));
        let older =
            move |is_hidden| self.by_age.range(first_of(is_hidden, 0)..first_of(is_hidden, frame));
        older(false).chain(older(true)).map(|(.., geometry)| self.all[geometry])
    }

    /// The smallest peak, or 0 if any has none.
    pub fn least_peak(&self) -> u64 {
        self.by_peak.first().filter(|_| self.by_peak.len() == self.len()).map_or(0, |least| least.0)
    }
}

/// A BLAS that could be evicted. Its fields are in the order that ranks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Resident {
    pub priority: Priority,
    pub geometry: GeometryIndex,
    pub bytes: u64,
}

#[derive(Debug, Default)]
pub(super) struct Residents {
    all: FxHashMap<GeometryIndex, Resident>,
    by_rank: BTreeSet<Resident>,
    /// Those that only stand in for a successor.
    superseded: BTreeSet<Resident>,
}

impl Residents {
    pub fn insert(&mut self, resident: Resident, is_superseded: bool) {
        self.remove(resident.geometry);
        self.all.insert(resident.geometry, resident);
        self.by_rank.insert(resident);
        self.superseded.extend(is_superseded.then_some(resident));
    }

    pub fn remove(&mut self, geometry: GeometryIndex) {
        if let Some(old) = self.all.remove(&geometry) {
            self.by_rank.remove(&old);
            self.superseded.remove(&old);
        }
    }

    /// Farthest first: all that lie beyond `threshold`, and then stand-ins no nearer than `least`.
    pub fn beyond(&self, threshold: Priority, least: Priority) -> impl Iterator<Item = &Resident> {
        let far = self.by_rank.iter().rev().take_while(move |found| found.priority > threshold);
        let stand_ins =
            self.superseded.iter().rev().skip_while(move |found| found.priority > threshold);
        far.chain(stand_ins.take_while(move |found| found.priority >= least))
    }
}

#[derive(Debug, Default)]
pub(super) struct Ranking {
    pub queue: Queue,
    /// Only under a cap, and up to date only when room runs short.
    pub residents: Residents,
    /// Geometry whose distance still holds.
    pub measured: Watchlist<GeometryIndex>,
    /// Geometry whose place in the queue, or among the residents, must be worked out again.
    pub stale: IndexSet<GeometryIndex>,
    pub stale_residents: IndexSet<GeometryIndex>,
    /// Residents that were last ranked by what they stand in for.
    pub standing_in: Vec<GeometryIndex>,
}

impl Ranking {
    /// Notes that the rows of some geometry have changed or moved.
    #[inline]
    pub fn remeasure(&mut self, geometry: GeometryIndex) {
        self.measured.forget(geometry);
        self.stale.insert(geometry);
    }

    pub fn is_current(&self, viewers: &Viewers) -> bool {
        self.stale.is_empty()
            && self.stale_residents.is_empty()
            && !self.measured.has_stale(viewers)
    }
}
