//! Which waiting BLAS to build this frame, and which to evict to make room.

use std::cmp::Ordering;

use super::index::GeometryIndex;

/// A resident BLAS yields only to one that is nearer by this factor, so that two never take turns.
const HYSTERESIS: f32 = 1.1;
/// Frames of waiting after which a BLAS is overdue. Every other frame serves those first, so that
/// nothing near the viewer can starve the rest, however often it is replaced.
pub(super) const OVERDUE_FRAMES: u64 = 8;

/// The most work for one frame. A frame with anything waiting serves at least one mesh.
///
/// The software builder spreads a static mesh over frames if it is larger than both
/// `build_triangles` and 65,536.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Triangles of new BLAS, nearest first. Default: 12,288.
    pub build_triangles: u64,
    /// Triangles of deformed meshes brought up to date, nearest and stalest first. Default: all.
    pub deform_triangles: u64,
}

impl Budget {
    /// Nothing ever waits.
    pub const UNLIMITED: Self = Self { build_triangles: u64::MAX, deform_triangles: u64::MAX };
}

impl Default for Budget {
    fn default() -> Self {
        Self { build_triangles: 12_288, ..Self::UNLIMITED }
    }
}

/// How soon the viewer needs some geometry. Less is sooner: visible before hidden, and near before far.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) struct Priority {
    is_hidden: bool,
    pub distance: f32,
}

impl Priority {
    pub const HIGHEST: Self = Self::new(-1.0, false);
    pub const LOWEST: Self = Self::new(f32::MAX, true);

    pub const fn new(distance: f32, is_hidden: bool) -> Self {
        Self { is_hidden, distance }
    }

    pub fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    fn total_cmp(&self, other: &Self) -> Ordering {
        self.is_hidden.cmp(&other.is_hidden).then(self.distance.total_cmp(&other.distance))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Structure {
    Tlas,
    Blas(GeometryIndex),
}

/// A structure that waits to be built.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub structure: Structure,
    pub priority: Priority,
    pub triangles: u32,
    /// What it keeps.
    pub bytes: u64,
    /// What it needs besides, until its build has run.
    pub scratch: u64,
    /// It cannot wait for the triangle budget.
    pub is_urgent: bool,
    pub waiting_since: u64,
}

/// A BLAS that could be evicted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resident {
    pub geometry: GeometryIndex,
    pub priority: Priority,
    pub bytes: u64,
    /// It only stands in for a successor.
    pub is_superseded: bool,
}

/// Bytes left under the memory cap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    /// At this moment.
    pub now: u64,
    /// Once the GPU has finished the frames in flight.
    pub eventually: u64,
}

