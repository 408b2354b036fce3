//! Writing moved and edited rows through to the table and the TLAS.

use crate::{
    DrawObject, InstancedCluster, Result, RtGeomEntry, Scene, SkinnedDrawObject, Visibility,
    accel::Instance,
    plan::{cluster_geom_entry, drift::TlasWork, geom_entry, skinned_geom_entry},
    scene::draws::{Draw, Look, NONE, Order, RowOrder, ScatterHeader, Track},
};

/// A row whose entry and instance are to be written, and whether it was traced last frame.
type Rewrite = (u32, bool);

impl Scene {
    /// Returns what the TLAS needs as a result.
    pub(super) fn commit(&mut self) -> Result<TlasWork> {
        let origin_shift = (self.origin - self.frame.traced_origin).as_vec3();
        self.lighting.is_dirty |= self.origin != self.frame.traced_origin;
        self.frame.traced_origin = self.origin;
        let header =
            ScatterHeader { origin_shift, frame: self.frame.number as u32, ..Default::default() };
        self.fit_tables()?;
        // Moves go first, while the places on the GPU are still last frame's.
        self.commit_moves(header)?;
        let rewrites = self.commit_edits();
        self.rewrite(&rewrites, header)?;
        self.rows.trim();
        self.fit_tables()?;

        if self.settings.mode.rebuilds_tlas() || self.frame.totals.tlas_builds == 0 {
            self.frame.drift.require(TlasWork::Rebuild);
        }
        Ok(match self.frame.drift.decide(self.rows.placed.len() as u32) {
            TlasWork::Refit if !self.accel.tlas.is_native => TlasWork::Rebuild,
            work => work,
        })
    }

    fn fit_tables(&mut self) -> Result<()> {
        let end = self.rows.slots.end().into();
        self.rows.entries.fit(&mut self.transfers, end)?;
        self.rows.motions.fit(&mut self.transfers, end)
    }

    fn commit_moves(&mut self, header: ScatterHeader) -> Result<()> {
        let Self { rows, frame, accel, transfers, .. } = self;
        if rows.moves.is_empty() {
            return Ok(());
        }
        frame.drift.require(TlasWork::Refit);
        frame.changed_in = frame.number;
        frame.ranking_changed_in = frame.ranking_changed_in.max(frame.number);
        let mut moves = std::mem::take(&mut rows.moves);
        let (slides, others) = (&moves.slides.orders, &moves.others.orders);
        if !accel.tlas.is_native {
            for row in slides.iter().map(Order::row).chain(others.iter().map(Order::row)) {
                let Track { place, model, .. } = &rows.tracks[row as usize];
                accel.tlas.set_model(*place, model);
            }
        }
        rows.send(slides, header, &accel.tlas, transfers)?;
        rows.send(others, header, &accel.tlas, transfers)?;
        moves.clear();
        rows.moves = moves;
        Ok(())
    }

