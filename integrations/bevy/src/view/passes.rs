//! Compiling the reflection passes, and running them on a camera's G-buffer.

use bevy::{
    camera::MainPassResolutionOverride,
    core_pipeline::prepass::ViewPrepassTextures,
    prelude::*,
    render::{
        camera::TemporalJitter,
        render_asset::RenderAssets,
        render_resource::{binding_types::*, encase::UniformBuffer, *},
        renderer::{RenderContext, RenderDevice, RenderQueue, ViewQuery},
        texture::{FallbackImage, GpuImage},
        view::ExtractedView,
    },
    tasks::{AsyncComputeTaskPool, Task, futures::check_ready},
};
use wgpu_rt_reflections::{self as rt, Compiler, Hooks, MotionVectors, Reflections, ViewInputs};

use super::{CameraState, Cameras, look::Uniform};
use crate::{RtStatus, scene::Traced};

#[derive(Resource, Default)]
pub(super) enum Passes {
    /// No camera has needed them.
    #[default]
    Unwanted,
    Compiling(Task<rt::Result<Compiled>>),
    Ready(Box<Compiled>),
    Failed,
}

pub(super) struct Compiled {
    reflections: Reflections,
    hook_layout: BindGroupLayout,
    pub sampler: Sampler,
}

impl Passes {
    pub fn ready(&self) -> Option<&Compiled> {
        if let Self::Ready(compiled) = self { Some(compiled) } else { None }
    }
}

/// Traced light needs no cube maps, and would have no room for them among WebGPU's 16 textures.
fn hook_bindings(traced: &Traced) -> usize {
    if traced.has_traced_light { 2 } else { 5 }
}

pub(super) fn compile(
    mut passes: ResMut<Passes>,
    cameras: Res<Cameras>,
    traced: Res<Traced>,
    device: Res<RenderDevice>,
) {
    match &mut *passes {
        Passes::Unwanted if !cameras.0.is_empty() => {
            let cube = texture_cube(TextureSampleType::Float { filterable: true });
            let types = (
                uniform_buffer::<Uniform>(false),
                texture_2d(TextureSampleType::Uint),
                cube,
                cube,
                sampler(SamplerBindingType::Filtering),
            );
            let entries = BindGroupLayoutEntries::sequential(traced.scene.shader_stages(), types);
            let hook_layout =
                device.create_bind_group_layout("rt hooks", &entries[..hook_bindings(&traced)]);
            let sampler = device.create_sampler(&SamplerDescriptor {
                mag_filter: FilterMode::Linear,
                min_filter: FilterMode::Linear,
                mipmap_filter: MipmapFilterMode::Linear,
                ..default()
            });
            let (compiler, has_traced_light) =
                (Compiler::new(&traced.scene), traced.has_traced_light);
            *passes = Passes::Compiling(AsyncComputeTaskPool::get().spawn(async move {
                let reflections = compiler.reflections(&Hooks {
                    wgsl: include_str!("hooks.wgsl"),
                    layout: Some(&hook_layout),
                    pixel: Some("read_g_buffer"),
                    shade: Some("shade"),
                    alpha: Some("is_solid"),
                    fog: Some("distance_fog"),
                    miss: Some(if has_traced_light { "scene_sky" } else { "camera_sky" }),
                    ambient: (!has_traced_light).then_some("bevys_ambient"),
                    ..default()
                })?;
                Ok(Compiled { reflections, hook_layout, sampler })
            }));
        }
        Passes::Compiling(task) => match check_ready(task) {
            Some(Ok(compiled)) => *passes = Passes::Ready(compiled.into()),
            Some(Err(error)) => {
                warn!(
                    "There are no ray-traced reflections. Raise the limits in `WgpuSettings`: {error}"
                );
                *passes = Passes::Failed;
            }
            None => {}
        },
        _ => {}
    }
}

