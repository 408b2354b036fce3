//! A long flight down the valley, with teleports.

use anyhow::Result;
use wgpu_rt_reflections::{Budget, Compaction, SceneDescriptor, Tracer};

use crate::{
    host::{app::World, demo::STEP, device::Gpu, renderer::Renderer, stage::Stage},
    measure::{Report, Samples, heap_bytes, mebibytes, row, time},
    valley::Valley,
};

const FRAMES_BETWEEN_TELEPORTS: u32 = 400;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(10..))]
    frames: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Triangles a frame [default: the library's, and then no budget]
    #[arg(long, value_delimiter = ',')]
    budgets: Vec<u64>,
    /// A hard cap on acceleration-structure memory
    #[arg(long, value_name = "MIB")]
    memory_cap: Option<u32>,
    #[arg(long, default_value_t)]
    tracer: Tracer,
    /// Turn compaction off
    #[arg(long)]
    uncompacted: bool,
    /// Render now and then, and report memory along the way
    #[arg(long)]
    soak: bool,
}

pub fn run(gpu: &Gpu, arguments: &Arguments, report: &mut Report) -> Result<()> {
    let both = [Budget::default().build_triangles, u64::MAX];
    let defaults = &both[..if arguments.soak { 1 } else { 2 }];
    let budgets = if arguments.budgets.is_empty() { defaults } else { &arguments.budgets };
    budgets.iter().try_for_each(|&build_triangles| {
        fly(gpu, arguments, Budget { build_triangles, ..Default::default() }, report)
    })
}

fn fly(gpu: &Gpu, arguments: &Arguments, budget: Budget, report: &mut Report) -> Result<()> {
    let memory_cap = arguments.memory_cap.map(|mebibytes| u64::from(mebibytes) << 20);
    let compaction = if arguments.uncompacted { Compaction::Never } else { Compaction::Auto };
    let mut stage = Stage::new(
        gpu,
        SceneDescriptor {
            tracer: arguments.tracer,
            budget,
            memory_cap,
            compaction,
            ..Default::default()
        },
    )?;
    let mut valley = Valley::new(&mut stage, arguments.seed)?;
    let mut renderer = arguments
        .soak
        .then(|| Renderer::new(gpu, &stage, [320, 180], Default::default()))
        .transpose()?;
    let mut times = Vec::with_capacity(arguments.frames as usize);
    let (mut peak_bytes, mut incomplete, mut longest_wait) = (0, 0, 0);
    for frame in 0..arguments.frames {
        valley.head_start = 5000.0 * f64::from(frame / FRAMES_BETWEEN_TELEPORTS);
        let camera = valley.update(&mut stage, f64::from(frame) * STEP, Default::default())?;
        let scene = &mut stage.scene;
        scene.set_viewer(camera.position())?;
        times.push(time(gpu, || {
            scene.prepare()?.submit([]);
            peak_bytes = peak_bytes.max(scene.stats().memory.total());
            Ok(())
        })?);
        incomplete = if scene.is_complete() { 0 } else { incomplete + 1 };
        longest_wait = longest_wait.max(incomplete);

        let Some(renderer) = &mut renderer else { continue };
        if frame % 100 == 99 {
            gpu.queue.submit([renderer.draw(&stage, &camera)?]);
            gpu.wait()?;
        }
        if (frame + 1) % (arguments.frames / 10) == 0 {
            let allocated = gpu.device.generate_allocator_report();
            row!(
                report,
                frame = frame + 1,
                heap_mib = mebibytes(heap_bytes() as u64),
                gpu_allocated_mib =
                    allocated.as_ref().map(|report| mebibytes(report.total_allocated_bytes)),
                gpu_reserved_mib = allocated.map(|report| mebibytes(report.total_reserved_bytes)),
                accel_mib = mebibytes(stage.scene.stats().memory.total()),
            );
        }
    }
    let total = Samples::of(times.iter().map(|time| time.total_ms));
    let totals = stage.scene.stats().totals;
    row!(
        report,
        budget = if budget == Budget::UNLIMITED {
            "none".into()
        } else {
            stage.scene.budget().build_triangles.to_string()
        },
        host_ms = Samples::of(times.iter().map(|time| time.host_ms)).median(),
        median_ms = total.median(),
        p99_ms = total.quantile(0.99),
        worst_ms = total.quantile(1.0),
        peak_mib = mebibytes(peak_bytes),
        frames_until_complete = longest_wait + 1,
        blas_built = totals.blas_built,
        blas_compacted = totals.blas_compacted,
    );
    Ok(())
}
