//! Space switches between Bevy's screen-space reflections and ray-traced ones.

use bevy::{
    anti_alias::taa::TemporalAntiAliasing, camera::Hdr, light::GlobalAmbientLight,
    pbr::ScreenSpaceReflections, prelude::*,
};
use bevy_rt_reflections::{RtReflections, RtReflectionsPlugin};

#[derive(Component)]
struct Orbits;

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, RtReflectionsPlugin::default()))
        .insert_resource(GlobalAmbientLight { brightness: 120.0, ..default() })
        .insert_resource(ClearColor(Color::linear_rgb(0.12, 0.12, 0.12)))
        .add_systems(Startup, (furnish, add_camera))
        .add_systems(Update, (toggle, orbit))
        .run()
}

fn furnish(
    mut commands: Commands,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let mut thing = |mesh: Mesh, base_color, metallic, perceptual_roughness| {
        let material = StandardMaterial { base_color, metallic, perceptual_roughness, ..default() };
        (Mesh3d(meshes.add(mesh)), MeshMaterial3d(materials.add(material)))
    };
    let floor = Plane3d::default().mesh().size(40.0, 40.0).into();
    commands.spawn(thing(floor, Color::srgb(0.55, 0.57, 0.6), 1.0, 0.15));
    let mirror = thing(Cuboid::new(4.5, 3.0, 0.1).into(), Color::srgb(0.95, 0.97, 0.97), 1.0, 0.0);
    commands.spawn((
        mirror,
        Transform::from_xyz(-0.4, 1.5, -2.0).with_rotation(Quat::from_rotation_y(0.15)),
    ));
    let ball = thing(Sphere::new(0.7).mesh().uv(64, 32), Color::srgb(1.0, 0.85, 0.55), 1.0, 0.1);
    commands.spawn((ball, Transform::from_xyz(0.9, 0.7, 0.0)));
    let ring = thing(Torus::new(0.35, 0.7).into(), Color::srgb(0.8, 0.1, 0.1), 0.0, 0.6);
    commands.spawn((
        ring,
        Transform::from_xyz(-1.0, 0.7, 0.2).with_rotation(Quat::from_rotation_x(1.2)),
    ));
    // Most of these stand where the camera cannot see them.
    commands.spawn((Orbits, Transform::default(), Visibility::default())).with_children(
        |pillars| {
            for at in 0..18 {
                let (degrees, height) = (20.0 * at as f32, 2.5 + (at % 3) as f32);
                let pillar = thing(
                    Cylinder::new(0.5, height).into(),
                    Color::hsl(degrees, 0.7, 0.55),
                    0.0,
                    0.7,
                );
                let place =
                    Quat::from_rotation_y(degrees.to_radians()) * vec3(9.0, height / 2.0, 0.0);
                pillars.spawn((pillar, Transform::from_translation(place)));
            }
        },
    );
    let sun = DirectionalLight { illuminance: 6000.0, shadow_maps_enabled: true, ..default() };
    commands.spawn((sun, Transform::default().looking_to(vec3(-1.0, -1.2, 0.2), Vec3::Y)));
}

fn add_camera(mut commands: Commands) {
    let place = Transform::from_xyz(0.6, 1.7, 6.5).looking_at(vec3(0.0, 0.7, 0.0), Vec3::Y);
    let look = (Hdr, Msaa::Off, TemporalAntiAliasing::default());
    commands.spawn((Camera3d::default(), look, place, RtReflections::default()));
    info!("Press Space to switch between ray-traced and screen-space reflections.");
}

/// By default, Bevy's leave the smoothest surfaces out.
fn screen_space() -> ScreenSpaceReflections {
    ScreenSpaceReflections { min_perceptual_roughness: 0.0..0.0, ..default() }
}

fn toggle(
    mut commands: Commands,
    keys: Res<ButtonInput<KeyCode>>,
    camera: Single<(Entity, Has<RtReflections>), With<Camera3d>>,
    mut window: Single<&mut Window>,
) {
    if keys.just_pressed(KeyCode::Space) {
        let (mut camera, is_traced) = (commands.entity(camera.0), camera.1);
        if is_traced {
            camera.remove::<RtReflections>().insert(screen_space());
        } else {
            camera.remove::<ScreenSpaceReflections>().insert(RtReflections::default());
        }
        window.title = if is_traced { "Screen-space" } else { "Ray-traced" }.into();
    }
}

fn orbit(time: Res<Time>, mut pillars: Single<&mut Transform, With<Orbits>>) {
    pillars.rotate_y(0.1 * time.delta_secs());
}
