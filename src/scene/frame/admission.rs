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
    /// Lowers the limit on instances to what the memory cap lets a TLAS grow to.
    pub(in crate::scene) fn limit_instances(&mut self, cap: u64) -> Result<()> {
        let tlas = &self.accel.tlas;
        check_limit("bytes for an empty TLAS", tlas.bytes() + self.reserved_scratch(), cap)?;
        let (mut fits, mut most) = (tlas.capacity(), self.rows.limit);
        while fits < most {
            let middle = fits + (most - fits).div_ceil(2);
            let (bytes, scratch) = tlas.bytes_for(&self.gpu, middle)?;
            // Its predecessor is still there while it is built.
            if 2 * (bytes + FRAMES_IN_FLIGHT * scratch) <= cap {
                fits = middle;
            } else {
                most = middle - 1;
            }
        }
        self.rows.limit = most;
        Ok(())
    }

    /// What the cap keeps free so that upkeep can always go on.
    fn reserved_scratch(&self) -> u64 {
        FRAMES_IN_FLIGHT * self.accel.tlas.scratch_bytes() + self.frame.posed_scratch
    }

    /// What does not come free by waiting.
    pub(super) fn lasting_bytes(&self) -> u64 {
        let memory = self.accel.memory();
        memory.blas + memory.tlas + self.reserved_scratch()
    }

    /// The room for this frame beside its TLAS build, or `None` if even that does not fit.
    pub(super) fn room(&self) -> Option<Room> {
        let Some(cap) = self.settings.memory_cap else {
            return Some(Room { now: u64::MAX, eventually: u64::MAX / 2 });
        };
        let now = cap.checked_sub(self.accel.memory().total() + self.accel.tlas.scratch_bytes())?;
        Some(Room { now, eventually: cap.saturating_sub(self.lasting_bytes()) })
    }

    /// From the viewer to the nearest row that wants geometry `id`; or the last answer, if none does.
    pub(super) fn distance(&mut self, id: u32) -> f32 {
        let Geometry { bounds, distance: (known, measured_in), .. } = self.geometries.all[id];
        let users = self.geometries.users(id);
        let is_recent =
            measured_in > 0 && self.frame.number < measured_in + FRAMES_BETWEEN_MEASUREMENTS;
        if users.count() == 0 {
            return known;
        }
        if users.count() > MANY_USERS && is_recent {
            self.frame.ranked_as_of = self.frame.ranked_as_of.min(measured_in);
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
        self.frame.ranked_as_of = self.frame.number;
        let resize = self.accel.tlas.next_capacity(self.rows.live, self.rows.limit);
        let growth = resize.map(|capacity| self.tlas_candidate(capacity, room)).transpose()?;
        let mut candidates = self.candidates()?;
        candidates.extend(growth.flatten());
        let plan = plan_builds(candidates, budget.build_triangles, room, || self.residents());

        for id in plan.evict {
            self.evict(id);
        }
        for id in plan.build {
            match resize.filter(|_| id == TLAS) {
                Some(capacity) => {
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
        Ok(())
    }

    /// A TLAS of another capacity. A smaller one is not worth an eviction.
    fn tlas_candidate(&mut self, capacity: u32, room: &mut Room) -> Result<Option<Candidate>> {
        let (bytes, scratch) = self.accel.tlas.bytes_for(&self.gpu, capacity)?;
        let (bytes, grows) =
            (bytes + FRAMES_IN_FLIGHT * scratch, capacity > self.accel.tlas.capacity());
        if grows && bytes > room.eventually + self.accel.blases.bytes() {
            // Only the scratch that is reserved for poses can be in its way.
            let posed = |&id: &u32| self.geometries.all[id].posed.is_some();
            let posed: Vec<_> = self.accel.blases.iter().map(|(id, _)| id).filter(posed).collect();
            posed.into_iter().for_each(|id| self.evict(id));
            room.eventually += std::mem::take(&mut self.frame.posed_scratch);
        }
        // Nearer than anything, so that any BLAS yields to it.
        let candidate =
            Candidate { id: TLAS, distance: -1.0, bytes, urgent: true, ..Default::default() };
        Ok((grows || bytes <= room.now.min(room.eventually)).then_some(candidate))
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
        self.edit_stand_ins(id);
    }

    /// Marks the rows that may show geometry `id` though they want another.
    pub(in crate::scene) fn edit_stand_ins(&mut self, id: u32) {
        if self.geometries.all[id].shown_by > 0 {
            let rows = std::mem::take(&mut self.frame.standing_in);
            rows.into_iter().for_each(|row| self.rows.edit(row));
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
