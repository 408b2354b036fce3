//! Cameras and devices of other kinds.

use bevy::{
    anti_alias::taa::TemporalAntiAliasing,
    camera::{Exposure, Hdr, RenderTarget, Viewport},
    core_pipeline::{prepass::DeferredPrepass, tonemapping::Tonemapping},
    image::ToExtents,
    light::GlobalAmbientLight,
    pbr::ScreenSpaceReflections,
    prelude::*,
    render::{
        camera::TemporalJitter,
        settings::{WgpuFeatures, WgpuLimits, WgpuSettings, WgpuSettingsPriority},
    },
};
use bevy_rt_reflections::RtReflections;

use crate::{mirror::*, rig::*};

fn furnished(set_up: SetUp) -> Mirror {
    let mut mirror = Mirror::new(set_up);
    mirror.show(Circle::new(1.4), glowing(vec3(0.9, 0.5, 0.1)), behind(0.8, 0.3));
    mirror.show(Rectangle::new(1.5, 2.5), Color::WHITE.into(), behind(-1.6, 0.0));
    mirror.world_mut().insert_resource(GlobalAmbientLight { brightness: 300.0, ..default() });
    mirror.world_mut().insert_resource(ClearColor(Color::linear_rgb(0.1, 0.2, 0.4)));
    mirror
}

/// A device with nothing more than it is asked for.
fn plain(features: WgpuFeatures, limits: WgpuLimits) -> SetUp {
    SetUp {
        wgpu: WgpuSettings {
            priority: WgpuSettingsPriority::WebGPU,
            features,
            limits,
            ..default()
        },
        ..default()
    }
}

#[test]
fn cameras_of_every_kind_work_without_ray_tracing() {
    // Bevy's TAA needs this.
    let features = WgpuFeatures::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
    let mirror = &mut furnished(plain(features, WgpuLimits::defaults()));
    let [camera, judge] = mirror.cameras;
    mirror.check("the software tracer", 0.02);

    mirror.size = uvec2(128, 48);
    for target in mirror.targets.clone() {
        mirror.edit(&target.image, |image| image.resize(uvec2(128, 48).to_extents()));
    }
    mirror.check("resized", 0.02);
    let whole = mirror.reflection();

    mirror.entity(camera).insert(TemporalAntiAliasing::default());
    (0..4).for_each(|_| mirror.settle());
    let smooth = mirror.reflection();
    assert!(
        (0.002..0.05).contains(&difference(&whole, &smooth)),
        "TAA: {}",
        difference(&whole, &smooth)
    );
    mirror.entity(camera).remove::<(TemporalAntiAliasing, TemporalJitter)>();

    mirror.on_both_cameras(Tonemapping::Reinhard);
    for camera in mirror.cameras {
        mirror.entity(camera).remove::<Hdr>();
    }
    mirror.world_mut().resource_mut::<GlobalAmbientLight>().brightness = 0.0;
    mirror.world_mut().insert_resource(ClearColor(Color::BLACK));
    mirror.check("tone-mapped in the lighting pass", 0.03);

    // A split screen. Its halves have different exposures, which emission ignores.
    let [target, other] = mirror.targets.clone();
    let place = *mirror.entity(camera).get::<Transform>().unwrap();
    let half = |x| Camera {
        viewport: Some(Viewport {
            physical_position: uvec2(x, 0),
            physical_size: uvec2(64, 48),
            ..default()
        }),
        order: x as isize,
        ..default()
    };
    mirror.entity(camera).insert((half(0), linear(&target)));
    let clear_color = ClearColorConfig::None;
    mirror.spawn((
        Camera3d::default(),
        Camera { clear_color, ..half(64) },
        place,
        linear(&target),
        Exposure::SUNLIGHT,
        RtReflections::default(),
    ));
    mirror.entity(judge).insert((half(0), linear(&other)));
    let [split, truth] = [mirror.reflection(), mirror.picture(&other)];
    let truth: Picture =
        truth.chunks(128).flat_map(|row| row[..64].iter().rev().copied()).collect();
    for start in [0, 64] {
        let half = split.chunks(128).flat_map(|row| &row[start..start + 64]).copied().collect();
        assert!(difference(&truth, &half) < 0.03, "from {start}: {}", difference(&truth, &half));
    }
}

#[test]
fn what_cannot_be_served_is_left_to_bevy_with_one_message() {
    let mirror = &mut furnished(plain(WgpuFeatures::empty(), WgpuLimits::defaults()));
    let camera = mirror.cameras[0];
    let bevys = |mirror: &mut Mirror| {
        (0..3).for_each(|_| mirror.settle());
        mirror.picture(&mirror.targets[0])
    };
    mirror.entity(camera).remove::<RtReflections>();
    let plain_bevy = bevys(mirror);
    assert!(!mirror.entity(camera).contains::<DeferredPrepass>());

    mirror.entity(camera).insert(RtReflections::default());
    let target = RenderTarget::from(mirror.targets[0].image.clone());
    let over = Camera { order: 1, is_active: false, ..default() };
    let overlay = mirror.spawn((Camera2d, over, target, Msaa::Sample4));
    mirror.check("added late", 0.02);
    assert_eq!(mirror.entity(overlay).get(), Some(&Msaa::Off));
    mirror.entity(camera).remove::<RtReflections>();
    assert!(difference(&plain_bevy, &bevys(mirror)) < 0.01);

    mirror.entity(camera).insert(ScreenSpaceReflections::default());
    let screen_space = bevys(mirror);
    mirror.entity(camera).insert(RtReflections::default());
    assert!(difference(&screen_space, &bevys(mirror)) < 1e-3);
    assert_eq!(times_logged("remove its `ScreenSpaceReflections`"), 1);
    mirror.entity(camera).remove::<ScreenSpaceReflections>();
    mirror.check_unchanged("served again");

    let weak = &mut furnished(plain(
        WgpuFeatures::empty(),
        WgpuLimits { max_storage_buffers_per_shader_stage: 7, ..WgpuLimits::defaults() },
    ));
    assert!(difference(&plain_bevy, &bevys(weak)) < 0.01);
    assert_eq!(times_logged("`WgpuSettings` chose an adapter or limits"), 1);
    assert!(!weak.status().is_working());
}
