//! A windowless app, its pictures and its log.

use std::{
    fmt::Write,
    sync::{Mutex, Once},
};

use bevy::{
    camera::{Hdr, RenderTarget},
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    light::GlobalAmbientLight,
    log::{
        Level, LogPlugin,
        tracing::{Event, Subscriber, field::Field},
        tracing_subscriber::{self, Layer, layer::Context, prelude::*},
    },
    prelude::*,
    render::{
        RenderPlugin,
        error_handler::RenderErrorHandler,
        gpu_readback::{Readback, ReadbackComplete},
        pipelined_rendering::PipelinedRenderingPlugin,
        render_resource::{
            Extent3d, PollType, TextureDimension, TextureFormat, TextureUsages,
            TextureViewDescriptor, TextureViewDimension,
        },
        renderer::RenderDevice,
        settings::WgpuSettings,
    },
    window::ExitCondition,
    winit::WinitPlugin,
};
use bevy_rt_reflections::{RtReflectionsPlugin, RtStatus};

/// Linear radiance, row by row from the top.
pub type Picture = Vec<Vec3>;

/// Frames from an edit until its picture has come back, with pipelined rendering and new pipelines.
const LATENCY: usize = 6;

/// The warnings and errors of every app, each after the module that logged it.
static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Listener;

impl<S: Subscriber> Layer<S> for Listener {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let (level, target) = (*event.metadata().level(), event.metadata().target());
        if level <= Level::WARN {
            let mut line = format!("{level} {target}:");
            event.record(&mut |_: &Field, value: &dyn std::fmt::Debug| {
                _ = write!(line, " {value:?}")
            });
            eprintln!("{line}");
            LOG.lock().unwrap().push(line);
        }
    }
}

pub fn times_logged(text: &str) -> usize {
    LOG.lock().unwrap().iter().filter(|line| line.contains(text)).count()
}

/// On the entity that reads a target back.
#[derive(Component, Default)]
struct Latest(Picture);

#[derive(Clone)]
pub struct Target {
    pub image: Handle<Image>,
    reader: Entity,
}

#[derive(Default)]
pub struct SetUp {
    pub traced_light: bool,
    pub is_pipelined: bool,
    pub wgpu: WgpuSettings,
}

#[derive(Deref, DerefMut)]
pub struct Rig(App);

impl Rig {
    /// With no light, and a black background.
    pub fn new(SetUp { traced_light, is_pipelined, wgpu }: SetUp) -> Self {
        static LISTEN: Once = Once::new();
        LISTEN.call_once(|| tracing_subscriber::registry().with(Listener).init());
        let mut plugins = DefaultPlugins
            .set(WindowPlugin {
                primary_window: None,
                exit_condition: ExitCondition::DontExit,
                ..default()
            })
            .set(RenderPlugin {
                render_creation: wgpu.into(),
                synchronous_pipeline_compilation: true,
                ..default()
            })
            .set(AssetPlugin { file_path: "../../tests/reference".into(), ..default() })
            .disable::<WinitPlugin>()
            .disable::<LogPlugin>();
        if !is_pipelined {
            plugins = plugins.disable::<PipelinedRenderingPlugin>();
        }
        let mut app = App::new();
        // The order of the two must not matter.
        let ours = RtReflectionsPlugin { traced_light, ..default() };
        if is_pipelined {
            app.add_plugins((ours, plugins))
        } else {
            app.add_plugins((plugins, ours))
        }
        .insert_resource(GlobalAmbientLight::NONE)
        .insert_resource(ClearColor(Color::BLACK))
        .insert_resource(RenderErrorHandler(|error, _, _| panic!("{error:?}")));
        app.finish();
        app.cleanup();
        Self(app)
    }

    pub fn add<A: Asset>(&mut self, asset: impl Into<A>) -> Handle<A> {
        self.world_mut().add_asset(asset)
    }

