//! Building the BLAS that the budget and the memory cap let in.

use super::Budget;
use crate::{
    Result, Scene,
    accel::{BlasKind, Recording},
    error::check_limit,
    plan::{
        budget::{Candidate, Resident, Room, plan_builds},
        drift::TlasWork,
    },
    scene::{draws::NONE, geometry::Geometry},
};

/// The cap leaves room for the TLAS's scratch in this many frames at once.
const FRAMES_IN_FLIGHT: u64 = 3;
/// The distance of geometry with more users than this is measured only now and then.
const MANY_USERS: usize = 64;
const FRAMES_BETWEEN_MEASUREMENTS: u64 = 16;
/// The candidate that stands for a larger TLAS.
const TLAS: u32 = NONE;

impl Scene {
    /// What the cap keeps free so that upkeep can always go on.
    pub(in crate::scene) fn reserved_scratch(&self) -> u64 {
        FRAMES_IN_FLIGHT * self.accel.tlas.scratch_bytes() + self.frame.posed_scratch
    }

    /// The room for this frame beside its TLAS build, or `None` if even that does not fit.
    pub(super) fn room(&self) -> Option<Room> {
        let Some(cap) = self.settings.memory_cap else {
            return Some(Room { now: u64::MAX, eventually: u64::MAX / 2 });
        };
        let (memory, tlas_scratch) = (self.accel.memory(), self.accel.tlas.scratch_bytes());
        let kept =
            memory.blas + memory.tlas + self.accel.kept_scratch().saturating_sub(tlas_scratch);
        let now = cap.checked_sub(memory.total() + tlas_scratch)?;
        Some(Room { now, eventually: cap.saturating_sub(kept + self.reserved_scratch()) })
    }

    /// From the viewer to the nearest row that wants geometry `id`; or the last answer, if none does.
    pub(super) fn distance(&mut self, id: u32) -> f32 {
        let Geometry { bounds, distance: (known, measured_in), .. } = self.geometries.all[id];
        let users = self.geometries.users(id);
        let is_recent =
            measured_in > 0 && self.frame.number < measured_in + FRAMES_BETWEEN_MEASUREMENTS;
        if users.count() == 0 || (users.count() > MANY_USERS && is_recent) {
            return known;
        }
        let to_row =
            |row: u32| bounds.placed(&self.rows.tracks[row as usize].model).distance(self.viewer);
        let distance = users.rows().map(to_row).fold(f32::MAX, f32::min);
        self.geometries.all[id].distance = (distance, self.frame.number);
        distance
    }

    fn kind(&self, geometry: &Geometry) -> BlasKind {
        match geometry.posed {
            Some(_) => BlasKind::Posed,
            None => BlasKind::Static {
                compactable: self.accel.compactor.wants(geometry.slice.triangles()),
            },
        }
    }

    pub(super) fn admit(
        &mut self,
        budget: Budget,
        room: &mut Room,
        recording: &mut Recording,
    ) -> Result<()> {
        let resize = self.accel.tlas.better_capacity(&self.gpu, self.rows.live, self.rows.limit)?;
        let resize =
            resize.map(|(capacity, bytes, scratch)| (capacity, bytes + FRAMES_IN_FLIGHT * scratch));
        let mut candidates = self.candidates()?;
        if let Some((capacity, bytes)) = resize {
            let grows = capacity > self.accel.tlas.capacity();
            if let Some(cap) = self.settings.memory_cap.filter(|_| grows) {
                let both = bytes
                    + self.accel.tlas.bytes()
                    + self.accel.kept_scratch()
                    + self.reserved_scratch();
                check_limit("bytes for the TLAS to grow under the memory cap", both, cap)?;
            }
            // Nearer than anything, so that any BLAS yields to it.
            let growth =
                Candidate { id: TLAS, distance: -1.0, bytes, urgent: true, ..Default::default() };
            candidates.extend((grows || bytes <= room.now.min(room.eventually)).then_some(growth));
        }
        let plan = plan_builds(candidates, budget.build_triangles, room, || self.residents());

        for id in plan.evict {
            self.evict(id);
        }
        for id in plan.build {
            match resize.filter(|_| id == TLAS) {
                Some((capacity, _)) => {
                    self.accel.tlas.resize(
                        capacity,
                        &mut self.transfers,
                        &mut self.accel.retirement,
                    )?;
                    self.frame.drift.require(TlasWork::Rebuild);
                    self.bindings.group = None;
                }
                None => self.build(id, recording)?,
            }
        }
        let blases = &self.accel.blases;
        self.frame.unbuilt.retain(|&id| blases.get(id).is_none());
        self.frame.shut_out = plan.shut_out.min(self.frame.unbuilt.len()) as u32;
        self.frame.ranking_changed = false;
        Ok(())
    }

