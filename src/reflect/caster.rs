//! Tracing lists of the host's own rays, with either tracer: for picking, sound or tests.

use bytemuck::{Pod, Zeroable};
use wgpu::{BufferSlice, ShaderStages};

use super::launch::{Launcher, Rays};
use crate::{
    Hooks, Result, Scene,
    error::{check_limit, ensure},
    gpu::{Binding, Slot, Wgsl, shader},
    scene::ShaderOptions,
};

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
}

/// What a [`RayCaster`] finds out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// What a reflection ray would hit: distance, user word, triangle and side.
    Closest,
    /// That, with the normal and base colour.
    Surface,
    /// The transmittance alone, as a shadow ray would find it.
    Shadow,
}

/// Traces a buffer of [`Ray`]s into a buffer of [`Hit`]s.
#[derive(Debug)]
pub struct RayCaster {
    options: ShaderOptions,
    layout: wgpu::BindGroupLayout,
    launcher: Launcher,
}

pub(super) fn source(options: &ShaderOptions, cast: Cast) -> Result<Wgsl> {
    let mut wgsl = options.tracing_source(0, &Hooks::default())?;
    wgsl.constants(&[
        ("RT_CAST", cast as u32),
        ("RT_CAST_SURFACE", Cast::Surface as u32),
        ("RT_CAST_SHADOW", Cast::Shadow as u32),
    ]);
    Launcher::add_source(wgsl.add(shader!("trace/cast")), options.tracer);
    Ok(wgsl)
}

impl RayCaster {
    /// Compiles a caster for `scene`, and for any other that was made with the same descriptor.
    pub fn new(scene: &Scene, cast: Cast) -> Result<Self> {
        let (gpu, options) = (&scene.gpu, scene.shader_options());
        gpu.checked(|| {
            let module = source(&options, cast)?.compile(gpu, "rt ray caster")?;
            let stages = scene.shader_stages() - ShaderStages::FRAGMENT;
            let layout =
                gpu.layout("rt ray caster", stages, (0..).zip([Slot::Read, Slot::ReadWrite]));
            let launcher = Launcher::new(
                gpu,
                options.tracer,
                &module,
                &[Some(scene.bind_group_layout()), Some(&layout)],
                &[],
            );
            Ok(Self { options, layout, launcher })
        })
    }

    /// Records a trace of every ray in `rays`. Both buffers need the usage `STORAGE`.
    pub fn cast(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        scene: &Scene,
        rays: BufferSlice,
        hits: BufferSlice,
    ) -> Result<()> {
        let (gpu, scene_group) = (&scene.gpu, scene.bind_group(encoder)?);
        ensure!(
            scene.shader_options() == self.options,
            "this `RayCaster` was compiled for a scene with another descriptor"
        );
        ensure!(rays.buffer() != hits.buffer(), "rays and hits need a buffer each");
        let count = rays.size() / size_of::<Ray>() as u64;
        check_limit(
            "rays in one cast",
            count,
            (hits.size() / size_of::<Hit>() as u64).min(1 << 26),
        )?;
        if count == 0 {
            return Ok(());
        }
        let bindings = [rays, hits].map(|slice| Binding {
            buffer: slice.buffer().clone(),
            offset: slice.offset(),
            size: wgpu::BufferSize::new(slice.size()),
        });
        let resources = bindings.iter().map(Binding::resource);
        let group =
            gpu.checked(|| Ok(gpu.group("rt ray caster", &self.layout, (0..).zip(resources))))?;
        self.launcher.launch(
            encoder,
            &[Some(scene_group), Some(&group)],
            Rays::Count(count as u32),
        );
        Ok(())
    }
}
