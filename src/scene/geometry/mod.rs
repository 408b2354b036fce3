//! Geometry: where its vertices live, and who still needs it.
//!
//! A mesh is a name for one geometry at a time. A geometry's triangles never change, so it has
//! one generation, and it lives while a mesh, a skin, a pose or the planner refers to it.

mod attribute;
pub(crate) mod decode;
mod host;
pub(crate) mod mesh_data;
mod meshes;
mod packer;
mod pool;
pub(crate) mod posing;
mod raster;
pub(crate) mod relay;
mod repack;
mod skins;
mod upload;

pub use attribute::{Attribute, Element};
pub use decode::{Decoder, GpuIndices, GpuMeshData};
use host::HostBuffers;
pub use host::{HostLayout, HostSlice};
pub use mesh_data::{Indices, MeshData, POOL_VERTEX_LAYOUT};
pub use meshes::MeshSource;
pub use packer::{MeshPacker, PackedMesh};
use pool::{PosedPool, SlicePool};
use posing::Posed;
pub use raster::RasterDraw;
use relay::Relay;
use rustc_hash::FxHashSet;
pub(super) use skins::MAX_JOINTS;
use skins::Skin;
pub use skins::{Influences, MorphTarget, Pose, SkinData};
use upload::{Target, Uploads};
use wgpu::BufferUsages;

use super::draws::Users;
use crate::{
    Result,
    accel::{Capacity, GeometryBuffers},
    error::{check_limit, ensure},
    gpu::{Gpu, Linker, Pipeline, Pool, Transfers, kernel},
    plan::{
        handle::Key,
        index::{GeometryIndex, IndexSet, MeshIndex, Row, SkinIndex},
        inputs::Geometry,
        ranges::Runs,
        registry::Registry,
    },
};

#[derive(Debug)]
pub(super) struct Mesh {
    pub geometry: GeometryIndex,
    /// The rows that draw it, as their own mesh or as a level of that.
    pub users: Users,
    pub levels: Option<Box<Levels>>,
}

/// A mesh's coarser levels of detail, each of which it keeps alive.
#[derive(Debug, Default)]
pub(super) struct Levels {
    pub meshes: Vec<MeshIndex>,
    /// The distance at which each begins.
    pub starts: Vec<f32>,
    /// The rows of the mesh that draw one of them.
    pub rows: FxHashSet<Row>,
}

impl Mesh {
    /// Its rows that draw a coarser level.
    pub fn coarsened(&self) -> impl Iterator<Item = Row> {
        self.levels.iter().flat_map(|levels| levels.rows.iter().copied())
    }
}

#[derive(Debug, Default)]
struct Stored {
    geometry: Geometry,
    /// The mesh that it is, or was, the geometry of.
    mesh: Option<MeshIndex>,
    /// If set, the slice is in the deformed buffer.
    posed: Option<Box<Posed>>,
    /// The value of `Geometries::frames` when it was added.
    added_after: u64,
}

/// Chooses how `rt_shared_vertex` and `rt_shared_index` read the shared buffers.
pub(super) fn link(linker: Linker, host_layout: Option<HostLayout>) -> Linker {
    match host_layout {
        Some(layout) => layout.link(linker).choose("chosen/geometry", "geometry/host"),
        None => linker.choose("chosen/geometry", "geometry/pool"),
    }
}

fn check_whole_triangles(index_count: u64) -> Result<()> {
    ensure!(index_count.is_multiple_of(3), "{index_count} indices do not make whole triangles");
    Ok(())
}

#[derive(Debug)]
pub(super) struct Geometries {
    pub meshes: Registry<MeshIndex, Mesh>,
    all: Registry<GeometryIndex, Stored>,
    skins: Registry<SkinIndex, Skin>,

    /// Stays empty if there is a `host`.
    pub pool: SlicePool,
    host: Option<HostBuffers>,
    posed_pool: PosedPool,
    skin_pool: Pool,
    pub capacity: Capacity,
    /// Of all geometry, as `capacity` counts them.
    triangles: u64,
    /// Since the last frame, something was added or freed, or the host replaced a buffer.
    has_changed: bool,

    uploads: Uploads,
    /// Counts calls of [`Geometries::upload`].
    frames: u64,
    relay: Relay,
    /// How indices have moved since the last frame, and whether they are those of posed geometry.
    index_moves: Vec<(Runs, bool)>,
    /// Posed geometry whose vertices lag behind its pose.
    unposed: IndexSet<GeometryIndex>,
    pose_kernel: Pipeline,
}

impl Geometries {
    pub fn new(gpu: &Gpu, host_layout: Option<HostLayout>, capacity: Capacity) -> Result<Self> {
        let host = host_layout.map(HostBuffers::new).transpose()?;
        let [pose_kernel] = kernel::compile(gpu, &posing::source(host_layout), ["rt_pose"])?;
        Ok(Self {
            meshes: Registry::new("mesh"),
            all: Registry::new("geometry"),
            skins: Registry::new("skin"),
            pool: SlicePool::new(gpu, capacity),
            host,
            posed_pool: PosedPool::new(gpu, capacity),
            skin_pool: Pool::new(
                gpu,
                "words of skin data",
                size_of::<u32>(),
                BufferUsages::empty(),
            ),
            capacity,
            triangles: 0,
            has_changed: false,
            uploads: Uploads::default(),
            frames: 0,
            relay: Relay::new(gpu)?,
            index_moves: Vec::new(),
            unposed: IndexSet::default(),
            pose_kernel,
        })
    }

