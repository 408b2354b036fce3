//! Indirect light in scenes whose right answer is known. Most look up from a floor that is not in the scene.

use std::f32::consts::PI;

use glam::DVec3;

use crate::{
    host::device::{Gpu, storage},
    support::*,
};

fn traced(test: impl FnOnce(Rig) -> Result<()>) -> Result<()> {
    on_best_with(Indirect::Traced, test)
}

/// Six walls, 5 cm thick, around the cube from -1 to 1 in X and Z and from -0.5 to 1.5 in Y.
fn walls() -> [Mat4; 6] {
    std::array::from_fn(|at| {
        let axis = Vec3::AXES[at / 2];
        let side = if at % 2 == 0 { 1.025 } else { -1.025 };
        place(Vec3::Y * 0.5 + axis * side, Vec3::splat(1.05) - axis * 1.025)
    })
}

fn add_room(rig: &mut Rig, material: Material) -> Result<Vec<ObjectId>> {
    walls().into_iter().map(|wall| rig.add(&Shape::cube(), material, wall)).collect()
}

/// A view of the middle of the floor.
pub fn floor_view(gpu: &Gpu, roughness: f32, side: u32) -> Canvas {
    let mut canvas = Canvas::new(gpu, Format::new([side; 2]));
    let Lens { view, projection } = Lens::overhead();
    let projection = Mat4::from_scale(vec3(1.1, 1.1, 1.0)) * projection;
    canvas.draw(Lens { view, projection }, &[Surface::floor(roughness)]);
    canvas
}

pub fn diffuse(rig: &Rig) -> Result<Vec3> {
    Ok(mean(&rig.gpu.read_radiance(rig.view.diffuse().unwrap())?) / PI)
}

/// A black panorama with one texel that gives a surface which faces it this irradiance. Returns the
/// direction of that.
fn set_sun(scene: &mut Scene, [column, row]: [u32; 2], irradiance: f32) -> Result<Vec3> {
    let size @ [width, height] = [256, 128];
    let [top, bottom] =
        [row, row + 1].map(|row| (f64::from(row) / f64::from(height) * std::f64::consts::PI).cos());
    let steradians = (top - bottom) as f32 * 2.0 * PI / width as f32;
    let mut pixels = vec![[0.0; 3]; (width * height) as usize];
    pixels[(row * width + column) as usize] = [irradiance / steradians; 3];
    scene.set_environment(Environment::Equirectangular { size, pixels: &pixels })?;
    let (ring, y) = ((row as f32 + 0.5) / height as f32 * PI).sin_cos();
    let (z, x) = (((column as f32 + 0.5) / width as f32 - 0.5) * 2.0 * PI).sin_cos();
    Ok(vec3(ring * x, y, ring * z))
}

/// A white metal's BRDF times the cosine, on a floor that is seen from straight above.
pub fn ggx(to_light: Vec3, roughness: f32) -> f32 {
    let (a2, cosine) = (roughness.powi(4), to_light.y);
    let facets =
        a2 / (PI * ((to_light + Vec3::Y).normalize().y.powi(2) * (a2 - 1.0) + 1.0).powi(2));
    facets * 2.0 * cosine / (cosine + (a2 + (1.0 - a2) * cosine * cosine).sqrt()) / 4.0
}

#[test]
#[ignore = "long on a software driver"]
fn no_sky_gets_through_a_thin_wall() -> Result<()> {
    each_tracer_with(Indirect::Traced, |mut rig| {
        rig.scene.set_environment(Environment::Uniform([100.0; 3]))?;
        rig.add(&Shape::quad(), matte(Vec3::ONE), place(Vec3::Y * -0.55, Vec3::splat(9.0)))?;
        let ceiling = add_room(&mut rig, matte(Vec3::splat(0.8)))?[2];
        rig.view.settings.diffuse = true;
        // Another view keeps the light outside in the cache.
        let (inside, mut outside) =
            (floor_view(&rig.gpu, 0.0, 32), Canvas::new(&rig.gpu, Format::new([32; 2])));
        let shell =
            Surface::new(Shape::cube().placed(place(Vec3::Y * 0.5, Vec3::splat(1.05))), 1.0);
        outside.draw(Lens::looking(vec3(3.0, 4.0, 3.5), Vec3::ZERO, 1.0), &[shell]);
        let mut other = View::new(rig.view.settings);
        for material in
            [Material { metallic: 1.0, roughness: 0.0, ..Default::default() }, matte(Vec3::ONE)]
        {
            let material = rig.scene.add_material(material)?;
            rig.scene.set_material(ceiling, material)?;
            for _ in 0..6 {
                std::mem::swap(&mut rig.view, &mut other);
                rig.render(&outside.inputs())?;
                assert!(diffuse(&rig)?.x > 10.0);
                std::mem::swap(&mut rig.view, &mut other);
                let brightest = rig
                    .render(&inside.inputs())?
                    .pixels()
                    .map(|pixel| pixel[0])
                    .fold(0.0, f32::max);
                assert!(brightest < 0.02 && diffuse(&rig)?.x < 0.02, "{brightest}");
            }
        }
        Ok(())
    })
}

