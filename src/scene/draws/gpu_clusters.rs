//! Clusters whose transforms stay in the host's buffer. Each instance still has a row, which holds
//! the identity here.

use glam::{DVec3, Vec3};

use super::DrawEditor;
use crate::{
    ClusterId, Matrix, Result,
    accel::gpu_moves::{BoundTransforms, GpuMove},
    plan::{Model, index::Index},
};

#[derive(Debug, Default)]
pub(super) struct GpuPlacement {
    /// `None` if there are no instances.
    transforms: Option<BoundTransforms>,
    /// The scene's origin when the transforms were given.
    origin: DVec3,
    /// That, less the present origin.
    offset: Vec3,
    /// As in [`GpuMove`].
    runs: Vec<[u32; 2]>,
}

impl GpuPlacement {
    pub fn to_move(&self) -> Option<GpuMove<'_>> {
        Some(GpuMove {
            transforms: self.transforms.as_ref()?,
            offset: self.offset,
            runs: &self.runs,
        })
    }
}

impl DrawEditor<'_> {
    pub fn set_gpu_transforms(
        &mut self,
        cluster: ClusterId,
        transforms: Option<BoundTransforms>,
    ) -> Result<()> {
        let index = self.draws.clusters.resolve(cluster.0)?;
        let count = transforms.as_ref().map_or(0, |transforms| transforms.count as usize);
        self.draws.check_room(count.saturating_sub(self.draws.clusters[index].rows.len()))?;

        let cluster = &mut self.draws.clusters[index];
        let (parameters, mut rows) = (cluster.parameters, std::mem::take(&mut cluster.rows));
        let kept = if cluster.placement.is_some() { count.min(rows.len()) } else { 0 };
        let mut runs = cluster.placement.take().map(|old| old.runs).unwrap_or_default();
        rows.drain(kept..).for_each(|row| self.remove_row(row));
        runs.truncate(runs.partition_point(|&[first, _]| (first as usize) < kept));
        while rows.len() < count {
            let row = self.add_row(parameters, Model::new(Matrix::IDENTITY), Some(index)).0.index;
            self.draws.is_placed_on_gpu.insert(row);
            if rows.last().is_none_or(|last| last.get() + 1 != row.get()) {
                runs.push([rows.len() as u32, row.get()]);
            }
            rows.push(row);
        }
        let (cluster, origin) = (&mut self.draws.clusters[index], self.changes.origin);
        cluster.rows = rows;
        cluster.placement =
            Some(Box::new(GpuPlacement { transforms, origin, offset: Vec3::ZERO, runs }));
        self.changes.gpu_moves.extend((count > 0).then_some(index));
        Ok(())
    }

    /// Has each cluster read its transforms again, relative to a new origin.
    pub(super) fn shift_gpu_clusters(&mut self) {
        for index in self.draws.clusters.indices() {
            let cluster = self.draws.clusters.get_mut(index);
            if let Some(placement) = cluster.and_then(|cluster| cluster.placement.as_mut()) {
                placement.offset = (placement.origin - self.changes.origin).as_vec3();
                self.changes.gpu_moves.insert(index);
            }
        }
    }
}
