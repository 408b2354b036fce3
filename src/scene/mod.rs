//! What the host talks to. It checks edits, stores assets and records a change set. Each frame
//! hands that to the planner, and the plan to a back end.

mod api;
pub(crate) mod atlas;
pub(crate) mod bindings;
mod descriptor;
mod draws;
mod emitters;
mod frame;
pub(crate) mod geometry;
pub(crate) mod materials;
mod stats;
pub(crate) mod tables;
mod textures;
mod wgsl;

use bindings::Bindings;
pub use descriptor::SceneDescriptor;
use draws::Draws;
pub use draws::Level;
pub(crate) use frame::SceneFrame;
use geometry::Geometries;
pub use geometry::{
    Attribute, Decoder, Element, GpuIndices, GpuMeshData, HostLayout, HostSlice, Indices,
    Influences, MeshData, MeshPacker, MeshSource, MorphTarget, POOL_VERTEX_LAYOUT, PackedMesh,
    Pose, RasterDraw, SkinData,
};
use materials::Materials;
pub use materials::{AlphaMode, Map, Material, Wrap};
pub use stats::{Limits, Stats};
use tables::Tables;
pub use textures::TextureData;
use textures::Textures;
pub use wgsl::Hooks;
pub(crate) use wgsl::{ShaderOptions, fog_hook, hook_function};

use crate::{
    Builder, Error, Indirect, Lack, Result, Tracer,
    accel::{Accel, AccelSettings, Capacity},
    gpu::{Gpu, Transfers},
    lighting::{Lighting, cache},
    plan::{
        changes::ChangeSet,
        handle::Stamps,
        planner::{Planner, PlannerSettings},
    },
};

/// A world that rays can be traced through.
///
/// Edit it at any time. Edits take effect at the next [`Scene::prepare`], whose cost follows what
/// changed. An edit that returns an error has changed nothing.
#[derive(Debug)]
pub struct Scene {
    gpu: Gpu,
    /// With `tracer` and `builder` resolved.
    settings: SceneDescriptor,

    assets: Assets,
    draws: Draws,
    lighting: Lighting,
    changes: ChangeSet,

    planner: Planner,
    accel: Accel,
    transfers: Transfers,
    tables: Tables,
    bindings: Bindings,

    /// Tells this scene's frames from another's.
    id: u64,
    /// The last frame that changed anything a ray can see.
    changed_in: u64,
    /// What ended the scene.
    failure: Option<Error>,
}

/// What draws refer to.
#[derive(Debug)]
struct Assets {
    geometries: Geometries,
    materials: Materials,
    textures: Textures,
}

impl Scene {
    /// An empty scene under a black sky. It compiles all of its own kernels here, on any thread.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the device was not requested with our
    /// [`Requirements`](crate::Requirements), or cannot serve a forced tracer or builder.
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        descriptor: SceneDescriptor,
    ) -> Result<Self> {
        Self::on(Gpu::new(device, queue), descriptor)
    }

    /// As [`Scene::new`]. The scene's pipelines, and those of all that is compiled for it, go
    /// through `cache`.
    pub fn with_pipeline_cache(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        descriptor: SceneDescriptor,
        cache: &wgpu::PipelineCache,
    ) -> Result<Self> {
        let mut gpu = Gpu::new(device, queue);
        gpu.pipeline_cache = Some(cache.clone());
        Self::on(gpu, descriptor)
    }

    fn on(gpu: Gpu, descriptor: SceneDescriptor) -> Result<Self> {
        let lacks = |lack| gpu.lacks(lack);
        let tracer = descriptor.tracer.resolve(gpu.features, descriptor.builder).map_err(lacks)?;
        let builder = descriptor.builder.resolve(tracer, gpu.backend).map_err(lacks)?;
        tracer.check_limits(&gpu.device.limits()).map_err(lacks)?;
        if descriptor.indirect == Indirect::Traced && gpu.max_buffer_bytes < cache::BYTES {
            return Err(lacks(Lack::Limit("max_storage_buffer_binding_size")));
        }
        let settings = SceneDescriptor { tracer, builder, ..descriptor };
        let SceneDescriptor { mode, memory_cap, compaction, host_layout, .. } = settings;

        gpu.checked(|| {
            let checks_input = host_layout.is_some();
            let accel_settings = AccelSettings { builder, checks_input, memory_cap, compaction };
            let (accel, tables) = (Accel::new(&gpu, accel_settings)?, Tables::new(&gpu));
            let Capacity { instances: instance_limit, capped_bytes, .. } = accel.capacity();
            let memory_cap = memory_cap.map(|cap| cap.min(capped_bytes));
            let capabilities = accel.capabilities();
            let planner_settings =
                PlannerSettings { mode, memory_cap, compaction, capabilities, instance_limit };
            let planner = Planner::new(planner_settings, accel.sizes())?;
            let assets = Assets {
                geometries: Geometries::new(&gpu, host_layout, accel.capacity())?,
                materials: Materials::new(tables.material_limit()),
                textures: Textures::new(&gpu, settings.max_textures)?,
            };
            Ok(Self {
                gpu: gpu.clone(),
                settings,
                draws: Draws::new(planner.instance_limit()),
                lighting: Lighting::new(&gpu, settings.indirect, tables.light_limit())?,
                changes: ChangeSet::default(),
                transfers: Transfers::new(&gpu),
                bindings: Bindings::new(&gpu, ShaderOptions::new(&settings, &assets.textures)),
                id: Stamps::default().next(),
                changed_in: 0,
                failure: None,
                assets,
                planner,
                accel,
                tables,
            })
        })
    }

    /// The tracer in use, never `Auto`.
    pub fn tracer(&self) -> Tracer {
        self.settings.tracer
    }

    /// The builder in use, never `Auto`.
    pub fn builder(&self) -> Builder {
        self.settings.builder
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.gpu
    }
}
