//! Devices that are small, unsuitable, full or lost.

use wgpu::Features;

use crate::{host::device::Gpu, support::*};

/// A second device on the same adapter.
pub fn with_limits(gpu: &Gpu, limits: wgpu::Limits) -> Result<Gpu> {
    let needs = Requirements { features: gpu.device.features(), limits };
    Gpu::open(gpu.instance.clone(), gpu.adapter.clone(), needs)
}

#[test]
fn an_unsuitable_device_is_told_what_it_lacks() -> Result<()> {
    let lack = |gpu: &Gpu, tracer, builder| match Scene::new(
        &gpu.device,
        &gpu.queue,
        SceneDescriptor { tracer, builder, ..Default::default() },
    ) {
        Err(Error::Unsupported { lack, .. }) => lack,
        other => panic!("{:?}", other.err()),
    };
    with_plain_gpu(|gpu| {
        assert_eq!(Rig::new(gpu, Default::default())?.scene.tracer(), Tracer::Software);
        assert_eq!(lack(gpu, Tracer::Auto, Builder::Portable), Lack::RayTracing);
        let queries = Lack::Features(Features::EXPERIMENTAL_RAY_QUERY);
        assert_eq!(lack(gpu, Tracer::Query, Builder::Auto), queries);
        assert_eq!(lack(gpu, Tracer::Software, Builder::Native), Lack::MatchingBuilder);
        let needs = Requirements::software(&gpu.adapter)?;
        assert!(!needs.features.intersects(Features::all_experimental_mask()));
        Ok(())
    })?;
    with_driver_tracing(|gpu| {
        let plain = with_limits(gpu, wgpu::Limits::defaults())?;
        let limit = Lack::Limit("max_blas_primitive_count");
        assert_eq!(lack(&plain, Tracer::Auto, Builder::Native), limit);
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn webgpus_default_limits_suffice_beside_those_of_ray_tracing() -> Result<()> {
    with_gpu(Features::empty(), |gpu| {
        let best = gpu.device.limits();
        let limits = wgpu::Limits {
            max_ray_dispatch_count: best.max_ray_dispatch_count,
            max_ray_recursion_depth: best.max_ray_recursion_depth,
            ..wgpu::Limits::defaults().using_acceleration_structure_values(best)
        };
        let mut rig = Rig::new(&with_limits(gpu, limits)?, Default::default())?;
        rig.add(&roof(2.0), glowing(Vec3::X), Mat4::IDENTITY)?;
        for quality in [Quality::Medium, Quality::Reference] {
            rig.view.settings.quality = quality;
            assert_near(rig.color()?, Vec3::X, 0.01);
        }
        assert_eq!(rig.heights([0.0])?, [2.0]);
        Ok(())
    })
}

#[test]
fn a_cast_may_be_larger_than_a_binding() -> Result<()> {
    with_gpu(Features::empty(), |gpu| {
        let limits =
            wgpu::Limits { max_storage_buffer_binding_size: 1 << 24, ..gpu.device.limits() };
        let mut rig = Rig::new(&with_limits(gpu, limits)?, sky_lit())?;
        rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        rig.frame()?;
        let is_under_roof = |at: usize| at.is_multiple_of(7);
        let rays: Vec<_> =
            (0..800_001).map(|at| up(if is_under_roof(at) { 0.0 } else { 5.0 })).collect();
        let hits = rig.cast(Cast::Closest, &rays)?;
        assert!(hits.iter().enumerate().all(|(at, hit)| hit.distance.round() == if is_under_roof(at) { 2.0 } else { -1.0 }));
        Ok(())
    })
}

#[test]
fn each_limit_refuses_before_anything_is_allocated() -> Result<()> {
    with_driver_tracing(|gpu| {
        let limits = wgpu::Limits {
            max_tlas_instance_count: 300,
            max_blas_primitive_count: 1000,
            max_texture_dimension_2d: 2048,
            ..gpu.device.limits()
        };
        let tracer = gpu.tracers()[0];
        let descriptor = SceneDescriptor { tracer, max_textures: 1, ..Default::default() };
        let mut rig = Rig::new(&with_limits(gpu, limits)?, descriptor)?;
        let Limits { instances, mesh_triangles, textures, image_side, joints, .. } =
            rig.scene.limits();
        assert_eq!((instances, mesh_triangles, textures, image_side), (300, 1000, Some(1), 2048));

        let mesh = rig.scene.add_mesh(roof(2.0).data())?;
        let models = (0..300).map(|k| at(4.0 * k as f32, 0.0, 0.0));
        let cluster = rig.scene.add_cluster(InstancedCluster::new(mesh, rig.white, models))?;
        let wide = TextureData { size: [2049, 1], pixels: &[0; 4 * 2049], srgb: false };
        assert_refused(rig.scene.add_texture(wide), "2049 pixels along");
        texture(&mut rig.scene, 1, &[[0; 4]])?;
        let before = rig.settle()?;

        let scene = &mut rig.scene;
        assert_refused(scene.add_instances(cluster, &[Mat4::IDENTITY]), "301 instances");
        assert_refused(
            scene.sync(&[DrawObject::new(mesh, rig.white, Mat4::IDENTITY)]),
            "301 instances",
        );
        assert_refused(scene.add_mesh(Shape::sphere(16).data()), "1024 triangles");
        let points = MeshData { positions: (&[[0.0; 3]; 1200]).into(), ..Default::default() };
        assert_refused(scene.add_mesh(points), "1204 pool vertices");
        assert_refused(
            scene.add_texture(TextureData { size: [1, 1], pixels: &[0; 4], srgb: false }),
            "2 textures",
        );
        assert_refused(
            scene.add_skin(mesh, SkinData { joint_count: joints + 1, ..Default::default() }),
            "joints",
        );
        assert!(scene.prepare()?.is_empty() && scene.stats() == before);
        assert_eq!(rig.heights([0.0, 1196.0])?, [2.0; 2]);

        let tiny = SceneDescriptor { memory_cap: Some(1000), ..Default::default() };
        assert_refused(Scene::new(&gpu.device, &gpu.queue, tiny), "the limit is 1000");
        Ok(())
    })
}

#[test]
fn the_instance_limit_counts_only_what_is_in_the_scene() -> Result<()> {
    with_driver_tracing(|gpu| {
        let limits = wgpu::Limits { max_tlas_instance_count: 200, ..gpu.device.limits() };
        let descriptor = SceneDescriptor { tracer: gpu.tracers()[0], ..Default::default() };
        let mut rig = Rig::new(&with_limits(gpu, limits)?, descriptor)?;
        let meshes = [1.0, 2.0, 3.0].map(|height| rig.scene.add_mesh(roof(height).data()).unwrap());
        for _ in 0..50 {
            let objects = (0..100)
                .map(|_| rig.draw(meshes[0], Mat4::IDENTITY))
                .collect::<Result<Vec<_>>>()?;
            objects.into_iter().try_for_each(|object| rig.scene.remove(object))?;
        }
        let draw =
            |k: usize| DrawObject::new(meshes[k % 3], rig.white, at(4.0 * k as f32, 0.0, 0.0));
        let mut list: Vec<_> = (0..200).map(draw).collect();
        for _ in 0..3 {
            list.rotate_left(1);
            rig.scene.sync(&list)?;
            assert_eq!(rig.heights([0.0, 4.0, 8.0, 796.0])?, [1.0, 2.0, 3.0, 2.0]);
            assert_eq!(rig.scene.stats().table_rows, 200);
        }
        Ok(())
    })
}

#[test]
fn a_scene_cannot_be_traced_before_it_is_prepared_or_with_bad_settings() -> Result<()> {
    on_best(|mut rig| {
        let (reflections, mut canvas) =
            (Reflections::new(&rig.scene)?, Canvas::new(&rig.gpu, Format::new([4, 4])));
        canvas.draw(Lens::overhead(), &[Surface::floor(0.0)]);
        let (good, fine) = (canvas.inputs(), Settings::default());
        let render = |rig: &Rig, settings, inputs| {
            reflections.render(
                &mut rig.gpu.encoder(),
                &rig.scene,
                &mut View::new(settings),
                &inputs,
            )
        };
        assert_eq!(render(&rig, fine, good), Err(Error::NotPrepared));
        rig.frame()?;
        let [unsigned, larger] =
            [4, 8].map(|side| rig.gpu.target([side; 2], wgpu::TextureFormat::Rgba8Unorm, 1));
        for (settings, inputs, cause) in [
            (Settings { bounces: 5, ..fine }, good, "bounces"),
            (Settings { roughness_cutoff: f32::NAN, ..fine }, good, "cut-off"),
            (fine, ViewInputs { clip_from_view: Mat4::ZERO.into(), ..good }, "singular"),
            (fine, ViewInputs { view_from_world: Mat4::NAN.into(), ..good }, "view matrix"),
            (fine, ViewInputs { normals: Some(Normals::world(&larger)), ..good }, "resize it"),
            (fine, ViewInputs { normals: Some(Normals::world(&unsigned)), ..good }, "biased"),
            (fine, ViewInputs { f0: F0::Constant([f32::NAN; 3]), ..good }, "F0"),
            (fine, ViewInputs { pre_exposure: 0.0, ..good }, "pre-exposure"),
            (
                fine,
                ViewInputs { roughness: Roughness::Channel(&canvas.extras, 4), ..good },
                "channel 4",
            ),
        ] {
            assert_refused(render(&rig, settings, inputs), cause);
        }
        Ok(())
    })
}

#[test]
fn a_lost_device_gives_errors() -> Result<()> {
    each_pair(sky_lit(), |mut rig| {
        let object = rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        let mut canvas = Canvas::new(&rig.gpu, Format::new([4, 4]));
        canvas.draw(Lens::overhead(), &[Surface::floor(0.0)]);
        rig.render(&canvas.inputs())?;
        rig.gpu.device.destroy();
        rig.gpu.wait()?;

        let is_lost = |error| matches!(error, Some(Error::Gpu(_)));
        assert!(is_lost(rig.scene.add_mesh(Shape::sphere(200).data()).err()));
        rig.scene.set_transform(object, at(0.0, 1.0, 0.0))?;
        for _ in 0..2 {
            assert!(is_lost(rig.scene.prepare().err()));
        }
        let (reflections, encoder) = (rig.reflections.unwrap(), &mut rig.gpu.encoder());
        assert!(is_lost(
            reflections.render(encoder, &rig.scene, &mut rig.view, &canvas.inputs()).err()
        ));
        assert!(is_lost(Scene::new(&rig.gpu.device, &rig.gpu.queue, Default::default()).err()));
        Ok(())
    })
}

#[test]
#[ignore = "fills 4% of a real GPU's memory"]
fn running_out_of_memory_gives_errors() -> Result<()> {
    let mut instance = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    instance.memory_budget_thresholds.for_resource_creation = Some(4);
    let gpu = Gpu::on(instance)?;
    assert!(!gpu.is_software(), "a software adapter does not count its memory");
    let (mut rig, ball) = (Rig::new(&gpu, Default::default())?, Shape::sphere(200));
    let mesh = rig.scene.add_mesh(ball.data())?;
    let mut canvas = Canvas::new(&gpu, Format::new([2048; 2]));
    canvas.draw(Lens::overhead(), &[Surface::floor(1.0)]);
    rig.color()?;

    let mut ballast = Vec::new();
    loop {
        let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let (size, usage) = (1 << 22, wgpu::BufferUsages::COPY_DST);
        let buffer = gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        if pollster::block_on(scope.pop()).is_some() {
            break;
        }
        let mut encoder = gpu.encoder();
        encoder.clear_buffer(&buffer, 0, None);
        gpu.queue.submit([encoder.finish()]);
        gpu.wait()?;
        ballast.push(buffer);
    }

    let is_full = |error: Option<Error>| assert!(matches!(error, Some(Error::Gpu(_))), "{error:?}");
    let reflections = rig.reflections.take().unwrap();
    is_full(
        reflections.render(&mut gpu.encoder(), &rig.scene, &mut rig.view, &canvas.inputs()).err(),
    );
    let image = TextureData { size: [2048; 2], pixels: &vec![0; 4 << 22], srgb: false };
    is_full(rig.scene.add_texture(image).err());
    is_full(rig.scene.add_mesh(ball.data()).err());
    rig.draw(mesh, Mat4::IDENTITY)?;
    is_full(rig.scene.prepare().err());
    Ok(())
}

#[test]
fn a_scene_is_built_on_one_thread_and_used_on_another() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let build = move || {
            rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
            anyhow::Ok((rig.scene.prepare()?, rig))
        };
        let (builds, mut rig) = std::thread::spawn(build).join().unwrap()?;
        builds.submit([]);
        assert_eq!(rig.heights([0.0])?, [2.0]);
        Ok(())
    })
}

