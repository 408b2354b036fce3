//! Whether refits wear the TLAS out: every instance wanders, and now and then some respawn.

use anyhow::Result;
use glam::{Vec3, vec3};
use wgpu_rt_reflections::{Builder, Cast, Ray};

use super::{
    Peer,
    field::{Edit, Field},
    ours::Ours,
};
use crate::{
    host::device::Gpu,
    measure::{Rays, Report, row},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: 100000, or 10000 on a software adapter]
    #[arg(long, value_parser = clap::value_parser!(u32).range(100..))]
    instances: Option<u32>,
    #[arg(long, default_value_t)]
    builder: Builder,
}

pub fn run(gpu: &Gpu, arguments: &Arguments, report: &mut Report) -> Result<()> {
    let (default, [width, height]) =
        if gpu.is_software() { (10_000, [320, 180]) } else { (100_000, [1920, 1080]) };
    let instances = arguments.instances.unwrap_or(default);
    let side = (instances as f32).sqrt();
    let ray = |at: u32| {
        let target =
            vec3((at % width) as f32 / width as f32, 0.0, (at / width) as f32 / height as f32)
                * side;
        let eye = vec3(0.5, 0.4, -0.2) * side;
        Ray::new(eye, target - eye)
    };
    let rays = Rays::new(gpu, &(0..width * height).map(ray).collect::<Vec<_>>());

    let mut field = Field::new(instances as usize);
    let velocities: Vec<Vec3> = (0..field.cells.len())
        .map(|_| field.random.vector(-4e-3, 4e-3) * vec3(1.0, 0.2, 1.0))
        .collect();
    let mut ours = Ours::new(gpu, arguments.builder, &field)?;
    for frame in 1..=1000 {
        let churn = field.change(if frame % 200 == 10 { "churn_1pct" } else { "idle" });
        let mut moves = Vec::new();
        for (cell, (place, &velocity)) in field.cells.iter_mut().zip(&velocities).enumerate() {
            place.position += velocity;
            moves.push(Edit::Move { cell: cell as u32, model: place.model() });
        }
        for edits in [churn, moves] {
            ours.frame(&edits)?;
        }
        gpu.wait()?;
        // Late in the run, at every stage between two rebuilds.
        if frame >= 825 && frame % 25 == 0 {
            let worn_ms = rays.time(gpu, &ours.scene, Cast::Closest)?;
            let fresh_ms =
                rays.time(gpu, &Ours::new(gpu, arguments.builder, &field)?.scene, Cast::Closest)?;
            let totals = ours.scene.stats().totals;
            let rebuilds = totals.tlas_builds - totals.tlas_refits;
            row!(
                report,
                frame = frame,
                rebuilds = rebuilds,
                refits = totals.tlas_refits,
                worn_ms = worn_ms,
                fresh_ms = fresh_ms,
                ratio = worn_ms / fresh_ms
            );
        }
    }
    Ok(())
}
