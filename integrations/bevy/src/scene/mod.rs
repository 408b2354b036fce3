//! Keeps a traced scene in step with Bevy's world.
//!
//! An asset gets a handle in the scene as soon as anything names it, and stands empty until it has
//! loaded. So entities and assets can arrive in any order, and nothing here has to wait or retry.

mod changes;
mod draws;
mod lights;
mod materials;
mod meshes;
mod poses;
mod textures;
mod vertices;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy::{
    camera::{Exposure, visibility::RenderLayers},
    prelude::*,
    render::{
        Extract, Render, RenderApp, RenderStartup, RenderSystems,
        mesh::RenderMesh,
        render_asset::{AssetExtractionSystems, prepare_assets},
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
    },
};
use wgpu_rt_reflections::{Indirect, Scene, SceneDescriptor, Stats};

use crate::{cameras::Served, log::Log};

/// The upkeep of the traced scene, with no cameras. [`RtReflectionsPlugin`](crate::RtReflectionsPlugin)
/// adds it.
#[derive(Clone, Debug, Default)]
pub struct RtScenePlugin(pub SceneDescriptor);

/// How far the render world has got, for loading screens and statistics.
#[derive(Resource, Clone, Debug, Default)]
pub struct RtStatus(Arc<Mutex<Progress>>);

#[derive(Debug, Default)]
pub(crate) struct Progress {
    is_working: bool,
    is_complete: bool,
    stats: Stats,
    pub views_rendered: u64,
}

impl RtStatus {
    pub(crate) fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if the GPU cannot trace the scene. The log says why.
    pub fn is_working(&self) -> bool {
        self.progress().is_working
    }

    /// Whether every mesh that has reached the render world can be seen in reflections.
    pub fn is_complete(&self) -> bool {
        self.progress().is_complete
    }

    /// How many times any camera has had its reflections. It is 0 while shaders compile.
    pub fn views_rendered(&self) -> u64 {
        self.progress().views_rendered
    }

    /// The scene's counts and sizes.
    pub fn stats(&self) -> Stats {
        self.progress().stats
    }
}

/// The scene, and what stands for what in it. It exists only while the scene works.
#[derive(Resource)]
pub(crate) struct Traced {
    pub scene: Scene,
    pub log: Log,
    pub viewer: Viewer,
    pub has_traced_light: bool,
    device: RenderDevice,
    /// What the last frame was extracted for. With none, everything is looked at.
    last_viewer: Option<Viewer>,
    meshes: meshes::Meshes,
    textures: textures::Textures,
    materials: materials::Materials,
    draws: draws::Draws,
    lights: lights::Lights,
}

/// What the scene takes from the cameras that it serves. The first of them leads.
#[derive(Clone, PartialEq)]
pub(crate) struct Viewer {
    pub lead: Option<Entity>,
    position: Vec3,
    /// All light in the scene is multiplied by this, since Bevy shows emission as it is.
    pub exposure: f32,
    /// Those that any of the cameras sees.
    layers: RenderLayers,
}

impl Default for Viewer {
    fn default() -> Self {
        Self {
            lead: None,
            position: Vec3::ZERO,
            exposure: Exposure::default().exposure(),
            layers: default(),
        }
    }
}

impl Viewer {
    fn sees(&self, layers: Option<&RenderLayers>) -> bool {
        self.layers.intersects(layers.unwrap_or_default())
    }
}

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Upkeep;

