//! Reflections follow Bevy's world, and look as Bevy draws it.

use bevy::{
    asset::RenderAssetUsages,
    camera::{
        Exposure,
        visibility::{RenderLayers, VisibilityRange},
    },
    core_pipeline::prepass::NormalPrepass,
    ecs::entity_disabling::Disabled,
    image::{ImageAddressMode, ImageSampler, ImageSamplerDescriptor},
    light::{GlobalAmbientLight, IrradianceVolume, NotShadowCaster, Skybox},
    math::Affine2,
    mesh::{
        Indices, PrimitiveTopology, VertexAttributeValues,
        morph::{MeshMorphWeights, MorphAttributes},
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    pbr::ScreenSpaceAmbientOcclusion,
    prelude::*,
    render::render_resource::{Extent3d, Face, TextureDimension, TextureFormat},
};
use bevy_rt_reflections::NotReflected;

use crate::{mirror::*, rig::*};

/// For what differs only at edges, and for what Bevy shades with its own BRDF and shadow maps.
const SHARP: f32 = 0.04;
const SHADED: f32 = 0.07;

fn square() -> Mesh {
    Rectangle::new(1.5, 1.5).into()
}

fn checks(texels: [[u8; 4]; 4]) -> Image {
    let size = Extent3d { width: 2, height: 2, ..default() };
    let image = Image::new(
        size,
        TextureDimension::D2,
        texels.concat(),
        TextureFormat::Rgba8UnormSrgb,
        RenderAssetUsages::RENDER_WORLD,
    );
    let sampler = ImageSamplerDescriptor {
        address_mode_u: ImageAddressMode::Repeat,
        ..ImageSamplerDescriptor::nearest()
    };
    Image { sampler: ImageSampler::Descriptor(sampler), ..image }
}

#[test]
fn entities_and_assets_are_followed_under_pipelined_rendering() {
    let mirror = &mut Mirror::new(SetUp { is_pipelined: true, ..default() });
    mirror.show(square(), glowing(Vec3::Z), behind(-1.7, 0.23));
    mirror.check("a first thing", SHARP);
    let before = mirror.status().stats();
    entities(mirror);
    assets(mirror);
    poses(mirror);
    mirror.check("all removed", SHARP);
    mirror.settle();
    let after = mirror.status().stats();
    assert_eq!(
        (after.traced_instances, after.blas_count),
        (before.traced_instances, before.blas_count)
    );
    mirror.settle();
    assert_eq!(mirror.status().stats().totals, after.totals, "quiet frames did work");
}

fn entities(mirror: &mut Mirror) {
    let parent = mirror.spawn((Transform::default(), Visibility::default()));
    let thing = mirror.show(square(), glowing(Vec3::X), behind(0.5, 0.0));
    mirror.entity(thing).insert(ChildOf(parent));
    mirror.check("spawned", SHARP);
    mirror
        .entity(parent)
        .insert(Transform::from_xyz(0.7, 0.4, 0.0).with_rotation(Quat::from_rotation_z(0.4)));
    mirror.check("moved", SHARP);
    mirror.entity(parent).insert(Visibility::Hidden);
    mirror.check("hidden", SHARP);
    mirror.entity(parent).insert(Visibility::Visible);
    mirror.entity(thing).insert(NotReflected);
    mirror.check_unchanged("opted out");
    mirror.entity(thing).remove::<NotReflected>();
    mirror.check("opted in", SHARP);
    mirror.entity(thing).insert(RenderLayers::layer(3));
    mirror.check("on another layer", SHARP);
    mirror.on_both_cameras(RenderLayers::from_layers(&[0, 3]));
    mirror.check("on a layer that is seen", SHARP);
    mirror.entity(thing).insert(VisibilityRange::abrupt(20.0, 50.0));
    mirror.check("too near for its range", SHARP);
    mirror.entity(thing).insert(VisibilityRange::abrupt(0.0, 50.0));
    mirror.check("in range", SHARP);
    let (ball, green) = (mirror.add(Sphere::new(1.0)), mirror.add(glowing(Vec3::Y)));
    mirror.entity(thing).get_mut::<Mesh3d>().unwrap().0 = ball;
    mirror.check("another mesh", SHARP);
    mirror.entity(thing).get_mut::<MeshMaterial3d<StandardMaterial>>().unwrap().0 = green.clone();
    mirror.check("another material", SHARP);
    let core = mirror.show(Sphere::new(0.6), glowing(Vec3::X), Transform::default());
    mirror.entity(core).insert(ChildOf(thing));
    mirror.check_unchanged("a thing inside another");
    mirror.edit(&green, |material| material.cull_mode = Some(Face::Front));
    mirror.check("an outline, whose fronts are culled", SHARP);
    mirror.entity(parent).despawn();
    mirror.check("despawned", SHARP);
    let thing = mirror.show(square(), glowing(Vec3::X), behind(0.5, 0.0));
    mirror.settle();
    mirror.entity(thing).insert(Disabled);
    mirror.check_unchanged("disabled");
    mirror.entity(thing).despawn();
}

fn assets(mirror: &mut Mirror) {
    let mesh = mirror.world().resource::<Assets<Mesh>>().reserve_handle();
    let image = mirror.world().resource::<Assets<Image>>().reserve_handle();
    let material = mirror.add(StandardMaterial {
        unlit: true,
        base_color_texture: Some(image.clone()),
        ..default()
    });
    let thing = mirror.spawn((
        Mesh3d(mesh.clone()),
        MeshMaterial3d::<StandardMaterial>(material.clone()),
        behind(0.9, 0.0),
    ));
    mirror.check_unchanged("a mesh that has not loaded");
    // A hot reload is such an insertion too.
    let load_mesh = |mirror: &mut Mirror, contents: Mesh| {
        mirror.world_mut().resource_mut::<Assets<Mesh>>().insert(&mesh, contents).unwrap();
    };
    let load_image = |mirror: &mut Mirror, texels| {
        mirror.world_mut().resource_mut::<Assets<Image>>().insert(&image, checks(texels)).unwrap();
    };
    let mut given_up = Mesh::from(Rectangle::new(3.0, 3.0));
    given_up.asset_usage = RenderAssetUsages::RENDER_WORLD;
    load_mesh(mirror, given_up);
    mirror.check_unchanged("an image that has not loaded");
    load_image(mirror, [[255, 0, 0, 255], [0, 255, 0, 0], [90, 90, 90, 255], [255; 4]]);
    mirror.check("loaded", SHARP);
    load_image(mirror, [[255; 4], [0, 255, 255, 0], [255, 0, 0, 255], [255, 255, 0, 255]]);
    mirror.check("an image reloaded", SHARP);
    mirror.edit(&material, |material| material.alpha_mode = AlphaMode::Mask(0.5));
    mirror.check("cut out", SHARP);
    mirror.edit(&material, |material| {
        material.uv_transform =
            Affine2::from_scale_angle_translation(vec2(2.0, 1.5), 0.0, vec2(0.3, 0.0))
    });
    mirror.check("UVs that wrap one way", SHARP);
    let mut compressed = Mesh::from(Rectangle::new(2.0, 3.5)).translated_by(Vec3::X * 0.3);
    compressed.compress_positions().unwrap().compress_normals().unwrap().compress_uv0().unwrap();
    load_mesh(mirror, compressed);
    mirror.check("a mesh reloaded, compressed", SHARP);
    let corners = vec![
        [-1.0, 1.0, 0.0],
        [-1.0, -1.0, 0.0],
        [0.0, 1.5, 0.0],
        [0.5, -1.0, 0.0],
        [1.2, 0.5, 0.0],
    ];
    let strip = Mesh::new(PrimitiveTopology::TriangleStrip, default())
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners)
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, vec![[0.0, 0.0, 1.0]; 5])
        .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, vec![[1.0, 0.5, 0.1, 1.0]; 5])
        .with_inserted_indices(Indices::U16(vec![0, 1, 2, 3, 4]));
    load_mesh(mirror, strip);
    mirror.edit(&material, |material| *material = StandardMaterial { unlit: true, ..default() });
    mirror.check("a strip with vertex colours", SHARP);
    mirror.edit(&material, |material| {
        (material.alpha_mode, material.base_color) =
            (AlphaMode::Blend, Color::WHITE.with_alpha(0.4))
    });
    mirror.check("blended", SHARP);
    load_mesh(mirror, Rectangle::new(3.0, 3.0).into());
    load_image(mirror, [[255; 4], [255, 255, 255, 0], [255, 255, 255, 90], [255, 255, 255, 0]]);
    mirror.edit(&material, |material| {
        (material.alpha_mode, material.base_color_texture) = (AlphaMode::Add, Some(image.clone()))
    });
    mirror.check("an additive sprite", SHARP);
    mirror.entity(thing).despawn();
}