    /// Settles what each edited row shows, and keeps the TLAS's places free of gaps.
    fn commit_edits(&mut self) -> Vec<Rewrite> {
        let mut edited = std::mem::take(&mut self.rows.edited);
        let (mut rewrites, mut arrivals, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        for row in edited.drain(..) {
            let is_traced = self.choose_geometry(row);
            let track = &mut self.rows.tracks[row as usize];
            track.is_edited = false;
            match (track.place != NONE, is_traced) {
                (true, true) => rewrites.push((row, true)),
                (false, true) => arrivals.push(row),
                (true, false) => gaps.push(std::mem::replace(&mut track.place, NONE)),
                (false, false) => {}
            }
            if track.stamp == 0 {
                self.rows.slots.free(row);
            }
        }
        self.rows.edited = edited;
        if !(arrivals.is_empty() && gaps.is_empty()) {
            self.frame.drift.require(TlasWork::Rebuild);
            self.frame.changed_in = self.frame.number;
        }

        let rows = &mut self.rows;
        for row in arrivals {
            let place = match gaps.pop() {
                Some(gap) => gap,
                None if rows.placed.len() < self.accel.tlas.capacity() as usize => {
                    rows.placed.push(row);
                    rows.placed.len() as u32 - 1
                }
                // The memory cap has yet to let the TLAS grow.
                None => {
                    rows.edit(row);
                    continue;
                }
            };
            rows.placed[place as usize] = row;
            rows.tracks[row as usize].place = place;
            rewrites.push((row, false));
        }
        gaps.sort_unstable();
        let count = rows.placed.len() - gaps.len();
        let (inner, outer) = gaps.split_at(gaps.partition_point(|&gap| (gap as usize) < count));
        let stragglers = (count..rows.placed.len())
            .filter(|&place| outer.binary_search(&(place as u32)).is_err());
        for (&gap, from) in inner.iter().zip(stragglers) {
            let row = rows.placed[from];
            rows.placed[gap as usize] = row;
            rows.tracks[row as usize].place = gap;
            rewrites.push((row, true));
        }
        rows.placed.truncate(count);
        self.accel.tlas.set_count(count as u32);
        // A row listed twice would race with itself. Its first listing knows its past.
        if !inner.is_empty() {
            rewrites.sort_by_key(|&(row, _)| row);
            rewrites.dedup_by_key(|&mut (row, _)| row);
        }
        rewrites
    }

    /// Shows the wanted geometry if it is ready, and else keeps the old. Returns whether the row
    /// belongs in the TLAS.
    fn choose_geometry(&mut self, row: u32) -> bool {
        let (old, draw) = (self.rows.tracks[row as usize].shown, &self.rows.draws[row as usize]);
        let may_stand_in =
            |id| id != NONE && self.is_ready(id) && !self.geometries.all[id].is_overwritten;
        let shown = match draw.claimed {
            NONE => NONE,
            wanted if self.is_ready(wanted) => wanted,
            _ if may_stand_in(old) => old,
            _ => NONE,
        };
        if shown != NONE && shown != draw.claimed {
            self.frame.standing_in.insert(row);
        } else if !self.frame.standing_in.is_empty() {
            self.frame.standing_in.remove(&row);
        }
        if shown != old {
            let track = &mut self.rows.tracks[row as usize];
            track.shown = shown;
            if track.place != NONE {
                self.frame.drift.require(TlasWork::Rebuild);
            }
            if old != NONE {
                self.geometries.all[old].shown_by -= 1;
            }
            if shown != NONE {
                self.geometries.all[shown].shown_by += 1;
            }
        }
        self.accel.blases.get(shown).is_some()
            && draw.look.visibility != Visibility::Hidden
            && self.rows.tracks[row as usize].model.is_traceable()
    }

    fn rewrite(&mut self, rewrites: &[Rewrite], header: ScatterHeader) -> Result<()> {
        let mut orders = Vec::with_capacity(rewrites.len().min(RowOrder::PER_PIECE));
        for &(row, has_past) in rewrites {
            let (at, entry) = (row as usize, self.entry(row));
            let (track, draw) = (&self.rows.tracks[at], &mut self.rows.draws[at]);
            let Some(blas) = self.accel.blases.get(track.shown) else { continue };
            let traits = (draw.look.visibility as u8, entry.flags & RtGeomEntry::CUT_OUT != 0);
            if std::mem::replace(&mut draw.traits, traits) != traits {
                self.frame.drift.require(TlasWork::Rebuild);
            }
            self.frame.changed_in = self.frame.number;
            let instance = Instance { blas, row, mask: traits.0, alpha_tested: traits.1 };
            let instance_tail = self.accel.tlas.set(track.place, &entry.model, instance);
            orders.push(RowOrder {
                entry,
                instance_tail,
                row,
                place: track.place,
                has_past: has_past.into(),
                padding: 0,
            });
            if orders.len() == RowOrder::PER_PIECE {
                self.rows.send(&orders, header, &self.accel.tlas, &mut self.transfers)?;
                orders.clear();
            }
        }
        self.rows.send(&orders, header, &self.accel.tlas, &mut self.transfers)
    }

    fn entry(&self, row: u32) -> RtGeomEntry {
        let track = &self.rows.tracks[row as usize];
        let Draw { look: Look { material, user, visibility, .. }, in_cluster, .. } =
            self.rows.draws[row as usize];
        let (geometry, material) =
            (&self.geometries.all[track.shown], self.materials.all[material].resolved);
        let (mesh, model) = (geometry.slice, track.model.matrix());
        if let Some(posed) = &geometry.posed {
            let skin = posed.slice(mesh, self.frame.number);
            skinned_geom_entry(&SkinnedDrawObject { skin, material, model, visibility, user })
        } else if in_cluster {
            cluster_geom_entry(
                &InstancedCluster { mesh, material, transforms: [model], visibility, user },
                0,
            )
        } else {
            geom_entry(&DrawObject { mesh, material, model, visibility, user })
        }
    }

    /// In a frozen scene, only rows that were never traced can go.
    pub(super) fn discard_edits(&mut self) {
        let rows = &mut self.rows;
        rows.moves.clear();
        for row in rows.edited.drain(..) {
            let track = &mut rows.tracks[row as usize];
            track.is_edited = false;
            if track.stamp == 0 && track.shown == NONE {
                rows.slots.free(row);
            }
        }
        self.geometries.lagging.clear();
    }
}
