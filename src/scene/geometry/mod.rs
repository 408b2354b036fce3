//! Geometry: where its vertices live, and who still needs it.
//!
//! A mesh is a name for one geometry at a time. A geometry's triangles never change, so it has
//! one signature, and it lives while a mesh, a skin, a pose or a BLAS refers to it.

mod attribute;
pub(super) mod decode;
mod host;
pub(super) mod mesh_data;
mod meshes;
pub(super) mod posing;
mod raster;
mod skins;

pub use attribute::{Attribute, Element};
pub use decode::{Decoder, GpuIndices, GpuMeshData};
use host::HostBuffers;
pub use host::{HostLayout, HostSlice};
use mesh_data::PackedVertex;
pub use mesh_data::{Indices, MeshData, POOL_VERTEX_LAYOUT};
pub use meshes::MeshSource;
pub(super) use posing::Posed;
pub use raster::RasterDraw;
use rustc_hash::FxHashMap;
pub(super) use skins::MAX_JOINTS;
use skins::Skin;
pub use skins::{Influences, MorphTarget, Pose, SkinData};
use wgpu::BufferUsages;

use super::{Registry, draws::Users};
use crate::{
    Result,
    accel::{GeometryInput, Sizes},
    error::check_limit,
    gpu::{Gpu, Kernel, Pool, Transfers, Wgsl, shader},
    plan::{GeomSig, GeomSlice, handle::Key, matrix::Sphere},
};

#[derive(Debug)]
pub(super) struct Mesh {
    pub geometry: u32,
    pub users: Users,
}

#[derive(Debug, Default)]
pub(super) struct Geometry {
    pub slice: GeomSlice,
    pub bounds: Sphere,
    /// If set, the slice is in the deformed buffers.
    pub posed: Option<Box<Posed>>,
    /// The mesh that it is, or was, the geometry of.
    pub mesh: u32,
    /// Rows that want to trace it, as of the last topology refresh.
    pub claims: u32,
    /// Rows that trace it, or would if they were not hidden.
    pub shown_by: u32,
    /// Its predecessor cannot stand in for it, so it is built outside the budget.
    pub is_urgent: bool,
    /// The host may have written over its slice, so it cannot stand in for a successor.
    pub is_overwritten: bool,
    pub sizes: Option<Sizes>,
    /// Its distance from the viewer, and the frame in which that was measured.
    pub distance: (f32, u64),
}

fn add_vertex_source(wgsl: &mut Wgsl) -> &mut Wgsl {
    wgsl.constants(&[("RT_MAX_COORDINATE", crate::MAX_COORDINATE as u32)])
        .add(shader!("geometry/vertex"))
}

/// Declares `rt_shared_vertex` and `rt_shared_index`, which read `rt_vertices` and `rt_indices`.
pub(super) fn add_source(wgsl: &mut Wgsl, host_layout: Option<HostLayout>) {
    add_vertex_source(wgsl);
    match host_layout {
        Some(layout) => layout.add_source(wgsl),
        None => _ = wgsl.add(shader!("geometry/pool")),
    }
}

/// A vertex pool and an index pool that slices span together.
#[derive(Debug)]
pub(super) struct SlicePool {
    pub vertices: Pool,
    pub indices: Pool,
}

impl SlicePool {
    fn new(gpu: &Gpu, [vertices, indices]: [&'static str; 2]) -> Self {
        let input = BufferUsages::BLAS_INPUT;
        let mut vertices =
            Pool::new(gpu, vertices, size_of::<PackedVertex>(), input | BufferUsages::VERTEX);
        // wgpu holds a BLAS's highest index against this limit.
        vertices.table.limit =
            vertices.table.limit.min(gpu.device.limits().max_blas_primitive_count);
        let index_bytes = crate::skinned_index_buffer_bytes(1) as usize;
        Self {
            vertices,
            indices: Pool::new(gpu, indices, index_bytes, input | BufferUsages::INDEX),
        }
    }

    fn check(&self, vertices: u64, indices: u64) -> Result<()> {
        self.vertices.check(vertices).and(self.indices.check(indices))
    }

    fn allocate(
        &mut self,
        transfers: &mut Transfers,
        vertices: u64,
        indices: u64,
    ) -> Result<GeomSlice> {
        self.check(vertices, indices)?;
        self.vertices.reserve(transfers, vertices)?;
        self.indices.reserve(transfers, indices)?;
        let (vertex_count, index_count) = (vertices as u32, indices as u32);
        let vertex_offset = self.vertices.ranges.allocate(vertex_count);
        let index_offset = self.indices.ranges.allocate(index_count);
        let sig = GeomSig { vertex_offset, index_offset, index_count, ..Default::default() };
        Ok(GeomSlice { sig, vertex_count })
    }

    fn free(&mut self, slice: &GeomSlice) {
        self.vertices.ranges.free(slice.vertices());
        self.indices.ranges.free(slice.indices());
    }

    fn input(&self) -> GeometryInput {
        GeometryInput {
            vertices: self.vertices.table.buffer.clone(),
            stride: size_of::<PackedVertex>() as u64,
            indices: self.indices.table.buffer.clone(),
            index_format: wgpu::IndexFormat::Uint32,
        }
    }
}

#[derive(Debug)]
pub(super) struct Geometries {
    pub meshes: Registry<Mesh>,
    pub all: Registry<Geometry>,
    by_generation: FxHashMap<u64, u32>,
    skins: Registry<Skin>,