impl Room {
    /// Halved, so that freed bytes can be added to it.
    pub const UNLIMITED: Self = Self { now: u64::MAX / 2, eventually: u64::MAX / 2 };
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct BuildPlan {
    pub build: Vec<Structure>,
    pub evict: Vec<GeometryIndex>,
    /// How many candidates do not fit under the cap beside those of higher priority.
    pub shut_out: usize,
}

/// Decides which candidates fit under the cap, and then which of those this frame builds.
///
/// Evicted memory comes free only after the frames in flight, so a candidate may evict in one
/// frame and be built in a later one. `residents` is called only if room runs out.
pub(super) fn plan_builds(
    mut candidates: Vec<Candidate>,
    triangles: u64,
    frame: u64,
    room: &mut Room,
    residents: impl FnOnce() -> Vec<Resident>,
) -> BuildPlan {
    candidates.sort_unstable_by(|a, b| {
        (b.is_urgent.cmp(&a.is_urgent))
            .then(a.priority.total_cmp(&b.priority))
            .then(a.structure.cmp(&b.structure))
    });
    let mut plan = BuildPlan::default();
    let (mut residents, mut victims) = (Some(residents), Victims::default());
    candidates.retain(|candidate| {
        let lacking = (candidate.bytes + candidate.scratch).saturating_sub(room.eventually);
        if lacking > 0 {
            if let Some(residents) = residents.take() {
                victims = Victims::new(residents());
            }
            let Some(freed) = victims.free(lacking, candidate.priority, &mut plan.evict) else {
                plan.shut_out += 1;
                return false;
            };
            room.eventually += freed;
        }
        room.eventually -= candidate.bytes;
        true
    });

    if frame.is_multiple_of(2) {
        candidates.sort_by_key(|candidate| {
            let is_overdue = candidate.waiting_since + OVERDUE_FRAMES <= frame;
            let since = if is_overdue { candidate.waiting_since } else { frame };
            (!candidate.is_urgent, !is_overdue, candidate.priority.is_hidden, since)
        });
    }
    let mut spent = 0;
    for candidate in candidates {
        let cost = if candidate.is_urgent { 0 } else { u64::from(candidate.triangles) };
        // The first is built even if it is larger than the whole budget.
        if spent > 0 && spent + cost > triangles {
            break;
        }
        // Nothing else may take the memory as it comes free, or this one would starve.
        let left = room.now.checked_sub(candidate.bytes + candidate.scratch);
        room.now = left.unwrap_or(0);
        if left.is_none() {
            break;
        }
        spent += cost;
        plan.build.push(candidate.structure);
    }
    plan
}

/// Residents in the order in which they yield.
#[derive(Default)]
struct Victims {
    /// Highest priority first, each with the bytes of all before it.
    by_priority: Vec<(Resident, u64)>,
    /// The bytes of those that are superseded.
    superseded: u64,
}

impl Victims {
    fn new(mut residents: Vec<Resident>) -> Self {
        residents.sort_unstable_by(|a, b| a.priority.total_cmp(&b.priority));
        let superseded = residents.iter().filter(|r| r.is_superseded).map(|r| r.bytes).sum();
        let sum = |total: &mut u64, resident: Resident| {
            *total += resident.bytes;
            Some((resident, *total - resident.bytes))
        };
        Self { by_priority: residents.into_iter().scan(0, sum).collect(), superseded }
    }

