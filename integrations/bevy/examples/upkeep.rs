//! The host time that the traced scene costs Bevy's render world, extraction included.
//!
//! It is this thread's CPU time for a frame with `RtScenePlugin`, less that of the same frame
//! without. There is no camera, rasteriser or transform propagation. Run it with `--release`.

use std::{collections::VecDeque, time::Instant};

use bevy::{
    app::AppLabel,
    asset::RenderAssetUsages,
    diagnostic::FrameCountPlugin,
    mesh::MeshPlugin,
    prelude::*,
    render::{RenderApp, RenderPlugin, render_resource::PollType, renderer::RenderDevice},
    time::TimePlugin,
    window::ExitCondition,
};
use bevy_rt_reflections::{RtScenePlugin, RtStatus, SceneDescriptor};
use wgpu_rt_reflections::Indirect;

const WORKLOADS: [&str; 5] = ["idle", "move_one", "move_1pct", "move_all", "churn_1pct"];
const MESHES: usize = 64;
/// On each frame of churn this many meshes arrive, with one entity each, and stay for two frames.
const ARRIVALS: usize = 4;
const WARM_UP_FRAMES: usize = 8;
const TIMED_FRAMES: usize = 21;

/// Tiles of 512 triangles on a square grid.
struct Field {
    app: App,
    meshes: Vec<Handle<Mesh>>,
    material: Handle<StandardMaterial>,
    tiles: Vec<Entity>,
    visitors: VecDeque<Entity>,
    random: u64,
}

impl Field {
    fn new(count: usize, is_traced: bool) -> Self {
        let mut app = App::new();
        let windows = WindowPlugin {
            primary_window: None,
            exit_condition: ExitCondition::DontExit,
            ..default()
        };
        app.add_plugins((
            TaskPoolPlugin::default(),
            FrameCountPlugin,
            TimePlugin,
            windows,
            AssetPlugin::default(),
        ))
        .add_plugins((RenderPlugin::default(), ImagePlugin::default(), MeshPlugin))
        .init_asset::<StandardMaterial>()
        .init_resource::<ClearColor>();
        if is_traced {
            app.add_plugins(RtScenePlugin(SceneDescriptor {
                indirect: Indirect::Sky,
                ..default()
            }));
        }
        app.finish();
        app.cleanup();
        app.world_mut().spawn((DirectionalLight::default(), InheritedVisibility::VISIBLE));
        let material = app.world_mut().add_asset(StandardMaterial::default());
        let mut field = Self {
            app,
            meshes: Vec::new(),
            material,
            tiles: vec![Entity::PLACEHOLDER; count],
            visitors: default(),
            random: 1,
        };
        field.meshes = (0..MESHES).map(|_| field.new_mesh()).collect();
        field.tiles =
            (0..count).map(|at| field.spawn(at, field.meshes[at % MESHES].clone())).collect();
        field
    }

    /// From 0 to 1, by xorshift.
    fn random(&mut self) -> f64 {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        (self.random >> 11) as f64 / (1u64 << 53) as f64
    }

    fn new_mesh(&mut self) -> Handle<Mesh> {
        let mut mesh = Mesh::from(Plane3d::default().mesh().size(1.0, 1.0).subdivisions(15));
        let (phase, corners) = (
            6.0 * self.random() as f32,
            mesh.attribute(Mesh::ATTRIBUTE_POSITION).and_then(|values| values.as_float3()),
        );
        let raised = corners
            .into_iter()
            .flatten()
            .map(|&[x, _, z]| [x, 0.1 * ops::sin(7.0 * x + 5.0 * z + phase), z]);
        mesh.insert_attribute(Mesh::ATTRIBUTE_POSITION, raised.collect::<Vec<_>>());
        mesh.insert_attribute(
            Mesh::ATTRIBUTE_TANGENT,
            vec![[1.0, 0.0, 0.0, 1.0]; mesh.count_vertices()],
        );
        mesh.asset_usage = RenderAssetUsages::RENDER_WORLD;
        self.app.world_mut().add_asset(mesh)
    }

