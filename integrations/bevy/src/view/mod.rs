//! Each camera's reflections: traced after Bevy's prepass, and used in place of its deferred lighting.

mod lighting;
mod look;
mod passes;
mod sky;

use bevy::{
    asset::embedded_asset,
    core_pipeline::{
        core_3d::main_opaque_pass_3d,
        schedule::{Core3d, Core3dSystems},
    },
    ecs::entity::EntityHashMap,
    pbr::deferred::{
        DeferredPbrLightingPlugin, deferred_lighting, prepare_deferred_lighting_pipelines,
    },
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderStartup, RenderSystems,
        render_resource::{Buffer, CachedRenderPipelineId},
        sync_world::RenderEntity,
    },
};
use look::Look;
use wgpu_rt_reflections::{Settings, View};

use crate::{
    cameras::{HasDeferredLighting, Served},
    scene::{self, Traced, Upkeep},
};

/// What is kept for one camera.
#[derive(Default)]
struct CameraState {
    view: View,
    look: Look,
    /// Holds `Look::uniform`.
    uniform: Option<Buffer>,
    /// Set on the frames when we light the camera and Bevy does not.
    lighting: Option<CachedRenderPipelineId>,
    /// Whether `view` holds this frame.
    is_traced: bool,
}

/// By their entities in the render world.
#[derive(Resource, Default)]
struct Cameras(EntityHashMap<CameraState>);

pub(crate) fn install(app: &mut App) {
    if !app.is_plugin_added::<DeferredPbrLightingPlugin>() {
        return;
    }
    embedded_asset!(app, "lighting.wesl");
    app.insert_resource(HasDeferredLighting);
    let Some(render) = app.get_sub_app_mut(RenderApp) else { return };
    let prepare = (
        sky::follow.in_set(RenderSystems::PrepareResources).before(scene::build),
        (passes::compile, lighting::take_over)
            .chain()
            .in_set(RenderSystems::Prepare)
            .after(prepare_deferred_lighting_pipelines),
    );
    let draw = (passes::trace, lighting::draw).chain().in_set(Core3dSystems::MainPass);
    let reset = |mut commands: Commands| {
        commands.insert_resource(Cameras::default());
        commands.insert_resource(passes::Passes::default());
        commands.insert_resource(lighting::Pipelines::default());
        commands.insert_resource(sky::SceneSky::default());
    };
    render
        .add_systems(RenderStartup, reset)
        .add_systems(ExtractSchedule, extract.after(Upkeep).run_if(resource_exists::<Traced>))
        .add_systems(Render, prepare.distributive_run_if(resource_exists::<Traced>))
        .add_systems(
            Core3d,
            draw.after(deferred_lighting)
                .before(main_opaque_pass_3d)
                .run_if(resource_exists::<Traced>),
        );
}

fn extract(
    (mut cameras, mut scene_sky): (ResMut<Cameras>, ResMut<sky::SceneSky>),
    traced: Res<Traced>,
    served: Extract<Res<Served>>,
    found: Extract<Query<(RenderEntity, look::Source)>>,
    (surroundings, mut images): (
        Extract<look::Surroundings>,
        Extract<MessageReader<AssetEvent<Image>>>,
    ),
) {
    let mut previous = std::mem::take(&mut cameras.0);
    for &(camera, settings) in &served.0 {
        let Some((entity, source)) =
            found.get(camera).ok().filter(|found| found.1.camera.is_active)
        else {
            continue;
        };
        let mut state = previous.remove(&entity).unwrap_or_default();
        state.view.settings = Settings { diffuse: traced.has_traced_light, ..settings };
        state.look = Look::new(&source, &surroundings, traced.viewer.exposure);
        if traced.viewer.lead == Some(camera) && traced.has_traced_light {
            scene_sky.wanted = state.look.source_sky.clone();
        }
        cameras.0.insert(entity, state);
    }
    images.read().for_each(|event| scene_sky.notice(event));
}
