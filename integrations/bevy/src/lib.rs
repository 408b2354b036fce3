#![doc = include_str!("../README.md")]
#![deny(unsafe_code, missing_docs)]
#![expect(clippy::type_complexity, reason = "Bevy's queries are types")]

mod cameras;
mod log;
mod scene;
mod view;

use bevy::{
    ecs::{lifecycle::HookContext, world::DeferredWorld},
    prelude::*,
};
pub use scene::{RtScenePlugin, RtStatus};
pub use wgpu_rt_reflections::{
    Budget, Builder, DebugView, Quality, SceneDescriptor, Stats, Tracer,
};
use wgpu_rt_reflections::{Indirect, Settings};

/// Adds ray-traced reflections to every camera that has [`RtReflections`].
#[derive(Clone, Debug, Default)]
pub struct RtReflectionsPlugin {
    /// Replaces Bevy's ambient and environment light, on those cameras, with light that is traced:
    /// the sky as far as it is seen, glowing meshes, and every bounce. Default: no.
    pub traced_light: bool,
    /// The tracer, the budget, a memory cap and the like. Its `indirect` is ignored.
    pub scene: SceneDescriptor,
}

impl Plugin for RtReflectionsPlugin {
    fn build(&self, app: &mut App) {
        let indirect = if self.traced_light { Indirect::Traced } else { Indirect::Sky };
        let defer = (cameras::defer_materials, cameras::defer_cameras);
        app.add_plugins(RtScenePlugin(SceneDescriptor { indirect, ..self.scene })).add_systems(
            Last,
            (cameras::admit, defer.run_if(resource_exists::<cameras::HasGoneDeferred>)).chain(),
        );
    }

    fn finish(&self, app: &mut App) {
        view::install(app);
    }
}

/// Put it on a 3D camera. Its fields can change on any frame.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(on_add = look_for_plugin)]
pub struct RtReflections {
    /// How many rays glossy surfaces get.
    pub quality: Quality,
    /// How many times a ray may be reflected, from 1 to 4. Default: 1.
    pub bounces: u32,
    /// Surfaces this rough keep Bevy's own environment specular. Default: 0.6.
    pub roughness_cutoff: f32,
    /// Beyond this, rays see the sky. Default: no limit.
    pub max_distance: f32,
    /// What to show in place of the reflections.
    pub debug: DebugView,
}

impl Default for RtReflections {
    fn default() -> Self {
        let Settings { quality, bounces, roughness_cutoff, max_distance, debug, .. } = default();
        Self { quality, bounces, roughness_cutoff, max_distance, debug }
    }
}

impl RtReflections {
    fn settings(self) -> Settings {
        let Self { quality, bounces, roughness_cutoff, max_distance, debug } = self;
        Settings { quality, bounces, roughness_cutoff, max_distance, debug, ..default() }
    }
}

fn look_for_plugin(world: DeferredWorld, _: HookContext) {
    if !world.contains_resource::<RtStatus>() {
        warn_once!("`RtReflections` does nothing until `RtReflectionsPlugin` is added to the app");
    }
}

/// Keeps a mesh or a light out of reflections, and out of the shadows in them.
#[derive(Component, Clone, Copy, Debug, Default, Reflect)]
#[reflect(Component, Default)]
pub struct NotReflected;
