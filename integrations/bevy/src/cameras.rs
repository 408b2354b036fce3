//! Choosing the cameras that can be served, and setting up the deferred renderer for them.

use bevy::{
    core_pipeline::prepass::{DeferredPrepass, DepthPrepass, MotionVectorPrepass},
    pbr::{DefaultOpaqueRendererMethod, ScreenSpaceReflections},
    prelude::*,
};
use wgpu_rt_reflections::Settings;

use crate::{RtReflections, RtStatus, log::Log};

/// The cameras that get reflections in this frame.
#[derive(Resource, Default)]
pub(crate) struct Served(pub Vec<(Entity, Settings)>);

/// Present if the app has Bevy's deferred lighting, which ours takes the place of.
#[derive(Resource)]
pub(crate) struct DeferredRenderer {
    /// Whether Bevy can draw motion vectors on this device.
    pub allows_motion: bool,
}

#[derive(Default)]
pub(crate) struct Admission {
    log: Log,
    has_gone_deferred: bool,
}

fn is_deferred(method: &DefaultOpaqueRendererMethod) -> bool {
    method.reflect_partial_eq(&DefaultOpaqueRendererMethod::deferred()) == Some(true)
}

/// Nothing about Bevy's renderer changes until a camera is served.
pub(crate) fn admit(
    mut commands: Commands,
    mut state: Local<Admission>,
    (status, lighting): (Res<RtStatus>, Option<Res<DeferredRenderer>>),
    (method, materials): (
        Option<ResMut<DefaultOpaqueRendererMethod>>,
        Option<ResMut<Assets<StandardMaterial>>>,
    ),
    wanting: Query<(
        Entity,
        &RtReflections,
        Has<Camera3d>,
        Has<ScreenSpaceReflections>,
        Has<MotionVectorPrepass>,
    )>,
    forward_cameras: Query<
        Entity,
        (With<Camera3d>, Or<(Without<DeferredPrepass>, Without<DepthPrepass>)>),
    >,
) {
    let mut served = Vec::new();
    let mut renderer = method.zip(materials).filter(|_| lighting.is_some());
    // The scene has said why it failed.
    for (camera, wanted, is_3d, has_ssr, has_motion) in
        wanting.iter().filter(|_| status.is_working())
    {
        let fix = match &renderer {
            None => "add `PbrPlugin`, with `add_default_deferred_lighting_plugin` on",
            _ if !is_3d => "put `RtReflections` on a `Camera3d`",
            _ if has_ssr => "remove its `ScreenSpaceReflections`",
            Some((method, _)) if state.has_gone_deferred && !is_deferred(method) => {
                "leave `DefaultOpaqueRendererMethod` as deferred"
            }
            _ => {
                let RtReflections { quality, bounces, roughness_cutoff, max_distance, debug } =
                    *wanted;
                served.push((
                    camera,
                    Settings {
                        quality,
                        bounces,
                        roughness_cutoff,
                        max_distance,
                        debug,
                        ..default()
                    },
                ));
                if !has_motion && lighting.as_ref().is_some_and(|lighting| lighting.allows_motion) {
                    commands.entity(camera).insert(MotionVectorPrepass);
                }
                continue;
            }
        };
        state.log.warn(format!("{camera} has no ray-traced reflections: {fix}"));
    }

    if let Some((method, materials)) =
        renderer.as_mut().filter(|_| !served.is_empty() && !state.has_gone_deferred)
    {
        state.has_gone_deferred = true;
        if !is_deferred(method) {
            method.set_to_deferred();
            // A material takes the default as it is prepared, and this has each prepared again.
            materials.iter_mut().for_each(drop);
        }
    }
    // Any other camera would no longer draw those materials.
    if state.has_gone_deferred && renderer.is_some_and(|(method, _)| is_deferred(&method)) {
        for camera in &forward_cameras {
            commands.entity(camera).insert((DepthPrepass, DeferredPrepass, Msaa::Off));
        }
    }
    commands.insert_resource(Served(served));
}
