//! One frame's BLAS work: what the budgets and the memory cap let in.

use rustc_hash::FxHashMap;

use super::{
    budget::Work,
    cadence::{Refresh, Stale, plan_refreshes},
    choice::{Choice, Chooser},
    compaction::Compactor,
    frame::{BlasBuild, BuildMode, FramePlan, ScratchOffset},
    index::GeometryIndex,
    inputs::{BlasKind, DrawList, Geometry, SizeQueries, Sizes},
    memory::{FRAMES_IN_FLIGHT, Ledger, Room},
    placement::Placement,
    ranking::{Candidate, Footprint, Priority, Ranking, Resident},
    residency::{Blas, Residency, TracedPose},
    viewers::Viewers,
};
use crate::Result;

/// Instances. A smaller TLAS would save nothing worth a resize.
pub(super) const MIN_TLAS_CAPACITY: u32 = 256;

pub(super) struct Admission<'a, 'changes, L> {
    pub list: &'a L,
    pub sizes: &'a dyn SizeQueries,
    pub residency: &'a mut Residency,
    pub placement: &'a mut Placement,
    pub ledger: &'a mut Ledger,
    pub compactor: &'a mut Compactor,
    pub plan: &'a mut FramePlan<'changes>,
    /// What is left under the cap. Each step takes from it.
    pub room: Room,
    pub viewers: &'a Viewers,
    /// The most triangles of one BLAS that this frame builds.
    pub largest_part: u32,
}

impl<L: DrawList> Admission<'_, '_, L> {
    /// Builds what waits, and gives the TLAS a new `capacity`. Returns how many BLAS are shut out.
    pub fn build_and_evict(&mut self, allowed: Work, capacity: Option<u32>) -> Result<u32> {
        let mut tlas = None;
        if let Some(capacity) = capacity {
            let sizes = self.sizes.tlas_sizes(capacity)?;
            tlas =
                self.tlas_footprint(capacity, sizes).map(|footprint| (footprint, capacity, sizes));
        }
        self.update_queue()?;
        let wanted =
            self.residency.ranking.queue.total_bytes + tlas.map_or(0, |tlas| tlas.0.peak());
        if wanted > self.room.eventually {
            self.update_residents();
        }

        let (Ranking { queue, residents, .. }, frame) =
            (&mut self.residency.ranking, self.plan.frame);
        let mut chooser = Chooser { room: &mut self.room, residents, choice: Choice::default() };
        if let Some((footprint, capacity, sizes)) = tlas
            && chooser.reserve(footprint, Priority::HIGHEST).is_ok()
            && chooser.take(footprint)
        {
            let old = std::mem::replace(&mut self.ledger.tlas, sizes);
            self.ledger.retire(frame, old.structure);
            self.plan.tlas.capacity = capacity;
        }
        let Choice { mut build, evict, shut_out } = chooser.choose(queue, allowed, frame);
        // Those that made way for the TLAS are retired at the end of this frame, and cannot be built in it.
        build.retain(|geometry| !self.plan.retired.contains(geometry));
        evict.into_iter().for_each(|geometry| self.evict(geometry));
        build.into_iter().try_for_each(|geometry| self.create(geometry))?;
        Ok(shut_out as u32)
    }

    /// A smaller TLAS is considered only if it fits at once: it is not worth an eviction.
    fn tlas_footprint(&mut self, capacity: u32, sizes: Sizes) -> Option<Footprint> {
        let bytes = sizes.structure + FRAMES_IN_FLIGHT * sizes.max_scratch();
        let grows = capacity > self.plan.tlas.capacity;
        if grows && bytes > self.room.eventually + self.ledger.blas {
            // Evicting every BLAS would not do, so the scratch that is reserved for poses goes too.
            let posed = self.residency.blases().filter(|(_, blas)| blas.kind == BlasKind::Posed);
            for (geometry, bytes) in
                posed.map(|(geometry, blas)| (geometry, blas.sizes.structure)).collect::<Vec<_>>()
            {
                self.evict(geometry);
                self.room.eventually += bytes;
            }
            self.room.eventually += std::mem::take(&mut self.ledger.posed_scratch);
        }
        let fits = bytes <= self.room.now.min(self.room.eventually);
        (grows || fits).then_some(Footprint { bytes, scratch: 0 })
    }

    fn update_queue(&mut self) -> Result<()> {
        let ranking = &mut self.residency.ranking;
        ranking.stale.extend(ranking.measured.take_stale(self.viewers));
        for geometry in ranking.stale.take() {
            let ranking = &mut self.residency.ranking;
            if self.ledger.cap.is_some() {
                ranking.stale_residents.insert(geometry);
            }
            if self.residency.unbuilt.contains(&geometry) {
                let is_postponed = !self.measure(geometry);
                let candidate = self.candidate(geometry)?;
                self.residency.ranking.queue.insert(candidate);
                self.residency.ranking.stale.extend(is_postponed.then_some(geometry));
            } else {
                ranking.queue.remove(geometry);
            }
        }
        Ok(())
    }

