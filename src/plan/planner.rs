//! The planner: a change set goes in, and a frame plan comes out.

use glam::DVec3;

use super::{
    RtDynamicMode,
    admission::{Admission, MIN_TLAS_CAPACITY},
    budget::Allowance,
    changes::ChangeSet,
    compaction::{Compaction, Compactor},
    drift::Drift,
    frame::{BuildMode, FramePlan, Instance, TlasShape, TlasWork},
    index::{GeometryIndex, Row},
    inputs::{BlasKind, Capabilities, DrawList, PoseSlot, SizeQueries},
    memory::{AccelMemory, FRAMES_IN_FLIGHT, Ledger},
    placement::Placement,
    ranges::next_capacity,
    residency::Residency,
    viewers::Viewers,
};
use crate::{Result, error::check_limit};

/// Counts since the scene was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// BLAS builds, rebuilds included.
    pub blas_built: u64,
    /// BLAS refits.
    pub blas_refitted: u64,
    /// Objects and instances that were added or edited, and whose BLAS existed already.
    pub blas_reused: u64,
    /// BLAS dropped because nothing draws them any more.
    pub blas_retired: u64,
    /// BLAS dropped to keep under the memory cap.
    pub blas_evicted: u64,
    /// BLAS replaced by their compacted copies.
    pub blas_compacted: u64,
    /// TLAS builds, refits included.
    pub tlas_builds: u64,
    /// TLAS refits.
    pub tlas_refits: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PlannerSettings {
    pub mode: RtDynamicMode,
    pub memory_cap: Option<u64>,
    pub compaction: Compaction,
    pub capabilities: Capabilities,
    /// The most instances that the device can hold.
    pub instance_limit: u32,
}

/// How far the planner has got.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Status {
    pub totals: Totals,
    pub traced_instances: u32,
    pub rows: u32,
    pub blas_count: u32,
    pub pending_builds: u32,
    pub shut_out: u32,
    pub pending_poses: u32,
    pub pending_compactions: u32,
    pub memory: AccelMemory,
}

#[derive(Debug)]
pub(crate) struct Planner {
    /// With the instance limit lowered to what the cap allows.
    settings: PlannerSettings,
    residency: Residency,
    placement: Placement,
    ledger: Ledger,
    compactor: Compactor,
    drift: Drift,
    /// Geometry whose BLAS lags behind its pose.
    stale_poses: Vec<GeometryIndex>,
    tlas: TlasShape,
    rows: u32,
    totals: Totals,

    frame: u64,
    finished_frame: u64,
    traced_origin: DVec3,
    /// How many of the unbuilt BLAS do not fit under the cap.
    shut_out: u32,
    /// Whether the last plan freed memory that might let one of them in.
    has_freed_memory: bool,
    /// The most triangles of one BLAS that the last plan could build.
    largest_part: u32,
    /// Under [`RtDynamicMode::Off`], after the first complete build.
    is_frozen: bool,
}

impl Planner {
    pub fn new(mut settings: PlannerSettings, sizes: &dyn SizeQueries) -> Result<Self> {
        let capacity = MIN_TLAS_CAPACITY.min(settings.instance_limit);
        let ledger = Ledger::new(settings.memory_cap, sizes.tlas_sizes(capacity)?);
        if let Some(cap) = settings.memory_cap {
            check_limit("bytes for an empty TLAS", ledger.lasting_bytes(), cap)?;
            settings.instance_limit =
                largest_capacity(capacity, settings.instance_limit, cap, sizes)?;
        }
        let compaction = match settings.mode {
            // The first never changes a BLAS, and the second could not rebuild a compacted one.
            RtDynamicMode::Off | RtDynamicMode::Rebuild => Compaction::Never,
            RtDynamicMode::Auto | RtDynamicMode::Tlas => settings.compaction,
        };
        Ok(Self {
            settings,
            residency: Residency::default(),
            placement: Placement::default(),
            ledger,
            compactor: Compactor::new(compaction, settings.capabilities.compaction),
            drift: Drift::default(),
            stale_poses: Vec::new(),
            tlas: TlasShape { capacity, count: 0 },
            rows: 0,
            totals: Totals::default(),
            frame: 0,
            finished_frame: 0,
            traced_origin: DVec3::ZERO,
            shut_out: 0,
            has_freed_memory: false,
            largest_part: 0,
            is_frozen: false,
        })
    }

    pub fn instance_limit(&self) -> u32 {
        self.settings.instance_limit
    }

    pub fn frame(&self) -> u64 {
        self.frame
    }

    pub fn tlas(&self) -> TlasShape {
        self.tlas
    }

    /// The origin that the TLAS is relative to.
    pub fn traced_origin(&self) -> DVec3 {
        self.traced_origin
    }