impl Plugin for RtScenePlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<RtStatus>().init_resource::<Served>();
    }

    fn finish(&self, app: &mut App) {
        let (status, descriptor) = (app.world().resource::<RtStatus>().clone(), self.0);
        let Some(render) = app.get_sub_app_mut(RenderApp) else { return };
        render.insert_resource(status);
        // At once if possible, so that the first frame need not be drawn forward; and for each new device.
        if render.world().contains_resource::<RenderDevice>() {
            open(render.world_mut(), descriptor);
        }
        let extract = (
            find_viewer,
            materials::extract,
            draws::extract,
            draws::extract_moves,
            poses::extract,
            lights::extract,
            end_extraction,
        );
        let prepare = (
            meshes::load.in_set(RenderSystems::PrepareAssets).before(prepare_assets::<RenderMesh>),
            (textures::load.after(prepare_assets::<GpuImage>), build)
                .chain()
                .in_set(RenderSystems::PrepareResources),
        );
        render
            .add_systems(
                RenderStartup,
                (move |world: &mut World| open(world, descriptor)).in_set(Upkeep),
            )
            .add_systems(
                ExtractSchedule,
                extract
                    .chain()
                    .in_set(Upkeep)
                    .after(AssetExtractionSystems)
                    .run_if(resource_exists::<Traced>),
            )
            .add_systems(
                Render,
                prepare.in_set(Upkeep).distributive_run_if(resource_exists::<Traced>),
            );
    }
}

fn open(world: &mut World, descriptor: SceneDescriptor) {
    let device = world.resource::<RenderDevice>().clone();
    let traced = world.remove_resource::<Traced>();
    let traced = traced.filter(|traced| traced.device.wgpu_device() == device.wgpu_device()).or_else(|| {
        let scene = Scene::new(device.wgpu_device(), world.resource::<RenderQueue>(), descriptor);
        let outcome = "There are no ray-traced reflections, as `WgpuSettings` chose an adapter or limits that fall short";
        Some(Traced {
            scene: scene.map_err(|error| warn_once!("{outcome}: {error}")).ok()?,
            log: default(),
            viewer: default(),
            has_traced_light: descriptor.indirect == Indirect::Traced,
            device,
            last_viewer: None,
            meshes: default(),
            textures: default(),
            materials: default(),
            draws: default(),
            lights: default(),
        })
    });
    world.resource::<RtStatus>().progress().is_working = traced.is_some();
    traced.into_iter().for_each(|traced| world.insert_resource(traced));
}

fn find_viewer(
    mut traced: ResMut<Traced>,
    served: Extract<Res<Served>>,
    cameras: Extract<
        Query<(Entity, &Camera, &GlobalTransform, Option<&Exposure>, Option<&RenderLayers>)>,
    >,
) {
    let active = || {
        served
            .0
            .iter()
            .filter_map(|(camera, _)| cameras.get(*camera).ok())
            .filter(|found| found.1.is_active)
    };
    let Some((lead, _, transform, exposure, _)) =
        active().min_by_key(|found| (found.1.order, found.0))
    else {
        traced.viewer.lead = None;
        return;
    };
    let layers =
        active().fold(RenderLayers::none(), |all, found| all.union(found.4.unwrap_or_default()));
    let Traced { scene, log, viewer, .. } = &mut *traced;
    let exposure = exposure.copied().unwrap_or_default().exposure();
    *viewer = Viewer { lead: Some(lead), position: transform.translation(), exposure, layers };
    let others = active().filter(|found| found.0 != lead).map(|found| found.2.translation());
    let positions = Vec::from_iter([viewer.position].into_iter().chain(others));
    log.ok(scene.set_viewers(&positions), "The cameras' positions are ignored");
}

fn end_extraction(mut traced: ResMut<Traced>) {
    traced.last_viewer = Some(traced.viewer.clone());
}

/// Nothing in Bevy's graph feeds the builds, so they can go ahead of it.
pub(crate) fn build(mut commands: Commands, mut traced: ResMut<Traced>, status: Res<RtStatus>) {
    let submitted = traced.scene.prepare().map(|builds| builds.submit([]));
    let mut progress = status.progress();
    (progress.stats, progress.is_complete) = (traced.scene.stats(), traced.scene.is_complete());
    if let Err(error) = submitted {
        error!("Ray-traced reflections have stopped: {error}");
        progress.is_working = false;
        commands.remove_resource::<Traced>();
    }
}

impl Traced {
    /// Whether something about the viewer is not as it was on the last frame.
    fn has_new<T: PartialEq>(&self, part: impl Fn(&Viewer) -> &T) -> bool {
        self.last_viewer.as_ref().is_none_or(|last| part(last) != part(&self.viewer))
    }
}
