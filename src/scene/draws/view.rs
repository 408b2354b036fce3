//! The scene as the planner and the back end read it.

use super::{DrawParameters, Draws};
use crate::{
    DrawObject, InstancedCluster, Matrix, RtGeomEntry, SkinnedDrawObject,
    accel::{GeometryBuffers, SceneData, entry_table::Move, gpu_moves::GpuMove},
    cluster_geom_entry, geom_entry,
    plan::{
        Model, PosedSlice, Transforms,
        frame::InstanceWrite,
        index::{ClusterIndex, GeometryIndex, Index, Row},
        inputs::{Draw, DrawList, Geometry},
    },
    scene::Assets,
    skinned_geom_entry,
};

pub(in crate::scene) struct SceneView<'a> {
    pub draws: &'a Draws,
    pub assets: &'a Assets,
}

impl DrawList for SceneView<'_> {
    fn count(&self) -> u32 {
        self.draws.count()
    }

    fn end(&self) -> u32 {
        self.draws.end()
    }

    #[inline]
    fn draw(&self, row: Row) -> Option<Draw> {
        let record = self.draws.records.get(row)?.as_ref()?;
        let (mesh, DrawParameters { material, visibility, .. }) = (record.level, record.parameters);
        let flags = self.assets.materials.all[material].resolved.flags as u8;
        Some(Draw { geometry: self.assets.geometries.meshes[mesh].geometry, visibility, flags })
    }

    #[inline]
    fn model(&self, row: Row) -> &Model {
        &self.draws.models[row]
    }

    #[inline]
    fn is_placed_on_gpu(&self, row: Row) -> bool {
        self.draws.is_placed_on_gpu.contains(row)
    }

    #[inline]
    fn geometry(&self, index: GeometryIndex) -> &Geometry {
        self.assets.geometries.get(index)
    }

    fn users(&self, index: GeometryIndex) -> (usize, impl Iterator<Item = Row>) {
        let users = self.assets.geometries.users(index);
        (users.count(), users.rows())
    }
}

/// Clusters keep their matrices in the column that all draws share, so instances go by their rows.
impl Transforms for &Draws {
    #[inline]
    fn model(&self, row: usize) -> Matrix {
        self.models[Row::new(row as u32)].matrix()
    }
}

impl SceneData for SceneView<'_> {
    fn entry(&self, &InstanceWrite { row, instance, poses, .. }: &InstanceWrite) -> RtGeomEntry {
        let record = self.draws.record(row);
        let parameters = record
            .cluster
            .map_or(record.parameters, |cluster| self.draws.clusters[cluster].parameters);
        let DrawParameters { user, visibility, .. } = parameters;
        let (mesh, material) = (
            self.geometry(instance.geometry).slice,
            self.assets.materials.all[parameters.material].resolved,
        );
        let model = || self.draws.models[row].matrix();
        if let Some(poses) = poses {
            let [pose_offset, previous_pose_offset] = poses.map(|pose| pose.offset(&mesh));
            let skin = PosedSlice { slice: mesh, pose_offset, previous_pose_offset };
            skinned_geom_entry(&SkinnedDrawObject {
                skin,
                material,
                model: model(),
                visibility,
                user,
            })
        } else if record.cluster.is_some() {
            let cluster =
                InstancedCluster { mesh, material, transforms: self.draws, visibility, user };
            cluster_geom_entry(&cluster, row.position())
        } else {
            geom_entry(&DrawObject { mesh, material, model: model(), visibility, user })
        }
    }

    fn is_placed_on_gpu(&self, row: Row) -> bool {
        DrawList::is_placed_on_gpu(self, row)
    }

    fn pack_moves(&self, rows: &[Row], moves: &mut Vec<Move>) {
        moves
            .extend(rows.iter().map(|&row| Move { model: self.draws.models[row], row: row.get() }));
    }

    fn gpu_move(&self, cluster: ClusterIndex) -> Option<GpuMove<'_>> {
        self.draws.clusters.get(cluster)?.placement.as_ref()?.to_move()
    }

    fn geometry_buffers(&self) -> GeometryBuffers {
        self.assets.geometries.buffers()
    }
}
