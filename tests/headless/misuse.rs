//! Safe calls in an order that the docs advise against still give a right picture or an error.

use crate::{limits::with_limits, support::*};

fn floor(rig: &Rig) -> Canvas {
    let mut canvas = Canvas::new(&rig.gpu, Format::new([4, 4]));
    canvas.draw(Lens::overhead(), &[Surface::floor(0.0)]);
    canvas
}

/// Records a rendering, and neither prepares nor submits.
fn record(rig: &mut Rig, inputs: &ViewInputs) -> Result<wgpu::CommandBuffer> {
    let mut encoder = rig.gpu.encoder();
    rig.reflections.as_ref().unwrap().render(&mut encoder, &rig.scene, &mut rig.view, inputs)?;
    Ok(encoder.finish())
}

fn color(rig: &Rig) -> Result<Vec3> {
    Ok(mean(&rig.gpu.read_radiance(rig.view.output().unwrap())?))
}

/// Gives `object` the last of `count` new textures, which are green.
fn retexture(rig: &mut Rig, object: ObjectId, count: usize) -> Result<()> {
    let maps = (0..count).map(|_| texture(&mut rig.scene, 1, &[[0, 255, 0, 255]]).unwrap());
    let material = Material { emissive_map: maps.last(), ..glowing(Vec3::ONE) };
    let material = rig.scene.add_material(material)?;
    Ok(rig.scene.set_material(object, material)?)
}

#[test]
fn a_trace_recorded_before_its_frame_is_prepared_indexes_no_unbound_texture() -> Result<()> {
    each_pair(sky_lit(), |mut rig| {
        let (canvas, object) =
            (floor(&rig), rig.add(&roof(2.0), glowing(Vec3::X), Mat4::IDENTITY)?);
        rig.render(&canvas.inputs())?;
        retexture(&mut rig, object, 40)?;
        let trace = record(&mut rig, &canvas.inputs())?;
        rig.scene.prepare()?.submit([trace]);
        // An atlas that had to grow is newer than the trace.
        let has_atlas = rig.scene.stats().atlas_bytes > 0;
        assert_near(color(&rig)?, if has_atlas { Vec3::ONE } else { Vec3::Y }, 0.01);

        // A texture that is newer than the trace cannot be bound to it, so the factor shows alone.
        let trace = record(&mut rig, &canvas.inputs())?;
        retexture(&mut rig, object, 40)?;
        rig.scene.prepare()?.submit([trace]);
        assert_near(color(&rig)?, Vec3::ONE, 0.01);
        assert_near(rig.color()?, Vec3::Y, 0.01);
        Ok(())
    })
}

#[test]
fn a_bind_group_that_is_kept_reaches_nothing_that_was_freed() -> Result<()> {
    each_pair(SceneDescriptor { budget: Budget::UNLIMITED, ..Default::default() }, |mut rig| {
        if rig.scene.tracer() == Tracer::Pipeline {
            return Ok(());
        }
        let module = rig.gpu.shader(
            &(rig.scene.tracing_wgsl(0, &Hooks::default())?
                + "
            @group(1) @binding(0) var<storage, read_write> found: f32;
            @compute @workgroup_size(1) fn main() {
                found = rt_closest_hit(rt_ray(vec3f(0.01, 0, 0.02), vec3f(0, 1, 0))).distance;
            }"),
        );
        let (gpu, layout) = (
            rig.gpu.clone(),
            rig.gpu.layout(wgpu::ShaderStages::COMPUTE, &[crate::host::device::storage(false)]),
        );
        let groups = [Some(rig.scene.bind_group_layout()), Some(&layout)];
        let descriptor =
            wgpu::PipelineLayoutDescriptor { bind_group_layouts: &groups, ..Default::default() };
        let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&gpu.device.create_pipeline_layout(&descriptor)),
            module: &module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        let trace = |scene: &wgpu::BindGroup| {
            let found =
                gpu.buffer(&[0f32], wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC);
            let mut encoder = gpu.encoder();
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, scene, &[]);
            pass.set_bind_group(1, &gpu.group(&layout, [found.as_entire_binding()]), &[]);
            pass.dispatch_workgroups(1, 1, 1);
            drop(pass);
            gpu.queue.submit([encoder.finish()]);
            anyhow::Ok(gpu.read_buffer::<f32>(&found)?[0].round())
        };

        let ball = rig.add(&Shape::sphere(100), matte(Vec3::ONE), at(0.0, 3.0, 0.0))?;
        rig.frame()?;
        let old = rig.scene.bind_group(&gpu.encoder())?.clone();
        assert_eq!(trace(&old)?, 2.0);
        rig.scene.remove(ball)?;
        let tile = rig.scene.add_mesh(roof(5.0).data())?;
        let models = (0..1000).map(|k| at(4.0 * k as f32, 0.0, 0.0));
        rig.scene.add_cluster(InstancedCluster::new(tile, rig.white, models))?;
        rig.settle()?;
        // It has either lost the ball, or kept it whole.
        assert!([-1.0, 2.0].contains(&trace(&old)?));

        let newer = rig.scene.bind_group(&gpu.encoder())?.clone();
        drop(rig);
        gpu.wait()?;
        assert_eq!(trace(&newer)?, 5.0);
        Ok(())
    })
}

