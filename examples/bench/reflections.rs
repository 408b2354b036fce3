//! The GPU time of each reflection pass, beside the plain way.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use clap::Parser;
use glam::{Vec3, vec3};
use image::Rgba32FImage;
use wgpu_rt_reflections::{
    Indirect, Light, Material, Quality, Roughness, Settings, Timings, Tracer, View, ViewInputs,
};

use crate::{
    host::{
        app::{App, World},
        camera::Camera,
        demo::{STEP, parse_size},
        device::Gpu,
        shape::{Random, Shape, place},
    },
    measure::{Report, Samples, row, warm_up},
    room::Room,
    valley::Valley,
    viewer::{self, Viewer},
};

const FRAMES: u32 = 32;
const CONVERGED_FRAMES: u32 = 1024;

#[derive(clap::Args)]
pub struct Arguments {
    /// A glTF file to stand on a mirror and measure as well
    file: Option<PathBuf>,
    /// [default: 1920x1080, or 320x180 on a software adapter]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<[u32; 2]>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// [default: all that the adapter has]
    #[arg(long, value_delimiter = ',')]
    tracers: Vec<Tracer>,
    /// Only time the passes
    #[arg(long)]
    quick: bool,
}

pub fn run(gpu: &Gpu, arguments: &Arguments, report: &mut Report) -> Result<()> {
    let tracers = if arguments.tracers.is_empty() { &gpu.tracers() } else { &arguments.tracers };
    tracers.iter().try_for_each(|&tracer| run_on(gpu, tracer, arguments, report))
}

fn run_on(gpu: &Gpu, tracer: Tracer, arguments: &Arguments, report: &mut Report) -> Result<()> {
    let mut viewer = viewer::Arguments::parse_from(["viewer", "file", "--floor", "--frame-model"]);
    viewer.options.taa = Some(false);
    viewer.options.tracer = tracer;
    viewer.options.output.size =
        arguments.size.or(Some(if gpu.is_software() { [320, 180] } else { [1920, 1080] }));

    let mut app = App::new(gpu, &viewer.options, |stage| Valley::new(stage, arguments.seed))?;
    time_qualities(&mut app, "streaming_chunks", Quality::ALL, report)?;
    if !arguments.quick {
        in_flight(&mut app, report)?;
        let camera = app.draw(f64::from(FRAMES - 1) * STEP, Default::default(), true)?;
        against_plain(&app, &camera, report)?;
        many_lights(&mut app, &camera, report)?;
        many_emitters(&mut App::new(gpu, &viewer.options, Room::new)?, report)?;
    }
    if let Some(file) = &arguments.file {
        viewer.file = file.clone();
        let mut app = App::new(gpu, &viewer.options, |stage| Viewer::new(stage, &viewer))?;
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        time_qualities(&mut app, &name, Quality::ALL, report)?;
    }

    let medium = &[Quality::Medium];
    (viewer.floor, viewer.frame_model) = (false, false);
    for indirect in [Indirect::Traced, Indirect::Sky] {
        viewer.options.indirect = indirect;
        if indirect == Indirect::Sky {
            let mut app =
                App::new(gpu, &viewer.options, |stage| Valley::new(stage, arguments.seed))?;
            time_qualities(&mut app, "streaming_chunks", medium, report)?;
            if !arguments.quick {
                in_flight(&mut app, report)?;
            }
        }
        time_qualities(
            &mut App::new(gpu, &viewer.options, Room::new)?,
            "interior",
            medium,
            report,
        )?;
        for scene in ["sealed", "neon"] {
            viewer.file =
                format!("{}/tests/reference/lit/{scene}.glb", env!("CARGO_MANIFEST_DIR")).into();
            viewer.environment = Some(viewer.file.with_extension("hdr"));
            let mut app = App::new(gpu, &viewer.options, |stage| Viewer::new(stage, &viewer))?;
            time_qualities(&mut app, scene, medium, report)?;
        }
    }
    Ok(())
}

fn median(timings: &[Timings], part: impl Fn(&Timings) -> Duration) -> f64 {
    Samples::of(timings.iter().map(|timings| part(timings).as_secs_f64() * 1e3)).median()
}

