//! Objects and clusters. Each object and each cluster instance is one row of the entry table.

mod clusters;
mod gpu_clusters;
mod levels;
mod moves;
mod sync;
mod users;
mod view;

use clusters::Cluster;
use glam::DVec3;
pub use levels::Level;
pub(super) use users::Users;
pub(super) use view::SceneView;

use super::Assets;
use crate::{
    ClusterId, DrawId, MaterialId, MeshId, ObjectId, Result, Visibility,
    error::check_limit,
    plan::{
        Model,
        changes::ChangeSet,
        index::{Bits, ClusterIndex, IndexVec, MaterialIndex, MeshIndex, Row},
        registry::{CacheLine, Registry},
        viewers::Watchlist,
    },
};

/// All that a draw is besides its transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct DrawParameters {
    pub mesh: MeshIndex,
    pub material: MaterialIndex,
    pub user: u32,
    pub visibility: Visibility,
}

impl Assets {
    #[inline]
    pub(super) fn resolve(
        &self,
        mesh: MeshId,
        material: MaterialId,
        visibility: Visibility,
        user: u32,
    ) -> Result<DrawParameters> {
        let (mesh, material) =
            (self.geometries.meshes.resolve(mesh.0)?, self.materials.all.resolve(material.0)?);
        Ok(DrawParameters { mesh, material, user, visibility })
    }

    fn retain(&mut self, parameters: DrawParameters) {
        self.geometries.meshes.retain(parameters.mesh);
        self.materials.all.retain(parameters.material);
    }

    fn release(&mut self, parameters: DrawParameters) {
        self.geometries.release_mesh(parameters.mesh);
        self.materials.release(parameters.material, &mut self.textures);
    }

    fn users(&mut self, mesh: MeshIndex, material: MaterialIndex) -> [&mut Users; 2] {
        [&mut self.geometries.meshes[mesh].users, &mut self.materials.all[material].users]
    }
}

#[derive(Clone, Copy, Debug)]
struct DrawRecord {
    parameters: DrawParameters,
    /// What it draws: its mesh, or one of that mesh's levels of detail.
    level: MeshIndex,
    /// Its positions among the users of `level` and of its material.
    links: [u32; 2],
    cluster: Option<ClusterIndex>,
}

#[derive(Debug)]
pub(super) struct Draws {
    /// Apart from the rest, so that a move touches one cache line of it.
    models: Registry<Row, Model, CacheLine>,
    records: IndexVec<Row, Option<DrawRecord>>,
    /// Exact positions, kept from the first move of the origin on so that no error builds up.
    world_positions: IndexVec<Row, DVec3>,
    clusters: Registry<ClusterIndex, Cluster>,
    is_placed_on_gpu: Bits<Row>,
    /// The rows whose meshes have levels of detail.
    leveled: Watchlist<Row>,
    /// Whether `set_levels` has ever been called.
    has_levels: bool,
    /// The rows that stand for the last list given to `sync`.
    synced: Vec<Row>,
    limit: u32,
}

/// The draws, with all else that an edit of them changes.
pub(super) struct DrawEditor<'a> {
    pub draws: &'a mut Draws,
    pub assets: &'a mut Assets,
    pub changes: &'a mut ChangeSet,
}

impl Draws {
    pub fn new(limit: u32) -> Self {
        Self {
            models: Registry::new("object"),
            records: IndexVec::default(),
            world_positions: IndexVec::default(),
            clusters: Registry::new("cluster"),
            is_placed_on_gpu: Bits::default(),
            leveled: Watchlist::default(),
            has_levels: false,
            synced: Vec::new(),
            limit,
        }
    }

    pub fn count(&self) -> u32 {
        self.models.count()
    }

    pub fn end(&self) -> u32 {
        self.models.end()
    }

    #[inline]
    pub fn resolve(&self, object: ObjectId) -> Result<Row> {
        self.models.resolve(object.0)
    }

    #[inline]
    pub fn parameters(&self, row: Row) -> DrawParameters {
        self.record(row).parameters
    }

