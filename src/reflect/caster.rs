//! Tracing lists of the host's own rays, with any tracer: for picking, sound or tests.

use bytemuck::{Pod, Zeroable};
use wgpu::BufferSlice;

use super::{Compiler, launcher::Launcher};
use crate::{
    Hooks, Result, Scene,
    error::{check_limit, ensure},
    gpu::{Command, Pipeline, SharedGroups, Source},
    scene::ShaderOptions,
};

/// The most rays in a cast: what one launch can hold.
const MAX_RAYS: u64 = 1 << 26;
/// A batch is a multiple of this many rays, so that the next one's offsets are aligned.
const BATCH_ALIGNMENT: u64 = 256;

/// One element of the list that [`RayCaster::cast`] reads.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Ray {
    /// Relative to [`Scene::traced_origin`].
    pub origin: [f32; 3],
    /// Nearer hits are ignored.
    pub near: f32,
    /// Of any length but zero.
    pub direction: [f32; 3],
    /// Farther hits are ignored. It must be finite.
    pub far: f32,
}

impl Ray {
    /// A ray with no end.
    pub fn new(origin: impl Into<[f32; 3]>, direction: impl Into<[f32; 3]>) -> Self {
        Self { origin: origin.into(), near: 0.0, direction: direction.into(), far: 1e30 }
    }
}

/// One element of the list that [`RayCaster::cast`] writes. What its [`Cast`] leaves out is zero.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Hit {
    /// Negative for a miss, and for every [`Cast::Shadow`].
    pub distance: f32,
    /// The draw's own word.
    pub user: u32,
    /// The triangle's number in its mesh.
    pub triangle: u32,
    /// 1 for a front face.
    pub is_front: u32,
    /// The shading normal, on the side that was hit.
    pub normal: [f32; 3],
    /// The share of light that gets along the ray.
    pub transmittance: f32,
    /// With its maps and vertex colours.
    pub base_color: [f32; 4],
    /// The weights of the triangle's three corners.
    pub barycentrics: [f32; 3],
    /// The instance's row of the entry table. [`Scene::draw_at`] tells whose it is.
    pub row: u32,
}

/// What a [`RayCaster`] finds out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// What a reflection ray would hit: distance, user word, row, triangle and side.
    Closest,
    /// That, with the normal and base colour.
    Surface,
    /// The transmittance alone, as a shadow ray would find it.
    Shadow,
}

/// Traces a buffer of [`Ray`]s into a buffer of [`Hit`]s.
#[derive(Debug)]
pub struct RayCaster {
    device: wgpu::Device,
    options: ShaderOptions,
    pipeline: Pipeline,
}

pub(super) fn source(options: &ShaderOptions, cast: Cast) -> Result<Source> {
    let linker =
        Launcher::new(options.tracer).link(options.linker(0, &Hooks::default())?).constants(
            "generated/cast",
            &[
                ("RT_CAST", cast as u32),
                ("RT_CAST_SURFACE", Cast::Surface as u32),
                ("RT_CAST_SHADOW", Cast::Shadow as u32),
            ],
        );
    Ok(linker.link("trace/cast"))
}

impl Compiler {
    /// As [`RayCaster::new`].
    pub fn ray_caster(&self, cast: Cast) -> Result<RayCaster> {
        let Self { gpu, options, casting_layout, .. } = self;
        gpu.checked(|| {
            let shader = source(options, cast)?.compile(gpu, "trace/cast")?;
            let shared = SharedGroups { scene: Some(casting_layout), host: None };
            let pipeline = Launcher::new(options.tracer).pipeline(gpu, &shader, &shared, &[]);
            Ok(RayCaster { device: gpu.device.clone(), options: *options, pipeline })
        })
    }
}

impl RayCaster {
    /// Compiles a caster for `scene`, and for any other that was made with the same descriptor.
    pub fn new(scene: &Scene, cast: Cast) -> Result<Self> {
        Compiler::new(scene).ray_caster(cast)
    }

    /// Records a trace of every ray in `rays`. Both buffers need the usage `STORAGE`.
    pub fn cast(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        rays: BufferSlice,
        hits: BufferSlice,
    ) -> Result<()> {
        let gpu = scene.gpu();
        ensure!(
            scene.shader_options() == self.options && gpu.device == self.device,
            "this `RayCaster` was compiled for a scene with another device or descriptor"
        );
        let shared = SharedGroups { scene: Some(scene.casting_group()?), host: None };
        ensure!(rays.buffer() != hits.buffer(), "rays and hits need a buffer each");
        let [ray_bytes, hit_bytes] = [size_of::<Ray>() as u64, size_of::<Hit>() as u64];
        let count = rays.size() / ray_bytes;
        check_limit("rays in one cast", count, (hits.size() / hit_bytes).min(MAX_RAYS))?;

        // The buffers may be larger than one binding can be.
        let batch = gpu.max_buffer_bytes / hit_bytes / BATCH_ALIGNMENT * BATCH_ALIGNMENT;
        let trace_batch = |first: u64| {
            let length = batch.min(count - first);
            let resources = [("rt_cast_rays", rays, ray_bytes), ("rt_cast_hits", hits, hit_bytes)]
                .map(|(name, slice, stride)| {
                    let (buffer, offset) = (slice.buffer(), slice.offset() + first * stride);
                    let size = wgpu::BufferSize::new(length * stride);
                    (
                        name,
                        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size }),
                    )
                });
            let grid = Launcher::new(self.options.tracer).grid(length as u32);
            self.pipeline.run(&self.pipeline.layout.bind(gpu, &resources), &shared, grid)
        };
        let commands: Vec<_> =
            gpu.checked(|| Ok((0..count).step_by(batch as usize).map(trace_batch).collect()))?;
        Command::encode_all(&commands, "rt cast", encoder);
        Ok(())
    }
}
