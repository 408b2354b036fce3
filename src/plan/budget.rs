//! Which waiting BLAS to build this frame, and which to evict to make room.

/// A resident BLAS yields only to one this much nearer, so that two never take turns.
const HYSTERESIS: f32 = 1.1;

/// A BLAS that waits to be built.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Candidate {
    pub id: u32,
    pub distance: f32,
    pub triangles: u32,
    /// What it keeps.
    pub bytes: u64,
    /// What it needs besides, until its build has run.
    pub scratch: u64,
    /// Its old contents are gone, so it cannot wait for the triangle budget.
    pub urgent: bool,
}

/// A BLAS that could be evicted.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resident {
    pub id: u32,
    pub distance: f32,
    pub bytes: u64,
    /// It only stands in for a successor.
    pub superseded: bool,
}

/// Bytes left under the memory cap.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    /// At this moment.
    pub now: u64,
    /// Once the GPU has finished the frames in flight.
    pub eventually: u64,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct BuildPlan {
    pub build: Vec<u32>,
    pub evict: Vec<u32>,
    /// How many candidates do not fit under the cap beside those nearer than they are.
    pub shut_out: usize,
}

/// Admits candidates nearest first. The first is admitted even if it is larger than `triangles`.
///
/// Evicted memory comes free only after the frames in flight, so a candidate may evict in one
/// frame and be built in a later one. `residents` is called only if room runs out.
pub(crate) fn plan_builds(
    mut candidates: Vec<Candidate>,
    triangles: u64,
    room: &mut Room,
    residents: impl FnOnce() -> Vec<Resident>,
) -> BuildPlan {
    candidates.sort_unstable_by(|a, b| {
        (b.urgent.cmp(&a.urgent)).then(a.distance.total_cmp(&b.distance)).then(a.id.cmp(&b.id))
    });
    let mut residents = Some(residents);
    let mut victims = Victims::default();
    let mut plan = BuildPlan::default();
    let (mut spent, mut waiting) = (0, false);
    for candidate in candidates {
        let need = candidate.bytes + candidate.scratch;
        if need > room.eventually {
            if let Some(residents) = residents.take() {
                victims = Victims::new(residents());
            }
            match victims.free(need - room.eventually, candidate.distance, &mut plan.evict) {
                Some(freed) => room.eventually += freed,
                None => {
                    plan.shut_out += 1;
                    continue;
                }
            }
        }
        room.eventually -= candidate.bytes;
        let cost = if candidate.urgent { 0 } else { u64::from(candidate.triangles) };
        waiting |= spent > 0 && spent + cost > triangles;
        if !waiting && need > room.now {
            // Whatever else took the memory as it came free would starve it.
            (waiting, room.now) = (true, 0);
        }
        if !waiting {
            room.now -= need;
            spent += cost;
            plan.build.push(candidate.id);
        }
    }
    plan
}

/// Residents in the order in which they yield.
#[derive(Default)]
struct Victims {
    /// Nearest first, each with the bytes of all before it.
    by_distance: Vec<(Resident, u64)>,
    /// The bytes of those that are superseded.
    superseded: u64,
}

impl Victims {
    fn new(mut residents: Vec<Resident>) -> Self {
        residents.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance));
        let superseded = residents.iter().filter(|r| r.superseded).map(|r| r.bytes).sum();
        let sum = |total: &mut u64, resident: Resident| {
            *total += resident.bytes;
            Some((resident, *total - resident.bytes))
        };
        Self { by_distance: residents.into_iter().scan(0, sum).collect(), superseded }
    }

    /// Evicts the farthest, then the superseded, until `wanted` bytes are free; or else nothing.
    fn free(&mut self, wanted: u64, distance: f32, evict: &mut Vec<u32>) -> Option<u64> {
        let near = self.by_distance.partition_point(|(r, _)| r.distance <= distance * HYSTERESIS);
        let total = self.by_distance.last().map_or(0, |(last, before)| before + last.bytes);
        let far_bytes = self.by_distance.get(near).map_or(0, |(_, before)| total - before);
        if far_bytes + self.superseded < wanted {
            return None;
        }
        let mut freed = 0;
        let yields =
            |&(at, (resident, _)): &(usize, &(Resident, u64))| at >= near || resident.superseded;
        let mut chosen = Vec::new();
        for (at, (resident, _)) in self.by_distance.iter().enumerate().rev().filter(yields) {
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
        let mut before = self.by_distance[lowest].1;
        for at in chosen {
            let (resident, _) = self.by_distance.remove(at);
            self.superseded -= if resident.superseded { resident.bytes } else { 0 };
            evict.push(resident.id);
        }
        for (resident, sum) in &mut self.by_distance[lowest..] {
            *sum = before;
            before += resident.bytes;
        }
        Some(freed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn no_cap() -> Room {
        Room { now: u64::MAX, eventually: u64::MAX }
    }

    fn waiting(id: u32) -> Candidate {
        Candidate { id, distance: id as f32, triangles: 100, bytes: 10, scratch: 5, urgent: false }
    }

    fn resident(id: u32) -> Resident {
        Resident { id, distance: id as f32, bytes: 10, superseded: false }
    }

    #[test]
    fn the_nearest_fill_the_budget_and_one_always_fits() {
        let plan = |triangles| {
            plan_builds([9, 2, 5].map(waiting).into(), triangles, &mut no_cap(), Vec::new)
        };
        assert_eq!(plan(250).build, [2, 5]);
        assert_eq!(plan(0).build, [2]);
    }

    #[test]
    fn the_urgent_are_outside_the_budget() {
        let urgent = |id| Candidate { urgent: true, ..waiting(id) };
        let plan = plan_builds(
            vec![waiting(1), waiting(2), urgent(8), urgent(9)],
            0,
            &mut no_cap(),
            Vec::new,
        );
        assert_eq!(plan.build, [8, 9, 1]);
    }

    #[test]
    fn the_farthest_is_evicted_and_its_memory_awaited() {
        let room = Room { now: 5, eventually: 5 };
        let residents = || [1, 30, 20].map(resident).into();
        let plan = plan_builds([5, 19].map(waiting).into(), u64::MAX, &mut { room }, residents);
        assert_eq!(plan, BuildPlan { build: vec![], evict: vec![30], shut_out: 1 });

        let room = Room { now: 5, eventually: 15 };
        assert_eq!(
            plan_builds(vec![waiting(5)], u64::MAX, &mut { room }, residents),
            BuildPlan::default()
        );
    }

    #[test]
    fn memory_that_is_awaited_goes_to_nothing_else() {
        let mut room = Room { now: 14, eventually: 99 };
        assert_eq!(plan_builds(vec![waiting(1)], 0, &mut room, Vec::new).build, []);
        assert_eq!(room.now, 0);
    }

    #[test]
    fn a_stand_in_yields_last() {
        let room = Room { now: 5, eventually: 5 };
        let stand_in = Resident { superseded: true, ..resident(5) };
        let evicted =
            |other| plan_builds(vec![waiting(5)], 0, &mut { room }, || vec![stand_in, other]).evict;
        assert_eq!([evicted(resident(30)), evicted(resident(1))], [[30], [5]]);
    }

    #[test]
    fn nothing_is_evicted_in_vain() {
        let giant = Candidate { bytes: 1000, ..waiting(1) };
        let room = Room { now: 20, eventually: 20 };
        let plan = plan_builds(vec![giant, waiting(2)], 0, &mut { room }, || vec![resident(30)]);
        assert_eq!(plan, BuildPlan { build: vec![2], evict: vec![], shut_out: 1 });
    }
}
