//! Levels of detail. A row that changes level is edited, as if it had been given another mesh.

use super::{DrawEditor, Draws};
use crate::{
    DrawId, MeshId, Result,
    error::{check_index, check_limit, check_numbers, ensure},
    plan::{
        index::{MeshIndex, Row},
        levels::choose_level,
        viewers::Viewers,
    },
    scene::{Assets, geometry::Levels},
};

const MAX_LEVELS: u32 = 16;

/// A coarser version of a mesh, for [`Scene::set_levels`](crate::Scene::set_levels).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// In the same model space. An empty one leaves far draws out.
    pub mesh: MeshId,
    /// Where it begins: in world units, from the nearest viewer to a sphere around the draw.
    pub distance: f32,
}

impl Assets {
    fn levels(&self, mesh: MeshIndex) -> Option<&Levels> {
        self.geometries.meshes[mesh].levels.as_deref()
    }

    /// The levels of `mesh`, if what is `drawn` is one of them.
    #[inline]
    pub(super) fn coarser_levels(
        &mut self,
        mesh: MeshIndex,
        drawn: MeshIndex,
    ) -> Option<&mut Levels> {
        (drawn != mesh).then(|| self.geometries.meshes[mesh].levels.as_deref_mut())?
    }
}

impl Draws {
    /// The mesh that a row draws at its present level.
    pub fn drawn_mesh(&self, row: Row) -> MeshIndex {
        self.record(row).level
    }

    pub fn has_stale_levels(&self, viewers: &Viewers) -> bool {
        self.leveled.has_stale(viewers)
    }

    pub fn level_of(&self, draw: DrawId, instance: usize, assets: &Assets) -> Result<usize> {
        let rows = match draw {
            DrawId::Object(object) => &[self.resolve(object)?][..],
            DrawId::Cluster(cluster) => &self.clusters[self.clusters.resolve(cluster.0)?].rows,
        };
        check_index("instance", instance as u64, rows.len() as u64)?;
        Ok(self.level(rows[instance], assets))
    }

    fn level(&self, row: Row, assets: &Assets) -> usize {
        let record = self.record(row);
        let mut coarser =
            assets.levels(record.parameters.mesh).into_iter().flat_map(|levels| &levels.meshes);
        coarser.position(|&mesh| mesh == record.level).map_or(0, |at| at + 1)
    }
}

impl DrawEditor<'_> {
    pub fn set_levels(&mut self, mesh: MeshId, levels: &[Level]) -> Result<()> {
        let meshes = &mut self.assets.geometries.meshes;
        let (finest, mut new) = (meshes.resolve(mesh.0)?, Levels::default());
        check_limit("levels of detail", levels.len() as u64, MAX_LEVELS)?;
        for (at, &Level { mesh, distance }) in levels.iter().enumerate() {
            let mesh = meshes.resolve(mesh.0)?;
            ensure!(
                mesh != finest && !new.meshes.contains(&mesh) && meshes[mesh].levels.is_none(),
                "level {at} is the mesh itself or an earlier level, or has levels of its own"
            );
            check_numbers("distance of level", at, &[distance])?;
            let before = new.starts.last().copied().unwrap_or(0.0);
            ensure!(
                distance > before,
                "level {at} begins at {distance}, which is not past {before}"
            );
            new.meshes.push(mesh);
            new.starts.push(distance);
        }

        new.meshes.iter().for_each(|&mesh| meshes.retain(mesh));
        let rows = meshes[finest].users.rows().chain(meshes[finest].coarsened());
        let rows: Vec<_> = rows.filter(|&row| self.draws.parameters(row).mesh == finest).collect();
        rows.into_iter().for_each(|row| self.set_level(row, finest));
        let (geometries, new) =
            (&mut self.assets.geometries, (!levels.is_empty()).then(|| Box::new(new)));
        let old = std::mem::replace(&mut geometries.meshes[finest].levels, new).unwrap_or_default();
        old.meshes.into_iter().for_each(|mesh| geometries.release_mesh(mesh));
        self.draws.has_levels = true;
        Ok(())
    }

    /// Chooses anew for each row that has changed, or that a viewer has come near enough to change.
    pub fn choose_levels(&mut self) {
        if !self.draws.has_levels {
            return;
        }
        let mut rows = self.draws.leveled.take_stale(&self.changes.viewers);
        rows.extend(
            self.changes.moves.rows().iter().filter(|&&row| self.draws.leveled.contains(row)),
        );
        rows.extend(self.changes.edited.members());
        for row in rows {
            let Some(Some(record)) = self.draws.records.get(row) else { continue };
            let (finest, drawn) = (record.parameters.mesh, record.level);
            let levels =
                self.assets.levels(finest).filter(|_| !self.draws.is_placed_on_gpu.contains(row));
            let Some(levels) = levels else {
                self.draws.leveled.forget(row);
                continue;
            };
            let geometries = &self.assets.geometries;
            let bounds = geometries.get(geometries.meshes[finest].geometry).bounds;
            let distance =
                self.changes.viewers.distance(bounds.placed(&self.draws.models[row]).0.sphere());
            let (level, slack) =
                choose_level(distance, self.draws.level(row, self.assets), &levels.starts);
            let mesh = level.checked_sub(1).map_or(finest, |coarser| levels.meshes[coarser]);
            self.draws.leveled.watch(row, slack);
            if mesh != drawn {
                self.set_level(row, mesh);
            }
        }
    }

    fn set_level(&mut self, row: Row, level: MeshIndex) {
        let old = self.unlink(row);
        self.link(row, old.parameters, level, old.cluster);
        self.assets.release(old.parameters);
        self.changes.edited.insert(row);
    }
}
