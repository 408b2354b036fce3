//! Which geometry is claimed by draws, and which has a BLAS.

use std::{num::NonZeroU32, ops};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    DrawSlot, GeomSlice, Verdict, Visibility,
    changes::ChangeSet,
    frame::{BlasSerial, FramePlan},
    index::{GeometryIndex, Index, IndexVec, Row},
    inputs::{BlasKind, Contents, DrawList, PoseSlot, Sizes},
    matrix::Sphere,
    memory::Ledger,
    placement::Placement,
    plan_topology_refresh,
    ranking::{Priority, Ranking, distance},
    viewers::Viewers,
};

/// So many rows go through the topology planner at once, which keeps its lists in the cache. What
/// one batch orphans, a later one can claim again at no cost.
const ROWS_PER_REFRESH: usize = 2048;
/// The distance of geometry with more users than this is measured only every so many frames.
const MANY_USERS: usize = 64;
const FRAMES_BETWEEN_MEASUREMENTS: u64 = 16;
/// The share of a distance by which it may be out of date.
const DISTANCE_TOLERANCE: f32 = 0.03;

#[derive(Debug)]
pub(super) struct Blas {
    pub serial: BlasSerial,
    pub kind: BlasKind,
    pub sizes: Sizes,
    /// The frame of its last build or refit.
    pub built_in: u64,
    pub pose: Option<TracedPose>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TracedPose {
    pub slot: PoseSlot,
    /// The last frame in which it went over to a newer pose.
    pub swapped_in: u64,
    /// The frame since which there has been a newer one.
    pub stale_since: Option<u64>,
    /// Since the last build.
    pub refits: u32,
}

/// Geometry that a row draws, or that stands in for what a row draws.
#[derive(Debug, Default)]
pub(super) struct Record {
    /// As of its last build. The scene may since have moved it within its buffers.
    pub slice: GeomSlice,
    pub bounds: Sphere,
    /// Rows that draw it.
    pub claims: u32,
    /// Rows that trace it, or would if they were not hidden.
    pub shown_by: u32,
    pub blas: Option<Blas>,
    /// What a new BLAS would take, once that has been asked.
    pub new_blas: Option<(BlasKind, Sizes)>,
    /// The triangles' worth of work that has been done on a BLAS that is built in parts. It has its
    /// memory already.
    pub progress: u32,
    /// Nothing can stand in for it, so it is built outside the budget.
    pub is_urgent: bool,
    /// The frame since which its rows have lacked the BLAS that they want.
    pub waiting_since: u64,
    pub priority: Priority,
    priority_measured_in: Option<u64>,
}

impl Record {
    /// Whether it needs no build before it is shown.
    pub fn is_ready(&self) -> bool {
        self.blas.is_some() || self.slice.sig.index_count == 0
    }
}

#[derive(Debug, Default)]
pub(super) struct Residency {
    records: IndexVec<GeometryIndex, Option<Record>>,
    by_generation: FxHashMap<u64, GeometryIndex>,
    /// Claimed geometry that has no BLAS.
    pub unbuilt: FxHashSet<GeometryIndex>,
    pub ranking: Ranking,
    /// Geometry that nothing claims, until no row shows it either.
    pub orphans: FxHashSet<GeometryIndex>,
    pub blas_count: u32,
    pub posed_blas_count: u32,
    /// Since the scratch that is reserved for poses was last worked out.
    has_lost_posed: bool,
    serials: u32,
}

impl Residency {
    #[inline]
    pub fn get(&self, index: GeometryIndex) -> Option<&Record> {
        self.records.get(index)?.as_ref()
    }

    #[inline]
    pub fn blas(&self, index: GeometryIndex) -> Option<&Blas> {
        self.get(index)?.blas.as_ref()
    }

    pub fn blas_mut(&mut self, index: GeometryIndex) -> Option<&mut Blas> {
        self.records.get_mut(index)?.as_mut()?.blas.as_mut()
    }

    pub fn blases(&self) -> impl Iterator<Item = (GeometryIndex, &Blas)> {
        self.records
            .iter()
            .filter_map(|(index, record)| Some((index, record.as_ref()?.blas.as_ref()?)))
    }

    pub fn next_serial(&mut self) -> BlasSerial {
        self.serials = self.serials.wrapping_add(1);
        BlasSerial(NonZeroU32::MIN.saturating_add(self.serials))
    }

