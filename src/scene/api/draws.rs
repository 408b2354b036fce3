//! Objects, clusters, the viewers and the origin.

use glam::DVec3;

use crate::{
    ClusterId, DrawId, DrawObject, GpuTransforms, InstancedCluster, Lack, MaterialId, Matrix,
    MeshId, ObjectId, Result, Scene, SkinnedDrawObject, Visibility,
    error::{check_limit, check_numbers, ensure},
    plan::{
        Model,
        index::{Index, Row},
    },
    scene::draws::{DrawEditor, DrawParameters, Draws},
};

const MAX_VIEWERS: u32 = 64;

impl Scene {
    #[inline]
    pub(in crate::scene) fn editor(&mut self) -> DrawEditor<'_> {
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

    /// Moves many objects, in order. If any move is refused, none is made.
    pub fn set_transforms(
        &mut self,
        moves: impl IntoIterator<Item = (ObjectId, impl Into<Matrix>)>,
    ) -> Result<()> {
        self.editor().set_models("model matrix", moves.into_iter(), Draws::resolve)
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

    /// Gives a cluster one instance for each matrix in the host's buffer, in place of those it had.
    /// Call it again whenever the matrices or their count change: instances keep their numbers, and
    /// the host pays only for those that come or go.
    ///
    /// The buffer is read when the next frame's [`Builds`](crate::Builds) run, or later if the memory
    /// cap holds that frame back, and again after the origin moves. An instance whose matrix is singular, not finite or too large is not traced.
    /// Such a cluster counts as next to the viewer, and its glow is not sampled as a light.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) with the portable builder.
    pub fn set_gpu_transforms(
        &mut self,
        cluster: ClusterId,
        transforms: GpuTransforms,
    ) -> Result<()> {
        if !self.assets.geometries.capacity.has_gpu_instances {
            return Err(self.gpu.lacks(Lack::GpuTransforms));
        }
        let transforms = self.accel.entries.gpu_mover.bind(&self.gpu, transforms)?;
        self.editor().set_gpu_transforms(cluster, transforms)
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
    /// A draw that has not changed is found wherever it is in the list. One that has moved is told
    /// by its position there, or else by its mesh, material and user word: so keep the order stable,
    /// or the user words distinct, for the denoiser to follow it.
    pub fn sync(&mut self, list: &[DrawObject]) -> Result<()> {
        self.editor().sync(list)
    }

    /// Says where the viewer is, relative to the origin. What is nearest is built first and
    /// evicted last, in view or not.
    pub fn set_viewer(&mut self, position: impl Into<[f32; 3]>) -> Result<()> {
        self.set_viewers(&[position.into()])
    }

    /// As [`Scene::set_viewer`], for split screens: up to 64, of which the nearest counts.
    pub fn set_viewers(&mut self, positions: &[impl Into<[f32; 3]> + Copy]) -> Result<()> {
        ensure!(!positions.is_empty(), "there must be at least one viewer");
        check_limit("viewers", positions.len() as u64, MAX_VIEWERS)?;
        let positions = positions.iter().map(|&position| position.into());
        (positions.clone().enumerate())
            .try_for_each(|(at, position)| check_numbers("viewer position", at, &position))?;
        self.changes.viewers.0.splice(.., positions.map(Into::into));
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
