//! Which BLAS to reuse, build and retire when draw slots change.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;

/// Identity of the geometry that a BLAS traces on the shared vertex and index buffers.
///
/// Posing keeps a signature. Each posed object has a generation of its own, so none share a BLAS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct GeomSig {
    /// Added to every index.
    pub base_vertex: u32,
    /// The first vertex of the slice, which tells apart draws whose `base_vertex` is 0.
    pub vertex_offset: u32,
    /// The first index of the slice.
    pub index_offset: u32,
    /// Three for each triangle.
    pub index_count: u32,
    /// Belongs to the contents: a slice that is refilled or rewritten never matches its past.
    pub generation: u64,
}

/// A place in the draw list, and the geometry that it claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DrawSlot {
    /// Unique within one list.
    pub id: u32,
    /// What the slot draws.
    pub sig: GeomSig,
}

/// Where a new slot gets its BLAS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It keeps its own, from this position in the old list.
    Reuse(usize),
    /// It shares that of another slot, at this position in the old list.
    Share(usize),
    /// It shares that of a slot which did not change and is in neither list.
    ShareLive,
    /// It needs a new one.
    Build,
    /// It shares the one to be built for this position in the new list.
    ShareBuild(usize),
}

/// The outcome of [`plan_topology_refresh`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TopologyPlan {
    /// One for each new slot, in order.
    pub verdicts: Vec<Verdict>,
    /// For each BLAS that no slot claims any more, its first position in the old list. Ascending.
    pub orphans: Vec<usize>,
}