    /// Moves the claims of the edited rows to what they draw now. Returns how many of them are
    /// served by a BLAS that exists.
    pub fn refresh_topology(
        &mut self,
        changes: &ChangeSet,
        list: &impl DrawList,
        placement: &mut Placement,
        plan: &mut FramePlan,
    ) -> u64 {
        let chunks = changes.edited.members().chunks(ROWS_PER_REFRESH);
        chunks.map(|edited| self.refresh_rows(edited, changes, list, placement, plan)).sum()
    }

    fn refresh_rows(
        &mut self,
        edited: &[Row],
        changes: &ChangeSet,
        list: &impl DrawList,
        placement: &mut Placement,
        plan: &mut FramePlan,
    ) -> u64 {
        let (mut old, mut new) =
            (Vec::with_capacity(edited.len()), Vec::with_capacity(edited.len()));
        let (mut transitions, mut given_up) = (Vec::with_capacity(edited.len()), Vec::new());
        // A short loop of its own, so that its cache misses overlap.
        let claim = |&row| {
            let draw = list.draw(row);
            (placement.claim(row, draw), draw.map(|draw| draw.geometry))
        };
        for (&row, (claimed, wanted)) in
            edited.iter().zip(edited.iter().map(claim).collect::<Vec<_>>())
        {
            let slice = |index| {
                self.get(index).map_or_else(|| &list.geometry(index).slice, |record| &record.slice)
            };
            let slot = |index| DrawSlot { id: row.get(), sig: slice(index).sig };
            old.extend(claimed.map(slot));
            new.extend(wanted.map(slot));
            given_up.extend(claimed.filter(|_| claimed != wanted));
            let predecessor = claimed.filter(|_| !changes.spawned.contains(row));
            transitions.extend(wanted.map(|wanted| (predecessor, wanted)));
            claimed.into_iter().chain(wanted).for_each(|index| self.ranking.remeasure(index));
        }
        let topology = plan_topology_refresh(&old, &new, |sig| {
            self.by_generation.get(&sig.generation).map_or(0, |&index| self[index].claims)
        });

        let mut reused = 0;
        for (verdict, (predecessor, wanted)) in topology.verdicts.into_iter().zip(transitions) {
            if verdict == Verdict::Build {
                self.activate(wanted, list, plan);
            }
            if !matches!(verdict, Verdict::Reuse(_)) {
                self[wanted].claims += 1;
                predecessor.into_iter().for_each(|old| self.inherit_wait(old, wanted, list));
            }
            reused += u64::from(self[wanted].blas.is_some());
        }
        given_up.into_iter().for_each(|index| self[index].claims -= 1);
        for at in topology.orphans {
            let orphan = self.by_generation[&old[at].sig.generation];
            self.orphans.insert(orphan);
            self.unbuilt.remove(&orphan);
        }
        reused
    }

    /// Geometry has its first claim. An orphan that still stands in for another has a BLAS.
    fn activate(&mut self, index: GeometryIndex, list: &impl DrawList, plan: &mut FramePlan) {
        if !self.orphans.remove(&index) {
            let geometry = list.geometry(index);
            let record = Record {
                slice: geometry.slice,
                bounds: geometry.bounds.sphere(),
                ..Default::default()
            };
            *self.records.entry(index) = Some(record);
            self.by_generation.insert(geometry.slice.sig.generation, index);
            plan.acquired.push(index);
        }
        if !self[index].is_ready() {
            self.enqueue(index, plan.frame);
        }
    }

    pub fn enqueue(&mut self, index: GeometryIndex, frame: u64) {
        self[index].waiting_since = frame;
        self.unbuilt.insert(index);
    }

    /// A mesh that is replaced on every frame must not go to the back of the queue each time.
    fn inherit_wait(&mut self, old: GeometryIndex, new: GeometryIndex, list: &impl DrawList) {
        let mut is_urgent = list.geometry(old).contents == Contents::Rewritten;
        if !self[old].is_ready() {
            // In parts, it might be replaced again each time before it was finished.
            is_urgent |= self[old].is_urgent || self[old].progress > 0;
            self[new].waiting_since = self[new].waiting_since.min(self[old].waiting_since);
        }
        self[new].is_urgent |= is_urgent && !self[new].is_ready();
    }

