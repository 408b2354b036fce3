//! Mirror, glossy and shadow rays from every surface in view, through each tracer's `RayCaster`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use glam::{UVec2, Vec2, Vec3, vec2, vec3};
use wgpu_rt_reflections::{Cast, Hit, Ray, Scene, SceneDescriptor, Tracer};

use crate::{
    host::{
        app::World, camera::Camera, demo::parse_size, device::Gpu, shape::Random, stage::Stage,
    },
    measure::{Rays, Report, row},
    room::Room,
    upkeep::{field::Field, ours::Ours},
    valley::Valley,
    viewer::{self, Viewer},
};

const ROUGHNESS: f32 = 0.4;
const TO_SUN: Vec3 = vec3(0.48, 0.6, 0.64);
const FIELD_INSTANCES: usize = 10_000;
/// Rays are listed in square tiles of pixels with this side, as a view's are.
const TILE: u32 = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// glTF files to stand on a floor and measure as well
    files: Vec<PathBuf>,
    /// [default: 1920x1080, or 320x180 on a software adapter]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<[u32; 2]>,
    /// The others are compared with the first [default: all that the adapter has]
    #[arg(long, value_delimiter = ',')]
    tracers: Vec<Tracer>,
}

struct Bench<'a> {
    gpu: &'a Gpu,
    size: UVec2,
    tracers: Vec<Tracer>,
    report: &'a mut Report,
    /// For each tracer, how many times as fast as the first it has been.
    speeds: Vec<Vec<f64>>,
}

pub fn run(gpu: &Gpu, arguments: &Arguments, report: &mut Report) -> Result<()> {
    let size = arguments.size.unwrap_or(if gpu.is_software() { [320, 180] } else { [1920, 1080] });
    let tracers =
        if arguments.tracers.is_empty() { gpu.tracers() } else { arguments.tracers.clone() };
    let speeds = vec![Vec::new(); tracers.len()];
    let mut bench = Bench { gpu, size: size.into(), tracers, report, speeds };

    bench.scene("streaming_chunks", |with| staged(gpu, with, |stage| Valley::new(stage, 1)))?;
    bench.scene("interior", |with| staged(gpu, with, Room::new))?;
    bench.scene("field", |with| {
        let mut ours = Ours::with(gpu, with)?;
        let draws = ours.draw_list(&Field::new(FIELD_INSTANCES))?;
        ours.sync(&draws)?;
        let side = (FIELD_INSTANCES as f32).sqrt();
        let (eye, target) = (vec3(0.5, 0.12, 0.0) * side, vec3(0.5, 0.0, 0.2) * side);
        Ok((ours.scene, Camera::looking(eye, target, 0.9, Default::default())))
    })?;
    for file in &arguments.files {
        let mut viewer = viewer::Arguments::parse_from(["viewer", "-", "--floor", "--frame-model"]);
        viewer.file = file.clone();
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        bench.scene(&name, |with| staged(gpu, with, |stage| Viewer::new(stage, &viewer)))?;
    }

    for (tracer, speeds) in bench.tracers.iter().zip(&bench.speeds).skip(1) {
        let logarithms = speeds.iter().map(|speed| speed.ln());
        row!(
            bench.report,
            tracer = tracer.to_string(),
            mean_speed = (logarithms.sum::<f64>() / speeds.len() as f64).exp(),
            least_speed = speeds.iter().copied().fold(f64::MAX, f64::min),
        );
    }
    Ok(())
}

/// A world at its start.
fn staged<W: World>(
    gpu: &Gpu,
    descriptor: SceneDescriptor,
    world: impl FnOnce(&mut Stage) -> Result<W>,
) -> Result<(Scene, Camera)> {
    let mut stage = Stage::new(gpu, descriptor)?;
    let camera = world(&mut stage)?.update(&mut stage, 0.0, Default::default())?;
    Ok((stage.scene, camera))
}