#[test]
fn white_things_under_a_white_sky_stay_white() -> Result<()> {
    traced(|mut rig| {
        rig.scene.set_environment(Environment::Uniform([1.0; 3]))?;
        let chrome = Material { metallic: 1.0, roughness: 0.0, ..Default::default() };
        // The gap between the first two takes many bounces to get through.
        for (x, material) in [(-0.44, chrome), (0.0, chrome), (0.6, matte(Vec3::ONE))] {
            rig.add(
                &Shape::cube(),
                material,
                at(x, 1.0, 0.0)
                    * Mat4::from_rotation_z(0.7)
                    * Mat4::from_scale(vec3(0.15, 0.15, 2.0)),
            )?;
        }
        let canvas = floor_view(&rig.gpu, 0.0, 32);
        rig.render_frames(&canvas.inputs(), 24)?
            .pixels()
            .for_each(|pixel| assert_near(rgb(pixel), Vec3::ONE, 0.03));
        Ok(())
    })
}

/// Inside walls that all emit `e` and reflect `a`, the radiance is `e / (1 - a)` everywhere.
#[test]
fn every_bounce_is_counted_and_follows_the_lights_doors_and_origin() -> Result<()> {
    traced(|mut rig| {
        let wall = |glow: f32| Material { emissive: [glow; 3], ..matte(vec3(0.2, 0.5, 0.7)) };
        let (cube, material) =
            (rig.scene.add_mesh(Shape::cube().data())?, rig.scene.add_material(wall(1.0))?);
        let room = rig.scene.add_cluster(InstancedCluster::new(cube, material, walls()))?;
        rig.view.settings.diffuse = true;
        let canvas = floor_view(&rig.gpu, 0.0, 16);
        let right = 1.0 / vec3(0.8, 0.5, 0.3);
        assert_near(mean(&rig.render_frames(&canvas.inputs(), 32)?) / right, Vec3::ONE, 0.05);
        assert_near(diffuse(&rig)? / right, Vec3::ONE, 0.05);

        let origin = DVec3::new(1000.3, -7.1, 50.7);
        rig.scene.set_origin(origin)?;
        let mut moved = canvas.inputs();
        moved.view_from_world =
            (moved.view_from_world.0 * Mat4::from_translation(origin.as_vec3())).into();
        for _ in 0..4 {
            assert_near(mean(&rig.render(&moved)?) / right, Vec3::ONE, 0.05);
        }
        rig.scene.replace_material(material, wall(0.1))?;
        assert_near(mean(&rig.render_frames(&moved, 48)?) / right, Vec3::splat(0.1), 0.01);
        // With only the ceiling left, nothing lights that.
        let ceiling = Mat4::from_translation(-origin.as_vec3()) * walls()[2];
        rig.scene.remove(room)?;
        rig.scene.add_object(DrawObject::new(cube, material, ceiling))?;
        assert_near(mean(&rig.render_frames(&moved, 16)?), Vec3::splat(0.1), 0.005);
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn a_small_emitter_keeps_its_energy_at_any_exposure() -> Result<()> {
    traced(|mut rig| {
        let (spot, half, radiance, roughness) = (vec3(0.3, 2.0, -0.2), 0.004, 2e4, 0.3);
        let map = texture(&mut rig.scene, 2, &[[255; 4], [0, 0, 0, 255]])?;
        let lamp = Material {
            emissive_map: Some(Map { nearest: true, ..map }),
            ..glowing(Vec3::splat(radiance))
        };
        let object = rig.add(&roof(0.0), lamp, place(Vec3::Y * 9.0, Vec3::splat(half)))?;
        rig.frame()?;
        rig.scene.set_transform(object, place(spot, Vec3::splat(half)))?;
        let canvas = floor_view(&rig.gpu, roughness, 32);
        let truth = Image::from_fn(32, 32, |x, y| {
            let offset = spot - vec3(x as f32 - 15.5, 0.0, y as f32 - 15.5) / 16.0 / 1.1;
            let steradians = 2.0 * half * half * offset.normalize().y / offset.length_squared();
            Vec3::splat(radiance * steradians * ggx(offset.normalize(), roughness))
                .extend(1.0)
                .to_array()
                .into()
        });
        for pre_exposure in [1e-2, 1.0, 1e3] {
            rig.view = View::default();
            let inputs = ViewInputs { pre_exposure, f0: F0::Constant([1.0; 3]), ..canvas.inputs() };
            rig.render_frames(&inputs, 32)?;
            let mut image = rig.composite(&inputs)?;
            image.iter_mut().for_each(|value| *value /= pre_exposure);
            let (energy, error) = (mean(&image).x / mean(&truth).x, difference(&truth, &image));
            assert!(
                (energy - 1.0).abs() < 0.05 && error < 0.15,
                "{pre_exposure}: {energy}, {error}"
            );
        }
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn a_sun_in_the_sky_keeps_its_energy_at_every_roughness() -> Result<()> {
    traced(|mut rig| {
        for (texel, roughness) in [([40, 0], 0.3), ([40, 0], 0.44), ([200, 9], 0.2), ([0, 30], 0.4)]
        {
            rig = rig.restart(Default::default())?;
            let to_sun = set_sun(&mut rig.scene, texel, 1000.0)?;
            rig.view = View::new(Settings { diffuse: true, ..Default::default() });
            let canvas = floor_view(&rig.gpu, roughness, 32);
            let inputs =
                ViewInputs { pre_exposure: 1e-3, f0: F0::Constant([1.0; 3]), ..canvas.inputs() };
            rig.render_frames(&inputs, 16)?;
            let found = mean(&rig.composite(&inputs)?).x / ggx(to_sun, roughness);
            assert!((found - 1.0).abs() < 0.1, "{texel:?}, {roughness}: {found}");
            assert_near(diffuse(&rig)? * PI / to_sun.y, Vec3::ONE, 0.05);
        }
        Ok(())
    })
}

#[test]
fn a_sun_that_is_not_sampled_is_spread_over_the_width_of_a_ray() -> Result<()> {
    on_best(|mut rig| {
        set_sun(&mut rig.scene, [40, 20], 1.0)?;
        rig.view = View::new(Settings { raw: true, ..Default::default() });
        let image = rig.render(&floor_view(&rig.gpu, 0.2, 64).inputs())?;
        let peak = image.pixels().map(|pixel| pixel[0]).fold(0.0, f32::max);
        assert!((1.0..6.0).contains(&peak), "{peak}");
        Ok(())
    })
}

#[test]
fn a_very_bright_sun_lights_a_hit_with_or_without_tracing() -> Result<()> {
    for indirect in [Indirect::Traced, Indirect::Sky] {
        on_best_with(indirect, |mut rig| {
            let canvas = floor_view(&rig.gpu, 0.0, 8);
            for texel in [[9, 127], [77, 100]] {
                rig = rig.restart(Default::default())?;
                rig.add(&roof(1.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
                let to_sun = set_sun(&mut rig.scene, texel, 300.0)?;
                let found = mean(&rig.render_frames(&canvas.inputs(), 16)?);
                assert_near(found * PI / 300.0 / -to_sun.y, Vec3::ONE, 0.1);
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_constant_ambient_is_apart_from_the_sky() -> Result<()> {
    on_best_with(Indirect::Constant, |mut rig| {
        rig.scene.set_environment(Environment::Uniform([5.0; 3]))?;
        rig.scene.set_ambient([0.1, 0.2, 0.4])?;
        assert_refused(rig.scene.set_ambient([f32::NAN; 3]), "ambient");
        rig.add(&roof(1.0), matte(Vec3::splat(0.5)), at(-1.0, 0.0, 0.0))?;
        rig.view.settings.diffuse = true;
        let image = rig.overhead(2)?;
        assert_near(rgb(&image[(0, 0)]), vec3(0.05, 0.1, 0.2), 0.002);
        assert_near(rgb(&image[(1, 0)]), Vec3::splat(5.0), 0.01);
        assert_near(diffuse(&rig)?, vec3(0.1, 0.2, 0.4), 0.002);
        assert_eq!(rig.scene.stats().cache_bytes, 0);
        Ok(())
    })
}

#[test]
fn an_ambient_hook_gives_diffuse_and_specular_light_from_the_surface() -> Result<()> {
    const PROBES: &str = "fn probe(surface: RtSurface, direction: vec3f, roughness: f32) -> vec3f {
        return vec3f(surface.position.y, -direction.y, roughness);
    }";
    traced(|mut rig| {
        let hooks = Hooks { wgsl: PROBES, ambient: Some("probe"), ..Default::default() };
        rig.reflections = Some(Reflections::with_hooks(&rig.scene, &hooks)?);
        rig.add(&roof(2.0), matte(Vec3::ONE), at(-1.0, 0.0, 0.0))?;
        rig.add(
            &roof(3.0),
            Material { metallic: 1.0, roughness: 0.1, ..Default::default() },
            at(1.0, 0.0, 0.0),
        )?;
        let image = rig.overhead(2)?;
        assert_near(rgb(&image[(0, 0)]), vec3(2.0, 1.0, 1.0), 0.01);
        assert_near(rgb(&image[(1, 0)]), vec3(3.0, 1.0, 0.1), 0.02);
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn views_share_one_update_a_frame() -> Result<()> {
    traced(|mut rig| {
        if !rig.gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS) {
            return Ok(());
        }
        assert!((1..=48_000_000).contains(&rig.scene.stats().cache_bytes));
        let (canvas, settings) =
            (floor_view(&rig.gpu, 0.0, 4), Settings { timed: true, ..Default::default() });
        let mut views = [(); 3].map(|()| View::new(settings));
        let mut updates = |views: &mut [View]| {
            views.iter_mut().try_fold(0, |updates, view| {
                std::mem::swap(&mut rig.view, view);
                rig.render(&canvas.inputs())?;
                std::mem::swap(&mut rig.view, view);
                anyhow::Ok(updates + usize::from(view.timings().unwrap().get("cache").is_some()))
            })
        };
        assert_eq!([updates(&mut views)?, updates(&mut views)?, updates(&mut views)?], [3, 1, 1]);
        // Another takes over from the one that did it.
        assert_eq!([updates(&mut views[..2])?, updates(&mut views[..2])?], [0, 1]);
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn the_hosts_own_rays_get_the_same_light() -> Result<()> {
    const RAYS: &str = "@group(1) @binding(0) var<storage, read_write> found: array<vec4f>;
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) index: u32) {
            found[index] = vec4f(rt_radiance(rt_ray(vec3f(f32(index) / 64 - 0.5, 0, 0), vec3f(0, 1, 0))), 1);
        }";
    each_tracer_with(Indirect::Traced, |mut rig| {
        add_room(&mut rig, Material { emissive: [1.0; 3], ..matte(Vec3::splat(0.5)) })?;
        let Rig { gpu, scene, .. } = &mut rig;
        if scene.tracer() == Tracer::Pipeline {
            return Ok(());
        }
        let source = scene.tracing_wgsl(0, &Hooks::default())?;
        let layout = gpu.layout(wgpu::ShaderStages::COMPUTE, &[storage(false)]);
        let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(scene.bind_group_layout()), Some(&layout)],
                ..Default::default()
            })),
            module: &gpu.shader(&(source + RAYS)),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let found = gpu
            .buffer(&[Vec4::ZERO; 64], wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC);
        let reflections = Reflections::new(scene)?;
        for _ in 0..24 {
            let (builds, mut encoder) = (scene.prepare()?, gpu.encoder());
            reflections.update_light(&mut encoder, scene, None)?;
            let group = scene.bind_group(&encoder)?;
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, group, &[]);
            pass.set_bind_group(1, &gpu.group(&layout, [found.as_entire_binding()]), &[]);
            pass.dispatch_workgroups(1, 1, 1);
            drop(pass);
            builds.submit([encoder.finish()]);
        }
        assert_near(
            gpu.read_buffer::<Vec4>(&found)?.iter().sum::<Vec4>().truncate() / 64.0,
            Vec3::splat(2.0),
            0.06,
        );
        Ok(())
    })
}