    #[inline]
    pub fn get(&self, index: GeometryIndex) -> &Geometry {
        &self.all[index].geometry
    }

    /// The rows that draw it.
    pub fn users(&self, index: GeometryIndex) -> &Users {
        let mesh = self.all[index].mesh.and_then(|mesh| self.meshes.get(mesh));
        mesh.filter(|mesh| mesh.geometry == index).map_or(Users::NONE, |mesh| &mesh.users)
    }

    /// Whether a frame has seen it, and nothing draws it.
    pub fn needs_no_build(&self, index: GeometryIndex) -> bool {
        self.users(index).count() == 0 && self.all[index].added_after < self.frames
    }

    /// The geometry of a mesh, and that of its levels if any row draws one.
    pub fn with_levels(&self, mesh: MeshIndex) -> impl Iterator<Item = GeometryIndex> {
        let levels = self.meshes[mesh].levels.iter().filter(|levels| !levels.rows.is_empty());
        let meshes = levels.flat_map(|levels| levels.meshes.iter().copied()).chain([mesh]);
        meshes.map(|mesh| self.meshes[mesh].geometry)
    }

    pub fn buffers(&self) -> GeometryBuffers {
        let host = self.host.as_ref().and_then(|host| host.buffers.clone());
        GeometryBuffers {
            shared: host.unwrap_or_else(|| self.pool.buffers()),
            posed: self.posed_pool.buffers(),
        }
    }

    pub fn has_poses_to_write(&self) -> bool {
        !self.unposed.is_empty()
    }

    /// Whether the next frame has anything to do here.
    pub fn has_work(&self) -> bool {
        self.has_changed || self.has_poses_to_write()
    }

    pub fn pool_bytes(&self) -> u64 {
        let pools = [&self.pool.vertices, &self.pool.indices, &self.posed_pool.0, &self.skin_pool];
        pools.map(|pool| pool.table.buffer.size()).iter().sum()
    }

    /// Shrinks the pools that have room to give back.
    pub fn trim(&mut self, transfers: &mut Transfers) -> Result<()> {
        self.has_changed = false;
        let pools = [
            &mut self.pool.vertices,
            &mut self.pool.indices,
            &mut self.posed_pool.0,
            &mut self.skin_pool,
        ];
        pools.into_iter().try_for_each(|pool| pool.trim(transfers))
    }

    fn check_triangles(&self, index_count: u64) -> Result<()> {
        check_whole_triangles(index_count)?;
        check_limit("triangles in a mesh", index_count / 3, self.capacity.mesh_triangles)
    }

    /// Whether the back end could trace one more geometry beside all the others.
    fn check_room(&self, index_count: u64) -> Result<()> {
        let needed = self.triangles + index_count / 3 + 1;
        check_limit("triangles in the scene", needed, self.capacity.triangles)
    }

    /// Gives the geometry its generation. The caller holds the one reference.
    fn insert(&mut self, geometry: Geometry, posed: Option<Posed>) -> GeometryIndex {
        let stored =
            Stored { geometry, mesh: None, posed: posed.map(Box::new), added_after: self.frames };
        self.triangles += u64::from(geometry.slice.triangles()) + 1;
        let Key { index, stamp } = self.all.insert(stored);
        self.all[index].geometry.slice.sig.generation = stamp;
        self.has_changed = true;
        index
    }

    /// Takes over the caller's reference to `geometry`.
    fn insert_mesh(&mut self, geometry: GeometryIndex) -> Key<MeshIndex> {
        let mesh = self.meshes.insert(Mesh { geometry, users: Users::default(), levels: None });
        self.all[geometry].mesh = Some(mesh.index);
        mesh
    }

    #[inline]
    pub fn release_mesh(&mut self, mesh: MeshIndex) {
        let (mut next, mut levels) = (Some(mesh), Vec::new());
        while let Some(index) = next {
            if let Some(mesh) = self.meshes.release(index) {
                self.release(mesh.geometry);
                levels.extend(mesh.levels.into_iter().flat_map(|levels| levels.meshes));
            }
            next = levels.pop();
        }
    }

    pub fn retain(&mut self, index: GeometryIndex) {
        self.all.retain(index);
    }

    /// A freed range can be refilled at once, since uploads queue up behind earlier traces.
    pub fn release(&mut self, index: GeometryIndex) {
        let Some(Stored { geometry, posed, .. }) = self.all.release(index) else { return };
        self.triangles -= u64::from(geometry.slice.triangles()) + 1;
        self.has_changed = true;
        if let Some(posed) = posed {
            self.posed_pool.free(&geometry.slice);
            self.release(posed.source);
            posed.skin.into_iter().for_each(|skin| self.release_skin(skin));
        } else if self.host.is_none() {
            self.pool.free(&geometry.slice);
            self.uploads.cancel(Target::New(index));
            self.uploads.cancel(Target::Refill(index));
        }
    }
}
