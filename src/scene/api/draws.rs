//! Objects, clusters, the viewer and the origin.

use glam::DVec3;

use crate::{
    ClusterId, DrawId, DrawObject, InstancedCluster, MaterialId, Matrix, MeshId, ObjectId, Result,
    Scene, SkinnedDrawObject, Visibility,
    error::{check_numbers, ensure},
    plan::{
        Model,
        index::{Index, Row},
    },
    scene::draws::{DrawEditor, DrawParameters},
};

impl Scene {
    #[inline]
    fn editor(&mut self) -> DrawEditor<'_> {
        DrawEditor { draws: &mut self.draws, assets: &mut self.assets, changes: &mut self.changes }
    }

    /// Adds an object. Objects that draw the same mesh share its BLAS.
    ///
    /// A model matrix may be singular; the object is then not traced until it has volume again.
    pub fn add_object(&mut self, draw: DrawObject) -> Result<ObjectId> {
        let parameters =
            self.assets.resolve(draw.mesh, draw.material, draw.visibility, draw.user)?;
        draw.model.check_affine("model matrix", 0).and(self.draws.check_room(1))?;
        Ok(self.editor().add_row(parameters, Model::new(draw.model), None))
    }

    /// Adds a posable object. Every edit of an object applies to it, and so does [`Scene::set_pose`].
    pub fn add_skinned(&mut self, draw: SkinnedDrawObject) -> Result<ObjectId> {
        let SkinnedDrawObject { skin, material, model, visibility, user } = draw;
        let material = self.assets.materials.all.resolve(material.0)?;
        model.check_affine("model matrix", 0).and(self.draws.check_room(1))?;
        let mesh = self.assets.geometries.add_skinned_mesh(skin, &mut self.transfers)?;
        let object = self.editor().add_row(
            DrawParameters { mesh, material, user, visibility },
            Model::new(model),
            None,
        );
        self.assets.geometries.release_mesh(mesh);
        Ok(object)
    }

    /// Moves an object. Giving the same matrix again costs no GPU work.
    #[inline]
    pub fn set_transform(&mut self, object: ObjectId, model: impl Into<Matrix>) -> Result<()> {
        let (row, model) = (self.draws.resolve(object)?, model.into());
        model.check_affine("model matrix", 0)?;
        self.editor().set_model(row, Model::new(model));
        Ok(())
    }

    /// Hides or shows a draw, to all rays or to one kind.
    pub fn set_visibility(
        &mut self,
        draw: impl Into<DrawId>,
        visibility: Visibility,
    ) -> Result<()> {
        self.editor().edit(draw.into(), |old| DrawParameters { visibility, ..old })
    }

    /// Gives a draw another material.
    pub fn set_material(&mut self, draw: impl Into<DrawId>, material: MaterialId) -> Result<()> {
        let material = self.assets.materials.all.resolve(material.0)?;
        self.editor().edit(draw.into(), |old| DrawParameters { material, ..old })
    }

    /// Gives a draw another mesh. The old one reflects in its place until the new one is built.
    /// A skinned object becomes a rigid one.
    pub fn set_mesh(&mut self, draw: impl Into<DrawId>, mesh: MeshId) -> Result<()> {
        let mesh = self.assets.geometries.meshes.resolve(mesh.0)?;
        self.editor().edit(draw.into(), |old| DrawParameters { mesh, ..old })
    }

    /// Changes the word that hooks see at a hit on a draw.
    pub fn set_user(&mut self, draw: impl Into<DrawId>, user: u32) -> Result<()> {
        self.editor().edit(draw.into(), |old| DrawParameters { user, ..old })
    }

    /// Removes an object or a cluster.
    pub fn remove(&mut self, draw: impl Into<DrawId>) -> Result<()> {
        self.editor().remove(draw.into())
    }

    /// Adds a cluster, which may be empty.
    pub fn add_cluster(&mut self, cluster: InstancedCluster) -> Result<ClusterId> {
        let parameters = self.assets.resolve(
            cluster.mesh,
            cluster.material,
            cluster.visibility,
            cluster.user,
        )?;
        self.editor().add_cluster(parameters, &cluster.transforms)
    }

    /// Appends instances to a cluster.
    pub fn add_instances(
        &mut self,
        cluster: ClusterId,
        transforms: &[impl Into<Matrix> + Copy],
    ) -> Result<()> {
        self.editor().add_instances(cluster, transforms)
    }

    /// Moves a cluster's instances from number `first` on.
    pub fn move_instances(
        &mut self,
        cluster: ClusterId,
        first: usize,
        transforms: &[impl Into<Matrix> + Copy],
    ) -> Result<()> {
        self.editor().move_instances(cluster, first, transforms)
    }

    /// Removes the instances with these numbers. The rest close up and keep their order.
    pub fn remove_instances(
        &mut self,
        cluster: ClusterId,
        instances: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        self.editor().remove_instances(cluster, instances)
    }

    /// The draw that has a row of the entry table now, as a [`Hit`](crate::Hit) names it, and its
    /// number in its cluster or 0. It searches for the row. A removed draw's row is used again, and
    /// the objects of [`Scene::sync`] have no handles: tell them apart by their user words.
    pub fn draw_at(&self, row: u32) -> Option<(DrawId, usize)> {
        (row < self.draws.end()).then(|| self.draws.at(Row::new(row)))?
    }

    /// Makes the objects of the last `sync` match `list`, for hosts that keep no handles. Objects
    /// added in other ways are left alone.
    ///
    /// Draws are matched by position, from both ends if the length changed, so a stable order
    /// keeps the work small and lets the denoiser follow motion.
    pub fn sync(&mut self, list: &[DrawObject]) -> Result<()> {
        self.editor().sync(list)
    }

    /// Says where the viewer is, relative to the origin. What is nearest is built first and
    /// evicted last, in view or not.
    pub fn set_viewer(&mut self, position: impl Into<[f32; 3]>) -> Result<()> {
        let position = position.into();
        check_numbers("viewer position", 0, &position)?;
        self.changes.viewer = position.into();
        Ok(())
    }

    /// The point in the world that all matrices and positions are relative to.
    pub fn origin(&self) -> [f64; 3] {
        self.changes.origin.into()
    }

    /// The point that rays, and positions in WGSL, are relative to. It is [`Scene::origin`] as of
    /// the last `prepare`, unless [`RtDynamicMode::Off`](crate::RtDynamicMode::Off) or the memory
    /// cap held that frame back.
    pub fn traced_origin(&self) -> [f64; 3] {
        self.planner.traced_origin().into()
    }

    /// Moves the origin. Everything in the scene stays where it is in the world, with no error
    /// building up and no BLAS rebuilt; matrices given from now on are relative to the new one.
    pub fn set_origin(&mut self, origin: impl Into<[f64; 3]>) -> Result<()> {
        let origin = DVec3::from(origin.into());
        ensure!(
            origin.abs().cmple(DVec3::splat(1e18)).all(),
            "the origin {origin} is not finite, or is beyond 1e18"
        );
        if origin != self.changes.origin {
            self.editor().set_origin(origin);
        }
        Ok(())
    }
}