    /// At a new height, and turned by as many radians.
    fn place(&mut self, at: usize) -> GlobalTransform {
        let (side, height) = (self.tiles.len().isqrt() + 1, 0.5 * self.random() as f32);
        Transform::from_xyz((at % side) as f32, height, (at / side) as f32)
            .with_rotation(Quat::from_rotation_y(height))
            .into()
    }

    fn spawn(&mut self, at: usize, mesh: Handle<Mesh>) -> Entity {
        let tile = (
            Mesh3d(mesh),
            MeshMaterial3d(self.material.clone()),
            self.place(at),
            InheritedVisibility::VISIBLE,
        );
        self.app.world_mut().spawn(tile).id()
    }

    /// One from each of so many equal runs of tiles.
    fn pick(&mut self, count: usize) -> Vec<usize> {
        let run = self.tiles.len() / count;
        (0..count).map(|at| at * run + (self.random() * run as f64) as usize).collect()
    }

    fn change(&mut self, workload: &str) {
        let count = self.tiles.len();
        let moved = match workload {
            "idle" => return,
            "move_one" => 1,
            "move_1pct" => count / 100,
            "move_all" => count,
            _ => return self.churn(),
        };
        for at in self.pick(moved) {
            *self.app.world_mut().get_mut(self.tiles[at]).unwrap() = self.place(at);
        }
    }

    fn churn(&mut self) {
        for at in self.pick(self.tiles.len() / 100) {
            self.app.world_mut().despawn(self.tiles[at]);
            self.tiles[at] = self.spawn(at, self.meshes[at % MESHES].clone());
        }
        for visitor in self.visitors.drain(..self.visitors.len().saturating_sub(ARRIVALS)) {
            self.app.world_mut().despawn(visitor);
        }
        for at in 0..ARRIVALS {
            let mesh = self.new_mesh();
            let visitor = self.spawn(self.tiles.len() + at, mesh);
            self.visitors.push_back(visitor);
        }
    }

    /// Milliseconds of CPU time in the render world, and until the device is idle.
    fn frame(&mut self) -> [f64; 2] {
        let apps = self.app.sub_apps_mut();
        apps.main.run_default_schedule();
        let render = apps.sub_apps.get_mut(&RenderApp.intern()).unwrap();
        let (wall, cpu) = (Instant::now(), cpu_time::ThreadTime::now());
        render.extract(apps.main.world_mut());
        render.update();
        let host = cpu.elapsed();
        render.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely()).unwrap();
        let times = [host, wall.elapsed()].map(|time| 1e3 * time.as_secs_f64());
        apps.main.world_mut().clear_trackers();
        times
    }

    fn medians(&mut self, workload: &str) -> [f64; 2] {
        let frames = (0..WARM_UP_FRAMES + TIMED_FRAMES).map(|_| {
            self.change(workload);
            self.frame()
        });
        let mut times = frames.collect::<Vec<_>>().split_off(WARM_UP_FRAMES);
        [0, 1].map(|clock| {
            times.sort_by(|a, b| a[clock].total_cmp(&b[clock]));
            times[TIMED_FRAMES / 2][clock]
        })
    }
}

fn measure(count: usize, is_traced: bool) -> [[f64; 2]; WORKLOADS.len()] {
    let mut field = Field::new(count, is_traced);
    let status = field.app.world().get_resource::<RtStatus>().cloned();
    while status.as_ref().is_some_and(|status| status.is_working() && !status.is_complete()) {
        field.frame();
    }
    let medians = WORKLOADS.map(|workload| field.medians(workload));
    assert!(
        status.is_none_or(|status| status.stats().traced_instances as usize >= count),
        "the field was not traced"
    );
    medians
}

fn main() {
    for count in [10_000, 100_000] {
        let (with, without) = (measure(count, true), measure(count, false));
        for ((workload, with), without) in WORKLOADS.iter().zip(with).zip(without) {
            let [host, total] = [0, 1].map(|clock| with[clock] - without[clock]);
            println!(
                r#"{{"workload":"{workload}","instances":{count},"host_ms":{host:.4},"total_ms":{total:.4}}}"#
            );
        }
    }
}
