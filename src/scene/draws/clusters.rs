//! Editing a cluster's instances in bulk.

use super::{DrawEditor, DrawParameters, Draws, gpu_clusters::GpuPlacement};
use crate::{
    ClusterId, Matrix, Result,
    error::{check_end, check_index, ensure},
    plan::{
        Model,
        index::{ClusterIndex, Row},
    },
};

#[derive(Debug)]
pub(super) struct Cluster {
    pub parameters: DrawParameters,
    /// The row of each instance.
    pub rows: Vec<Row>,
    /// Set if the transforms are in a buffer of the host's.
    pub placement: Option<Box<GpuPlacement>>,
}

impl Draws {
    /// A cluster whose transforms the scene keeps.
    fn resolve_listed(&self, cluster: ClusterId) -> Result<ClusterIndex> {
        let cluster = self.clusters.resolve(cluster.0)?;
        ensure!(
            self.clusters[cluster].placement.is_none(),
            "the cluster's transforms are on the GPU: use `set_gpu_transforms`"
        );
        Ok(cluster)
    }
}

fn check_transforms(transforms: &[impl Into<Matrix> + Copy]) -> Result<()> {
    let mut models = transforms.iter().enumerate();
    models.try_for_each(|(index, &model)| model.into().check_affine("instance transform", index))
}

impl DrawEditor<'_> {
    pub fn add_cluster(
        &mut self,
        parameters: DrawParameters,
        transforms: &[Matrix],
    ) -> Result<ClusterId> {
        self.draws.check_room(transforms.len()).and(check_transforms(transforms))?;
        self.assets.retain(parameters);
        let key =
            self.draws.clusters.insert(Cluster { parameters, rows: Vec::new(), placement: None });
        self.append(key.index, transforms);
        Ok(ClusterId(key))
    }

    pub fn add_instances(
        &mut self,
        cluster: ClusterId,
        transforms: &[impl Into<Matrix> + Copy],
    ) -> Result<()> {
        let cluster = self.draws.resolve_listed(cluster)?;
        self.draws.check_room(transforms.len()).and(check_transforms(transforms))?;
        self.append(cluster, transforms);
        Ok(())
    }

    fn append(&mut self, cluster: ClusterIndex, transforms: &[impl Into<Matrix> + Copy]) {
        let (parameters, mut rows) = (
            self.draws.clusters[cluster].parameters,
            std::mem::take(&mut self.draws.clusters[cluster].rows),
        );
        rows.extend(
            transforms
                .iter()
                .map(|&model| self.add_row(parameters, Model::new(model), Some(cluster)).0.index),
        );
        self.draws.clusters[cluster].rows = rows;
    }

    pub fn move_instances(
        &mut self,
        cluster: ClusterId,
        first: usize,
        transforms: &[impl Into<Matrix> + Copy],
    ) -> Result<()> {
        let cluster = self.draws.resolve_listed(cluster)?;
        let count = self.draws.clusters[cluster].rows.len() as u64;
        check_end("cluster instance", first.saturating_add(transforms.len()) as u64, count)?;
        let rows = std::mem::take(&mut self.draws.clusters[cluster].rows);
        let moves = rows[first..].iter().zip(transforms.iter().copied());
        let outcome = self.set_models("instance transform", moves, |_, &row| Ok(row));
        self.draws.clusters[cluster].rows = rows;
        outcome
    }

    pub fn remove_instances(
        &mut self,
        cluster: ClusterId,
        instances: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        let cluster = self.draws.resolve_listed(cluster)?;
        let count = self.draws.clusters[cluster].rows.len();
        let checked =
            |at: usize| check_index("cluster instance", at as u64, count as u64).map(|()| at);
        let mut removed = instances.into_iter().map(checked).collect::<Result<Vec<_>>>()?;
        removed.sort_unstable();
        removed.dedup();
        let mut rows = std::mem::take(&mut self.draws.clusters[cluster].rows);
        for (before, &at) in removed.iter().enumerate() {
            self.remove_row(rows[at]);
            let next = removed.get(before + 1).copied().unwrap_or(count);
            rows.copy_within(at + 1..next, at - before);
        }
        rows.truncate(count - removed.len());
        self.draws.clusters[cluster].rows = rows;
        Ok(())
    }

    pub(super) fn edit_cluster(
        &mut self,
        cluster: ClusterId,
        change: impl Fn(DrawParameters) -> DrawParameters,
    ) -> Result<()> {
        let cluster = self.draws.clusters.resolve(cluster.0)?;
        let old = self.draws.clusters[cluster].parameters;
        let new = change(old);
        if new != old {
            let rows = std::mem::take(&mut self.draws.clusters[cluster].rows);
            rows.iter().for_each(|&row| self.set_parameters(row, new));
            let cluster = &mut self.draws.clusters[cluster];
            (cluster.parameters, cluster.rows) = (new, rows);
            self.assets.retain(new);
            self.assets.release(old);
        }
        Ok(())
    }

    pub(super) fn remove_cluster(&mut self, cluster: ClusterId) -> Result<()> {
        let cluster = self.draws.clusters.revoke(cluster.0)?;
        if let Some(Cluster { parameters, rows, .. }) = self.draws.clusters.release(cluster) {
            rows.into_iter().for_each(|row| self.remove_row(row));
            self.assets.release(parameters);
        }
        Ok(())
    }
}
