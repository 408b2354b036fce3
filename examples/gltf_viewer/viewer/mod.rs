//! The viewer's flags, and the world that it makes of a file.

mod animation;
mod file;
mod materials;
mod meshes;
mod nodes;
mod schema;

use std::{
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{Context, Result};
use glam::{DVec3, Mat4, Quat, Vec3, vec3};
use wgpu_rt_reflections::{Environment, Light, Material};

pub use self::file::Files;
use self::{animation::Animation, file::File, nodes::Nodes};
use crate::host::{
    app::{World, run},
    camera::Camera,
    demo::Steering,
    device::Gpu,
    options::Options,
    shape::{Shape, place},
    sky,
    stage::Stage,
};

/// Shows a glTF file with ray-traced reflections.
#[derive(Clone, Debug, clap::Parser)]
pub struct Arguments {
    /// A .gltf or .glb file
    pub file: PathBuf,
    /// Stand the model on a mirror
    #[arg(long)]
    pub floor: bool,
    /// An equirectangular .hdr or .exr image, or `none` for no sky [default: a built-in sky and sun]
    #[arg(long, value_name = "FILE|none")]
    pub environment: Option<PathBuf>,
    /// The animation to play [default: the first]
    #[arg(long, value_name = "NAME|INDEX")]
    pub animation: Option<String>,
    /// The scene to show [default: the file's own choice]
    #[arg(long, value_name = "INDEX")]
    pub scene: Option<usize>,
    /// Frame the model even if the file has a camera
    #[arg(long)]
    pub frame_model: bool,
    #[command(flatten)]
    pub options: Options,
    #[arg(skip)]
    pub files: Rc<Files>,
}

impl Arguments {
    pub fn run(&self, gpu: &Gpu) -> Result<()> {
        run(gpu, &self.options, |stage| Viewer::new(stage, self))
    }
}

pub struct Viewer {
    nodes: Nodes,
    animation: Animation,
    /// Around the model, relative to the origin.
    centre: Vec3,
    radius: f32,
    /// Around all that the camera should show.
    framed: (Vec3, f32),
    uses_file_camera: bool,
}

impl Viewer {
    pub fn new(stage: &mut Stage, arguments: &Arguments) -> Result<Self> {
        let loaded = File::open(&arguments.file, &arguments.files).and_then(|file| {
            let animation = Animation::choose(&file, arguments.animation.as_deref())?;
            Ok((Nodes::load(&file, arguments.scene, &animation, stage)?, animation))
        });
        let (nodes, animation) =
            loaded.with_context(|| format!("cannot show {}", arguments.file.display()))?;
        let [low, high] = nodes
            .bounds()
            .unwrap_or([DVec3::NEG_ONE, DVec3::ONE])
            .map(|corner| stage.relative(corner));
        let (centre, radius) = (low.midpoint(high), (low.distance(high) / 2.0).max(1e-6));

        let mut framed = (centre, radius);
        if arguments.floor {
            let foot = centre.with_y(low.y - 3e-5 * radius);
            let mirror = Material {
                base_color: [0.8, 0.8, 0.8, 1.0],
                metallic: 1.0,
                roughness: 0.0,
                ..Default::default()
            };
            let (quad, mirror) = (stage.add_shape(&Shape::quad())?, stage.add_material(mirror)?);
            stage.add_object(quad, mirror, place(foot, Vec3::splat(12.0 * radius)))?;
            framed = (foot, foot.distance(high));
        }
        match &arguments.environment {
            None => sky::add(stage, vec3(0.55, 0.5, 0.65))?,
            Some(path) if path == Path::new("none") => {}
            Some(path) => load_environment(stage, path, &arguments.files)
                .with_context(|| format!("cannot use {} as a sky", path.display()))?,
        }
        let brightest = stage
            .lights
            .values()
            .map(|light| irradiance(light, centre, radius))
            .fold(0.0, f32::max);
        stage.exposure = (6.0 / brightest).min(1.0);
        Ok(Self {
            nodes,
            animation,
            centre,
            radius,
            framed,
            uses_file_camera: !arguments.frame_model,
        })
    }
}

/// Roughly what a light gives the model, to expose for.
fn irradiance(light: &Light, centre: Vec3, radius: f32) -> f32 {
    match *light {
        Light::Directional { irradiance, .. } => irradiance[1],
        Light::Point { position, intensity, .. } | Light::Spot { position, intensity, .. } => {
            intensity[1] / centre.distance(position.into()).max(radius).powi(2)
        }
    }
}

fn load_environment(stage: &mut Stage, path: &Path, files: &Files) -> Result<()> {
    let mut bytes = files.read(path)?.to_vec();
    // The word after `#?` names the program that wrote the file, and `image` knows only one.
    if bytes.starts_with(b"#?") {
        let end = bytes.iter().position(|&byte| byte == b'\n').unwrap_or(bytes.len());
        bytes.splice(..end, *b"#?RADIANCE");
    }
    let image = image::load_from_memory(&bytes)?.into_rgb32f();
    let (size, pixels) = (image.dimensions().into(), image.as_chunks().0);
    Ok(stage.scene.set_environment(Environment::Equirectangular { size, pixels })?)
}

impl World for Viewer {
    const NAME: &str = "gltf_viewer";
    const FRAMES: u32 = 16;

    fn update(&mut self, stage: &mut Stage, time: f64, steering: Steering) -> Result<Camera> {
        self.nodes.animate(&self.animation, time, stage)?;
        let (focus, (target, reach)) = ((self.centre, 2.0 * self.radius), self.framed);
        let mut camera = match self.nodes.camera(stage).filter(|_| self.uses_file_camera) {
            Some((world_from_view, lens)) => Camera::new(world_from_view.inverse(), lens, focus),
            None => Camera::looking(
                target + vec3(0.35, 0.3, 1.0).normalize() * 3.0 * reach,
                target,
                0.7,
                focus,
            ),
        };
        // The mouse turns the model about its centre.
        let right = camera.view_from_world.row(0).truncate();
        let turn = Quat::from_axis_angle(right, -steering.turn.y)
            * Quat::from_rotation_y(-steering.turn.x);
        let nearer = (camera.position() - target) * (1.0 - (-steering.zoom).exp2());
        camera.view_from_world *=
            Mat4::from_rotation_translation(turn, target - turn * target + nearer);
        Ok(camera)
    }
}
