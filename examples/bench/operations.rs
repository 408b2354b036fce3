//! Each public operation once, with the `prepare` that follows it, at two sizes.

use std::time::Instant;

use anyhow::Result;
use glam::{Mat4, Vec3};
use wgpu_rt_reflections::*;

use crate::{
    host::{
        device::Gpu,
        shape::{Random, Shape},
    },
    measure::{Report, row, time},
};

pub fn run(gpu: &Gpu, report: &mut Report) -> anyhow::Result<()> {
    start_up(gpu, report)?;
    [1, 10].into_iter().try_for_each(|scale| run_at(gpu, scale, report))
}

/// From an open device until the first frame is finished, as drivers compile some of it only then.
fn start_up(gpu: &Gpu, report: &mut Report) -> Result<()> {
    let depth = gpu.target([256, 144], wgpu::TextureFormat::Depth32Float, 1);
    for (tracer, indirect) in gpu
        .tracers()
        .into_iter()
        .flat_map(|tracer| [(tracer, Indirect::Sky), (tracer, Indirect::Traced)])
    {
        let start = Instant::now();
        let lap = || start.elapsed().as_secs_f64() * 1e3;
        let mut scene = Scene::new(
            &gpu.device,
            &gpu.queue,
            SceneDescriptor { tracer, indirect, ..Default::default() },
        )?;
        let scene_ms = lap();
        let reflections = Reflections::new(&scene)?;
        let reflections_ms = lap();
        let (mesh, material) =
            (scene.add_mesh(Shape::sphere(8).data())?, scene.add_material(Default::default())?);
        scene.add_object(DrawObject::new(
            mesh,
            material,
            Mat4::from_translation(Vec3::Z * -2.0),
        ))?;
        scene.set_environment(Environment::Equirectangular {
            size: [64, 32],
            pixels: &[[1.0; 3]; 64 * 32],
        })?;
        let (builds, mut encoder) = (scene.prepare()?, gpu.encoder());
        let inputs = ViewInputs::new(&depth, Mat4::IDENTITY, Mat4::IDENTITY);
        reflections.render(&mut encoder, &scene, &mut View::default(), &inputs)?;
        builds.submit([encoder.finish()]);
        gpu.wait()?;
        row!(
            report,
            tracer = tracer.to_string(),
            indirect = indirect.to_string(),
            scene_ms = scene_ms,
            reflections_ms = reflections_ms,
            first_frame_ms = lap()
        );
    }
    Ok(())
}

