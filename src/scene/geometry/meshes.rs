//! Adding, replacing, deforming and removing meshes.

use super::{Geometries, Geometry, GpuMeshData, HostSlice, MeshData, host::checked_bounds};
use crate::{
    MeshId, Result, Scene,
    error::ensure,
    gpu::Transfers,
    plan::{GeomSig, GeomSlice},
};

/// Where a mesh comes from. Each of the three converts with `into()`.
#[derive(Clone, Debug)]
pub enum MeshSource<'a> {
    /// Checked, and copied into the pool.
    Cpu(MeshData<'a>),
    /// Decoded into the pool on the GPU.
    Gpu(GpuMeshData<'a>),
    /// Traced in place, in a scene with a [`HostLayout`](super::HostLayout).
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

impl Scene {
    /// Adds a mesh, which may be empty. Its BLAS is built once something draws it.
    pub fn add_mesh<'a>(&mut self, source: impl Into<MeshSource<'a>>) -> Result<MeshId> {
        let geometry = self.geometries.ingest(&mut self.transfers, &source.into())?;
        Ok(MeshId(self.geometries.insert_mesh(geometry)))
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
        let mesh = self.geometries.meshes.resolve(mesh.0)?;
        let new = self.geometries.ingest(&mut self.transfers, &source.into())?;
        let Geometries { all, meshes, .. } = &self.geometries;
        let old = &all[meshes[mesh].geometry];
        let in_place = old.posed.is_none() && overlap(&old.slice, &all[new].slice);
        self.switch_geometry(mesh, new, in_place);
        Ok(())
    }

    /// Gives a mesh new vertices for the same triangles: cloth, waves, the host's own skinning.
    ///
    /// From then on it has the upkeep of a skinned object: refits, the deform budget, and a
    /// previous pose for the denoiser. The counts and indices must stay as they were.
    pub fn deform_mesh<'a>(
        &mut self,
        mesh: MeshId,
        source: impl Into<MeshSource<'a>>,
    ) -> Result<()> {
        let (mesh, source) = (self.geometries.meshes.resolve(mesh.0)?, source.into());
        let geometries = &mut self.geometries;
        let current = geometries.meshes[mesh].geometry;
        let (had, given) = (geometries.all[current].slice, geometries.counts(&source)?);
        let had = (had.vertex_count.into(), had.sig.index_count.into());
        ensure!(
            had == given,
            "a mesh of {had:?} vertices and indices cannot deform to {given:?}: use `replace_mesh`"
        );

        if let Some(posed) = &geometries.all[current].posed {
            geometries.refill(&mut self.transfers, posed.source, &source)?;
            geometries.queue_pose(current);
        } else {
            // A copy, so that what is traced now stays whole.
            let fresh = geometries.ingest(&mut self.transfers, &source)?;
            let posed = geometries.add_posed(&mut self.transfers, fresh, None);
            geometries.release(fresh);
            self.switch_geometry(mesh, posed?, true);
        }
        Ok(())
    }

    /// Removes a mesh's handle. Its contents go once nothing draws them.
    pub fn remove_mesh(&mut self, mesh: MeshId) -> Result<()> {
        let mesh = self.geometries.meshes.revoke(mesh.0)?;
        self.give_slice_back(self.geometries.meshes[mesh].geometry);
        self.geometries.release_mesh(mesh);
        Ok(())
    }

    /// Whether the mesh's present contents could be traced as of the last `prepare`.
    pub fn is_built(&self, mesh: MeshId) -> Result<bool> {
        let meshes = &self.geometries.meshes;
        Ok(self.is_ready(meshes[meshes.resolve(mesh.0)?].geometry))
    }

    fn switch_geometry(&mut self, mesh: u32, new: u32, at_once: bool) {
        let Geometries { all, meshes, .. } = &mut self.geometries;
        let old = std::mem::replace(&mut meshes[mesh].geometry, new);
        all[new].is_urgent = at_once || all[old].is_urgent;
        all[new].mesh = mesh;
        self.rows.edit_all(&meshes[mesh].users);
        if at_once {
            self.give_slice_back(old);
        }
        self.geometries.release(old);
    }

    /// From now on the host may write over its slice, so it cannot stand in for anything.
    fn give_slice_back(&mut self, id: u32) {
        if self.geometries.host.is_some() {
            self.geometries.all[id].is_overwritten = true;
            self.edit_stand_ins(id);
        }
    }
}

fn overlap(a: &GeomSlice, b: &GeomSlice) -> bool {
    let pairs = [(a.vertices(), b.vertices()), (a.indices(), b.indices())];
    pairs.iter().any(|(a, b)| a.start.max(b.start) < a.end.min(b.end))
}

impl Geometries {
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
    fn ingest(&mut self, transfers: &mut Transfers, source: &MeshSource) -> Result<u32> {
        let (vertex_count, index_count) = self.counts(source)?;
        let (slice, bounds, written) = match source {
            MeshSource::Host(slice) => return Ok(self.insert(self.host_geometry(slice)?)),
            MeshSource::Cpu(data) => {
                self.pool.check(vertex_count, index_count)?;
                let (vertices, bounds) = data.pack_vertices()?;
                let mut indices = data.indices.checked_list(vertex_count as u32)?;
                let slice = self.pool.allocate(transfers, vertex_count, index_count)?;
                let GeomSig { vertex_offset, index_offset, .. } = slice.sig;
                indices.iter_mut().for_each(|index| *index += vertex_offset);
                let written = (self.pool.vertices.table.write(transfers, vertex_offset, &vertices))
                    .and_then(|()| {
                        self.pool.indices.table.write(transfers, index_offset, &indices)
                    });
                (slice, bounds, written)
            }
            MeshSource::Gpu(data) => {
                let bounds = checked_bounds(data.bounds)?;
                let slice = self.pool.allocate(transfers, vertex_count, index_count)?;
                (slice, bounds, data.decode(transfers, &self.pool, &slice))
            }
        };
        written.inspect_err(|_| self.pool.free(&slice))?;
        Ok(self.insert(Geometry { slice, bounds, ..Default::default() }))
    }

    /// Writes new vertices into geometry that only the pose kernel reads.
    fn refill(&mut self, transfers: &mut Transfers, id: u32, source: &MeshSource) -> Result<()> {
        let GeomSlice { sig, vertex_count } = self.all[id].slice;
        match source {
            MeshSource::Cpu(data) => self.pool.vertices.table.write(
                transfers,
                sig.vertex_offset,
                &data.pack_vertices()?.0,
            ),
            MeshSource::Gpu(data) => {
                let vertices_only =
                    GeomSlice { sig: GeomSig { index_count: 0, ..sig }, vertex_count };
                data.decode(transfers, &self.pool, &vertices_only)
            }
            MeshSource::Host(slice) => {
                let moved = self.host_geometry(slice)?.slice.sig;
                self.all[id].slice.sig = GeomSig { generation: sig.generation, ..moved };
                Ok(())
            }
        }
    }
}
