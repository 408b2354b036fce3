//! A world on the shared renderer.

use anyhow::{Context, Result};
use serde_json::json;
use wgpu_rt_reflections::{DebugView, Quality};

use super::{
    camera::Camera,
    demo::{About, Demo, Steering},
    device::Gpu,
    options::Options,
    renderer::Renderer,
    stage::Stage,
    taa::{self, Taa},
};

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
    pub frames: u32,
    taa: Option<Taa>,
    /// Whether to jitter without TAA.
    jitters: bool,
}

impl<W: World> App<W> {
    pub fn new(
        gpu: &Gpu,
        options: &Options,
        world: impl FnOnce(&mut Stage) -> Result<W>,
    ) -> Result<Self> {
        let mut stage = Stage::new(gpu, options.scene())?;
        let world = world(&mut stage)?;
        let size = options.output.size(gpu)?;
        let mut renderer = Renderer::new(gpu, &stage, size, options.settings())?;
        renderer.reflects = options.reflections;
        Ok(Self {
            gpu: gpu.clone(),
            stage,
            world,
            renderer,
            frames: 0,
            taa: options.has_taa().then(|| Taa::new(gpu, size)),
            jitters: options.jitter,
        })
    }

    /// Renders a frame. The first and the last have no build budget, so that nothing is missing.
    pub fn draw(&mut self, time: f64, steering: Steering, is_last: bool) -> Result<Camera> {
        let mut camera = self.world.update(&mut self.stage, time, steering)?;
        if self.taa.is_some() || (self.jitters && !is_last) {
            camera.jitter = taa::jitter(self.frames);
        }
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
        let drawn = self.renderer.draw(&self.stage, &camera)?;
        let Renderer { targets, view, reflects, .. } = &self.renderer;
        let distances = view.hit_distance().filter(|_| *reflects);
        let resolve =
            |taa: &mut Taa| taa.resolve(&self.gpu, (&self.stage, &camera), targets, distances);
        builds.submit([drawn].into_iter().chain(self.taa.as_mut().map(resolve)));
        self.frames += 1;
        Ok(camera)
    }

    fn write_stats(&self, path: &std::path::Path) -> Result<()> {
        let (scene, stats) = (&self.stage.scene, self.stage.scene.stats());
        let (totals, memory) = (stats.totals, stats.memory);
        let ms = |time: std::time::Duration| time.as_secs_f64() * 1e3;
        let passes = self.renderer.view.timings().map(|timings| {
            timings
                .iter()
                .map(|(name, time)| (name.into(), ms(time).into()))
                .collect::<serde_json::Map<_, _>>()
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

fn next<T: Copy + PartialEq>(choices: &[T], current: &mut T) {
    let at = choices.iter().position(|choice| choice == current).unwrap_or_default();
    *current = choices[(at + 1) % choices.len()];
}

impl<W: World> Demo for App<W> {
    fn about(&self) -> About {
        About { name: W::NAME, frames: W::FRAMES, keys: "R reflections, D debug view, Q quality, " }
    }

    fn resize(&mut self, size: [u32; 2]) {
        self.renderer.resize(size);
    }

    fn frame(&mut self, time: f64, steering: Steering, is_last: bool) -> Result<()> {
        self.draw(time, steering, is_last).map(drop)
    }

    fn picture(&self) -> (&wgpu::TextureView, f32) {
        (
            self.taa.as_ref().map_or(&self.renderer.targets.radiance, Taa::picture),
            self.stage.exposure,
        )
    }

    fn summary(&self) -> String {
        let (stats, view) = (self.stage.scene.stats(), &self.renderer.view);
        let time =
            view.timings().map_or(String::new(), |timings| format!(" {:.1?}", timings.total()));
        let reflections = if self.renderer.reflects {
            format!("{}{time}", view.settings.quality)
        } else {
            "off".into()
        };
        format!(
            " | reflections {reflections} | {} instances | {} BLAS, {} pending | {:.1} MiB",
            stats.traced_instances,
            stats.blas_count,
            stats.pending_builds,
            stats.memory.total() as f64 / f64::from(1 << 20),
        )
    }

    fn press(&mut self, key: &str) {
        let renderer = &mut self.renderer;
        match key {
            "r" => renderer.reflects ^= true,
            "d" => next(DebugView::ALL, &mut renderer.view.settings.debug),
            "q" => next(Quality::ALL, &mut renderer.view.settings.quality),
            _ => {}
        }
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
    options.output.show(gpu, &mut app)?;
    options.stats.as_ref().map_or(Ok(()), |path| app.write_stats(path))
}