fn run_at(gpu: &Gpu, scale: usize, report: &mut Report) -> Result<()> {
    let mut print = |operation: &str, count: usize, time: crate::measure::Time| {
        let each = time.host_ms * 1e3 / count as f64;
        row!(
            report,
            operation = operation,
            count = count,
            host_ms = time.host_ms,
            host_us_each = each,
            total_ms = time.total_ms
        );
    };
    let scene = &mut Scene::new(&gpu.device, &gpu.queue, Default::default())?;
    macro_rules! timed {
        ($operation:literal, $count:expr, $work:expr) => {{
            let mut result = None;
            let time = time(gpu, || {
                result = Some($work?);
                scene.prepare_complete()?.submit([]);
                Ok(())
            })?;
            print($operation, $count, time);
            result.expect("the work has run")
        }};
    }
    fn each<T>(
        count: usize,
        work: impl FnMut(usize) -> wgpu_rt_reflections::Result<T>,
    ) -> wgpu_rt_reflections::Result<Vec<T>> {
        (0..count).map(work).collect()
    }

    let mut random = Random(scale as u64);
    let (many, some, few) = (20_000 * scale, 500 * scale, 100 * scale);
    let mut scatter = || {
        (0..many).map(|_| Mat4::from_translation(random.vector(-500.0, 500.0))).collect::<Vec<_>>()
    };
    let (here, there, ball) = (scatter(), scatter(), Shape::sphere(4));

    let (size, pixels) = ([1024, 512 * scale as u32], 1024 * 512 * scale);
    let (bytes, floats) = (vec![99; 4 * pixels], vec![[0.5; 3]; pixels]);
    let image = |srgb| TextureData { size, pixels: &bytes, srgb };
    timed!("add_texture, px", pixels, scene.add_texture(image(true)));
    timed!("add_texture, linear px", pixels, scene.add_texture(image(false)));
    timed!(
        "set_environment, px",
        pixels,
        scene.set_environment(Environment::Equirectangular { size, pixels: &floats })
    );
    let panorama = gpu.target(size, wgpu::TextureFormat::Rgba16Float, 1);
    timed!(
        "set_environment, GPU px",
        pixels,
        scene.set_environment(Environment::Panorama(SkyTexture::new(&panorama)))
    );
    let view = gpu.target([4, 4], wgpu::TextureFormat::Rgba8Unorm, 1);
    let textures = timed!("add_texture_view", few, each(few, |_| scene.add_texture_view(&view)));
    let mapped = |at: usize| Material {
        base_color_map: Some(textures[at % few].into()),
        ..Default::default()
    };
    let materials = timed!("add_material", some, each(some, |at| scene.add_material(mapped(at))));
    let light = |model: Mat4| Light::Point {
        position: model.w_axis.truncate().into(),
        intensity: [1.0; 3],
        range: 9.0,
    };
    let lights = timed!("add_light", some, each(some, |at| scene.add_light(light(here[at]))));
    timed!("replace_light", 1, scene.replace_light(lights[0], light(there[0])));
    let meshes = timed!("add_mesh", some, each(some, |_| scene.add_mesh(ball.data())));

    let draw = |at: usize| DrawObject::new(meshes[at % some], materials[at % some], here[at]);
    let objects = timed!("add_object", many, each(many, |at| scene.add_object(draw(at))));
    timed!("set_transform", many, each(many, |at| scene.set_transform(objects[at], there[at])));
    timed!(
        "set_transforms",
        many,
        scene.set_transforms(objects.iter().copied().zip(here.iter().copied()))
    );
    timed!(
        "set_material",
        many,
        each(many, |at| scene.set_material(objects[at], materials[(at + 1) % some]))
    );
    timed!("set_mesh", many, each(many, |at| scene.set_mesh(objects[at], meshes[(at + 1) % some])));
    timed!(
        "replace_material",
        some,
        each(some, |at| scene.replace_material(materials[at], mapped(at + 1)))
    );
    timed!("replace_mesh", some, each(some, |at| scene.replace_mesh(meshes[at], ball.data())));
    timed!("deform_mesh", few, each(few, |at| scene.deform_mesh(meshes[at], ball.data())));
    timed!("set_origin", many, scene.set_origin([1e3, 0.0, 0.0]));
    timed!(
        "set_visibility",
        many / 2,
        each(many / 2, |at| scene.set_visibility(objects[2 * at], Visibility::Hidden))
    );
    timed!("remove", many, each(many, |at| scene.remove(objects[at])));

    let cluster = timed!(
        "add_cluster",
        many,
        scene.add_cluster(InstancedCluster::new(
            meshes[some - 1],
            materials[0],
            here.iter().copied()
        ))
    );
    timed!("move_instances", many, scene.move_instances(cluster, 0, &there));
    timed!("remove_instances", many / 2, scene.remove_instances(cluster, (0..many).step_by(2)));
    timed!("add_instances", many / 2, scene.add_instances(cluster, &here[..many / 2]));
    let buffer = gpu.buffer(&here, wgpu::BufferUsages::STORAGE);
    let on_gpu = GpuTransforms::new(buffer.slice(..));
    timed!("set_gpu_transforms, new", many, scene.set_gpu_transforms(cluster, on_gpu));
    timed!("set_gpu_transforms", many, scene.set_gpu_transforms(cluster, on_gpu));
    scene.remove(cluster)?;

    let list: Vec<_> = (0..many).map(draw).collect();
    timed!("sync, new", many, scene.sync(&list));
    timed!("sync, less one", many, scene.sync(&list[1..]));
    let coarse = [Level { mesh: scene.add_mesh(Shape::quad().data())?, distance: 300.0 }];
    scene.set_viewer(Vec3::ZERO)?;
    timed!("set_levels", some, each(some, |at| scene.set_levels(meshes[at], &coarse)));
    timed!("set_viewer, with levels", 1, scene.set_viewer(Vec3::X));
    scene.sync(&[])?;

    let swell = [MorphTarget { positions: (&ball.normals).into(), ..Default::default() }];
    let skin = scene
        .add_skin(meshes[some - 1], SkinData { morph_targets: &swell, ..Default::default() })?;
    let posed = timed!(
        "add_skinned",
        few,
        each(few, |at| scene.add_skinned(SkinnedDrawObject::new(skin, materials[0], here[at])))
    );
    timed!(
        "set_pose",
        few,
        each(few, |at| scene
            .set_pose(posed[at], Pose { morph_weights: &[0.5], ..Default::default() }))
    );
    timed!("set_viewer", 1, scene.set_viewer(Vec3::ONE));
    timed!("remove_mesh", some, each(some, |at| scene.remove_mesh(meshes[at])));
    Ok(())
}
