//! Meshes, skins and poses.

use crate::{
    Decoder, DrawId, Level, MeshId, MeshSource, ObjectId, Pose, RasterDraw, Result, Scene,
    SkinData, SkinId,
};

impl Scene {
    /// Adds a mesh, which may be empty. Its BLAS is built once something draws it.
    pub fn add_mesh<'a>(&mut self, source: impl Into<MeshSource<'a>>) -> Result<MeshId> {
        self.assets.geometries.add_mesh(&source.into(), &mut self.transfers)
    }

    /// Gives a mesh new contents, for everything that draws it.
    ///
    /// The old ones reflect until the new BLAS is built, so a host must leave an old slice alone
    /// until [`Scene::is_built`]. A slice that overlaps the old one is built at once instead.
    pub fn replace_mesh<'a>(
        &mut self,
        mesh: MeshId,
        source: impl Into<MeshSource<'a>>,
    ) -> Result<()> {
        let Self { assets, transfers, changes, .. } = self;
        assets.geometries.replace_mesh(mesh, &source.into(), transfers, changes)
    }

    /// Gives a mesh new vertices for the same triangles: cloth, waves, the host's own skinning.
    ///
    /// The first call is like [`Scene::replace_mesh`]. From then on the mesh has the upkeep of a
    /// skinned object: refits, the deform budget, and a previous pose for the denoiser. The counts
    /// and indices must stay as they were.
    pub fn deform_mesh<'a>(
        &mut self,
        mesh: MeshId,
        source: impl Into<MeshSource<'a>>,
    ) -> Result<()> {
        self.assets.geometries.deform_mesh(
            mesh,
            &source.into(),
            &mut self.transfers,
            &mut self.changes,
        )
    }

    /// Gives a mesh up to 16 coarser levels of detail, nearest first, in place of any that it had.
    ///
    /// Each object and instance that draws `mesh` then traces the level for its distance, and only
    /// levels in use have a BLAS. It turns coarser at 1.1 times a level's distance, and finer at that
    /// distance. The old level reflects until the new one is built.
    ///
    /// `mesh` keeps its levels alive. With a [`HostLayout`](crate::HostLayout), keep their handles and
    /// their slices too.
    pub fn set_levels(&mut self, mesh: MeshId, levels: &[Level]) -> Result<()> {
        self.editor().set_levels(mesh, levels)
    }

    /// The level that the last `prepare` chose for an object, or for that `instance` of a cluster: 0
    /// for the mesh itself, and 1 for the first of its levels. Rasterise the same one, or a surface
    /// may reflect itself.
    pub fn level_of(&self, draw: impl Into<DrawId>, instance: usize) -> Result<usize> {
        self.draws.level_of(draw.into(), instance, &self.assets)
    }

    /// Removes a mesh's handle. Its contents go once nothing draws them.
    pub fn remove_mesh(&mut self, mesh: MeshId) -> Result<()> {
        self.assets.geometries.remove_mesh(mesh, &mut self.changes)
    }

    /// Whether the mesh's present contents, and its levels in use, could be traced as of the last
    /// `prepare`. A mesh that nothing draws needs no build, and counts as built from its first `prepare` on.
    pub fn is_built(&self, mesh: MeshId) -> Result<bool> {
        let geometries = &self.assets.geometries;
        let mut all = geometries.with_levels(geometries.meshes.resolve(mesh.0)?);
        Ok(all
            .all(|geometry| self.planner.is_built(geometry) || geometries.needs_no_build(geometry)))
    }

    /// Compiles a decoder for packed vertices. `wgsl` must declare
    /// `fn decode(vertex: u32, parameters: vec4f) -> RtVertex`, and can start from
    /// `rt_plain_vertex(position)`.
    ///
    /// # Errors
    /// [`Error::Shader`](crate::Error::Shader), with the line of `wgsl` at fault.
    pub fn create_decoder(&self, wgsl: &str) -> Result<Decoder> {
        Decoder::new(&self.gpu, wgsl)
    }

    /// Names the host's shared buffers. Call it again whenever one is replaced by a larger copy:
    /// no BLAS is rebuilt. Both need the usage `STORAGE`.
    pub fn set_host_buffers(
        &mut self,
        vertices: &wgpu::Buffer,
        indices: &wgpu::Buffer,
    ) -> Result<()> {
        self.assets.geometries.set_host_buffers(&self.gpu, vertices, indices)
    }

    /// Makes the present contents of `mesh` posable. Any number of objects can share the result.
    pub fn add_skin(&mut self, mesh: MeshId, data: SkinData) -> Result<SkinId> {
        self.assets.geometries.add_skin(mesh, data, &mut self.transfers)
    }

    /// Removes a skin's handle. Its data goes once no object wears it.
    pub fn remove_skin(&mut self, skin: SkinId) -> Result<()> {
        self.assets.geometries.remove_skin(skin)
    }

    /// Poses a skinned object. Giving the same pose again costs no GPU work.
    pub fn set_pose(&mut self, object: ObjectId, pose: Pose) -> Result<()> {
        let mesh = self.draws.parameters(self.draws.resolve(object)?).mesh;
        self.assets.geometries.set_pose(mesh, pose)
    }

    /// Where a mesh's newest vertices are.
    pub fn raster_mesh(&self, mesh: MeshId) -> Result<RasterDraw> {
        let geometries = &self.assets.geometries;
        Ok(geometries.raster(geometries.meshes.resolve(mesh.0)?))
    }

    /// Where an object's newest vertices are, in model space and at its level of detail. For a skinned object they are posed.
    pub fn raster_object(&self, object: ObjectId) -> Result<RasterDraw> {
        Ok(self.assets.geometries.raster(self.draws.drawn_mesh(self.draws.resolve(object)?)))
    }
}