/// Decides which BLAS to reuse, build and retire.
///
/// `old` and `new` need hold only the slots that changed, so the cost follows the change.
/// `live_claims` tells how many slots claimed a signature before the change, those in `old`
/// included. With whole lists, `|_| 0` will do.
///
/// ```
/// use wgpu_rt_reflections::plan::*;
/// let slot = |id, generation| DrawSlot { id, sig: GeomSig { generation, ..Default::default() } };
/// let plan = plan_topology_refresh(&[slot(2, 1), slot(5, 2)], &[slot(5, 2), slot(9, 3)], |_| 0);
/// assert_eq!(plan.verdicts, [Verdict::Reuse(1), Verdict::Build]);
/// assert_eq!(plan.orphans, [0]);
/// ```
pub fn plan_topology_refresh(
    old: &[DrawSlot],
    new: &[DrawSlot],
    live_claims: impl Fn(&GeomSig) -> u32,
) -> TopologyPlan {
    // Most edits change a draw's material or visibility, and no signature.
    if old == new {
        return TopologyPlan {
            verdicts: (0..new.len()).map(Verdict::Reuse).collect(),
            orphans: Vec::new(),
        };
    }
    struct Source {
        verdict: Verdict,
        released: u32,
        claimed: bool,
    }
    let source = |verdict| Source { verdict, released: 0, claimed: false };

    let mut sources = FxHashMap::default();
    for (at, slot) in old.iter().enumerate() {
        sources.entry(slot.sig).or_insert(source(Verdict::Share(at))).released += 1;
    }
    // Lists are mostly in the same order, and then this is never needed.
    let old_positions =
        LazyCell::new(|| old.iter().map(|slot| slot.id).zip(0..).collect::<FxHashMap<_, usize>>());
    let old_position = |at: usize, id| match old.get(at) {
        Some(slot) if slot.id == id => Some(at),
        _ => old_positions.get(&id).copied(),
    };

    let judge = |(at, slot): (usize, &DrawSlot)| {
        let source = sources.entry(slot.sig).or_insert_with(|| match live_claims(&slot.sig) {
            0 => source(Verdict::ShareBuild(at)),
            _ => source(Verdict::ShareLive),
        });
        source.claimed = true;
        match old_position(at, slot.id) {
            Some(before) if old[before].sig == slot.sig => Verdict::Reuse(before),
            _ if source.verdict == Verdict::ShareBuild(at) => Verdict::Build,
            _ => source.verdict,
        }
    };
    let verdicts = new.iter().enumerate().map(judge).collect();

    let orphan = |(sig, source): (&GeomSig, &Source)| match source.verdict {
        Verdict::Share(at) if !source.claimed && live_claims(sig) <= source.released => Some(at),
        _ => None,
    };
    let mut orphans: Vec<usize> = sources.iter().filter_map(orphan).collect();
    orphans.sort_unstable();
    TopologyPlan { verdicts, orphans }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::{collection::vec, option, prelude::*};

    use super::{Verdict::*, *};

    fn slot(id: u32, geometry: u32) -> DrawSlot {
        let sig = GeomSig { index_offset: geometry * 3, index_count: 3, ..Default::default() };
        DrawSlot { id, sig }
    }

    fn own(ids: &[u32]) -> Vec<DrawSlot> {
        ids.iter().map(|&id| slot(id, id)).collect()
    }

    #[track_caller]
    fn check(old: &[DrawSlot], new: &[DrawSlot], verdicts: &[Verdict], orphans: &[usize]) {
        let expected = TopologyPlan { verdicts: verdicts.into(), orphans: orphans.into() };
        assert_eq!(plan_topology_refresh(old, new, |_| 0), expected);
    }

    #[test]
    fn slots_that_stay_keep_their_blas() {
        check(&own(&[2, 5]), &own(&[2, 5, 9]), &[Reuse(0), Reuse(1), Build], &[]);
        check(&own(&[2, 5, 7]), &own(&[2, 7]), &[Reuse(0), Reuse(2)], &[1]);
        check(&own(&[2, 5]), &own(&[5, 2]), &[Reuse(1), Reuse(0)], &[]);
    }

    #[test]
    fn any_change_of_signature_builds() {
        let sig = slot(5, 5).sig;
        for sig in [
            GeomSig { base_vertex: 1, ..sig },
            GeomSig { vertex_offset: 1, ..sig },
            GeomSig { index_offset: 1, ..sig },
            GeomSig { index_count: 6, ..sig },
            GeomSig { generation: 1, ..sig },
        ] {
            check(&own(&[5]), &[DrawSlot { id: 5, sig }], &[Build], &[0]);
        }
    }

    #[test]
    fn equal_signatures_share() {
        check(&own(&[5]), &[slot(5, 5), slot(6, 5)], &[Reuse(0), Share(0)], &[]);
        check(&own(&[5]), &[slot(6, 5)], &[Share(0)], &[]);
        check(&[], &[slot(3, 1), slot(4, 1)], &[Build, ShareBuild(0)], &[]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// The model sees whole lists and compares sets; the planner sees only what changed.
        #[test]
        fn changed_slots_give_the_plan_of_a_naive_model(
            slots in vec((option::of(0..8u32), option::of(0..8u32), any::<bool>()), 0..16),
        ) {
            let (mut old, mut new, mut before, mut after) = (vec![], vec![], vec![], vec![]);
            for (id, &(was, is, listed)) in (0..).zip(&slots) {
                before.extend(was);
                after.extend(is);
                if was != is || listed {
                    old.extend(was.map(|geometry| slot(id, geometry)));
                    new.extend(is.map(|geometry| slot(id, geometry)));
                }
            }
            let geometry = |sig: &GeomSig| sig.index_offset / 3;
            let claims = |sig: &GeomSig| before.iter().filter(|&&g| g == geometry(sig)).count();
            let plan = plan_topology_refresh(&old, &new, |sig| claims(sig) as u32);

            prop_assert_eq!(plan.verdicts.len(), new.len());
            let mut built = vec![];
            for (slot, verdict) in new.iter().zip(plan.verdicts) {
                prop_assert_eq!(matches!(verdict, Reuse(_)), old.contains(slot));
                match verdict {
                    Reuse(at) => prop_assert_eq!(&old[at], slot),
                    Share(at) => prop_assert_eq!(old[at].sig, slot.sig),
                    ShareLive => prop_assert!(claims(&slot.sig) > 0),
                    Build => built.push(geometry(&slot.sig)),
                    ShareBuild(at) => {
                        prop_assert!(new[at].sig == slot.sig && built.contains(&geometry(&slot.sig)));
                    }
                }
            }
            let mut retired: Vec<_> = plan.orphans.iter().map(|&at| geometry(&old[at].sig)).collect();
            built.sort();
            retired.sort();
            let [before, after] = [before, after].map(BTreeSet::from_iter);
            prop_assert!(built.iter().eq(after.difference(&before)));
            prop_assert!(retired.iter().eq(before.difference(&after)));
        }
    }
}
