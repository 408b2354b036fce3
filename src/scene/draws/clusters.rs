//! Editing a cluster's instances in bulk.

use super::Look;
use crate::{
    ClusterId, InstancedCluster, Matrix, Result, Scene,
    error::{check_end, check_index},
    plan::Model,
};

#[derive(Debug)]
pub(in crate::scene) struct Cluster {
    pub look: Look,
    /// The row of each instance.
    pub rows: Vec<u32>,
}

fn check_transforms(transforms: &[impl Into<Matrix> + Copy]) -> Result<()> {
    let mut models = transforms.iter().enumerate();
    models.try_for_each(|(index, &model)| model.into().check_affine("instance transform", index))
}

impl Scene {
    /// Adds a cluster, which may be empty.
    pub fn add_cluster(&mut self, cluster: InstancedCluster) -> Result<ClusterId> {
        let look =
            self.resolve_look(cluster.mesh, cluster.material, cluster.visibility, cluster.user)?;
        let rows = self.add_rows(look, &cluster.transforms)?;
        self.retain_look(look);
        Ok(ClusterId(self.clusters.insert(Cluster { look, rows })))
    }

    /// Appends instances to a cluster.
    pub fn add_instances(
        &mut self,
        cluster: ClusterId,
        transforms: &[impl Into<Matrix> + Copy],
    ) -> Result<()> {
        let index = self.clusters.resolve(cluster.0)?;
        let rows = self.add_rows(self.clusters[index].look, transforms)?;
        self.clusters[index].rows.extend(rows);
        Ok(())
    }

    /// Moves a cluster's instances from number `first` on.
    pub fn move_instances(
        &mut self,
        cluster: ClusterId,
        first: usize,
        transforms: &[impl Into<Matrix> + Copy],
    ) -> Result<()> {
        let index = self.clusters.resolve(cluster.0)?;
        check_end(
            "cluster instance",
            first.saturating_add(transforms.len()) as u64,
            self.clusters[index].rows.len() as u64,
        )?;
        check_transforms(transforms)?;
        for (at, &model) in (first..).zip(transforms) {
            self.set_model(self.clusters[index].rows[at], Model::new(model));
        }
        Ok(())
    }

    /// Removes the instances with these numbers. The rest close up and keep their order.
    pub fn remove_instances(
        &mut self,
        cluster: ClusterId,
        instances: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        let index = self.clusters.resolve(cluster.0)?;
        let count = self.clusters[index].rows.len() as u64;
        let checked = |at: usize| check_index("cluster instance", at as u64, count).map(|()| at);
        let mut doomed = instances.into_iter().map(checked).collect::<Result<Vec<_>>>()?;
        doomed.sort_unstable();
        doomed.dedup();
        for (removed, &at) in doomed.iter().enumerate() {
            self.remove_row(self.clusters[index].rows[at]);
            let next = doomed.get(removed + 1).copied().unwrap_or(count as usize);
            self.clusters[index].rows.copy_within(at + 1..next, at - removed);
        }
        self.clusters[index].rows.truncate(count as usize - doomed.len());
        Ok(())
    }

    fn add_rows(
        &mut self,
        look: Look,
        transforms: &[impl Into<Matrix> + Copy],
    ) -> Result<Vec<u32>> {
        self.rows.check_room(transforms.len())?;
        check_transforms(transforms)?;
        Ok(transforms.iter().map(|&model| self.add_row(look, model.into(), true).0.index).collect())
    }
}