fn poses(mirror: &mut Mirror) {
    let joints = [behind(0.5, 0.0), behind(0.5, 0.3)].map(|place| mirror.spawn(place));
    let inverse_bindposes = mirror.add(SkinnedMeshInverseBindposes::from(vec![
        Mat4::IDENTITY,
        Mat4::from_translation(Vec3::Y * -0.3),
    ]));
    // The rectangle's first two corners are its upper ones.
    let indices = VertexAttributeValues::Uint16x4(vec![[1, 0, 0, 0], [1, 0, 0, 0], [0; 4], [0; 4]]);
    let moves = [Vec3::ZERO, Vec3::ZERO, Vec3::NEG_Y, Vec3::X]
        .map(|position| MorphAttributes { position, ..default() });
    let mesh = square()
        .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, indices)
        .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, vec![[1.0, 0.0, 0.0, 0.0]; 4])
        .with_morph_targets(moves.into());
    let thing = mirror.show(mesh, glowing(Vec3::ONE), behind(0.0, 0.0));
    mirror.entity(thing).insert((
        SkinnedMesh { inverse_bindposes, joints: joints.into() },
        MeshMorphWeights::Value { weights: vec![0.0] },
    ));
    mirror.check("skinned", SHARP);
    mirror.entity(joints[1]).insert(behind(1.4, 1.0));
    mirror.check("posed", SHARP);
    mirror.entity(thing).insert(MeshMorphWeights::Value { weights: vec![0.9] });
    mirror.check("morphed", SHARP);
    mirror.entity(thing).despawn();
}

