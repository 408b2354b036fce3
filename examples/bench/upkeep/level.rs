//! A level of 2,000 meshes and two million triangles that arrives at once, at the default budget.

use anyhow::Result;
use glam::{Mat4, vec3};
use wgpu_rt_reflections::{Builder, DrawObject, Scene, SceneDescriptor};

use crate::{
    host::{
        device::Gpu,
        shape::{Random, Shape},
    },
    measure::{Report, Samples, row, time},
};

const MESHES: usize = 2000;
const TRIANGLES: u64 = 2_000_000;

pub fn run(gpu: &Gpu, builder: Builder, report: &mut Report) -> Result<()> {
    let descriptor = SceneDescriptor { builder, ..Default::default() };
    let mut scene = Scene::new(&gpu.device, &gpu.queue, descriptor)?;
    let (material, mut random) = (scene.add_material(Default::default())?, Random(1));
    // Many props and a few large pieces, a thousand times apart. A small device gets what it can hold.
    let shares = Vec::from_iter((0..MESHES).map(|_| random.between(0.0, 10.0).exp2()));
    let scale =
        TRIANGLES.min(scene.limits().triangles / 10 * 9) as f32 / shares.iter().sum::<f32>();
    let pieces = Vec::from_iter(shares.iter().map(|share| {
        let side = (share * scale / 2.0).sqrt().round().max(1.0) as u32;
        let shape = Shape::grid([side; 2], |uv| vec3(uv.x, (9.0 * uv.x).sin() * uv.y, uv.y));
        (shape, Mat4::from_translation(random.vector(-50.0, 50.0)))
    }));
    let frame = |scene: &mut Scene| {
        time(gpu, || {
            scene.prepare()?.submit([]);
            Ok(())
        })
    };
    frame(&mut scene)?;

    let adding = time(gpu, || {
        pieces.iter().try_for_each(|(shape, model)| {
            let mesh = scene.add_mesh(shape.data())?;
            scene.add_object(DrawObject::new(mesh, material, *model))?;
            Ok(())
        })
    })?;
    let mut times = Vec::new();
    while !scene.is_complete() {
        times.push(frame(&mut scene)?);
    }
    let totals = Samples::of(times.iter().map(|time| time.total_ms));
    row!(
        report,
        peer = builder.to_string(),
        workload = "level",
        triangles = pieces.iter().map(|(shape, _)| shape.indices.len() / 3).sum::<usize>(),
        adding_ms = adding.host_ms,
        frames = times.len(),
        host_ms = Samples::of(times.iter().map(|time| time.host_ms)).median(),
        total_ms = totals.median(),
        first_ms = times[0].total_ms,
        worst_ms = totals.quantile(1.0),
    );
    Ok(())
}
