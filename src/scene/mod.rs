//! What the host talks to. Edits are checked and noted here; `frame` turns them into GPU work.

mod bindings;
mod descriptor;
mod draws;
mod frame;
mod geometry;
mod registry;
mod shading;
mod stats;
mod wgsl;

use bindings::Bindings;
pub use descriptor::{Budget, SceneDescriptor};
use draws::Rows;
use geometry::Geometries;
pub use geometry::{
    Attribute, Decoder, Element, GpuIndices, GpuMeshData, HostLayout, HostSlice, Indices,
    Influences, MeshData, MeshSource, MorphTarget, POOL_VERTEX_LAYOUT, Pose, RasterDraw, SkinData,
};
use glam::{DVec3, Vec3};
use registry::Registry;
pub use shading::{AlphaMode, Environment, Light, Map, Material, TextureData, Wrap};
use shading::{Lighting, Materials, Textures};
pub use stats::{Limits, Stats, Totals};
pub use wgsl::Hooks;
pub(crate) use wgsl::{ShaderOptions, forward};

/// What the shader tests compare with WGSL.
#[cfg(test)]
pub(crate) mod shader_types {
    pub(crate) use super::{
        draws::scatter::{Motion, MoveOrder, RowOrder, ScatterHeader, SlideOrder, scatter_source},
        geometry::{
            decode::{DecodeOrders, decode_source},
            mesh_data::PackedVertex,
            posing::{PoseJob, pose_source},
        },
        shading::{
            lights::LightingHeader,
            materials::{MapRow, MaterialRow},
        },
    };
}

use crate::{
    Builder, Error, Result, RtDynamicMode, Tracer,
    accel::Accel,
    error::{check_numbers, ensure},
    gpu::{Gpu, Transfers},
    support::check_limits,
};

/// A world that rays can be traced through.
///
/// Edit it at any time. Edits take effect at the next [`Scene::prepare`], whose cost follows what
/// changed. A call that returns an error has changed nothing.
#[derive(Debug)]
pub struct Scene {
    pub(crate) gpu: Gpu,
    /// With `tracer` and `builder` resolved.
    settings: SceneDescriptor,
    transfers: Transfers,

    geometries: Geometries,
    rows: Rows,
    clusters: Registry<draws::Cluster>,
    /// The objects that stand for the last list given to `sync`.
    synced: Vec<crate::ObjectId>,
    materials: Materials,
    textures: Textures,
    lighting: Lighting,
    origin: DVec3,
    viewer: Vec3,

    pub(crate) frame: frame::Frame,
    accel: Accel,
    bindings: Bindings,
}

impl Scene {
    /// An empty scene under a black sky.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the device was not requested with our
    /// [`Requirements`](crate::Requirements), or cannot serve a forced tracer or builder.
    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        descriptor: SceneDescriptor,
    ) -> Result<Self> {
        let gpu = Gpu::new(device, queue);
        let tracer = descriptor.tracer.resolve(gpu.features).map_err(|lack| gpu.lacks(lack))?;
        let builder = descriptor.builder.resolve(gpu.backend).map_err(|lack| gpu.lacks(lack))?;
        check_limits(&device.limits()).map_err(|lack| gpu.lacks(lack))?;
        let compaction = match descriptor.mode {
            // These never swap a BLAS for its copy.
            RtDynamicMode::Off | RtDynamicMode::Rebuild => crate::Compaction::Never,
            RtDynamicMode::Auto | RtDynamicMode::Tlas => descriptor.compaction,
        };
        let settings = SceneDescriptor { tracer, builder, compaction, ..descriptor };

        let mut scene = gpu.checked(|| {
            let textures = Textures::new(&gpu, settings.max_textures);
            Ok(Self {
                gpu: gpu.clone(),
                transfers: Transfers::new(&gpu),
                geometries: Geometries::new(&gpu, settings.host_layout)?,
                rows: Rows::new(&gpu)?,
                clusters: Registry::new("cluster"),
                synced: Vec::new(),
                materials: Materials::new(&gpu),
                lighting: Lighting::new(&gpu),
                origin: DVec3::ZERO,
                viewer: Vec3::ZERO,
                frame: frame::Frame::new(),
                accel: Accel::new(&gpu, builder, compaction)?,
                bindings: Bindings::new(&gpu, tracer, &textures),
                textures,
                settings,
            })
        })?;
        if let Some(cap) = settings.memory_cap {
            scene.limit_instances(cap)?;
        }
        Ok(scene)
    }

    /// The tracer in use, never `Auto`.
    pub fn tracer(&self) -> Tracer {
        self.settings.tracer
    }

    /// The builder in use, never `Auto`.
    pub fn builder(&self) -> Builder {
        self.settings.builder
    }

    /// Changes how much each frame may build.
    pub fn set_budget(&mut self, budget: Budget) {
        self.settings.budget = budget;
    }

    /// Says where the viewer is, relative to the origin. What is nearest is built first and
    /// evicted last, in view or not.
    pub fn set_viewer(&mut self, position: impl Into<[f32; 3]>) -> Result<()> {
        let position = position.into();
        check_numbers("viewer position", 0, &position)?;
        if std::mem::replace(&mut self.viewer, position.into()) != self.viewer {
            self.frame.ranking_changed_in = self.frame.number + 1;
        }
        Ok(())
    }

    /// The point in the world that all matrices and positions are relative to.
    pub fn origin(&self) -> [f64; 3] {
        self.origin.into()
    }

    /// The point that rays, and positions in WGSL, are relative to. It is [`Scene::origin`] as of
    /// the last `prepare`, unless [`RtDynamicMode::Off`] or the memory cap held that frame back.
    pub fn traced_origin(&self) -> [f64; 3] {
        self.frame.traced_origin.into()
    }

    /// Moves the origin. Everything in the scene stays where it is in the world, with no error
    /// building up and no BLAS rebuilt; matrices given from now on are relative to the new one.
    pub fn set_origin(&mut self, origin: impl Into<[f64; 3]>) -> Result<()> {
        let origin = DVec3::from(origin.into());
        ensure!(
            origin.abs().cmple(DVec3::splat(1e18)).all(),
            "the origin {origin} is not finite, or is beyond 1e18"
        );
        if origin != self.origin {
            self.rebase(origin);
            self.viewer = (self.viewer.as_dvec3() + self.origin - origin).as_vec3();
            self.origin = origin;
        }
        Ok(())
    }

    /// The layout of [`Scene::bind_group`]. It never changes.
    pub fn bind_group_layout(&self) -> &wgpu::BindGroupLayout {
        &self.bindings.layout
    }

    /// The bindings that [`Scene::tracing_wgsl`] and [`Scene::shading_wgsl`] declare.
    ///
    /// They are for `encoder` alone, and everything they reach lives until its commands have run.
    /// Fetch them after each `prepare`, and submit those commands before the next frame's builds.
    pub fn bind_group(&self, encoder: &wgpu::CommandEncoder) -> Result<&wgpu::BindGroup> {
        self.frame.failure.clone().map_or(Ok(()), Err)?;
        let lease = self.accel.retirement.lease();
        encoder.on_submitted_work_done(move || drop(lease));
        self.bindings.group.as_ref().ok_or(Error::NotPrepared)
    }

    /// The stages in which [`Hooks`] run. Their bindings must be visible to all of these.
    pub fn shader_stages(&self) -> wgpu::ShaderStages {
        bindings::stages(self.tracer())
    }
}