    pub fn status(&self) -> Status {
        Status {
            totals: self.totals,
            traced_instances: self.tlas.count,
            rows: self.rows,
            blas_count: self.residency.blas_count,
            pending_builds: self.pending_builds(),
            shut_out: self.shut_out,
            pending_poses: self.stale_poses.len() as u32,
            pending_compactions: self.compactor.pending() as u32,
            memory: self.ledger.memory(),
        }
    }

    /// What a row has in the live TLAS.
    pub fn instance(&self, row: Row) -> Option<Instance> {
        self.placement.instance(row)
    }

    /// Whether the TLAS has stopped following the draws.
    pub fn is_frozen(&self) -> bool {
        self.is_frozen
    }

    pub fn is_built(&self, geometry: GeometryIndex) -> bool {
        self.residency.get(geometry).is_some_and(|record| record.is_ready())
    }

    /// The pose that must be left alone, as a BLAS was built from it.
    pub fn traced_pose(&self, geometry: GeometryIndex) -> Option<PoseSlot> {
        Some(self.residency.blas(geometry)?.pose?.slot)
    }

    fn pending_builds(&self) -> u32 {
        if self.is_frozen { 0 } else { self.residency.unbuilt.len() as u32 - self.shut_out }
    }

    /// Whether all that fits under the cap is traced as `changes` leaves it.
    pub fn is_complete(&self, changes: &ChangeSet) -> bool {
        changes.is_empty() && !self.has_backlog(&changes.viewers)
    }

    fn has_backlog(&self, viewers: &Viewers) -> bool {
        let is_reranked = || self.has_freed_memory || !self.residency.ranking.is_current(viewers);
        let waits = self.pending_builds() > 0
            || !self.stale_poses.is_empty()
            || self.placement.is_waiting();
        !self.is_frozen && (waits || (self.shut_out > 0 && is_reranked()))
    }

    /// Whether a plan would be empty.
    pub fn is_quiet(&self, changes: &ChangeSet, draw_count: u32) -> bool {
        let upkeep = self.settings.mode.rebuilds_tlas()
            || self.totals.tlas_builds == 0
            || self.compactor.pending() > 0
            || self.next_capacity(draw_count).is_some()
            || changes.origin != self.traced_origin;
        self.is_complete(changes) && (self.is_frozen || !upkeep)
    }

    /// Whether the next frame has a use for news of what the GPU has finished.
    pub fn awaits_gpu(&self, is_quiet: bool) -> bool {
        self.compactor.pending() > 0
            || (self.ledger.has_in_flight() && (is_quiet || self.ledger.cap.is_some()))
    }

    /// Call it once a frame, and then [`Planner::plan`] unless the frame is quiet.
    pub fn begin_frame(&mut self, finished_frame: u64) {
        self.frame += 1;
        self.finished_frame = finished_frame;
        self.ledger.release_up_to(finished_frame);
    }