/// 0 for a pass that did not run.
fn pass_median(timings: &[Timings], pass: &str) -> f64 {
    median(timings, |timings| timings.get(pass).unwrap_or_default())
}

/// Plays the same second of the world at each quality.
fn time_qualities(
    app: &mut App<impl World>,
    scene: &str,
    qualities: &[Quality],
    report: &mut Report,
) -> Result<()> {
    for &quality in qualities {
        app.renderer.view.settings.quality = quality;
        warm_up(&app.gpu.clone(), || app.draw(0.0, Default::default(), true))?;
        let mut timings = Vec::new();
        for frame in 0..FRAMES {
            app.draw(f64::from(frame) * STEP, Default::default(), true)?;
            app.gpu.wait()?;
            timings.push(app.renderer.view.timings().context("this adapter has no timestamps")?);
        }
        let output =
            app.gpu.read_radiance(app.renderer.view.output().context("nothing was rendered")?)?;
        let pixels = f64::from(output.width() * output.height());
        row!(
            report,
            scene = scene,
            tracer = app.stage.scene.tracer().to_string(),
            quality = quality.to_string(),
            indirect = if app.renderer.view.settings.diffuse { "traced" } else { "sky" },
            reflective = output.pixels().filter(|pixel| pixel[3] > 0.0).count() as f64 / pixels,
            classify_ms = pass_median(&timings, "classify"),
            cache_ms = pass_median(&timings, "cache"),
            trace_ms = pass_median(&timings, "trace"),
            accumulate_ms = pass_median(&timings, "accumulate") + pass_median(&timings, "average"),
            filter_ms = pass_median(&timings, "filter"),
            diffuse_ms = pass_median(&timings, "diffuse"),
            total_ms = median(&timings, Timings::total),
            not_tracing_ms =
                median(&timings, |all| all.total() - all.get("trace").unwrap_or_default()),
            state_mb = app.renderer.view.bytes() as f64 / 1e6,
            cache_mb = app.stage.scene.stats().cache_bytes as f64 / 1e6,
        );
    }
    Ok(())
}

/// Renders the host's last frame again and again into a new view.
fn still(
    app: &App<impl World>,
    camera: &Camera,
    quality: Quality,
    frames: u32,
    roughness: Option<f32>,
) -> Result<(Vec<Timings>, Rgba32FImage)> {
    let App { gpu, renderer, stage, .. } = app;
    let mut inputs = ViewInputs {
        hook_bindings: Some(&renderer.frame_group),
        camera_cut: false,
        ..renderer.targets.inputs(camera)
    };
    inputs.roughness = roughness.map_or(inputs.roughness, Roughness::Constant);
    let (mut view, mut timings) =
        (View::new(Settings { quality, timed: true, ..Default::default() }), Vec::new());
    for _ in 0..frames {
        let mut encoder = gpu.encoder();
        renderer.reflections.render(&mut encoder, &stage.scene, &mut view, &inputs)?;
        gpu.queue.submit([encoder.finish()]);
        gpu.wait()?;
        timings.extend(view.timings());
    }
    Ok((timings, gpu.read_radiance(view.output().context("nothing was rendered")?)?))
}

/// The relative L1 error.
fn error(truth: &Rgba32FImage, image: &Rgba32FImage) -> f64 {
    let pixels = truth.pixels().zip(image.pixels());
    let channels = pixels.flat_map(|(truth, found)| [0, 1, 2].map(|at| (truth[at], found[at])));
    let (wrong, right) = channels.fold((0.0, 0.0), |(wrong, right), (truth, found)| {
        (wrong + f64::from((truth - found).abs()), right + f64::from(truth))
    });
    wrong / right
}