    pub fn edit<A: Asset>(&mut self, handle: &Handle<A>, edit: impl FnOnce(&mut A)) {
        edit(&mut self.world_mut().resource_mut::<Assets<A>>().get_mut(handle).unwrap());
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    pub fn entity(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world_mut().entity_mut(entity)
    }

    pub fn status(&self) -> &RtStatus {
        self.world().resource()
    }

    /// The width must be a multiple of 16, so that rows are not padded.
    pub fn target(&mut self, size: UVec2) -> Target {
        let mut image = Image::new_target_texture(size.x, size.y, TextureFormat::Rgba32Float, None);
        image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
        let image = self.add(image);
        let keep = |done: On<ReadbackComplete>, mut latest: Query<&mut Latest>| {
            let floats: Vec<_> =
                done.data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
            latest.get_mut(done.entity).unwrap().0 =
                floats.chunks(4).map(Vec3::from_slice).collect();
        };
        let reader = self
            .world_mut()
            .spawn((Readback::texture(image.clone()), Latest::default()))
            .observe(keep)
            .id();
        Target { image, reader }
    }

    pub fn frame(&mut self) {
        self.update();
        self.world().resource::<RenderDevice>().poll(PollType::wait_indefinitely()).unwrap();
        assert_eq!(times_logged("ERROR bevy") + times_logged("VALIDATION"), 0);
    }

    #[track_caller]
    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        for _ in 0..2000 {
            if is_done(self) {
                return;
            }
            self.frame();
        }
        panic!("it never happened");
    }

    /// Runs until the pictures show every edit so far.
    pub fn settle(&mut self) {
        (0..LATENCY).for_each(|_| self.frame());
    }

    /// The same, once reflections have begun.
    pub fn settle_reflections(&mut self) {
        let before = self.status().views_rendered();
        self.run_until(|rig| rig.status().views_rendered() > before && rig.status().is_complete());
        self.settle();
    }

    pub fn picture(&self, target: &Target) -> Picture {
        self.world().get::<Latest>(target.reader).unwrap().0.clone()
    }
}

/// Has a camera write plain radiance to `target`.
pub fn linear(target: &Target) -> impl Bundle + use<> {
    (
        RenderTarget::from(target.image.clone()),
        Hdr,
        Msaa::Off,
        Tonemapping::None,
        DebandDither::Disabled,
    )
}

/// `radiance` takes a direction in the world.
pub fn cube_map(side: u32, radiance: impl Fn(Vec3) -> Vec3) -> Image {
    let texel = |at: u32| {
        let [u, v] =
            [at, at / side].map(|step| ((step % side) as f32 + 0.5) * 2.0 / side as f32 - 1.0);
        let (axis, right, down) = [
            (Vec3::X, Vec3::NEG_Z, Vec3::NEG_Y),
            (Vec3::NEG_X, Vec3::Z, Vec3::NEG_Y),
            (Vec3::Y, Vec3::X, Vec3::Z),
            (Vec3::NEG_Y, Vec3::X, Vec3::NEG_Z),
            (Vec3::Z, Vec3::X, Vec3::NEG_Y),
            (Vec3::NEG_Z, Vec3::NEG_X, Vec3::NEG_Y),
        ][(at / (side * side)) as usize];
        radiance((axis + u * right + v * down).normalize() * vec3(1.0, 1.0, -1.0))
            .extend(1.0)
            .to_array()
    };
    let bytes = (0..6 * side * side)
        .flat_map(texel)
        .flat_map(|value| half::f16::from_f32(value).to_le_bytes());
    let size = Extent3d { width: side, height: side, depth_or_array_layers: 6 };
    let image = Image::new(
        size,
        TextureDimension::D2,
        bytes.collect(),
        TextureFormat::Rgba16Float,
        default(),
    );
    let view = TextureViewDescriptor { dimension: Some(TextureViewDimension::Cube), ..default() };
    Image { texture_view_descriptor: Some(view), ..image }
}

/// The L1 distance, as a share of the brighter picture.
pub fn difference(a: &Picture, b: &Picture) -> f32 {
    assert!(!a.is_empty() && a.len() == b.len(), "{} and {} pixels", a.len(), b.len());
    let apart: Vec3 = a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum();
    let [a, b] = [a, b].map(|picture| picture.iter().sum::<Vec3>().element_sum());
    apart.element_sum() / a.max(b).max(1e-9)
}