    pub fn plan<'a>(
        &mut self,
        changes: &'a ChangeSet,
        list: &impl DrawList,
        sizes: &dyn SizeQueries,
        allowance: Allowance,
    ) -> Result<FramePlan<'a>> {
        let mut plan = FramePlan {
            frame: self.frame,
            tlas: self.tlas,
            row_count: self.rows,
            ..Default::default()
        };
        self.residency.refresh_posed_scratch(&mut self.ledger);
        let Some(room) = self.ledger.room().filter(|_| !self.is_frozen) else {
            plan.is_deferred = !self.is_frozen;
            self.ledger.place_scratch(&mut plan, true, false);
            return Ok(plan);
        };
        self.take_changes(changes, list, &mut plan);

        let capacity = self.next_capacity(list.count());
        let largest_part = self.settings.capabilities.least_part.map_or(u32::MAX, |least| {
            allowance.builds.triangles.clamp(least.into(), u32::MAX.into()) as u32
        });
        let Self { residency, placement, ledger, compactor, .. } = self;
        if std::mem::replace(&mut self.largest_part, largest_part) != largest_part {
            residency.ranking.stale.extend(residency.unbuilt.iter().copied());
        }
        let mut admission = Admission {
            list,
            sizes,
            residency,
            placement,
            ledger,
            compactor,
            plan: &mut plan,
            room,
            viewers: &changes.viewers,
            largest_part,
        };
        self.shut_out = admission.build_and_evict(allowance.builds, capacity)?;
        let (admitted_bytes, evicted) =
            (admission.ledger.lasting_bytes(), admission.plan.retired.len());
        let rebuilds_all = self.settings.mode == RtDynamicMode::Rebuild;
        let may_refit = self.settings.capabilities.refits && !rebuilds_all;
        admission.refresh_poses(&mut self.stale_poses, allowance.deform_triangles, may_refit);
        if rebuilds_all {
            admission.rebuild_the_rest();
        }
        admission.compact(self.finished_frame)?;

        (plan.moves, plan.gpu_moves) =
            (self.placement.plan_moves(changes), changes.gpu_moves.members());
        self.placement.plan_writes(
            changes,
            list,
            allowance.instances,
            &mut self.residency,
            &mut plan,
        );
        plan.tlas_work = self.tlas_work(changes, list, &plan);
        self.totals.blas_evicted += evicted as u64;
        self.totals.blas_retired += self.residency.release_orphans(&mut self.ledger, &mut plan);
        let has_posed = self.residency.posed_blas_count > 0;
        self.ledger.place_scratch(&mut plan, self.settings.capabilities.keeps_scratch, has_posed);
        self.has_freed_memory = self.ledger.lasting_bytes() < admitted_bytes;
        self.finish(&changes.viewers, &mut plan);
        Ok(plan)
    }

    fn take_changes(&mut self, changes: &ChangeSet, list: &impl DrawList, plan: &mut FramePlan) {
        if !changes.edited.is_empty() {
            self.totals.blas_reused +=
                self.residency.refresh_topology(changes, list, &mut self.placement, plan);
        }
        if changes.contents_changed {
            self.placement.invalidate_stand_ins();
        }
        for &geometry in changes.posed.members() {
            let pose = self.residency.blas_mut(geometry).and_then(|blas| blas.pose.as_mut());
            if let Some(pose) = pose.filter(|pose| pose.stale_since.is_none()) {
                pose.stale_since = Some(self.frame);
                self.stale_poses.push(geometry);
            }
        }
        // With no cap and nothing waiting, nothing needs a rank.
        if self.ledger.cap.is_some() || !self.residency.unbuilt.is_empty() {
            let moved = changes.moves.rows().iter().filter_map(|&row| self.placement.claimed(row));
            moved.for_each(|geometry| self.residency.ranking.remeasure(geometry));
        }
        plan.origin_shift = (changes.origin - self.traced_origin).as_vec3();
        plan.row_count = list.end();
        self.traced_origin = changes.origin;
    }

    /// The capacity that would suit the TLAS better than its own.
    fn next_capacity(&self, draw_count: u32) -> Option<u32> {
        let needed = draw_count.max(self.tlas.count).into();
        let next = next_capacity(self.tlas.capacity.into(), needed, MIN_TLAS_CAPACITY.into())?;
        Some(next.min(self.settings.instance_limit.into()) as u32)
    }

    fn tlas_work(
        &mut self,
        changes: &ChangeSet,
        list: &impl DrawList,
        plan: &FramePlan,
    ) -> TlasWork {
        let deforms = plan
            .builds
            .iter()
            .any(|build| build.kind == BlasKind::Posed && build.mode != BuildMode::Create);
        let must_rebuild = self.totals.tlas_builds == 0
            || self.settings.mode.rebuilds_tlas()
            || !plan.allows_refit(self.tlas);
        if !(must_rebuild || deforms || plan.has_moves()) {
            return TlasWork::None;
        }
        if deforms {
            self.drift.deformed();
        }
        let may_refit = !must_rebuild
            && self.settings.capabilities.refits
            && plan.gpu_moves.is_empty()
            && Drift::is_worth_judging(plan.moves.len(), plan.tlas.count);
        if may_refit {
            self.placement.judge_moves(&changes.moves, list, &self.residency, &mut self.drift);
            if !self.drift.is_worn(plan.tlas.count) {
                return TlasWork::Refit;
            }
        }
        self.drift.reset();
        TlasWork::Rebuild
    }

    fn finish(&mut self, viewers: &Viewers, plan: &mut FramePlan) {
        let refits = plan.builds.iter().filter(|build| build.mode == BuildMode::Refit).count();
        let finished = plan.builds.iter().filter(|build| build.is_finished()).count();
        let totals = &mut self.totals;
        totals.blas_built += (finished - refits) as u64;
        totals.blas_refitted += refits as u64;
        totals.blas_compacted += plan.compact.len() as u64;
        totals.tlas_builds += u64::from(plan.tlas_work != TlasWork::None);
        totals.tlas_refits += u64::from(plan.tlas_work == TlasWork::Refit);
        (self.tlas, self.rows) = (plan.tlas, plan.row_count);
        self.stale_poses.retain(|&geometry| self.residency.blas(geometry).is_some());
        plan.freezes = self.settings.mode == RtDynamicMode::Off
            && self.tlas.count > 0
            && !self.has_backlog(viewers);
        self.is_frozen = plan.freezes;
    }
}

/// The largest capacity in `least..=most` that a TLAS can grow to under `cap`.
fn largest_capacity(
    mut least: u32,
    mut most: u32,
    cap: u64,
    sizes: &dyn SizeQueries,
) -> Result<u32> {
    while least < most {
        let middle = least + (most - least).div_ceil(2);
        let tlas = sizes.tlas_sizes(middle)?;
        // Its predecessor is still there while it is built.
        if 2 * (tlas.structure + FRAMES_IN_FLIGHT * tlas.max_scratch()) <= cap {
            least = middle;
        } else {
            most = middle - 1;
        }
    }
    Ok(most)
}
