//! One frame of upkeep: from the edits since the last to command buffers.

mod admission;
mod commit;
mod deformation;
mod topology;

use glam::DVec3;
use rustc_hash::FxHashSet;

use super::{Budget, Scene, Totals};
use crate::{
    Builds, Error, Result, RtDynamicMode,
    accel::Recording,
    plan::{
        drift::{Drift, TlasWork},
        handle::Stamps,
    },
};

/// What upkeep remembers from frame to frame.
#[derive(Debug, Default)]
pub(crate) struct Frame {
    /// Tells this scene's frames from another's.
    pub scene: u64,
    /// Counts calls of `prepare`.
    pub number: u64,
    /// The last frame that changed anything a ray can see.
    pub changed_in: u64,
    /// The origin that the TLAS and the lights are relative to. It lags while they are held back.
    pub traced_origin: DVec3,
    pub(super) totals: Totals,
    pub(super) failure: Option<Error>,

    /// Claimed geometry that has no BLAS.
    pub(super) unbuilt: Vec<u32>,
    /// How many of those cannot fit under the memory cap.
    pub(super) shut_out: u32,
    /// The last frame whose moves or freed memory might let one of them in.
    pub(super) ranking_changed_in: u64,
    /// The frame of the oldest distance that shut them out.
    ranked_as_of: u64,
    /// Geometry that nothing claims, until no row shows it either.
    orphans: FxHashSet<u32>,
    /// How many geometries have claims.
    claimed: u64,
    /// Rows that show an older geometry than they want.
    standing_in: FxHashSet<u32>,
    /// The most scratch that bringing one posed BLAS up to date has needed.
    posed_scratch: u64,
    pub(super) drift: Drift,
    /// In [`RtDynamicMode::Off`], after the first complete build.
    is_frozen: bool,
}

impl Frame {
    pub(super) fn new() -> Self {
        Self { scene: Stamps::default().next(), ..Default::default() }
    }

    pub(super) fn pending_builds(&self) -> u32 {
        if self.is_frozen { 0 } else { self.unbuilt.len() as u32 - self.shut_out }
    }

    fn may_admit(&self) -> bool {
        self.shut_out > 0 && self.ranked_as_of < self.ranking_changed_in && !self.is_frozen
    }
}

impl Scene {
    /// Brings the scene up to date, as far as its [`Budget`] allows. It never waits for the GPU.
    ///
    /// # Errors
    /// [`Error::BuildsHeld`]. After [`Error::Gpu`], or [`Error::Invalid`] for a buffer that the host
    /// has destroyed, the scene is of no more use.
    pub fn prepare(&mut self) -> Result<Builds> {
        self.prepare_within(self.settings.budget)
    }

    /// As [`Scene::prepare`], with no budget: for loading screens and screenshots. Only the memory
    /// cap can leave work for later frames.
    pub fn prepare_complete(&mut self) -> Result<Builds> {
        self.prepare_within(Budget::UNLIMITED)
    }

    /// Whether the last `prepare` left nothing waiting, and nothing has been edited since.
    pub fn is_complete(&self) -> bool {
        let Self { rows, geometries, frame, .. } = self;
        let builds_wait = frame.pending_builds() > 0 || frame.may_admit();
        let edits_wait = !(rows.moves.is_empty() && rows.edited.is_empty());
        let poses_wait = !(geometries.unposed.is_empty() && geometries.lagging.is_empty());
        let shading_waits =
            self.materials.is_dirty() || self.textures.is_dirty || self.lighting.is_dirty;
        self.bindings.group.is_some() && !(builds_wait || edits_wait || poses_wait || shading_waits)
    }

    fn is_quiet(&self) -> bool {
        let eager = self.settings.mode.rebuilds_tlas();
        let buffers = self.geometries.buffers_changed || !self.transfers.is_empty();
        let resizes = self.accel.tlas.next_capacity(self.rows.live, self.rows.limit).is_some();
        let tlas = (resizes || self.origin != self.frame.traced_origin) && !self.frame.is_frozen;
        let compacting = self.accel.compactor.pending() > 0;
        self.is_complete() && !(eager || buffers || tlas || compacting)
    }