#[test]
fn a_pools_holes_neither_refuse_a_mesh_nor_hold_memory() -> Result<()> {
    each_pair(sky_lit(), |rig| {
        let limits =
            wgpu::Limits { max_storage_buffer_binding_size: 1 << 24, ..rig.gpu.device.limits() };
        let mut rig = Rig::new(&with_limits(&rig.gpu, limits)?, rig.alike(Default::default()))?;
        let (empty, vertices) =
            (rig.settle()?.pool_bytes, rig.scene.limits().pool_vertices as usize);
        // A roof at the end of so many vertices, after many triangles that have no area.
        let filling = |percent: usize, height| {
            let (unused, mut shape) = (vertices * percent / 100, roof(height));
            shape.positions.splice(..0, vec![Vec3::ZERO; unused]);
            shape.indices.iter_mut().for_each(|index| *index += unused as u32);
            shape.indices.splice(..0, vec![0; 3 * percent]);
            Shape { positions: shape.positions, indices: shape.indices, ..Default::default() }
        };
        let below = rig.scene.add_mesh(filling(50, 9.0).data())?;
        rig.add(&roof(1.0).painted(|_, _| Vec3::X), matte(Vec3::ONE), Mat4::IDENTITY)?;
        rig.frame()?;
        rig.scene.remove_mesh(below)?;
        // This one still waits for its upload when the pool is repacked.
        rig.add(&roof(2.0).placed(at(5.0, 0.0, 0.0)), matte(Vec3::ONE), Mat4::IDENTITY)?;
        let large = rig.add(&filling(51, 3.0), matte(Vec3::ONE), at(10.0, 0.0, 0.0))?;
        assert_refused(rig.scene.add_mesh(filling(50, 9.0).data()), "pool vertices");
        let last =
            rig.add(&roof(4.0).painted(|_, _| Vec3::Z), matte(Vec3::ONE), at(15.0, 0.0, 0.0))?;
        let colors = |rig: &mut Rig| {
            let hits = rig.cast(Cast::Surface, &[up(0.0), up(15.0)]).unwrap();
            [0, 1].map(|at| hits[at].base_color)
        };
        assert_eq!(rig.heights([0.0, 5.0, 10.0, 15.0])?, [1.0, 2.0, 3.0, 4.0]);
        assert_eq!(colors(&mut rig), [[1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]]);

        rig.scene.remove(large)?;
        rig.frame()?;
        let lent = rig.scene.raster_object(last)?;
        rig.frame()?;
        assert_ne!(
            lent.index_buffer,
            rig.scene.raster_object(last)?.index_buffer,
            "it changed under a draw"
        );
        let stats = rig.settle()?;
        assert_eq!((stats.pool_bytes, stats.totals.blas_built), (empty, 4));
        assert_eq!(colors(&mut rig), [[1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]]);
        Ok(())
    })
}