    #[inline]
    fn record(&self, row: Row) -> &DrawRecord {
        self.records[row].as_ref().expect("a live row has a record")
    }

    /// Reads live rows into the cache. In so short a loop their misses overlap, which they do not
    /// amid other work.
    #[inline]
    fn prefetch(&self, rows: impl Iterator<Item = Row>) {
        rows.for_each(|row| {
            _ = std::hint::black_box((self.record(row).level, self.models[row].0[0][0]))
        });
    }

    /// The draw that a row belongs to, and its number in any cluster. `sync` must stay the only
    /// owner of its rows.
    pub fn at(&self, row: Row) -> Option<(DrawId, usize)> {
        let object = ObjectId(self.models.key(row).filter(|_| !self.synced.contains(&row))?);
        let Some(cluster) = self.record(row).cluster else { return Some((object.into(), 0)) };
        let instance = self.clusters[cluster].rows.iter().position(|&other| other == row)?;
        Some((ClusterId(self.clusters.key(cluster)?).into(), instance))
    }

    pub fn check_room(&self, more: usize) -> Result<()> {
        check_limit("instances", u64::from(self.count()) + more as u64, self.limit)
    }
}

impl DrawEditor<'_> {
    /// The caller has checked the model and the room.
    pub fn add_row(
        &mut self,
        parameters: DrawParameters,
        model: Model,
        cluster: Option<ClusterIndex>,
    ) -> ObjectId {
        let key = self.draws.models.insert(model);
        self.link(key.index, parameters, parameters.mesh, cluster);
        self.changes.spawn(key.index);
        ObjectId(key)
    }

    fn remove_row(&mut self, row: Row) {
        let DrawRecord { parameters, .. } = self.unlink(row);
        self.assets.release(parameters);
        self.draws.models.release(row);
        self.draws.records.truncate(self.draws.end());
        self.draws.is_placed_on_gpu.remove(row);
        self.draws.leveled.forget(row);
        self.changes.despawn(row);
    }

    pub fn remove(&mut self, draw: DrawId) -> Result<()> {
        match draw {
            DrawId::Object(object) => self.remove_row(self.draws.resolve(object)?),
            DrawId::Cluster(cluster) => self.remove_cluster(cluster)?,
        }
        Ok(())
    }

    pub fn edit(
        &mut self,
        draw: DrawId,
        change: impl Fn(DrawParameters) -> DrawParameters,
    ) -> Result<()> {
        match draw {
            DrawId::Object(object) => {
                let row = self.draws.resolve(object)?;
                self.set_parameters(row, change(self.draws.parameters(row)));
            }
            DrawId::Cluster(cluster) => self.edit_cluster(cluster, change)?,
        }
        Ok(())
    }

    fn set_parameters(&mut self, row: Row, parameters: DrawParameters) {
        if parameters != self.draws.parameters(row) {
            let old = self.unlink(row);
            let level =
                if parameters.mesh == old.parameters.mesh { old.level } else { parameters.mesh };
            self.link(row, parameters, level, old.cluster);
            self.assets.release(old.parameters);
            self.changes.edited.insert(row);
        }
    }

    fn link(
        &mut self,
        row: Row,
        parameters: DrawParameters,
        level: MeshIndex,
        cluster: Option<ClusterIndex>,
    ) {
        self.assets.retain(parameters);
        let links = self.assets.users(level, parameters.material).map(|users| users.join(row));
        if let Some(levels) = self.assets.coarser_levels(parameters.mesh, level) {
            levels.rows.insert(row);
        }
        *self.draws.records.entry(row) = Some(DrawRecord { parameters, level, links, cluster });
    }

    /// The caller takes over the row's references to its mesh and material.
    fn unlink(&mut self, row: Row) -> DrawRecord {
        let record = self.draws.records[row].take().expect("a live row has a record");
        let users = self.assets.users(record.level, record.parameters.material);
        users.into_iter().zip(record.links).for_each(|(users, link)| users.leave(link));
        if let Some(levels) = self.assets.coarser_levels(record.parameters.mesh, record.level) {
            levels.rows.remove(&row);
        }
        record
    }
}
