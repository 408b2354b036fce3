//! Bevy's deferred lighting pass, with our fragment shader.
//!
//! Taking its place, rather than adding to its image, puts reflections under Bevy's own fog and tone
//! mapping. It also leaves forward materials their environment specular.

use bevy::{
    asset::load_embedded_asset,
    core_pipeline::deferred::copy_lighting_id::DeferredLightingIdDepthTexture,
    pbr::{
        MeshPipelineKey, MeshViewBindGroup, ViewKeyCache,
        deferred::{
            DeferredLightingLayout, DeferredLightingPipeline, PbrDeferredLightingDepthId,
            SkipDeferredLighting,
        },
    },
    platform::collections::HashMap,
    prelude::*,
    render::{
        extract_component::ComponentUniforms,
        render_resource::{binding_types::*, *},
        renderer::{RenderContext, ViewQuery},
        texture::FallbackImageZero,
        view::{ExtractedView, ViewTarget},
    },
};
use wgpu_rt_reflections::DebugView;

use super::{Cameras, passes::Passes};
use crate::scene::Traced;

/// The group in which Bevy's pass binds its depth id, and ours the traced light too.
const GROUP: usize = 2;

/// By Bevy's key, and whether they show a debug view.
#[derive(Resource, Default)]
pub(super) struct Pipelines(HashMap<(MeshPipelineKey, bool), CachedRenderPipelineId>);

fn layout() -> BindGroupLayoutDescriptor {
    let texture = texture_2d(TextureSampleType::Float { filterable: true });
    let types = (
        uniform_buffer::<PbrDeferredLightingDepthId>(false),
        texture,
        texture,
        texture,
        sampler(SamplerBindingType::Filtering),
    );
    BindGroupLayoutDescriptor::new(
        "rt lighting",
        &BindGroupLayoutEntries::sequential(ShaderStages::VERTEX_FRAGMENT, types),
    )
}

/// Bevy gives a camera its pipeline afresh on each frame, so it carries on whenever we do not.
pub(super) fn take_over(
    mut commands: Commands,
    (mut cameras, mut pipelines, mut traced): (ResMut<Cameras>, ResMut<Pipelines>, ResMut<Traced>),
    (passes, bevys, keys): (Res<Passes>, Res<DeferredLightingLayout>, Res<ViewKeyCache>),
    (cache, assets): (Res<PipelineCache>, Res<AssetServer>),
    views: Query<(&ExtractedView, Has<SkipDeferredLighting>)>,
) {
    for (&camera, state) in &mut cameras.0 {
        (state.lighting, state.is_traced) = (None, false);
        let Ok((view, has_other_lighting)) = views.get(camera) else { continue };
        if has_other_lighting {
            traced.log.warn("A camera has no ray-traced reflections: remove what else replaces its deferred lighting, such as Solari".into());
            continue;
        }
        let Some(&key) = keys.get(&view.retained_view_entity) else { continue };
        let shows_debug = state.view.settings.debug != DebugView::Off;
        let pipeline = *pipelines.0.entry((key, shows_debug)).or_insert_with(|| {
            let mut descriptor = bevys.specialize(key);
            descriptor.label = Some("rt lighting".into());
            descriptor.layout[GROUP] = layout();
            if let Some(fragment) = &mut descriptor.fragment {
                fragment.shader = load_embedded_asset!(assets.as_ref(), "lighting.wesl");
                fragment.shader_defs.extend(traced.has_traced_light.then(|| "TRACED_LIGHT".into()));
                fragment.shader_defs.extend(shows_debug.then(|| "DEBUG_VIEW".into()));
            }
            cache.queue_render_pipeline(descriptor)
        });
        if passes.ready().is_some() && cache.get_render_pipeline(pipeline).is_some() {
            state.lighting = Some(pipeline);
            commands.entity(camera).remove::<DeferredLightingPipeline>();
        }
    }
}

pub(super) fn draw(
    view: ViewQuery<(&MeshViewBindGroup, &ViewTarget, &DeferredLightingIdDepthTexture)>,
    (cameras, passes, traced): (Res<Cameras>, Res<Passes>, Res<Traced>),
    (cache, nothing): (Res<PipelineCache>, Res<FallbackImageZero>),
    depth_ids: Res<ComponentUniforms<PbrDeferredLightingDepthId>>,
    mut context: RenderContext,
) {
    let Some(state) = cameras.0.get(&view.entity()) else { return };
    let pipeline = state.lighting.and_then(|id| cache.get_render_pipeline(id));
    let (Some(pipeline), Some(compiled), Some(depth_id)) =
        (pipeline, passes.ready(), depth_ids.uniforms().binding())
    else {
        return;
    };
    let [reflections, irradiance] = [state.view.output(), state.view.diffuse()]
        .map(|output| output.filter(|_| state.is_traced).unwrap_or(&nothing.texture_view));
    let resources = BindGroupEntries::sequential((
        depth_id,
        reflections,
        irradiance,
        traced.scene.brdf_table(),
        &compiled.sampler,
    ));
    let own = context.render_device().create_bind_group(
        "rt lighting",
        &cache.get_bind_group_layout(&layout()),
        &resources,
    );

    let (bindings, target, ids) = view.into_inner();
    let mut pass = context.begin_tracked_render_pass(RenderPassDescriptor {
        label: Some("rt lighting"),
        color_attachments: &[Some(target.get_color_attachment())],
        depth_stencil_attachment: Some(RenderPassDepthStencilAttachment {
            view: &ids.texture.default_view,
            depth_ops: Some(Operations { load: LoadOp::Load, store: StoreOp::Store }),
            stencil_ops: None,
        }),
        ..default()
    });
    pass.set_render_pipeline(pipeline);
    pass.set_bind_group(0, &bindings.main, &bindings.main_offsets);
    pass.set_bind_group(1, &bindings.binding_array, &[]);
    pass.set_bind_group(GROUP, &own, &[]);
    pass.draw(0..3, 0..1);
}
