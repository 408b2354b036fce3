//! Frames whose cost should not grow with the scene, at 5,000 and 50,000 meshes.

use anyhow::Result;
use glam::{Mat4, Vec3, vec3};
use wgpu_rt_reflections::{Builder, Compaction, DrawObject, Scene, SceneDescriptor};

use crate::{
    host::{device::Gpu, shape::Shape},
    measure::{Report, Samples, row, time},
};

const FRAMES: usize = 15;

pub fn run(gpu: &Gpu, report: &mut Report) -> Result<()> {
    for meshes in [5_000, 50_000] {
        let mut print = |frame: &str, host_ms: f64| {
            row!(report, frame = frame, meshes = meshes, host_ms = host_ms)
        };
        let mut scene = cubes(gpu, meshes, Default::default())?;
        print("builds a few", frames(gpu, &mut scene, |_, _| Ok(()))?.median());
        scene.prepare_complete()?.submit([]);

        let memory = scene.stats().memory;
        if scene.builder() == Builder::Native {
            let descriptor =
                SceneDescriptor { compaction: Compaction::Always, ..Default::default() };
            scene = cubes(gpu, meshes, descriptor)?;
            scene.prepare_complete()?.submit([]);
            print("compacts", frames(gpu, &mut scene, |_, _| Ok(()))?.mean());
        }

        // The least cap that admits so many instances.
        let capped = |cap| SceneDescriptor { memory_cap: Some(cap), ..Default::default() };
        let admits = |&cap: &u64| {
            Scene::new(&gpu.device, &gpu.queue, capped(cap))
                .is_ok_and(|scene| scene.limits().instances >= meshes)
        };
        let cap = (4..).map(|quarters| quarters * memory.tlas / 4).find(admits).unwrap();
        scene = cubes(gpu, meshes, capped(cap))?;
        while !scene.is_complete() {
            scene.prepare_complete()?.submit([]);
            gpu.wait()?;
        }
        anyhow::ensure!(scene.stats().shut_out > 0, "the cap shuts nothing out");
        let step = |scene: &mut Scene, frame| Ok(scene.set_viewer(Vec3::X * 1e-3 * frame as f32)?);
        print("steps under a cap", frames(gpu, &mut scene, step)?.median());

        let mut scene = cubes(gpu, 0, Default::default())?;
        let (small, large) = (Shape::quad(), Shape::grid([2; 2], |uv| uv.extend(0.0)));
        let added = (0..meshes).map(|_| scene.add_mesh(small.data()));
        let added = added.collect::<Result<Vec<_>, _>>()?;
        scene.prepare()?.submit([]);
        let refill = time(gpu, || {
            added.iter().step_by(2).try_for_each(|&mesh| scene.remove_mesh(mesh))?;
            (0..meshes / 2).try_for_each(|_| scene.add_mesh(large.data()).map(drop))?;
            scene.prepare()?.submit([]);
            Ok(())
        })?;
        print("refills half", refill.host_ms);
    }
    Ok(())
}

/// Each is a mesh of its own.
fn cubes(gpu: &Gpu, count: u32, descriptor: SceneDescriptor) -> Result<Scene> {
    let mut scene = Scene::new(&gpu.device, &gpu.queue, descriptor)?;
    let (material, cube, side) =
        (scene.add_material(Default::default())?, Shape::cube(), count.isqrt());
    for at in 0..count {
        let mesh = scene.add_mesh(cube.data())?;
        let model = Mat4::from_translation(vec3((at % side) as f32, 0.0, (at / side) as f32) * 3.0);
        scene.add_object(DrawObject::new(mesh, material, model))?;
    }
    scene.prepare()?.submit([]);
    gpu.wait()?;
    Ok(scene)
}

/// The host's milliseconds for each of a few frames.
fn frames(
    gpu: &Gpu,
    scene: &mut Scene,
    edit: impl Fn(&mut Scene, usize) -> Result<()>,
) -> Result<Samples> {
    let frame = |frame| {
        let work = || {
            edit(scene, frame)?;
            scene.prepare()?.submit([]);
            Ok(())
        };
        Ok(time(gpu, work)?.host_ms)
    };
    Ok(Samples::of((1..=FRAMES).map(frame).collect::<Result<Vec<_>>>()?))
}
