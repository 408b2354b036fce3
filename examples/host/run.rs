//! Running a world: in a window, or headless to a file.

use std::process::ExitCode;

use anyhow::{Context, Result};
use glam::Vec2;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::{
    camera::Camera,
    device::Gpu,
    options::Options,
    renderer::{Renderer, Tonemap},
    stage::Stage,
    window,
};

pub const STEP: f64 = 1.0 / 30.0;

/// How the user has turned and moved the camera.
#[derive(Clone, Copy, Debug, Default)]
pub struct Steering {
    /// Yaw and pitch, in radians.
    pub turn: Vec2,
    /// In doublings.
    pub zoom: f32,
}

pub trait World {
    const NAME: &str;
    /// How many frames to render headless, unless told.
    const FRAMES: u32;

    fn update(&mut self, stage: &mut Stage, time: f64, steering: Steering) -> Result<Camera>;
}

pub struct App<W> {
    pub gpu: Gpu,
    pub stage: Stage,
    pub world: W,
    pub renderer: Renderer,
    pub options: Options,
    pub frames: u32,
}

impl<W: World> App<W> {
    pub fn new(
        gpu: &Gpu,
        options: &Options,
        world: impl FnOnce(&mut Stage) -> Result<W>,
    ) -> Result<Self> {
        let mut stage = Stage::new(gpu, options.scene())?;
        let world = world(&mut stage)?;
        let size = options.size.unwrap_or(if gpu.is_software() { [640, 360] } else { [1280, 720] });
        let mut renderer = Renderer::new(gpu, &stage, size, options.settings())?;
        renderer.reflects = options.reflections;
        Ok(Self { gpu: gpu.clone(), stage, world, renderer, options: options.clone(), frames: 0 })
    }

    /// Renders a frame. The first and the last have no build budget, so that nothing is missing.
    pub fn frame(&mut self, time: f64, steering: Steering, is_last: bool) -> Result<Camera> {
        let camera = self.world.update(&mut self.stage, time, steering)?;
        let scene = &mut self.stage.scene;
        scene.set_viewer(camera.position())?;
        let builds = if self.frames == 0 || is_last {
            let mut builds = scene.prepare_complete()?;
            // Under a memory cap, builds may have to wait for evictions.
            while !scene.is_complete() {
                builds.submit([]);
                self.gpu.wait()?;
                builds = scene.prepare_complete()?;
            }
            builds
        } else {
            scene.prepare()?
        };
        builds.submit([self.renderer.draw(&self.stage, &camera)?]);
        self.frames += 1;
        Ok(camera)
    }

    pub fn run_headless(&mut self) -> Result<()> {
        let frames = self.options.frames.unwrap_or(W::FRAMES);
        let progress = ProgressBar::new(frames.into())
            .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {eta} {wide_msg}")?);
        for frame in 0..frames {
            self.frame(f64::from(frame) * STEP, Steering::default(), frame + 1 == frames)?;
            self.gpu.wait()?;
            progress.set_message(self.summary());
            progress.inc(1);
        }
        progress.finish_and_clear();
        Ok(())
    }

    pub fn summary(&self) -> String {
        let (stats, view) = (self.stage.scene.stats(), &self.renderer.view);
        let time =
            view.timings().map_or(String::new(), |timings| format!(" {:.1?}", timings.total()));
        let reflections = if self.renderer.reflects {
            format!("{}{time}", view.settings.quality)
        } else {
            "off".into()
        };
        format!(
            "reflections {reflections} | {} instances | {} BLAS, {} pending | {:.1} MiB",
            stats.traced_instances,
            stats.blas_count,
            stats.pending_builds,
            stats.memory.total() as f64 / f64::from(1 << 20),
        )
    }

    fn save(&self) -> Result<()> {
        if let Some(path) = &self.options.output {
            Tonemap::save(&self.gpu, &self.renderer.targets.radiance, self.stage.exposure, path)?;
            eprintln!("Wrote {} ({})", path.display(), self.summary());
        }
        let Some(path) = &self.options.stats else { return Ok(()) };
        let (scene, stats) = (&self.stage.scene, self.stage.scene.stats());
        let (totals, memory) = (stats.totals, stats.memory);
        let passes = self.renderer.view.timings().map(|t| {
            let [classify, trace, accumulate, filter] = [t.classify, t.trace, t.accumulate, t.filter].map(|time| time.as_secs_f64() * 1e3);
            json!({ "classify": classify, "trace": trace, "accumulate": accumulate, "filter": filter })
        });
        let report = json!({
            "adapter": self.gpu.adapter.get_info().name,
            "tracer": scene.tracer().to_string(),
            "builder": scene.builder().to_string(),
            "frames": self.frames,
            "blas_built": totals.blas_built,
            "blas_refitted": totals.blas_refitted,
            "blas_reused": totals.blas_reused,
            "blas_retired": totals.blas_retired,
            "blas_evicted": totals.blas_evicted,
            "blas_compacted": totals.blas_compacted,
            "tlas_builds": totals.tlas_builds,
            "tlas_refits": totals.tlas_refits,
            "instances": stats.traced_instances,
            "pending_builds": stats.pending_builds,
            "bytes": {
                "blas": memory.blas,
                "tlas": memory.tlas,
                "scratch": memory.scratch,
                "awaiting_release": memory.awaiting_release,
                "pools": stats.pool_bytes,
                "tables": stats.table_bytes,
            },
            "last_frame_ms": passes,
        });
        std::fs::write(path, format!("{report:#}\n"))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

pub fn run<W: World>(
    gpu: &Gpu,
    options: &Options,
    world: impl FnOnce(&mut Stage) -> Result<W>,
) -> Result<()> {
    let mut app = App::new(gpu, options, world)?;
    let scene = &app.stage.scene;
    eprintln!(
        "{}: {} tracer, {} builder",
        gpu.adapter.get_info().name,
        scene.tracer(),
        scene.builder()
    );
    match (!options.headless).then(winit::event_loop::EventLoop::new) {
        Some(Ok(events)) => window::run(events, &mut app)?,
        no_window => {
            if no_window.is_some() {
                eprintln!("There is no display, so this renders to a file.");
            }
            app.options.output.get_or_insert_with(|| format!("{}.png", W::NAME).into());
            app.run_headless()?;
        }
    }
    app.save()
}

/// Reports an error in one line, with exit status 1.
pub fn main(work: impl FnOnce() -> Result<()>) -> ExitCode {
    env_logger::Builder::from_env(
        env_logger::Env::default().default_filter_or("wgpu_rt_reflections=warn"),
    )
    .init();
    match work() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