    fn candidates(&mut self) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::with_capacity(self.frame.unbuilt.len());
        for at in 0..self.frame.unbuilt.len() {
            let id = self.frame.unbuilt[at];
            let geometry = &self.geometries.all[id];
            let sizes = match geometry.sizes {
                Some(sizes) => sizes,
                None => {
                    let input = &self.geometries.inputs()[usize::from(geometry.posed.is_some())];
                    self.accel.blases.sizes(&geometry.slice, input, self.kind(geometry))?
                }
            };
            let (triangles, urgent) = (geometry.slice.triangles(), geometry.is_urgent);
            self.geometries.all[id].sizes = Some(sizes);
            let (distance, bytes, scratch) =
                (self.distance(id), sizes.structure, sizes.build_scratch);
            candidates.push(Candidate { id, distance, triangles, bytes, scratch, urgent });
        }
        Ok(candidates)
    }

    fn residents(&mut self) -> Vec<Resident> {
        let sized: Vec<_> =
            self.accel.blases.iter().map(|(id, blas)| (id, blas.sizes.structure)).collect();
        let resident = |(id, bytes)| Resident {
            id,
            bytes,
            distance: self.distance(id),
            superseded: self.geometries.all[id].claims == 0,
        };
        sized.into_iter().map(resident).collect()
    }

    fn evict(&mut self, id: u32) {
        self.accel.blases.retire(id, &mut self.accel.retirement);
        self.frame.totals.blas_evicted += 1;
        self.frame.unbuilt.extend((self.geometries.all[id].claims > 0).then_some(id));
        self.edit_rows_showing(id);
    }

    /// Marks every row that may show geometry `id`, or come to.
    pub(super) fn edit_rows_showing(&mut self, id: u32) {
        self.rows.edit_all(self.geometries.users(id));
        let geometry = &self.geometries.all[id];
        if geometry.shown_by > 0 {
            self.frame.standing_in.drain().for_each(|row| self.rows.edit(row));
        }
    }

    fn build(&mut self, id: u32, recording: &mut Recording) -> Result<()> {
        let (frame, kind) = (self.frame.number, self.kind(&self.geometries.all[id]));
        let input = &self.geometries.inputs()[usize::from(kind == BlasKind::Posed)];
        let Geometry { slice, posed, sizes, is_urgent, .. } = &mut self.geometries.all[id];
        let sizes = sizes.unwrap_or_default();
        *is_urgent = false;
        self.accel.blases.create(id, slice, input, kind, sizes, frame)?;
        let pose_offset = posed.as_mut().map(|posed| {
            posed.catch_up();
            posed.refits = 0;
            self.frame.posed_scratch = self.frame.posed_scratch.max(sizes.most_scratch());
            posed.slice(*slice, frame).pose_offset
        });
        recording.builds.extend(self.accel.blases.job(id, slice, pose_offset, false));
        if kind == (BlasKind::Static { compactable: true }) {
            self.accel.compactor.enqueue(id, frame);
        }
        self.edit_rows_showing(id);
        Ok(())
    }

    /// Rebuilds what this frame has left alone, with the room that real work has left.
    pub(super) fn rebuild_unchanged(&mut self, room: &mut Room, recording: &mut Recording) {
        let frame = self.frame.number;
        for (id, blas) in self.accel.blases.iter() {
            let Geometry { slice, posed, claims, .. } = &self.geometries.all[id];
            let is_fresh = blas.created_in == frame
                || posed.as_ref().is_some_and(|posed| posed.swapped_in == frame);
            // An unclaimed slice of the host's may hold anything by now.
            if *claims > 0 && !is_fresh && blas.sizes.build_scratch <= room.now {
                room.now -= blas.sizes.build_scratch;
                let pose_offset =
                    posed.as_ref().map(|posed| posed.slice(*slice, frame).pose_offset);
                recording.builds.extend(self.accel.blases.job(id, slice, pose_offset, false));
            }
        }
    }

    /// Returns whether the frame must be submitted for compaction to go on.
    pub(super) fn compact(&mut self, room: &Room) -> Result<bool> {
        let step = self.accel.compact(self.frame.number, room.now.min(room.eventually))?;
        self.frame.totals.blas_compacted += step.swapped.len() as u64;
        for id in step.swapped {
            self.frame.drift.require(TlasWork::Rebuild);
            self.edit_rows_showing(id);
        }
        Ok(step.needs_submission)
    }
}