    fn update_residents(&mut self) {
        let resident = |residency: &Residency, geometry, priority| {
            Some(Resident { priority, geometry, bytes: residency.blas(geometry)?.sizes.structure })
        };
        let ranking = &mut self.residency.ranking;
        ranking.stale_residents.extend(ranking.standing_in.drain(..));
        for geometry in ranking.stale_residents.take() {
            self.residency.ranking.residents.remove(geometry);
            if self.residency.blas(geometry).is_some() && self.residency[geometry].claims > 0 {
                let is_postponed = !self.measure(geometry);
                let found = resident(self.residency, geometry, self.residency[geometry].priority);
                let ranking = &mut self.residency.ranking;
                found.into_iter().for_each(|found| ranking.residents.insert(found, false));
                ranking.stale_residents.extend(is_postponed.then_some(geometry));
            }
        }
        // What stands in is needed as soon as its successor. Other orphans go in this frame anyway.
        let mut priorities: FxHashMap<_, _> =
            self.residency.orphans.iter().map(|&orphan| (orphan, Priority::LOWEST)).collect();
        for (shown, wanted) in self.placement.stand_ins() {
            let known = priorities.entry(shown).or_insert(self.residency[shown].priority);
            *known = self.residency[wanted].priority.min(*known);
        }
        for (geometry, priority) in priorities {
            if let Some(found) = resident(self.residency, geometry, priority) {
                let is_superseded = self.residency[geometry].claims == 0;
                self.residency.ranking.residents.insert(found, is_superseded);
                self.residency.ranking.standing_in.push(geometry);
            }
        }
    }

    /// Returns whether its priority is now up to date.
    fn measure(&mut self, geometry: GeometryIndex) -> bool {
        if !self.residency.ranking.measured.contains(geometry) {
            let slack = self.residency.measure(geometry, self.list, self.viewers, self.plan.frame);
            let Some(slack) = slack else { return false };
            self.residency.ranking.measured.watch(geometry, slack);
        }
        true
    }

    fn candidate(&mut self, geometry: GeometryIndex) -> Result<Candidate> {
        let ([start, end], mut footprint) = (self.next_part(geometry), Footprint::default());
        if self.ledger.cap.is_some() {
            let (_, sizes) = self.new_blas(geometry)?;
            footprint.bytes = if start == 0 { sizes.structure } else { 0 };
            footprint.scratch = sizes.build_transient().max(sizes.max_scratch());
        }
        let record = &self.residency[geometry];
        Ok(Candidate {
            can_wait: !record.is_urgent,
            priority: record.priority,
            geometry,
            triangles: end - start,
            footprint,
            waiting_since: record.waiting_since,
        })
    }

    fn new_blas(&mut self, geometry: GeometryIndex) -> Result<(BlasKind, Sizes)> {
        let record = &mut self.residency[geometry];
        if let Some(known) = record.new_blas {
            return Ok(known);
        }
        let Geometry { slice, pose, .. } = self.list.geometry(geometry);
        let kind = match pose {
            Some(_) => BlasKind::Posed,
            None => BlasKind::Static { is_compactable: self.compactor.wants(slice.triangles()) },
        };
        Ok(*record.new_blas.insert((kind, self.sizes.blas_sizes(slice, kind)?)))
    }

    fn next_part(&self, geometry: GeometryIndex) -> [u32; 2] {
        let record = &self.residency[geometry];
        let is_divisible = !record.is_urgent && self.list.geometry(geometry).pose.is_none();
        let left = record.slice.triangles() - record.progress;
        let size = if is_divisible { left.min(self.largest_part) } else { left };
        [record.progress, record.progress + size]
    }

    fn evict(&mut self, geometry: GeometryIndex) {
        self.residency.retire_blas(geometry, self.ledger, self.plan);
        if self.residency[geometry].claims > 0 {
            self.residency.enqueue(geometry, self.plan.frame);
        }
        self.placement.invalidate(geometry, self.list);
    }