    /// Stays empty if there is a `host`.
    pub pool: SlicePool,
    host: Option<HostBuffers>,
    posed_pool: SlicePool,
    skin_pool: Pool,
    pub triangle_limit: u32,
    /// A pool may have room to give back, or the host replaced a buffer.
    pub buffers_changed: bool,

    /// Posed geometry whose vertices lag behind its pose.
    pub unposed: Vec<Key>,
    /// Posed geometry whose BLAS lags behind its vertices.
    pub lagging: Vec<Key>,
    /// Compiled when the first posed geometry is made.
    pub pose_kernel: Option<Kernel>,
}

impl Geometries {
    pub fn new(gpu: &Gpu, host_layout: Option<HostLayout>) -> Result<Self> {
        Ok(Self {
            meshes: Registry::new("mesh"),
            all: Registry::new("geometry"),
            by_generation: FxHashMap::default(),
            skins: Registry::new("skin"),
            pool: SlicePool::new(gpu, ["pool vertices", "pool indices"]),
            host: host_layout.map(HostBuffers::new).transpose()?,
            posed_pool: SlicePool::new(gpu, ["posed vertices", "posed indices"]),
            skin_pool: Pool::new(
                gpu,
                "words of skin data",
                size_of::<u32>(),
                BufferUsages::empty(),
            ),
            triangle_limit: gpu.device.limits().max_blas_primitive_count,
            buffers_changed: false,
            unposed: Vec::new(),
            lagging: Vec::new(),
            pose_kernel: None,
        })
    }

    /// The shared buffers, and then the deformed ones.
    pub fn inputs(&self) -> [GeometryInput; 2] {
        let host = self.host.as_ref().and_then(|host| host.input.clone());
        [host.unwrap_or_else(|| self.pool.input()), self.posed_pool.input()]
    }

    pub fn has_posed(&self) -> bool {
        self.posed_pool.indices.ranges.end() > 0
    }

    pub fn pools(&self) -> impl Iterator<Item = &Pool> {
        let (shared, posed) = (&self.pool, &self.posed_pool);
        [&shared.vertices, &shared.indices, &posed.vertices, &posed.indices, &self.skin_pool]
            .into_iter()
    }

    pub fn trim(&mut self, transfers: &mut Transfers) -> Result<()> {
        let (shared, posed) = (&mut self.pool, &mut self.posed_pool);
        let pools =
            [&mut shared.vertices, &mut shared.indices, &mut posed.vertices, &mut posed.indices];
        self.buffers_changed = false;
        pools.into_iter().chain([&mut self.skin_pool]).try_for_each(|pool| pool.trim(transfers))
    }

    pub fn find(&self, sig: &GeomSig) -> Option<u32> {
        self.by_generation.get(&sig.generation).copied()
    }

    /// The rows that want geometry `id`.
    pub fn users(&self, id: u32) -> &Users {
        let mesh = self.meshes.get(self.all[id].mesh).filter(|mesh| mesh.geometry == id);
        mesh.map_or(Users::NONE, |mesh| &mesh.users)
    }

    fn check_triangles(&self, index_count: u64) -> Result<()> {
        crate::error::ensure!(
            index_count.is_multiple_of(3),
            "{index_count} indices do not make whole triangles"
        );
        check_limit("triangles in a mesh", index_count / 3, self.triangle_limit)
    }

    /// Gives the geometry its generation. The caller holds the one reference.
    fn insert(&mut self, geometry: Geometry) -> u32 {
        let Key { index, stamp } = self.all.insert(geometry);
        self.all[index].slice.sig.generation = stamp;
        self.by_generation.insert(stamp, index);
        index
    }

    /// Takes over the caller's reference to `geometry`.
    fn insert_mesh(&mut self, geometry: u32) -> Key {
        let mesh = self.meshes.insert(Mesh { geometry, users: Users::default() });
        self.all[geometry].mesh = mesh.index;
        mesh
    }

    pub fn release_mesh(&mut self, mesh: u32) {
        if let Some(mesh) = self.meshes.release(mesh) {
            self.release(mesh.geometry);
        }
    }

    /// A freed range can be refilled at once, since uploads queue up behind earlier traces.
    pub fn release(&mut self, id: u32) {
        let Some(Geometry { slice, posed, .. }) = self.all.release(id) else { return };
        self.by_generation.remove(&slice.sig.generation);
        self.buffers_changed = true;
        if let Some(posed) = posed {
            self.posed_pool.free(&GeomSlice { vertex_count: 2 * slice.vertex_count, ..slice });
            self.release(posed.source);
            posed.skin.into_iter().for_each(|skin| self.release_skin(skin));
        } else if self.host.is_none() {
            self.pool.free(&slice);
        }
    }
}
