//! Which waiting BLAS to build this frame, and which to evict to make room.

use super::{
    budget::Work,
    index::GeometryIndex,
    memory::{FRAMES_IN_FLIGHT, Room},
    ranking::{Candidate, Footprint, Priority, Queue, Residents},
};

/// A resident BLAS yields only to one that is nearer by this factor, so that two never take turns.
const HYSTERESIS: f32 = 1.1;
/// Frames of waiting after which a BLAS is overdue. Every other frame serves those first, so that
/// nothing near a viewer can starve the rest, however often it is replaced.
pub(super) const OVERDUE_FRAMES: u64 = 8;

impl Work {
    fn add(&mut self, candidate: &Candidate) {
        if candidate.can_wait {
            self.triangles += u64::from(candidate.triangles);
            self.meshes += 1;
        }
    }

    /// Whether it is more than that many `frames` allow. Each allows one mesh of any size.
    fn exceeds(&self, allowed: Work, frames: u64) -> bool {
        let [triangles, meshes] =
            [allowed.triangles, allowed.meshes].map(|each| each.saturating_mul(frames));
        self.meshes > frames && (self.triangles > triangles || self.meshes > meshes)
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Choice {
    pub build: Vec<GeometryIndex>,
    pub evict: Vec<GeometryIndex>,
    /// How many candidates are known not to fit under the cap beside those of higher priority.
    pub shut_out: usize,
}

/// Evicted memory comes free only after the frames in flight, so a structure may reserve its room
/// in one frame and take it in a later one.
pub(super) struct Chooser<'a> {
    pub room: &'a mut Room,
    pub residents: &'a mut Residents,
    pub choice: Choice,
}

impl Chooser<'_> {
    /// Sets room aside, and evicts what lies farther away if it must. If even that frees too little,
    /// it evicts nothing and returns the bytes that it could have had.
    pub fn reserve(&mut self, footprint: Footprint, priority: Priority) -> Result<(), u64> {
        let threshold = Priority { distance: priority.distance * HYSTERESIS, ..priority };
        let (mut room, mut victims) = (self.room.eventually, Vec::new());
        if room < footprint.peak() {
            let mut yielding = self.residents.beyond(threshold, priority);
            while room < footprint.peak() {
                let victim = yielding.next().ok_or(room)?;
                room += victim.bytes;
                victims.push(victim.geometry);
            }
        }
        victims.iter().for_each(|&geometry| self.residents.remove(geometry));
        self.choice.evict.extend(victims);
        self.room.eventually = room - footprint.bytes;
        Ok(())
    }

    /// Takes reserved room, if it is free yet. If not, nothing else may take memory as it comes
    /// free, or this would starve.
    pub fn take(&mut self, footprint: Footprint) -> bool {
        let left = self.room.now.checked_sub(footprint.peak());
        self.room.now = left.unwrap_or(0);
        left.is_some()
    }

    pub fn choose(mut self, queue: &Queue, allowed: Work, frame: u64) -> Choice {
        let (mut admitted, first_unseen) = self.admit(queue, allowed);
        if frame.is_multiple_of(2) {
            let overdue_before = (frame + 1).saturating_sub(OVERDUE_FRAMES);
            if let Some(first) = first_unseen {
                let unseen = queue.older_than(overdue_before).filter(|other| *other >= first);
                self.admit_overdue(unseen, allowed, &mut admitted);
            }
            admitted.sort_by_key(|candidate| {
                let is_overdue = candidate.waiting_since < overdue_before;
                let since = if is_overdue { candidate.waiting_since } else { frame };
                (candidate.can_wait, !is_overdue, candidate.priority.is_hidden, since)
            });
        }
        let mut work = Work::default();
        for candidate in admitted {
            work.add(&candidate);
            if work.exceeds(allowed, 1) || !self.take(candidate.footprint) {
                break;
            }
            self.choice.build.push(candidate.geometry);
        }
        self.choice
    }

    /// Reserves room for what the next few frames can build. Returns those, and the candidate at
    /// which it stopped looking, unless the rest are shut out.
    fn admit(&mut self, queue: &Queue, allowed: Work) -> (Vec<Candidate>, Option<Candidate>) {
        let (mut admitted, mut work) = (Vec::new(), Work::default());
        // A farther candidate can evict no more than a nearer one, so `most` bounds all that follow.
        let (mut most, least) = (u64::MAX, queue.least_peak());
        for candidate in queue.by_rank() {
            if most < least {
                self.choice.shut_out = queue.len() - admitted.len();
                break;
            }
            if work.exceeds(allowed, FRAMES_IN_FLIGHT) {
                return (admitted, Some(candidate));
            }
            let Candidate { footprint, priority, can_wait, .. } = candidate;
            let outcome =
                if footprint.peak() > most { Err(most) } else { self.reserve(footprint, priority) };
            if let Err(available) = outcome {
                self.choice.shut_out += 1;
                most = if can_wait { available } else { most };
            } else {
                work.add(&candidate);
                admitted.push(candidate);
            }
        }
        (admitted, None)
    }

