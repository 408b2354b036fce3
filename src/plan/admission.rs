//! One frame's BLAS work: what the budgets and the memory cap let in.

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::{
    budget::{Candidate, Priority, Resident, Room, Structure, plan_builds},
    cadence::{Refresh, Stale, plan_refreshes},
    compaction::Compactor,
    frame::{BlasBuild, BuildMode, FramePlan, ScratchOffset},
    index::GeometryIndex,
    inputs::{BlasKind, DrawList, SizeQueries, Sizes},
    memory::{FRAMES_IN_FLIGHT, Ledger},
    placement::Placement,
    residency::{Blas, Residency, TracedPose},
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
    pub viewer: Vec3,
    /// The most triangles of one BLAS that this frame builds.
    pub largest_part: u32,
    /// The frame of the oldest distance that has been used.
    pub ranked_as_of: u64,
}

impl<L: DrawList> Admission<'_, '_, L> {
    /// Builds what waits, and gives the TLAS a new `capacity`. Returns how many BLAS are shut out.
    pub fn build_and_evict(&mut self, triangles: u64, capacity: Option<u32>) -> Result<u32> {
        let tlas = capacity
            .map(|capacity| Ok((capacity, self.sizes.tlas_sizes(capacity)?)))
            .transpose()?;
        let mut candidates = Vec::with_capacity(self.residency.unbuilt.len() + 1);
        for at in 0..self.residency.unbuilt.len() {
            candidates.push(self.blas_candidate(self.residency.unbuilt[at])?);
        }
        // Last, so that what this evicts is not built again in the same frame.
        candidates.extend(tlas.and_then(|(capacity, sizes)| self.tlas_candidate(capacity, sizes)));
        let (mut room, frame) = (self.room, self.plan.frame);
        let chosen = plan_builds(candidates, triangles, frame, &mut room, || self.residents());
        self.room = room;

        chosen.evict.into_iter().for_each(|geometry| self.evict(geometry));
        for structure in chosen.build {
            match (structure, tlas) {
                (Structure::Blas(geometry), _) => self.create(geometry),
                (Structure::Tlas, Some((capacity, sizes))) => {
                    let old = std::mem::replace(&mut self.ledger.tlas, sizes);
                    self.ledger.retire(frame, old.structure);
                    self.plan.tlas.capacity = capacity;
                }
                (Structure::Tlas, None) => unreachable!("it is a candidate only with a capacity"),
            }
        }
        let mut unbuilt = std::mem::take(&mut self.residency.unbuilt);
        unbuilt.retain(|&geometry| !self.residency[geometry].is_ready());
        self.residency.unbuilt = unbuilt;
        Ok(chosen.shut_out.min(self.residency.unbuilt.len()) as u32)
    }

    /// A smaller TLAS is a candidate only if it fits at once: it is not worth an eviction.
    fn tlas_candidate(&mut self, capacity: u32, sizes: Sizes) -> Option<Candidate> {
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
        let candidate = Candidate {
            structure: Structure::Tlas,
            priority: Priority::HIGHEST,
            triangles: 0,
            bytes,
            scratch: 0,
            is_urgent: true,
            waiting_since: 0,
        };
        (grows || bytes <= self.room.now.min(self.room.eventually)).then_some(candidate)
    }

    fn blas_candidate(&mut self, geometry: GeometryIndex) -> Result<Candidate> {
        let priority = self.priority(geometry);
        let record = &mut self.residency[geometry];
        let triangles = record.slice.triangles();
        let sizes = match record.new_blas {
            Some((_, sizes)) => sizes,
            None => {
                let kind = match self.list.geometry(geometry).pose {
                    Some(_) => BlasKind::Posed,
                    None => BlasKind::Static { is_compactable: self.compactor.wants(triangles) },
                };
                record.new_blas.insert((kind, self.sizes.blas_sizes(&record.slice, kind)?)).1
            }
        };
        let (record, [start, end]) = (&self.residency[geometry], self.next_part(geometry));
        Ok(Candidate {
            structure: Structure::Blas(geometry),
            priority,
            triangles: end - start,
            bytes: if start == 0 { sizes.structure } else { 0 },
            scratch: sizes.build_transient().max(sizes.max_scratch()),
            is_urgent: record.is_urgent,
            waiting_since: record.waiting_since,
        })
    }

