//! Bringing the BLAS of posed geometry up to date.

use super::Budget;
use crate::{
    RtDynamicMode, Scene,
    accel::Recording,
    plan::{
        budget::Room,
        cadence::{Refresh, Stale, plan_refreshes},
    },
    scene::geometry::Geometry,
};

impl Scene {
    pub(super) fn refresh_deformed(
        &mut self,
        budget: Budget,
        room: &mut Room,
        recording: &mut Recording,
    ) {
        if self.geometries.lagging.is_empty() {
            return;
        }
        let frame = self.frame.number;
        let may_refit = self.accel.blases.can_refit && self.settings.mode != RtDynamicMode::Rebuild;
        let keys = std::mem::take(&mut self.geometries.lagging);
        let stale: Vec<_> = keys
            .iter()
            .filter_map(|&key| self.stale(self.geometries.all.resolve(key).ok()?))
            .collect();
        let ids: Vec<_> = stale.iter().map(|mesh| mesh.id).collect();

        let plan = plan_refreshes(stale, budget.deform_triangles, &mut room.now);
        if !plan.is_empty() {
            self.frame.drift.posed();
        }
        for (id, how) in plan {
            let Geometry { slice, posed: Some(posed), .. } = &mut self.geometries.all[id] else {
                continue;
            };
            let refit = may_refit && how == Refresh::Refit;
            posed.catch_up();
            posed.swapped_in = frame;
            posed.refits = if refit { posed.refits + 1 } else { 0 };
            let job = self.accel.blases.job(
                id,
                slice,
                Some(posed.slice(*slice, frame).pose_offset),
                refit,
            );
            if refit { &mut recording.refits } else { &mut recording.builds }.extend(job);
            self.edit_rows_showing(id);
        }
        let all = &self.geometries.all;
        let lags =
            |&id: &u32| all[id].posed.as_ref().is_some_and(|posed| posed.lagging_since.is_some());
        self.geometries.lagging = ids.into_iter().filter(lags).map(|id| all.key(id)).collect();
    }

    /// Geometry that has no BLAS is not stale: its first build will take the newest pose.
    fn stale(&mut self, id: u32) -> Option<Stale> {
        let (blas, geometry) = (self.accel.blases.get(id)?, &self.geometries.all[id]);
        let posed = geometry.posed.as_ref()?;
        Some(Stale {
            id,
            frames_waited: (self.frame.number - posed.lagging_since?) as u32,
            triangles: geometry.slice.triangles(),
            scratch: blas.sizes.most_scratch(),
            refits: posed.refits,
            distance: self.distance(id),
        })
    }
}