/// Flies on at the default quality, and compares a frame of each second with its converged image.
fn in_flight(app: &mut App<Valley>, report: &mut Report) -> Result<()> {
    app.renderer.view.settings.quality = Quality::default();
    for frame in 0..4 * FRAMES {
        let camera = app.draw(f64::from(frame) * STEP, Default::default(), true)?;
        app.gpu.wait()?;
        if (frame + 1) % FRAMES == 0 {
            let output = app.renderer.view.output().context("nothing was rendered")?;
            let image = app.gpu.read_radiance(output)?;
            let (_, truth) = still(app, &camera, Quality::Reference, CONVERGED_FRAMES, None)?;
            row!(report, frame = frame + 1, error_in_flight = error(&truth, &image));
        }
    }
    Ok(())
}

/// Makes every surface glossy. Reference quality is the plain way: a ray a pixel, averaged over time.
fn against_plain(app: &App<impl World>, camera: &Camera, report: &mut Report) -> Result<()> {
    for roughness in [0.15, 0.35] {
        let (_, truth) = still(app, camera, Quality::Reference, CONVERGED_FRAMES, Some(roughness))?;
        for (method, quality) in [
            ("plain", Quality::Reference),
            ("low", Quality::Low),
            ("medium", Quality::Medium),
            ("high", Quality::High),
        ] {
            let (timings, image) = still(app, camera, quality, FRAMES, Some(roughness))?;
            row!(
                report,
                roughness = roughness,
                method = method,
                total_ms = median(&timings, Timings::total),
                error_at_frame_32 = error(&truth, &image)
            );
        }
    }
    Ok(())
}

/// Replaces the lamps with lights that reach everywhere, the hardest kind to choose among.
fn many_lights(app: &mut App<impl World>, camera: &Camera, report: &mut Report) -> Result<()> {
    let mut random = Random(1);
    for count in [10, 1000] {
        let lamps = app
            .stage
            .lights
            .iter()
            .filter(|(_, light)| !matches!(light, Light::Directional { .. }));
        lamps
            .map(|(&id, _)| id)
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|id| app.stage.remove_light(id))?;
        for _ in 0..count {
            let position = camera.position()
                + random.vector(-1.0, 1.0) * vec3(100.0, 10.0, 100.0)
                + Vec3::Y * 12.0;
            app.stage.add_light(Light::Point {
                position: position.into(),
                intensity: [20.0; 3],
                range: f32::INFINITY,
            })?;
        }
        app.stage.scene.prepare()?.submit([]);
        let (timings, _) = still(app, camera, Quality::Medium, 9, None)?;
        row!(report, lights = count, trace_ms = pass_median(&timings, "trace"));
    }
    Ok(())
}

/// Fills the room with glowing specks that all move.
fn many_emitters(app: &mut App<Room>, report: &mut Report) -> Result<()> {
    let mut random = Random(1);
    let cube = app.stage.add_shape(&Shape::cube())?;
    let glow = app.stage.add_material(Material { emissive: [20.0; 3], ..Default::default() })?;
    for count in [10, 5000] {
        let spots: Vec<_> = (0..count)
            .map(|_| random.vector(-1.0, 1.0) * vec3(3.5, 1.2, 2.8) + Vec3::Y * 1.5)
            .collect();
        let models = |frame: u32| -> Vec<_> {
            let bob = |spot: Vec3| Vec3::Y * 0.1 * (0.2 * frame as f32 + 9.0 * spot.x).sin();
            spots.iter().map(|&spot| place(spot + bob(spot), Vec3::splat(0.005))).collect()
        };
        let specks = app.stage.add_cluster(cube, glow, models(0))?;
        let (mut timings, mut host_ms) = (Vec::new(), Vec::new());
        for frame in 1..=FRAMES {
            let (models, start) = (models(frame), Instant::now());
            app.stage.set_transforms(specks, models)?;
            app.stage.scene.prepare()?.submit([]);
            host_ms.push(start.elapsed().as_secs_f64() * 1e3);
            app.draw(0.0, Default::default(), false)?;
            app.gpu.wait()?;
            timings.extend(app.renderer.view.timings());
        }
        app.stage.remove(specks.into())?;
        row!(
            report,
            emitters = count,
            host_ms = Samples::of(host_ms.into_iter()).median(),
            total_ms = median(&timings, Timings::total)
        );
    }
    Ok(())
}