    fn prepare_within(&mut self, budget: Budget) -> Result<Builds> {
        self.frame.failure.clone().map_or(Ok(()), Err)?;
        let result = self.run_frame(budget);
        if let Err(failure @ (Error::Gpu(_) | Error::Invalid(_))) = &result {
            self.frame.failure = Some(failure.clone());
        }
        result
    }

    fn run_frame(&mut self, budget: Budget) -> Result<Builds> {
        self.accel.settle()?;
        self.frame.number += 1;
        let is_quiet = self.is_quiet();
        let awaits_memory = self.accel.retirement.bytes() != (0, 0);
        if self.accel.compactor.pending() > 0
            || awaits_memory && (is_quiet || self.settings.memory_cap.is_some())
        {
            self.accel.poll()?;
        }
        let builds = if is_quiet {
            Builds::none(&self.gpu.queue)
        } else {
            self.gpu.clone().checked(|| self.update(budget))?
        };
        self.transfers.trim();
        Ok(builds)
    }

    fn update(&mut self, budget: Budget) -> Result<Builds> {
        let mut recording = Recording::new(self.frame.number);
        let (mut must_submit, mut admitted_bytes) = (false, 0);
        self.refresh_topology();
        self.geometries.pose(&mut self.transfers, self.frame.number)?;

        if !self.geometries.has_posed() {
            self.frame.posed_scratch = 0;
        }
        let mut room = self.room();
        // Under a memory cap, a frame that has no room for its scratch leaves what is traced alone.
        let may_change = room.is_some();
        if self.frame.is_frozen {
            self.discard_edits();
        } else if let Some(room) = &mut room {
            self.admit(budget, room, &mut recording)?;
            admitted_bytes = self.lasting_bytes();
            self.refresh_deformed(budget, room, &mut recording);
            if self.settings.mode == RtDynamicMode::Rebuild {
                self.rebuild_unchanged(room, &mut recording);
            }
            must_submit = self.compact(room)?;
            recording.tlas = self.commit()?;
        }
        self.retire_orphans();
        if self.lasting_bytes() < admitted_bytes {
            self.frame.ranking_changed_in = self.frame.number + 1;
        }
        self.geometries.trim(&mut self.transfers)?;
        if may_change || self.frame.is_frozen {
            self.flush_shading()?;
        }
        self.freeze_if_due();

        must_submit |= !self.transfers.is_empty() || self.accel.retirement.has_garbage();
        if !must_submit && recording.tlas == TlasWork::None && recording.builds.is_empty() {
            return Ok(Builds::none(&self.gpu.queue));
        }
        let totals = &mut self.frame.totals;
        totals.blas_built += recording.builds.len() as u64;
        totals.blas_refitted += recording.refits.len() as u64;
        totals.tlas_builds += u64::from(recording.tlas != TlasWork::None);
        totals.tlas_refits += u64::from(recording.tlas == TlasWork::Refit);
        recording.inputs = self.geometries.inputs().into();
        // Under a cap, kept scratch would crowd out the very builds that it is for.
        let keeps_refit_scratch = self.geometries.has_posed() && self.settings.memory_cap.is_none();
        self.accel.finish(recording, &mut self.transfers, keeps_refit_scratch)
    }

    fn flush_shading(&mut self) -> Result<()> {
        let images_changed = std::mem::take(&mut self.textures.is_dirty);
        if images_changed || self.materials.is_dirty() || self.lighting.is_dirty {
            self.frame.changed_in = self.frame.number;
        }
        self.materials.flush(&mut self.transfers)?;
        self.lighting.flush(&mut self.transfers, self.frame.traced_origin)?;
        self.refresh_bindings(images_changed);
        Ok(())
    }

    fn freeze_if_due(&mut self) {
        let is_due = self.settings.mode == RtDynamicMode::Off && !self.rows.placed.is_empty();
        if is_due && !self.frame.is_frozen && self.is_complete() {
            self.frame.is_frozen = true;
            // The frozen rows name these for good.
            self.materials.all.retain_all();
            self.textures.all.retain_all();
        }
    }

    /// Whether geometry `id` needs no build before it is shown.
    pub(super) fn is_ready(&self, id: u32) -> bool {
        self.accel.blases.get(id).is_some() || self.geometries.all[id].slice.sig.index_count == 0
    }
}