    /// These are out of their turn, so they evict nothing.
    fn admit_overdue(
        &mut self,
        overdue: impl Iterator<Item = Candidate>,
        allowed: Work,
        admitted: &mut Vec<Candidate>,
    ) {
        let mut work = Work::default();
        for candidate in overdue {
            work.add(&candidate);
            if work.exceeds(allowed, 1) || candidate.footprint.peak() > self.room.eventually {
                break;
            }
            self.room.eventually -= candidate.footprint.bytes;
            admitted.push(candidate);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{index::Index, ranking::Resident};

    const ANY: Work = Work { triangles: u64::MAX, meshes: u64::MAX };

    /// As far away as its number.
    fn waiting(number: u32) -> Candidate {
        Candidate {
            can_wait: true,
            priority: Priority::new(number as f32, false),
            geometry: GeometryIndex::new(number),
            triangles: 100,
            footprint: Footprint { bytes: 10, scratch: 5 },
            waiting_since: 0,
        }
    }

    /// With whether it is superseded.
    fn resident(number: u32) -> (Resident, bool) {
        let Candidate { priority, geometry, .. } = waiting(number);
        (Resident { priority, geometry, bytes: 10 }, false)
    }

    fn expect(build: &[u32], evict: &[u32], shut_out: usize) -> Choice {
        let [build, evict] =
            [build, evict].map(|list| list.iter().copied().map(GeometryIndex::new).collect());
        Choice { build, evict, shut_out }
    }

    fn choose(
        candidates: &[Candidate],
        (allowed, frame): (Work, u64),
        room: &mut Room,
        built: &[(Resident, bool)],
    ) -> Choice {
        let (mut queue, mut residents) = (Queue::default(), Residents::default());
        candidates.iter().for_each(|&candidate| queue.insert(candidate));
        built
            .iter()
            .for_each(|&(resident, is_superseded)| residents.insert(resident, is_superseded));
        let chooser = Chooser { room, residents: &mut residents, choice: Choice::default() };
        chooser.choose(&queue, allowed, frame)
    }

    fn uncapped(candidates: &[Candidate], triangles: u64, frame: u64) -> Choice {
        choose(candidates, (Work { triangles, ..ANY }, frame), &mut { Room::UNLIMITED }, &[])
    }

    fn capped(
        candidates: &[Candidate],
        [now, eventually]: [u64; 2],
        residents: &[(Resident, bool)],
    ) -> Choice {
        choose(candidates, (ANY, 1), &mut Room { now, eventually }, residents)
    }

    #[test]
    fn meshes_count_however_small_they_are() {
        let allowed = (Work { meshes: 2, ..ANY }, 1);
        let choice = choose(&[9, 2, 5].map(waiting), allowed, &mut { Room::UNLIMITED }, &[]);
        assert_eq!(choice, expect(&[2, 5], &[], 0));
    }

    #[test]
    fn the_overdue_are_found_behind_any_number_of_nearer_ones() {
        let fresh = (1..50).map(|number| Candidate { waiting_since: 20, ..waiting(number) });
        assert_eq!(
            uncapped(&Vec::from_iter(fresh.chain([waiting(99)])), 0, 20),
            expect(&[99], &[], 0)
        );
    }

    #[test]
    fn the_nearest_fill_the_budget_and_one_always_fits() {
        assert_eq!(uncapped(&[9, 2, 5].map(waiting), 250, 1), expect(&[2, 5], &[], 0));
        assert_eq!(uncapped(&[9, 2, 5].map(waiting), 0, 1), expect(&[2], &[], 0));
    }

    #[test]
    fn the_urgent_are_outside_the_budget() {
        let urgent = |number| Candidate { can_wait: false, ..waiting(number) };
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
        let residents = [(Resident { priority, ..resident(1).0 }, false), resident(30)];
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
        assert_eq!(choose(&[waiting(1)], (ANY, 1), &mut room, &[]).build, []);
        assert_eq!(room.now, 0);
    }

    #[test]
    fn a_stand_in_yields_last() {
        let stand_in = (resident(5).0, true);
        assert_eq!(capped(&[waiting(5)], [5, 5], &[stand_in, resident(30)]), expect(&[], &[30], 0));
        assert_eq!(capped(&[waiting(5)], [5, 5], &[stand_in, resident(1)]), expect(&[], &[5], 0));
    }

    #[test]
    fn a_stand_in_yields_to_nothing_farther() {
        let stand_in = (resident(5).0, true);
        assert_eq!(capped(&[waiting(30)], [5, 5], &[stand_in]), expect(&[], &[], 1));
    }

    #[test]
    fn nothing_is_evicted_in_vain() {
        let giant = Candidate { footprint: Footprint { bytes: 1000, scratch: 5 }, ..waiting(1) };
        assert_eq!(capped(&[giant, waiting(2)], [20, 20], &[resident(30)]), expect(&[2], &[], 1));
    }
}