    /// Evicts the farthest, then stand-ins that are no nearer than `priority`, until `wanted` bytes are free; or else nothing.
    fn free(
        &mut self,
        wanted: u64,
        priority: Priority,
        evict: &mut Vec<GeometryIndex>,
    ) -> Option<u64> {
        let threshold = Priority { distance: priority.distance * HYSTERESIS, ..priority };
        let near = self.by_priority.partition_point(|(r, _)| r.priority <= threshold);
        let total = self.by_priority.last().map_or(0, |(last, before)| before + last.bytes);
        let far_bytes = self.by_priority.get(near).map_or(0, |(_, before)| total - before);
        if far_bytes + self.superseded < wanted {
            return None;
        }
        let mut freed = 0;
        let yields = |&(at, (resident, _)): &(usize, &(Resident, u64))| {
            at >= near || (resident.is_superseded && resident.priority >= priority)
        };
        let mut chosen = Vec::new();
        for (at, (resident, _)) in self.by_priority.iter().enumerate().rev().filter(yields) {
            if freed >= wanted {
                break;
            }
            freed += resident.bytes;
            chosen.push(at);
        }
        if freed < wanted {
            return None;
        }
        let lowest = chosen.last().copied().unwrap_or_default();
        let mut before = self.by_priority[lowest].1;
        for at in chosen {
            let (resident, _) = self.by_priority.remove(at);
            self.superseded -= if resident.is_superseded { resident.bytes } else { 0 };
            evict.push(resident.geometry);
        }
        for (resident, sum) in &mut self.by_priority[lowest..] {
            *sum = before;
            before += resident.bytes;
        }
        Some(freed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::index::Index;

    /// As far away as its number.
    fn waiting(number: u32) -> Candidate {
        Candidate {
            structure: Structure::Blas(GeometryIndex::new(number)),
            priority: Priority::new(number as f32, false),
            triangles: 100,
            bytes: 10,
            scratch: 5,
            is_urgent: false,
            waiting_since: 0,
        }
    }

    fn resident(number: u32) -> Resident {
        let (geometry, priority) =
            (GeometryIndex::new(number), Priority::new(number as f32, false));
        Resident { geometry, priority, bytes: 10, is_superseded: false }
    }

    fn expect(build: &[u32], evict: &[u32], shut_out: usize) -> BuildPlan {
        let build = build.iter().map(|&number| waiting(number).structure).collect();
        BuildPlan {
            build,
            evict: evict.iter().copied().map(GeometryIndex::new).collect(),
            shut_out,
        }
    }

    fn uncapped(candidates: &[Candidate], triangles: u64, frame: u64) -> BuildPlan {
        plan_builds(candidates.into(), triangles, frame, &mut { Room::UNLIMITED }, Vec::new)
    }

    fn capped(
        candidates: &[Candidate],
        [now, eventually]: [u64; 2],
        residents: &[Resident],
    ) -> BuildPlan {
        plan_builds(candidates.into(), u64::MAX, 1, &mut Room { now, eventually }, || {
            residents.into()
        })
    }

    #[test]
    fn the_nearest_fill_the_budget_and_one_always_fits() {
        assert_eq!(uncapped(&[9, 2, 5].map(waiting), 250, 1), expect(&[2, 5], &[], 0));
        assert_eq!(uncapped(&[9, 2, 5].map(waiting), 0, 1), expect(&[2], &[], 0));
    }

    #[test]
    fn the_urgent_are_outside_the_budget() {
        let urgent = |number| Candidate { is_urgent: true, ..waiting(number) };
        let plan = uncapped(&[waiting(1), waiting(2), urgent(8), urgent(9)], 0, 1);
        assert_eq!(plan, expect(&[8, 9, 1], &[], 0));
    }

    #[test]
    fn the_overdue_go_first_on_every_other_frame() {
        let candidates = [Candidate { waiting_since: 20, ..waiting(1) }, waiting(9)];
        assert_eq!(uncapped(&candidates, 0, 20), expect(&[9], &[], 0));
        assert_eq!(uncapped(&candidates, 0, 21), expect(&[1], &[], 0));
    }

    #[test]
    fn the_hidden_are_built_last_and_evicted_first() {
        let priority = Priority::new(1.0, true);
        assert_eq!(
            uncapped(&[Candidate { priority, ..waiting(1) }, waiting(9)], 0, 20),
            expect(&[9], &[], 0)
        );
        let residents = [Resident { priority, ..resident(1) }, resident(30)];
        assert_eq!(capped(&[waiting(9)], [5, 5], &residents), expect(&[], &[1], 0));
    }

    #[test]
    fn the_farthest_is_evicted_and_its_memory_awaited() {
        let residents = [1, 30, 20].map(resident);
        assert_eq!(capped(&[5, 19].map(waiting), [5, 5], &residents), expect(&[], &[30], 1));
        assert_eq!(capped(&[waiting(5)], [5, 15], &residents), expect(&[], &[], 0));
    }

    #[test]
    fn memory_that_is_awaited_goes_to_nothing_else() {
        let mut room = Room { now: 14, eventually: 99 };
        assert_eq!(plan_builds(vec![waiting(1)], 0, 1, &mut room, Vec::new).build, []);
        assert_eq!(room.now, 0);
    }

    #[test]
    fn a_stand_in_yields_last() {
        let stand_in = Resident { is_superseded: true, ..resident(5) };
        assert_eq!(capped(&[waiting(5)], [5, 5], &[stand_in, resident(30)]), expect(&[], &[30], 0));
        assert_eq!(capped(&[waiting(5)], [5, 5], &[stand_in, resident(1)]), expect(&[], &[5], 0));
    }

    #[test]
    fn a_stand_in_yields_to_nothing_farther() {
        let stand_in = Resident { is_superseded: true, ..resident(5) };
        assert_eq!(capped(&[waiting(30)], [5, 5], &[stand_in]), expect(&[], &[], 1));
    }

    #[test]
    fn nothing_is_evicted_in_vain() {
        let giant = Candidate { bytes: 1000, ..waiting(1) };
        assert_eq!(capped(&[giant, waiting(2)], [20, 20], &[resident(30)]), expect(&[2], &[], 1));
    }
}
