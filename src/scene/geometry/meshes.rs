//! Adding, replacing, deforming and removing meshes.

use bytemuck::cast_slice;

use super::{
    Geometries, GpuMeshData, HostSlice, MeshData, host::checked_bounds, repack::Destination,
    upload::Target,
};
use crate::{
    GeomSig, MeshId, Result,
    error::ensure,
    gpu::Transfers,
    plan::{
        GeomSlice,
        changes::ChangeSet,
        index::{GeometryIndex, MeshIndex},
        inputs::{Contents, Geometry},
    },
};

/// Where a mesh comes from. Each of the three converts with `into()`, as does a
/// [`PackedMesh`](super::PackedMesh).
#[derive(Clone, Debug)]
pub enum MeshSource<'a> {
    /// Checked, and copied into the pool.
    Cpu(MeshData<'a>),
    /// Decoded into the pool on the GPU.
    Gpu(GpuMeshData<'a>),
    /// Read in place, in a scene with a [`HostLayout`](super::HostLayout).
    Host(HostSlice),
}

impl<'a> From<MeshData<'a>> for MeshSource<'a> {
    fn from(data: MeshData<'a>) -> Self {
        Self::Cpu(data)
    }
}

impl<'a> From<GpuMeshData<'a>> for MeshSource<'a> {
    fn from(data: GpuMeshData<'a>) -> Self {
        Self::Gpu(data)
    }
}

impl From<HostSlice> for MeshSource<'_> {
    fn from(slice: HostSlice) -> Self {
        Self::Host(slice)
    }
}

fn overlap(a: &GeomSlice, b: &GeomSlice) -> bool {
    let pairs = [(a.vertices(), b.vertices()), (a.indices(), b.indices())];
    pairs.iter().any(|(a, b)| a.start.max(b.start) < a.end.min(b.end))
}

impl Geometries {
    pub fn add_mesh(&mut self, source: &MeshSource, transfers: &mut Transfers) -> Result<MeshId> {
        let geometry = self.ingest(source, transfers)?;
        Ok(MeshId(self.insert_mesh(geometry)))
    }

    pub fn replace_mesh(
        &mut self,
        mesh: MeshId,
        source: &MeshSource,
        transfers: &mut Transfers,
        changes: &mut ChangeSet,
    ) -> Result<()> {
        let mesh = self.meshes.resolve(mesh.0)?;
        let new = self.ingest(source, transfers)?;
        self.switch_geometry(mesh, new, self.get(new).slice, changes);
        Ok(())
    }

    pub fn deform_mesh(
        &mut self,
        mesh: MeshId,
        source: &MeshSource,
        transfers: &mut Transfers,
        changes: &mut ChangeSet,
    ) -> Result<()> {
        let mesh = self.meshes.resolve(mesh.0)?;
        let current = self.meshes[mesh].geometry;
        let (slice, given) = (self.get(current).slice, self.counts(source)?);
        let had = (slice.vertex_count.into(), slice.sig.index_count.into());
        ensure!(
            had == given,
            "a mesh of {had:?} vertices and indices cannot deform to {given:?}: use `replace_mesh`"
        );
        if self.all[current].posed.is_some() {
            return self.refill(current, source, transfers);
        }

        // A copy, so that what is traced now stays whole.
        let fresh = self.ingest(source, transfers)?;
        let (posed, written) = (self.add_posed(fresh, None, transfers), self.get(fresh).slice);
        self.release(fresh);
        let posed = posed?;
        if let (MeshSource::Cpu(data), Some(posed)) = (source, &mut self.all[posed].posed) {
            posed.indices = data.indices.checked_list(slice.vertex_count).ok();
        }
        self.switch_geometry(mesh, posed, written, changes);
        Ok(())
    }

    pub fn remove_mesh(&mut self, mesh: MeshId, changes: &mut ChangeSet) -> Result<()> {
        let mesh = self.meshes.revoke(mesh.0)?;
        let geometry = self.meshes[mesh].geometry;
        if self.is_hosts(geometry) {
            (self.all[geometry].geometry.contents, changes.contents_changed) =
                (Contents::Surrendered, true);
        }
        self.release_mesh(mesh);
        Ok(())
    }

    fn is_hosts(&self, geometry: GeometryIndex) -> bool {
        self.host.is_some() && self.all[geometry].posed.is_none()
    }