impl Bench<'_> {
    /// Every tracer gets the same rays, from the surfaces that the first one finds.
    fn scene(
        &mut self,
        name: &str,
        make: impl Fn(SceneDescriptor) -> Result<(Scene, Camera)>,
    ) -> Result<()> {
        let (gpu, mut lists, mut first) = (self.gpu, Vec::new(), Vec::new());
        for (&tracer, speeds) in self.tracers.iter().zip(&mut self.speeds) {
            let (mut scene, camera) = make(SceneDescriptor { tracer, ..Default::default() })?;
            while !scene.is_complete() || scene.stats().pending_compactions > 0 {
                scene.prepare_complete()?.submit([]);
                gpu.wait()?;
            }
            if lists.is_empty() {
                let seen = camera_rays(&camera, self.size);
                let hits = Rays::new(gpu, &seen).hits(gpu, &scene, Cast::Surface)?;
                lists.extend(secondary_rays(&seen, &hits).map(|rays| Rays::new(gpu, &rays)));
            }
            let kinds =
                [("mirror", Cast::Closest), ("glossy", Cast::Closest), ("shadow", Cast::Shadow)];
            for (at, ((kind, cast), rays)) in kinds.into_iter().zip(&lists).enumerate() {
                let (ms, hits) = (rays.time(gpu, &scene, cast)?, rays.hits(gpu, &scene, cast)?);
                if first.len() == at {
                    first.push((ms, hits.clone()));
                }
                let differs = |(a, b): &(&Hit, &Hit)| {
                    (a.distance - b.distance).abs() > 1e-3 * (1.0 + a.distance.abs())
                        || (a.transmittance - b.transmittance).abs() > 0.01
                };
                speeds.push(first[at].0 / ms);
                row!(
                    self.report,
                    scene = name,
                    kind = kind,
                    tracer = tracer.to_string(),
                    rays = hits.len(),
                    ms = ms,
                    speed = first[at].0 / ms,
                    differing = hits.iter().zip(&first[at].1).filter(differs).count(),
                    blas_mb = scene.stats().memory.blas as f64 / 1e6,
                );
            }
        }
        Ok(())
    }
}

fn camera_rays(camera: &Camera, size: UVec2) -> Vec<Ray> {
    let world_from_view = camera.view_from_world.inverse();
    let view_from_clip = camera.clip_from_view(size.into()).inverse();
    let ray = |pixel: UVec2| {
        let clip = ((pixel.as_vec2() + 0.5) / size.as_vec2() - 0.5) * vec2(2.0, -2.0);
        let [near, far] = [1.0, 0.5].map(|depth| view_from_clip.project_point3(clip.extend(depth)));
        let direction = world_from_view.transform_vector3(far - near).normalize();
        Ray::new(world_from_view.transform_point3(near), direction)
    };
    let cells =
        |size: UVec2| (0..size.x * size.y).map(move |at| UVec2::new(at % size.x, at / size.x));
    let pixels = cells(size.map(|side| side.div_ceil(TILE)))
        .flat_map(|tile| cells(UVec2::splat(TILE)).map(move |pixel| tile * TILE + pixel));
    pixels.filter(|pixel| pixel.cmplt(size).all()).map(ray).collect()
}

/// Mirror, glossy and shadow rays.
fn secondary_rays(seen: &[Ray], hits: &[Hit]) -> [Vec<Ray>; 3] {
    let (mut random, mut lists) = (Random(1), <[Vec<Ray>; 3]>::default());
    for (ray, hit) in seen.iter().zip(hits).filter(|(_, hit)| hit.distance > 0.0) {
        let (direction, normal) = (Vec3::from(ray.direction), Vec3::from(hit.normal));
        let origin = Vec3::from(ray.origin) + (direction + 1e-4 * normal) * hit.distance;
        // A facet of GGX's distribution.
        let share = random.between(0.0, 0.999);
        let slope = Vec2::from_angle(random.between(0.0, std::f32::consts::TAU))
            * ROUGHNESS.powi(2)
            * (share / (1.0 - share)).sqrt();
        let (tangent, bitangent) = normal.any_orthonormal_pair();
        let facet = (normal + slope.x * tangent + slope.y * bitangent).normalize();
        let ways = [direction.reflect(normal), direction.reflect(facet), TO_SUN];
        for (list, way) in lists.iter_mut().zip(ways).filter(|(_, way)| way.dot(normal) > 0.0) {
            list.push(Ray::new(origin, way));
        }
    }
    lists
}