    fn create(&mut self, geometry: GeometryIndex) -> Result<()> {
        let (kind, sizes) = self.new_blas(geometry)?;
        let &Geometry { slice, pose, .. } = self.list.geometry(geometry);
        self.residency[geometry].slice = slice;
        let (part, scratch) = (self.next_part(geometry), ScratchOffset::Transient(0));
        let mode = if part[0] == 0 { BuildMode::Create } else { BuildMode::Continue };
        if mode == BuildMode::Create {
            self.ledger.blas += sizes.structure;
        }
        let build = BlasBuild { geometry, slice, kind, pose, mode, part, sizes, scratch };
        self.plan.builds.push(build);
        let (ranking, is_ranked) =
            (&mut self.residency.ranking, self.ledger.cap.is_some() || !build.is_finished());
        ranking.queue.remove(geometry);
        ranking.stale.extend(is_ranked.then_some(geometry));
        if !build.is_finished() {
            self.residency[geometry].progress = part[1];
            return Ok(());
        }
        let (serial, built_in) = (self.residency.next_serial(), self.plan.frame);
        let pose = pose.map(|slot| TracedPose { slot, ..Default::default() });
        self.residency.add_blas(
            geometry,
            Blas { serial, kind, sizes, built_in, pose },
            self.ledger,
        );
        if kind == (BlasKind::Static { is_compactable: true }) {
            self.compactor.enqueue(geometry, serial, built_in);
        }
        self.placement.invalidate(geometry, self.list);
        Ok(())
    }

    fn push_build(&mut self, geometry: GeometryIndex, mode: BuildMode) {
        let record = &mut self.residency[geometry];
        record.slice = self.list.geometry(geometry).slice;
        let blas = record.blas.as_mut().expect("only a BLAS that exists is built");
        blas.built_in = self.plan.frame;
        self.plan.builds.push(BlasBuild {
            geometry,
            slice: record.slice,
            kind: blas.kind,
            pose: blas.pose.map(|pose| pose.slot),
            mode,
            part: [0, record.slice.triangles()],
            sizes: blas.sizes,
            scratch: ScratchOffset::Transient(0),
        });
    }

    /// Brings posed BLAS up to date, and leaves in `stale` those that must wait.
    pub fn refresh_poses(
        &mut self,
        stale: &mut Vec<GeometryIndex>,
        triangles: u64,
        may_refit: bool,
    ) {
        if stale.is_empty() {
            return;
        }
        let candidates = stale.iter().filter_map(|&geometry| self.stale(geometry)).collect();
        for (geometry, refresh) in plan_refreshes(candidates, triangles, &mut self.room.now) {
            // A refit must find the indices that the build found.
            let is_in_place = self.residency[geometry].slice == self.list.geometry(geometry).slice;
            let pose = self.residency.blas_mut(geometry).and_then(|blas| blas.pose.as_mut());
            let pose = pose.expect("what is stale has a posed BLAS");
            let refits = may_refit && is_in_place && refresh == Refresh::Refit;
            *pose = TracedPose {
                slot: pose.slot.other(),
                swapped_in: self.plan.frame,
                stale_since: None,
                refits: if refits { pose.refits + 1 } else { 0 },
            };
            self.push_build(geometry, if refits { BuildMode::Refit } else { BuildMode::Rebuild });
            self.placement.invalidate(geometry, self.list);
        }
        stale.retain(|&geometry| {
            self.residency.blas(geometry).and_then(|blas| blas.pose?.stale_since).is_some()
        });
    }

    /// `None` if its BLAS was evicted: the next one is built from the newest pose.
    fn stale(&mut self, geometry: GeometryIndex) -> Option<Stale> {
        self.residency.blas(geometry)?;
        self.residency.measure(geometry, self.list, self.viewers, self.plan.frame);
        let blas = self.residency.blas(geometry)?;
        Some(Stale {
            geometry,
            frames_waited: (self.plan.frame - blas.pose?.stale_since?) as u32,
            triangles: self.residency[geometry].slice.triangles(),
            scratch: blas.sizes.max_scratch(),
            refits: blas.pose?.refits,
            distance: self.residency[geometry].priority.distance,
        })
    }

    /// Rebuilds what this frame has left alone, with the room that real work has left.
    pub fn rebuild_the_rest(&mut self) {
        let is_due = |&(geometry, blas): &(GeometryIndex, &Blas)| {
            // An unclaimed slice of the host's may hold anything by now.
            blas.built_in < self.plan.frame && self.residency[geometry].claims > 0
        };
        let due =
            self.residency.blases().filter(is_due).map(|(geometry, blas)| (geometry, blas.sizes));
        for (geometry, sizes) in due.collect::<Vec<_>>() {
            if let Some(left) = self.room.now.checked_sub(sizes.build_transient()) {
                self.room.now = left;
                self.push_build(geometry, BuildMode::Rebuild);
            }
        }
    }

    pub fn compact(&mut self, finished_frame: u64) -> Result<()> {
        let room = self.room.now.min(self.room.eventually);
        self.compactor.plan(
            finished_frame,
            room,
            self.sizes,
            (self.residency, self.ledger),
            self.plan,
        )?;
        for &(geometry, _) in &self.plan.compact {
            self.residency.ranking.stale.insert(geometry);
            self.placement.invalidate(geometry, self.list);
        }
        Ok(())
    }
}