    fn next_part(&self, geometry: GeometryIndex) -> [u32; 2] {
        let record = &self.residency[geometry];
        let is_divisible = !record.is_urgent && self.list.geometry(geometry).pose.is_none();
        let left = record.slice.triangles() - record.progress;
        let size = if is_divisible { left.min(self.largest_part) } else { left };
        [record.progress, record.progress + size]
    }

    fn residents(&mut self) -> Vec<Resident> {
        let blases: Vec<_> = self
            .residency
            .blases()
            .map(|(geometry, blas)| (geometry, blas.sizes.structure))
            .collect();
        // What stands in is needed as soon as its successor. Other orphans go in this frame anyway.
        let mut stand_ins = FxHashMap::default();
        for (shown, wanted) in self.placement.stand_ins().collect::<Vec<_>>() {
            let (priority, known) =
                (self.priority(wanted), stand_ins.entry(shown).or_insert(Priority::LOWEST));
            *known = known.min(priority);
        }
        let resident = |(geometry, bytes)| {
            let is_superseded = self.residency[geometry].claims == 0;
            let priority = if is_superseded {
                stand_ins.get(&geometry).copied().unwrap_or(Priority::LOWEST)
            } else {
                self.priority(geometry)
            };
            Resident { geometry, bytes, priority, is_superseded }
        };
        blases.into_iter().map(resident).collect()
    }

    fn priority(&mut self, geometry: GeometryIndex) -> Priority {
        let (priority, measured_in) =
            self.residency.priority(geometry, self.list, self.viewer, self.plan.frame);
        self.ranked_as_of = self.ranked_as_of.min(measured_in);
        priority
    }

    fn evict(&mut self, geometry: GeometryIndex) {
        self.residency.retire_blas(geometry, self.ledger, self.plan);
        if self.residency[geometry].claims > 0 {
            self.residency.enqueue(geometry, self.plan.frame);
        }
        self.placement.invalidate(geometry, self.list, self.residency);
    }

    fn create(&mut self, geometry: GeometryIndex) {
        let (kind, sizes) =
            self.residency[geometry].new_blas.expect("every candidate has been sized");
        let (pose, slice) = (self.list.geometry(geometry).pose, self.residency[geometry].slice);
        let (part, scratch) = (self.next_part(geometry), ScratchOffset::Transient(0));
        let mode = if part[0] == 0 { BuildMode::Create } else { BuildMode::Continue };
        if mode == BuildMode::Create {
            self.ledger.blas += sizes.structure;
        }
        let build = BlasBuild { geometry, slice, kind, pose, mode, part, sizes, scratch };
        self.plan.builds.push(build);
        if !build.is_finished() {
            self.residency[geometry].progress = part[1];
            return;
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
        self.placement.invalidate(geometry, self.list, self.residency);
    }

    fn push_build(&mut self, geometry: GeometryIndex, mode: BuildMode) {
        let record = &mut self.residency[geometry];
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
            let pose = self.residency.blas_mut(geometry).and_then(|blas| blas.pose.as_mut());
            let pose = pose.expect("what is stale has a posed BLAS");
            let refits = may_refit && refresh == Refresh::Refit;
            *pose = TracedPose {
                slot: pose.slot.other(),
                swapped_in: self.plan.frame,
                stale_since: None,
                refits: if refits { pose.refits + 1 } else { 0 },
            };
            self.push_build(geometry, if refits { BuildMode::Refit } else { BuildMode::Rebuild });
            self.placement.invalidate(geometry, self.list, self.residency);
        }
        stale.retain(|&geometry| {
            self.residency.blas(geometry).and_then(|blas| blas.pose?.stale_since).is_some()
        });
    }

    /// `None` if its BLAS was evicted: the next one is built from the newest pose.
    fn stale(&mut self, geometry: GeometryIndex) -> Option<Stale> {
        let blas = self.residency.blas(geometry)?;
        Some(Stale {
            geometry,
            frames_waited: (self.plan.frame - blas.pose?.stale_since?) as u32,
            triangles: self.residency[geometry].slice.triangles(),
            scratch: blas.sizes.max_scratch(),
            refits: blas.pose?.refits,
            distance: self.priority(geometry).distance,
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
            self.placement.invalidate(geometry, self.list, self.residency);
        }
        Ok(())
    }
}
