//! Adding, editing and removing draws.

use super::{Look, rows::Draw};
use crate::{
    DrawId, DrawObject, MaterialId, Matrix, MeshId, ObjectId, Result, Scene, Visibility,
    plan::Model,
};

impl Scene {
    /// Adds an object. Objects that draw the same mesh share its BLAS.
    ///
    /// A model matrix may be singular; the object is then not traced until it has volume again.
    pub fn add_object(&mut self, draw: DrawObject) -> Result<ObjectId> {
        let look = self.resolve_look(draw.mesh, draw.material, draw.visibility, draw.user)?;
        draw.model.check_affine("model matrix", 0)?;
        self.rows.check_room(1)?;
        Ok(self.add_row(look, draw.model, false))
    }

    /// Moves an object. Giving the same matrix again costs no GPU work.
    #[inline]
    pub fn set_transform(&mut self, object: ObjectId, model: impl Into<Matrix>) -> Result<()> {
        let (row, model) = (self.rows.resolve(object)?, model.into());
        model.check_affine("model matrix", 0)?;
        self.set_model(row, Model::new(model));
        Ok(())
    }

    /// Hides or shows a draw, to all rays or to one kind.
    pub fn set_visibility(
        &mut self,
        draw: impl Into<DrawId>,
        visibility: Visibility,
    ) -> Result<()> {
        self.restyle(draw.into(), |look| Look { visibility, ..look })
    }

    /// Gives a draw another material.
    pub fn set_material(&mut self, draw: impl Into<DrawId>, material: MaterialId) -> Result<()> {
        let material = self.materials.all.resolve(material.0)?;
        self.restyle(draw.into(), |look| Look { material, ..look })
    }

    /// Gives a draw another mesh. The old one reflects in its place until the new one is built.
    /// A skinned object becomes a rigid one.
    pub fn set_mesh(&mut self, draw: impl Into<DrawId>, mesh: MeshId) -> Result<()> {
        let mesh = self.geometries.meshes.resolve(mesh.0)?;
        self.restyle(draw.into(), |look| Look { mesh, ..look })
    }

    /// Changes the word that hooks see at a hit on a draw.
    pub fn set_user(&mut self, draw: impl Into<DrawId>, user: u32) -> Result<()> {
        self.restyle(draw.into(), |look| Look { user, ..look })
    }

    /// Removes an object or a cluster.
    pub fn remove(&mut self, draw: impl Into<DrawId>) -> Result<()> {
        match draw.into() {
            DrawId::Object(object) => self.remove_row(self.rows.resolve(object)?),
            DrawId::Cluster(cluster) => {
                let index = self.clusters.revoke(cluster.0)?;
                if let Some(cluster) = self.clusters.release(index) {
                    cluster.rows.into_iter().for_each(|row| self.remove_row(row));
                    self.release_look(cluster.look);
                }
            }
        }
        Ok(())
    }

    fn restyle(&mut self, draw: DrawId, change: impl Fn(Look) -> Look) -> Result<()> {
        match draw {
            DrawId::Object(object) => {
                let row = self.rows.resolve(object)?;
                self.set_look(row, change(self.rows.draws[row as usize].look));
            }
            DrawId::Cluster(cluster) => {
                let index = self.clusters.resolve(cluster.0)?;
                let (old, new) = (self.clusters[index].look, change(self.clusters[index].look));
                if new != old {
                    for at in 0..self.clusters[index].rows.len() {
                        self.set_look(self.clusters[index].rows[at], new);
                    }
                    self.clusters[index].look = new;
                    self.retain_look(new);
                    self.release_look(old);
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn resolve_look(
        &self,
        mesh: MeshId,
        material: MaterialId,
        visibility: Visibility,
        user: u32,
    ) -> Result<Look> {
        let mesh = self.geometries.meshes.resolve(mesh.0)?;
        Ok(Look { mesh, material: self.materials.all.resolve(material.0)?, user, visibility })
    }

    pub(super) fn add_row(&mut self, look: Look, model: Matrix, in_cluster: bool) -> ObjectId {
        let object = self.rows.insert(Model::new(model), in_cluster);
        self.link(object.0.index, look);
        object
    }

    pub(super) fn remove_row(&mut self, row: u32) {
        let look = self.unlink(row);
        self.release_look(look);
        self.rows.remove(row);
    }

    pub(super) fn set_look(&mut self, row: u32, look: Look) {
        if look != self.rows.draws[row as usize].look {
            let old = self.unlink(row);
            self.link(row, look);
            self.release_look(old);
            self.rows.edit(row);
        }
    }

    fn link(&mut self, row: u32, look: Look) {
        self.retain_look(look);
        let users = [
            &mut self.geometries.meshes[look.mesh].users,
            &mut self.materials.all[look.material].users,
        ];
        let draw = &mut self.rows.draws[row as usize];
        (draw.look, draw.links) = (look, users.map(|users| users.join(row)));
    }

    /// The caller takes over the row's references.
    fn unlink(&mut self, row: u32) -> Look {
        let Draw { look, links, .. } = self.rows.draws[row as usize];
        self.geometries.meshes[look.mesh].users.leave(links[0]);
        self.materials.all[look.material].users.leave(links[1]);
        look
    }

    pub(super) fn retain_look(&mut self, look: Look) {
        self.geometries.meshes.retain(look.mesh);
        self.materials.all.retain(look.material);
    }

    fn release_look(&mut self, look: Look) {
        self.geometries.release_mesh(look.mesh);
        self.materials.release(look.material, &mut self.textures);
    }
}
