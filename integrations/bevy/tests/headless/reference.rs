//! The core's reference scenes, through Bevy's glTF loader, against Mitsuba's images.

use std::f32::consts::{PI, TAU};

use bevy::{
    camera::Exposure, gltf::GltfAssetLabel, light::Skybox, prelude::*,
    world_serialization::WorldAssetRoot,
};
use bevy_rt_reflections::RtReflections;

use crate::rig::*;

const FOLDER: &str = "../../tests/reference";

/// The truth and our picture, for each pixel that reflects in this frame of the reflections.
fn render(rig: &mut Rig, scene: &str, frame: u64, extras: impl Bundle) -> Vec<[Vec3; 2]> {
    let target = rig.target(uvec2(256, 144));
    let asset = rig
        .world()
        .resource::<AssetServer>()
        .load(GltfAssetLabel::Scene(0).from_asset(format!("{scene}.glb")));
    let root = rig.spawn(WorldAssetRoot(asset));
    let find = |rig: &Rig| {
        rig.world().try_query_filtered::<Entity, With<Camera3d>>()?.iter(rig.world()).next()
    };
    rig.run_until(|rig| find(rig).is_some());
    let camera = find(rig).unwrap();
    let unit_exposure = Exposure { ev100: -ops::log2(1.2) };
    rig.entity(camera).insert((linear(&target), unit_exposure, extras));
    // Bevy sizes a camera again when its projection changes.
    rig.entity(camera).get_mut::<Projection>().unwrap().set_changed();
    for mut sun in rig.world_mut().query::<&mut DirectionalLight>().iter_mut(rig.world_mut()) {
        sun.shadow_maps_enabled = true;
    }
    rig.run_until(|rig| rig.status().is_complete());
    rig.settle();

    // A picture comes back during the frame after its own.
    let first = rig.status().views_rendered();
    rig.entity(camera).insert(RtReflections::default());
    rig.run_until(|rig| rig.status().views_rendered() > first + frame);
    rig.entity(root).despawn();

    let truth = image::open(format!("{FOLDER}/{scene}.exr")).unwrap().into_rgba32f();
    let pairs = truth.pixels().zip(rig.picture(&target)).filter(|(truth, _)| truth[3] > 0.5);
    pairs.map(|(truth, found)| [Vec3::from_slice(&truth.0), found]).collect()
}

#[test]
fn mirrors_and_glossy_metal_match_the_path_tracer() {
    let rig = &mut Rig::new(default());
    for (scene, frame, limit) in [("mirror", 1, 0.02), ("rough", 32, 0.06)] {
        let pairs = render(rig, scene, frame, ());
        let apart: f32 =
            pairs.iter().map(|[truth, found]| (truth - found).abs().element_sum()).sum();
        let error = apart / pairs.iter().map(|[truth, _]| truth.element_sum()).sum::<f32>();
        println!("{scene}: {error:.4}");
        assert!(error <= limit);
    }
}

#[test]
fn traced_light_matches_it_indoors() {
    let rig = &mut Rig::new(SetUp { traced_light: true, ..default() });
    let sky = image::open(format!("{FOLDER}/lit/window.hdr")).unwrap().into_rgb32f();
    let image = rig.add(cube_map(64, |way| {
        let [u, v] = [ops::atan2(way.z, way.x) / TAU + 0.5, ops::acos(way.y) / PI];
        image::imageops::sample_bilinear(&sky, u, v).unwrap().0.into()
    }));
    let pairs =
        render(rig, "lit/window", 64, Skybox { image: Some(image), brightness: 1.0, ..default() });

    // Each pixel's own relative error, so that the window does not outweigh the room.
    let mut sums: Vec<_> = pairs.iter().map(|[truth, _]| truth.element_sum()).collect();
    sums.sort_by(f32::total_cmp);
    let floor = 0.1 * sums[sums.len() / 2];
    let errors = pairs
        .iter()
        .map(|[truth, found]| (truth - found).abs().element_sum() / (truth.element_sum() + floor));
    let error = errors.sum::<f32>() / pairs.len() as f32;
    println!("window: {error:.4}");
    assert!(error <= 0.10);
}
