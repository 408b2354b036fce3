//! Asking the planner about the rows that were edited, and acting on its answer.

use crate::{
    Scene,
    plan::{DrawSlot, Verdict, plan_topology_refresh},
    scene::draws::NONE,
};

impl Scene {
    /// The geometry that a row's mesh holds now, or `NONE` if the row was removed.
    #[inline]
    fn wanted(&self, row: u32) -> u32 {
        match self.rows.tracks[row as usize].stamp {
            0 => NONE,
            _ => self.geometries.meshes[self.rows.draws[row as usize].look.mesh].geometry,
        }
    }

    pub(super) fn refresh_topology(&mut self) {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for &id in &self.rows.edited {
            let (claimed, wanted) = (self.rows.draws[id as usize].claimed, self.wanted(id));
            if claimed != wanted {
                let slot = |geometry| {
                    Some(DrawSlot { id, sig: self.geometries.all.get(geometry)?.slice.sig })
                };
                old.extend(slot(claimed));
                new.extend(slot(wanted));
            }
        }
        if old.is_empty() && new.is_empty() {
            return;
        }
        let geometries = &self.geometries;
        let plan = plan_topology_refresh(&old, &new, |sig| {
            geometries.find(sig).map_or(0, |id| geometries.all[id].claims)
        });

        for &at in &plan.orphans {
            self.frame.orphans.insert(self.rows.draws[old[at].id as usize].claimed);
        }
        self.frame.claimed -= plan.orphans.len() as u64;
        if !self.frame.is_frozen {
            let shared = plan.verdicts.iter().filter(|&&verdict| verdict != Verdict::Build);
            self.frame.totals.blas_reused += self.frame.claimed + shared.count() as u64;
        }
        for slot in &old {
            let claimed = std::mem::replace(&mut self.rows.draws[slot.id as usize].claimed, NONE);
            self.geometries.all[claimed].claims -= 1;
        }
        for (slot, verdict) in new.iter().zip(plan.verdicts) {
            let id = self.wanted(slot.id);
            self.rows.draws[slot.id as usize].claimed = id;
            self.geometries.all[id].claims += 1;
            if verdict == Verdict::Build {
                self.activate(id);
            }
        }
        let all = &self.geometries.all;
        self.frame.unbuilt.retain(|&id| all[id].claims > 0);
        self.frame.shut_out = 0;
    }

    /// Geometry `id` has its first claim. An orphan that still stands in for another has a BLAS.
    fn activate(&mut self, id: u32) {
        self.frame.claimed += 1;
        if !self.frame.orphans.remove(&id) {
            self.geometries.all.retain(id);
        }
        if !self.is_ready(id) {
            self.frame.unbuilt.push(id);
        }
    }

    /// What the live TLAS traces stays whole: an orphan goes only when no row shows it.
    pub(super) fn retire_orphans(&mut self) {
        let Self { frame, geometries, accel, .. } = self;
        frame.orphans.retain(|&id| {
            let is_shown = geometries.all[id].shown_by > 0;
            if !is_shown {
                frame.totals.blas_retired +=
                    u64::from(accel.blases.retire(id, &mut accel.retirement));
                geometries.release(id);
            }
            is_shown
        });
    }
}