#[test]
fn a_thing_and_its_reflection_are_lit_alike() {
    let mirror = &mut Mirror::new(default());
    let paint =
        |base_color| StandardMaterial { base_color, perceptual_roughness: 0.7, ..default() };
    mirror.show(
        Rectangle::new(5.0, 3.0),
        paint(Color::srgb(0.8, 0.7, 0.5)),
        Transform { translation: Vec3::Z * 4.5, ..behind(0.0, 0.0) },
    );
    let block =
        mirror.show(Cuboid::from_length(1.2), paint(Color::srgb(0.3, 0.6, 0.9)), behind(0.3, 0.0));
    mirror.world_mut().insert_resource(GlobalAmbientLight { brightness: 500.0, ..default() });
    mirror.check("ambient light", SHARP);
    mirror.on_both_cameras(AmbientLight {
        color: Color::srgb(1.0, 0.4, 0.2),
        brightness: 60.0,
        ..default()
    });
    mirror.check("a camera's own ambient light", SHARP);

    let slanted = Transform::default().looking_to(vec3(0.8, -0.3, 1.0), Vec3::Y);
    let sun = mirror.spawn((DirectionalLight { illuminance: 3000.0, ..default() }, slanted));
    mirror.check("a sun with no shadows", SHADED);
    mirror.entity(sun).get_mut::<DirectionalLight>().unwrap().shadow_maps_enabled = true;
    mirror.check("its shadows", SHADED);
    mirror.entity(block).insert(NotShadowCaster);
    mirror.check("a thing that casts none", SHADED);
    mirror.entity(sun).despawn();
    let lamp = mirror.spawn((
        PointLight { intensity: 1e5, range: 9.0, ..default() },
        Transform::from_xyz(0.0, 2.4, 1.0),
    ));
    mirror.check("a point light", SHADED);
    let aimed = Transform::from_xyz(2.9, 0.0, 0.5).looking_at(vec3(0.0, 0.0, 4.0), Vec3::Y);
    let beam = SpotLight { intensity: 5e5, inner_angle: 0.15, outer_angle: 0.4, ..default() };
    mirror.entity(lamp).remove::<PointLight>().insert((beam, aimed));
    mirror.check("a spot light", SHADED);
    mirror.entity(lamp).insert(Visibility::Hidden);

    let image = mirror.add(cube_map(32, |way| (way + vec3(1.1, 1.3, 1.0)) * 0.5));
    let rotation = Quat::from_rotation_y(1.0);
    mirror.on_both_cameras((
        AmbientLight { brightness: 0.0, ..default() },
        Skybox { image: Some(image.clone()), brightness: 800.0, rotation },
    ));
    mirror.check("a skybox, which lights nothing", SHARP);
    let diffuse_map = mirror.add(cube_map(8, |way| (way * 2.0 / 3.0 + vec3(1.1, 1.3, 1.0)) * 0.5));
    mirror.on_both_cameras(EnvironmentMapLight {
        diffuse_map,
        specular_map: image,
        intensity: 800.0,
        rotation,
        ..default()
    });
    mirror.check("an environment map, counted once", SHADED);
    // These change the lighting pass, and not the picture: the volume holds nothing that is seen.
    let size = Extent3d { width: 1, height: 2, depth_or_array_layers: 3 };
    let voxels = mirror.add(Image::new_fill(
        size,
        TextureDimension::D3,
        &[255; 4],
        TextureFormat::Rgba8Unorm,
        default(),
    ));
    let volume = mirror
        .spawn((IrradianceVolume { voxels, ..default() }, Transform::from_xyz(0.0, 0.0, 1.0)));
    let camera = mirror.cameras[0];
    mirror.entity(camera).insert(ScreenSpaceAmbientOcclusion::default());
    mirror.check_unchanged("ambient occlusion and an irradiance volume");
    mirror.entity(camera).remove::<(ScreenSpaceAmbientOcclusion, NormalPrepass)>();
    mirror.entity(volume).despawn();

    mirror.show(square(), glowing(vec3(2.0, 0.0, 0.0)), behind(-1.6, 0.0));
    mirror.on_both_cameras(Exposure { ev100: 8.5 });
    mirror.check("another exposure, which emission ignores", SHADED);

    mirror.show(
        Rectangle::new(30.0, 30.0),
        paint(Color::WHITE),
        Transform { translation: Vec3::Z * 6.0, ..behind(0.0, 0.0) },
    );
    for falloff in [
        FogFalloff::Linear { start: 1.0, end: 9.0 },
        FogFalloff::Exponential { density: 0.05 },
        FogFalloff::ExponentialSquared { density: 0.2 },
        FogFalloff::Atmospheric {
            extinction: vec3(0.02, 0.1, 0.3),
            inscattering: vec3(0.1, 0.2, 0.05),
        },
    ] {
        let step = format!("{falloff:?} fog");
        mirror.on_both_cameras(DistanceFog {
            color: Color::srgba(0.9, 0.3, 0.5, 0.9),
            falloff,
            ..default()
        });
        mirror.check(&step, SHARP);
    }
}