#[test]
fn a_trace_can_follow_first_builds_that_were_dropped() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        drop(rig.scene.prepare()?);
        assert_eq!(rig.cast(Cast::Closest, &[up(0.0)])?[0].distance.round(), 2.0);
        Ok(())
    })
}

#[test]
fn a_view_can_be_rendered_twice_in_one_submission() -> Result<()> {
    on_best(|mut rig| {
        let canvas = floor(&rig);
        rig.add(&roof(2.0), glowing(Vec3::X), Mat4::IDENTITY)?;
        rig.render(&canvas.inputs())?;
        let first = record(&mut rig, &ViewInputs { pre_exposure: 2.0, ..canvas.inputs() })?;
        let (output, mut encoder) =
            (rig.view.output().unwrap().texture().clone(), rig.gpu.encoder());
        let copy = rig.gpu.target([4, 4], output.format(), 1);
        encoder.copy_texture_to_texture(
            output.as_image_copy(),
            copy.texture().as_image_copy(),
            output.size(),
        );
        let second = record(&mut rig, &ViewInputs { pre_exposure: 3.0, ..canvas.inputs() })?;
        rig.gpu.queue.submit([first, encoder.finish(), second]);
        assert_near(mean(&rig.gpu.read_radiance(&copy)?), 2.0 * Vec3::X, 0.01);
        assert_near(color(&rig)?, 3.0 * Vec3::X, 0.01);
        Ok(())
    })
}

#[test]
fn a_view_moves_to_a_new_device_and_the_old_devices_passes_refuse_it() -> Result<()> {
    on_best(|mut old| {
        old.color()?;
        let mut new = Rig::new(&with_limits(&old.gpu, old.gpu.device.limits())?, sky_lit())?;
        new.add(&roof(2.0), glowing(Vec3::Z), Mat4::IDENTITY)?;
        new.view = std::mem::take(&mut old.view);
        assert_near(new.color()?, Vec3::Z, 0.01);

        old.view = std::mem::take(&mut new.view);
        let refusal = old.composite(&floor(&old).inputs()).unwrap_err();
        assert!(refusal.to_string().contains("another device"), "{refusal}");
        Ok(())
    })
}

#[test]
fn a_rejected_command_buffer_of_the_hosts_does_not_take_the_builds_with_it() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let first = rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        rig.frame()?;
        rig.scene.remove(first)?;
        rig.add(&roof(3.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        let (buffer, mut encoder) =
            (rig.gpu.buffer(&[0u32], wgpu::BufferUsages::COPY_DST), rig.gpu.encoder());
        encoder.clear_buffer(&buffer, 0, None);
        let (invalid, scope) =
            (encoder.finish(), rig.gpu.device.push_error_scope(wgpu::ErrorFilter::Validation));
        buffer.destroy();
        rig.scene.prepare()?.submit([invalid]);
        assert!(pollster::block_on(scope.pop()).is_some());
        rig.gpu.wait()?;
        assert_eq!(rig.heights([0.0])?, [3.0]);
        Ok(())
    })
}

#[test]
fn builds_that_are_rejected_end_the_scene_with_an_error() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let mesh = rig.scene.add_mesh(roof(2.0).data())?;
        rig.draw(mesh, Mat4::IDENTITY)?;
        let builds = rig.scene.prepare()?;
        rig.scene.raster_mesh(mesh)?.vertex_buffer.destroy();
        builds.submit([]);
        assert_refused(rig.scene.prepare(), "destroyed");
        Ok(())
    })
}