    /// Brings its priority up to date, and returns how far the viewers can travel before that is
    /// due again; or `None` if it was measured too lately. What nothing draws keeps its priority.
    pub fn measure(
        &mut self,
        index: GeometryIndex,
        list: &impl DrawList,
        viewers: &Viewers,
        frame: u64,
    ) -> Option<f32> {
        let (record, (count, rows)) = (&mut self[index], list.users(index));
        let is_recent = |then| frame < then + FRAMES_BETWEEN_MEASUREMENTS;
        if count > MANY_USERS && record.priority_measured_in.is_some_and(is_recent) {
            return None;
        }
        let (mut priority, mut nearest) = (Priority::LOWEST, f32::MAX);
        for row in rows {
            let distance = distance(record.bounds, row, list, viewers);
            if Priority::new(distance, false) < priority {
                let is_hidden =
                    list.draw(row).is_some_and(|draw| draw.visibility == Visibility::Hidden);
                if Priority::new(distance, is_hidden) < priority {
                    (priority, nearest) = (Priority::new(distance, is_hidden), distance);
                }
            }
        }
        if count > 0 {
            (record.priority, record.priority_measured_in) = (priority, Some(frame));
        }
        Some((nearest * DISTANCE_TOLERANCE).max(-nearest))
    }

    /// The ledger must have its structure already.
    pub fn add_blas(&mut self, index: GeometryIndex, blas: Blas, ledger: &mut Ledger) {
        self[index].progress = 0;
        self.unbuilt.remove(&index);
        self.blas_count += 1;
        if blas.kind == BlasKind::Posed {
            self.posed_blas_count += 1;
            ledger.posed_scratch = ledger.posed_scratch.max(blas.sizes.max_scratch());
        }
        (self[index].blas, self[index].is_urgent) = (Some(blas), false);
    }

    /// Returns whether there was a finished BLAS.
    pub fn retire_blas(
        &mut self,
        index: GeometryIndex,
        ledger: &mut Ledger,
        plan: &mut FramePlan,
    ) -> bool {
        self.ranking.stale.insert(index);
        let record = &mut self[index];
        let begun = record.new_blas.filter(|_| std::mem::take(&mut record.progress) > 0);
        let blas = record.blas.take();
        if let Some(sizes) = blas.as_ref().map(|blas| blas.sizes).or(begun.map(|(_, sizes)| sizes))
        {
            ledger.blas -= sizes.structure;
            ledger.retire(plan.frame, sizes.structure);
            plan.retired.push(index);
        }
        let Some(blas) = blas else { return false };
        self.blas_count -= 1;
        if blas.kind == BlasKind::Posed {
            self.posed_blas_count -= 1;
            self.has_lost_posed = true;
        }
        true
    }

    /// Lowers the scratch that a cap reserves for poses to what the remaining ones need.
    pub fn refresh_posed_scratch(&mut self, ledger: &mut Ledger) {
        if std::mem::take(&mut self.has_lost_posed) && ledger.cap.is_some() {
            let posed = self.blases().filter(|(_, blas)| blas.kind == BlasKind::Posed);
            ledger.posed_scratch =
                posed.map(|(_, blas)| blas.sizes.max_scratch()).max().unwrap_or(0);
        }
    }

    /// Lets go of the orphans that no row shows. Returns how many of them had a BLAS.
    pub fn release_orphans(&mut self, ledger: &mut Ledger, plan: &mut FramePlan) -> u64 {
        let Self { orphans, records, .. } = self;
        let is_unshown = |index: &GeometryIndex| {
            records[*index].as_ref().is_some_and(|record| record.shown_by == 0)
        };
        let mut retired = 0;
        for index in orphans.extract_if(is_unshown).collect::<Vec<_>>() {
            retired += u64::from(self.retire_blas(index, ledger, plan));
            let record = self.records[index].take().expect("an orphan has a record");
            self.by_generation.remove(&record.slice.sig.generation);
            plan.released.push(index);
        }
        retired
    }
}

impl ops::Index<GeometryIndex> for Residency {
    type Output = Record;

    #[inline]
    fn index(&self, index: GeometryIndex) -> &Record {
        self.get(index).expect("claimed or shown geometry has a record")
    }
}

impl ops::IndexMut<GeometryIndex> for Residency {
    #[inline]
    fn index_mut(&mut self, index: GeometryIndex) -> &mut Record {
        self.records[index].as_mut().expect("claimed or shown geometry has a record")
    }
}