    /// `written` is where the new contents were given.
    fn switch_geometry(
        &mut self,
        mesh: MeshIndex,
        new: GeometryIndex,
        written: GeomSlice,
        changes: &mut ChangeSet,
    ) {
        let old = std::mem::replace(&mut self.meshes[mesh].geometry, new);
        self.all[new].mesh = Some(mesh);
        // New bounds may change the level of a row that draws a coarser one.
        changes.edited.extend(self.meshes[mesh].users.rows().chain(self.meshes[mesh].coarsened()));
        if self.is_hosts(old) && overlap(&self.get(old).slice, &written) {
            (self.all[old].geometry.contents, changes.contents_changed) =
                (Contents::Rewritten, true);
        }
        self.release(old);
    }

    /// The vertices and indices of a source that suits this scene.
    fn counts(&self, source: &MeshSource) -> Result<(u64, u64)> {
        let (vertices, indices) = match source {
            MeshSource::Cpu(data) => {
                let vertices = data.positions.len() as u64;
                (vertices, data.indices.count(vertices)?)
            }
            MeshSource::Gpu(data) => (data.vertex_count.into(), data.index_count()?),
            MeshSource::Host(slice) => {
                return Ok((slice.vertices.len() as u64, slice.indices.len() as u64));
            }
        };
        ensure!(
            self.host.is_none(),
            "a scene with a `host_layout` has no pool: give it a `HostSlice`"
        );
        self.check_triangles(indices)?;
        Ok((vertices, indices))
    }

    /// Makes a geometry, whose one reference the caller holds.
    fn ingest(&mut self, source: &MeshSource, transfers: &mut Transfers) -> Result<GeometryIndex> {
        let (vertex_count, index_count) = self.counts(source)?;
        self.check_room(index_count)?;
        let (slice, bounds, upload) = match source {
            MeshSource::Host(slice) => return Ok(self.insert(self.host_geometry(slice)?, None)),
            MeshSource::Cpu(data) => {
                self.pool.check(vertex_count, index_count)?;
                let (vertices, bounds) = data.pack_vertices()?;
                let mut indices = data.indices.checked_list(vertex_count as u32)?;
                let slice = self.allocate(vertex_count, index_count, transfers)?;
                indices.iter_mut().for_each(|index| *index += slice.sig.vertex_offset);
                let upload =
                    self.uploads.stage([cast_slice(&vertices), cast_slice(&indices)], transfers);
                (slice, bounds, upload.inspect_err(|_| self.pool.free(&slice))?)
            }
            MeshSource::Gpu(data) => {
                let bounds = checked_bounds(data.bounds)?;
                let upload = data.prepare(&transfers.gpu, &self.pool, index_count as u32)?;
                (self.allocate(vertex_count, index_count, transfers)?, bounds, upload)
            }
        };
        let index = self.insert(Geometry { slice, bounds, ..Default::default() }, None);
        self.uploads.insert(Target::New(index), upload);
        Ok(index)
    }

    fn allocate(
        &mut self,
        vertices: u64,
        indices: u64,
        transfers: &mut Transfers,
    ) -> Result<GeomSlice> {
        self.pool.check(vertices, indices)?;
        if self.pool.is_too_fragmented(vertices, indices) {
            transfers
                .gpu
                .clone()
                .checked(|| self.repack_shared(Destination::SameBuffer, transfers))?;
        }
        self.pool.allocate(transfers, vertices, indices)
    }

    /// Gives new vertices to the source of deformed geometry, which only the pose kernel reads.
    fn refill(
        &mut self,
        deformed: GeometryIndex,
        source: &MeshSource,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let posed = self.all[deformed].posed.as_deref().expect("the caller has checked");
        let target = posed.source;
        match source {
            MeshSource::Cpu(data) => {
                if !posed.indices.as_ref().is_some_and(|indices| data.indices.matches(indices)) {
                    data.indices.checked_list(self.get(target).slice.vertex_count)?;
                    ensure!(
                        posed.indices.is_none(),
                        "a deformed mesh must keep its indices: use `replace_mesh`"
                    );
                }
                let upload =
                    self.uploads.stage([cast_slice(&data.pack_vertices()?.0), &[]], transfers)?;
                self.uploads.insert(Target::Refill(target), upload);
            }
            MeshSource::Gpu(data) => {
                let upload = data.prepare(&transfers.gpu, &self.pool, 0)?;
                self.uploads.insert(Target::Refill(target), upload);
            }
            MeshSource::Host(slice) => {
                let moved = self.host_geometry(slice)?.slice.sig;
                let sig = &mut self.all[target].geometry.slice.sig;
                *sig = GeomSig { generation: sig.generation, ..moved };
            }
        }
        self.unposed.insert(deformed);
        Ok(())
    }
}
