//! Choosing the cameras that can be served, and setting up the deferred renderer for them.

use bevy::{
    camera::RenderTarget,
    core_pipeline::prepass::{
        DeferredPrepass, DepthPrepass, MOTION_VECTOR_PREPASS_FORMAT, MotionVectorPrepass,
    },
    material::OpaqueRendererMethod,
    pbr::ScreenSpaceReflections,
    prelude::*,
    render::{
        render_resource::{TextureUsages, WgpuFeatures},
        renderer::{RenderAdapter, RenderDevice},
    },
};
use wgpu_rt_reflections::Settings;

use crate::{RtReflections, RtStatus, log::Log};

/// The cameras that get reflections in this frame.
#[derive(Resource, Default)]
pub(crate) struct Served(pub Vec<(Entity, Settings)>);

/// Present if the app has Bevy's deferred lighting, which ours takes the place of.
#[derive(Resource)]
pub(crate) struct HasDeferredLighting;

/// Present once any camera has been served. Until then, nothing about Bevy's renderer changes.
#[derive(Resource)]
pub(crate) struct HasGoneDeferred;

pub(crate) fn admit(
    mut commands: Commands,
    mut log: Local<Log>,
    (status, mut served): (Res<RtStatus>, ResMut<Served>),
    (lighting, has_gone_deferred): (Option<Res<HasDeferredLighting>>, Option<Res<HasGoneDeferred>>),
    wanting: Query<(Entity, &RtReflections, Has<Camera3d>, Has<ScreenSpaceReflections>)>,
) {
    served.0.clear();
    // A scene that failed has said why.
    for (camera, wanted, is_3d, has_ssr) in wanting.iter().filter(|_| status.is_working()) {
        let faults = [
            (lighting.is_none(), "add `PbrPlugin`, with `add_default_deferred_lighting_plugin` on"),
            (!is_3d, "put `RtReflections` on a `Camera3d`"),
            (has_ssr, "remove its `ScreenSpaceReflections`"),
        ];
        match faults.into_iter().find(|(applies, _)| *applies) {
            Some((_, fix)) => log.warn(format!("{camera} has no ray-traced reflections: {fix}")),
            None => served.0.push((camera, wanted.settings())),
        }
    }
    if !served.0.is_empty() && has_gone_deferred.is_none() {
        info!("For ray-traced reflections, standard materials are now deferred, and MSAA is off");
        commands.insert_resource(HasGoneDeferred);
    }
}

/// Only the G-buffer holds roughness. Bevy's default method is left alone, as an extended material
/// that took it would lose its own shader.
pub(crate) fn defer_materials(
    has_gone_deferred: Res<HasGoneDeferred>,
    mut materials: ResMut<Assets<StandardMaterial>>,
    mut events: MessageReader<AssetEvent<StandardMaterial>>,
) {
    let defer = |material: &mut StandardMaterial| {
        let fits_g_buffer =
            material.diffuse_transmission == 0.0 && material.anisotropy_strength == 0.0;
        if material.opaque_render_method == OpaqueRendererMethod::Auto && fits_g_buffer {
            material.opaque_render_method = OpaqueRendererMethod::Deferred;
        }
    };
    if has_gone_deferred.is_added() {
        materials.iter_mut().for_each(|(_, material)| defer(material));
    }
    // These are about to be extracted, so they need no further event.
    for event in events.read() {
        if let AssetEvent::Added { id } | AssetEvent::Modified { id } = event {
            materials.get_mut_untracked(*id).map(defer);
        }
    }
}

/// No camera could draw those materials without these prepasses.
pub(crate) fn defer_cameras(
    mut commands: Commands,
    (served, device, adapter): (Res<Served>, Res<RenderDevice>, Res<RenderAdapter>),
    forward: Query<Entity, (With<Camera3d>, Or<(Without<DeferredPrepass>, Without<DepthPrepass>)>)>,
    without_motion: Query<Entity, Without<MotionVectorPrepass>>,
    mut all: Query<(&RenderTarget, &mut Msaa, Has<Camera3d>)>,
) {
    for camera in &forward {
        commands.entity(camera).insert((DepthPrepass, DeferredPrepass));
    }
    for (camera, _) in &served.0 {
        if without_motion.contains(*camera) && allows_motion(&device, &adapter) {
            commands.entity(*camera).insert(MotionVectorPrepass);
        }
    }
    // An overlay draws over the scene only if the two have the same number of samples.
    let targets: Vec<_> = all
        .iter()
        .filter(|(.., is_3d)| *is_3d)
        .map(|(target, ..)| target.normalize(None))
        .collect();
    for (target, mut msaa, _) in &mut all {
        if targets.contains(&target.normalize(None)) {
            msaa.set_if_neq(Msaa::Off);
        }
    }
}

/// Bevy gives that texture every usage that the adapter offers, even if the device was not asked for them.
fn allows_motion(device: &RenderDevice, adapter: &RenderAdapter) -> bool {
    let offered = adapter.get_texture_format_features(MOTION_VECTOR_PREPASS_FORMAT).allowed_usages;
    device.features().contains(WgpuFeatures::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
        || !offered.contains(TextureUsages::STORAGE_BINDING)
}