impl CameraState {
    /// Uploads the look, and returns its two cube maps. One that has not loaded gives no light.
    fn upload<'a>(
        &mut self,
        (device, queue): (&RenderDevice, &RenderQueue),
        images: &'a RenderAssets<GpuImage>,
    ) -> (Buffer, [Option<&'a TextureView>; 2]) {
        let is_cube = |image: &&GpuImage| {
            image
                .texture_view_descriptor
                .as_ref()
                .is_some_and(|view| view.dimension == Some(TextureViewDimension::Cube))
        };
        let cubes = self.look.cubes.map(|id| Some(&images.get(id?).filter(is_cube)?.texture_view));
        let mut uniform = self.look.uniform.clone();
        uniform.sky_intensity *= f32::from(cubes[0].is_some());
        uniform.light_intensity *= f32::from(cubes.iter().all(Option::is_some));
        let mut bytes = UniformBuffer::new(Vec::new());
        bytes.write(&uniform).expect("a vector grows to fit");
        let buffer = self.uniform.get_or_insert_with(|| {
            let (size, usage) =
                (Uniform::min_size().get(), BufferUsages::UNIFORM | BufferUsages::COPY_DST);
            device.create_buffer(&BufferDescriptor {
                label: Some("rt look"),
                size,
                usage,
                mapped_at_creation: false,
            })
        });
        queue.write_buffer(buffer, 0, bytes.as_ref());
        (buffer.clone(), cubes)
    }
}

pub(super) fn trace(
    view: ViewQuery<(
        &ExtractedView,
        &ViewPrepassTextures,
        Option<&TemporalJitter>,
        Option<&MainPassResolutionOverride>,
    )>,
    (mut cameras, mut traced): (ResMut<Cameras>, ResMut<Traced>),
    (passes, status): (Res<Passes>, Res<RtStatus>),
    (queue, images, fallback): (Res<RenderQueue>, Res<RenderAssets<GpuImage>>, Res<FallbackImage>),
    mut context: RenderContext,
) {
    let Some(state) = cameras.0.get_mut(&view.entity()).filter(|state| state.lighting.is_some())
    else {
        return;
    };
    let (view, prepass, jitter, resolution) = view.into_inner();
    let (Some(compiled), Some(depth), Some(g_buffer)) =
        (passes.ready(), prepass.depth_only_view(), prepass.deferred_view())
    else {
        return;
    };
    let (uniform, cubes) = state.upload((context.render_device(), &queue), &images);
    let [sky, diffuse] = cubes.map(|cube| cube.unwrap_or(&fallback.cube.texture_view));
    let resources = BindGroupEntries::sequential((
        uniform.as_entire_binding(),
        g_buffer,
        sky,
        diffuse,
        &compiled.sampler,
    ));
    let hook_group = context.render_device().create_bind_group(
        "rt hooks",
        &compiled.hook_layout,
        &resources[..hook_bindings(&traced)],
    );

    let size = resolution.map_or(view.viewport.zw(), |resolution| resolution.0);
    let mut clip_from_view = view.clip_from_view;
    jitter.inspect(|jitter| jitter.jitter_projection(&mut clip_from_view, size.as_vec2()));
    let view_from_world = Mat4::from(view.world_from_view.affine().inverse());
    let inputs = ViewInputs {
        background_depth: 0.0,
        motion: prepass
            .motion_vectors_view()
            .map(|texture| MotionVectors { texture, to_previous_uv: [-1.0; 2] }),
        viewport: Some([view.viewport.x, view.viewport.y, size.x, size.y]),
        pre_exposure: state.look.pre_exposure,
        hook_bindings: Some(&hook_group),
        ..ViewInputs::new(depth, view_from_world.to_cols_array(), clip_from_view.to_cols_array())
    };
    let Traced { scene, log, .. } = &mut *traced;
    let rendered =
        compiled.reflections.render(context.command_encoder(), scene, &mut state.view, &inputs);
    state.is_traced = log.ok(rendered, "A camera has no ray-traced reflections").is_some();
    status.progress().views_rendered += u64::from(state.is_traced);
}
