//! The host's own WGSL and textures, and what it can see of ours.

use wgpu::{BufferUsages, Features};

use crate::{
    host::device::{Pipeline, UNIFORM, begin_pass},
    support::*,
};

const HOOKS: &str = "
    @group(3) @binding(0) var<uniform> tint: vec4f;
    fn by_user(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f {
        return tint.rgb * f32(surface.user);
    }
    fn left_half(hit: RtHit) -> bool {
        return rt_hit_vertex(hit).uv.x < 0.5;
    }
    fn zenith(ray: RtRay, roughness: f32) -> vec3f {
        return abs(ray.direction);
    }";

#[test]
fn hooks_shade_cut_and_miss_with_the_hosts_bindings() -> Result<()> {
    each_tracer(|mut rig| {
        let material = Material { alpha: AlphaMode::Mask(0.5), ..glowing(Vec3::ONE) };
        let object = rig.add(&roof(2.0), material, Mat4::IDENTITY)?;
        rig.scene.set_user(object, 3)?;
        let layout = rig.gpu.layout(rig.scene.shader_stages(), &[UNIFORM]);
        let (shade, alpha, miss) = (Some("by_user"), Some("left_half"), Some("zenith"));
        let hooks =
            Hooks { wgsl: HOOKS, layout: Some(&layout), shade, alpha, miss, ..Default::default() };
        assert!(
            rig.reflections
                .insert(Reflections::with_hooks(&rig.scene, &hooks)?)
                .wgsl()
                .ends_with(HOOKS)
        );

        let tint = rig.gpu.buffer(&[0.5f32, 0.0, 0.25, 0.0], BufferUsages::UNIFORM);
        let group = rig.gpu.group(&layout, [tint.as_entire_binding()]);
        let mut canvas = Canvas::new(&rig.gpu, Format::new([2, 1]));
        canvas.draw(Lens::overhead(), &[Surface::floor(0.0)]);
        assert!(rig.render(&canvas.inputs()).unwrap_err().to_string().contains("hook_bindings"));
        let image = rig.render(&ViewInputs { hook_bindings: Some(&group), ..canvas.inputs() })?;
        assert_near(rgb(&image[(0, 0)]), vec3(1.5, 0.0, 0.75), 0.01);
        assert_near(rgb(&image[(1, 0)]), Vec3::Y, 0.01);
        Ok(())
    })
}

#[test]
fn a_mistake_in_a_hook_is_reported_on_its_own_line() -> Result<()> {
    each_tracer(|rig| {
        let head = "// Größe\r\nfn sky(ray: RtRay, roughness: f32) -> vec3f {\r\n";
        let compile = |wgsl: &str| {
            Reflections::with_hooks(
                &rig.scene,
                &Hooks { wgsl, miss: Some("sky"), ..Default::default() },
            )
        };
        for (wgsl, line, cause) in [
            (format!("{head}return colour; }}"), Some(3), "colour"),
            (format!("\u{feff}{head}\n\nreturn 1u; }}"), Some(5), "return 1u"),
            (format!("{head}return vec3f() }}}}"), Some(3), "expected"),
            (format!("{head}return vec3f(); }}\nfn rt_shade() {{}}"), Some(4), "rt_shade"),
            ("fn sky() -> vec3f { return vec3f(); }".into(), None, "sky"),
            (String::new(), None, "sky"),
        ] {
            let Err(Error::Shader { line: found, report }) = compile(&wgsl) else {
                panic!("{wgsl}")
            };
            assert!((line.is_none() || found == line) && report.contains(cause), "{report}");
        }
        let unbound =
            format!("{head}return tint.rgb; }}\n@group(3) @binding(0) var<uniform> tint: vec4f;");
        assert_refused(compile(&unbound), "layout");
        let in_our_group =
            unbound.replace("tint", "rt_tint").replace("(3) @binding(0)", "(1) @binding(99)");
        assert_refused(compile(&in_our_group), "layout");
        let decoder =
            rig.scene.create_decoder("\nfn decode(v: u32, p: vec4f) -> RtVertex { return p; }");
        assert!(matches!(decoder, Err(Error::Shader { line: Some(2), .. })), "{decoder:?}");
        Ok(())
    })
}

#[test]
#[cfg_attr(feature = "wgpu-31", ignore = "long on a software driver")]
fn the_host_traces_from_its_own_shader_or_is_told_why_not() -> Result<()> {
    each_tracer(|mut rig| {
        let source = rig.scene.tracing_wgsl(1, &Hooks::default());
        if rig.scene.tracer() == Tracer::Pipeline {
            assert!(matches!(source, Err(Error::Unsupported { lack: Lack::QueryTracer, .. })));
            return Ok(());
        }
        rig.add(&roof(2.0), glowing(Vec3::X), at(0.1, 0.0, 0.2))?;
        rig.frame()?;
        let module = rig.gpu.shader(&(source? + "
            @vertex fn cover(@builtin(vertex_index) at: u32) -> @builtin(position) vec4f {
                return vec4f(vec2f(vec2u(at & 1, at >> 1)) * 4 - 1, 0, 1);
            }
            @fragment fn look() -> @location(0) vec4f {
                let ray = rt_ray(vec3f(), vec3f(0, 1, 0));
                return vec4f(rt_radiance(ray).r, rt_closest_hit(ray).distance, f32(rt_any_hit(ray)), 1);
            }"));
        let format = wgpu::TextureFormat::Rgba16Float;
        let pipeline = rig.gpu.pipeline(Pipeline {
            groups: &[None, Some(rig.scene.bind_group_layout())],
            ..Pipeline::new(&module, ["cover", "look"], &[format.into()])
        });
        let (target, mut encoder) = (rig.gpu.target([1, 1], format, 1), rig.gpu.encoder());
        let scene = rig.scene.bind_group(&encoder)?.clone();
        let mut pass = begin_pass(&mut encoder, &[&target], None, Some(0.0));
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(1, &scene, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        // The commands keep what they trace.
        drop(rig.scene);
        rig.gpu.wait()?;
        rig.gpu.queue.submit([encoder.finish()]);
        assert_near(mean(&rig.gpu.read_radiance(&target)?), vec3(1.0, 2.0, 1.0), 0.01);
        Ok(())
    })
}

#[test]
#[ignore = "needs an adapter with both tracers"]
fn the_pipeline_tracer_exports_no_tracing_even_beside_ray_queries() -> Result<()> {
    with_gpu(Features::empty(), |gpu| {
        let descriptor = SceneDescriptor { tracer: Tracer::Pipeline, ..Default::default() };
        let source = Rig::new(gpu, descriptor)?.scene.tracing_wgsl(0, &Hooks::default());
        assert!(matches!(source, Err(Error::Unsupported { lack: Lack::QueryTracer, .. })));
        Ok(())
    })
}

#[test]
fn views_share_a_scene_and_each_shows_its_own_debug_view() -> Result<()> {
    each_tracer(|mut rig| {
        rig.add(&roof(2.0), glowing(Vec3::X), Mat4::IDENTITY)?;
        let mut canvas = Canvas::new(&rig.gpu, Format::new([4, 4]));
        canvas.draw(Lens::overhead(), &[Surface::floor(0.0)]);
        let (reflections, builds) = (Reflections::new(&rig.scene)?, rig.scene.prepare()?);
        let mut encoder = rig.gpu.encoder();
        let views =
            [DebugView::Off, DebugView::HitDistance, DebugView::Normals, DebugView::Instance].map(
                |debug| {
                    let mut view = View::new(Settings { debug, timed: true, ..Default::default() });
                    reflections
                        .render(&mut encoder, &rig.scene, &mut view, &canvas.inputs())
                        .unwrap();
                    view
                },
            );
        builds.submit([encoder.finish()]);
        let [plain, distance, normal, instance] = views
            .each_ref()
            .map(|view| mean(&rig.gpu.read_radiance(view.output().unwrap()).unwrap()));
        assert_near(plain, Vec3::X, 0.01);
        assert_near(distance, Vec3::splat(0.5), 0.01);
        assert_near(normal, vec3(0.5, 0.0, 0.5), 0.01);
        assert!(instance.min_element() > 0.0 && instance.max_element() < 1.0);
        let has_clock = rig.gpu.device.features().contains(Features::TIMESTAMP_QUERY);
        assert_eq!(views[0].timings().is_some(), has_clock);
        if let Some(timings) = views[0].timings() {
            assert!(timings.iter().map(|(name, _)| name).eq([
                "classify",
                "trace",
                "accumulate",
                "filter"
            ]));
            assert!(
                timings.get("trace").is_some_and(|time| !time.is_zero() && time < timings.total())
            );
        }
        Ok(())
    })
}

#[test]
fn a_replaced_texture_shows_in_every_material_from_the_next_frame() -> Result<()> {
    each_tracer(|mut rig| {
        let [red, blue] = [[255, 0, 0, 255], [0, 0, 255, 255]]
            .map(|texel| texture(&mut rig.scene, 1, &[texel]).unwrap());
        rig.add(
            &roof(2.0),
            Material { emissive_map: Some(red), ..glowing(Vec3::ONE) },
            Mat4::IDENTITY,
        )?;
        assert_near(rig.color()?, Vec3::X, 0.01);
        let integers = rig.gpu.target([1, 1], wgpu::TextureFormat::R32Uint, 1);
        assert_refused(rig.scene.replace_texture_view(red.texture, &integers), "R32Uint");
        assert_near(rig.color()?, Vec3::X, 0.01);
        let view = rig.scene.texture_view(blue.texture)?.clone();
        rig.scene.replace_texture_view(red.texture, &view)?;
        assert_near(rig.color()?, Vec3::Z, 0.01);
        Ok(())
    })
}

#[test]
fn beyond_the_greatest_distance_rays_see_the_sky() -> Result<()> {
    each_tracer(|mut rig| {
        rig.scene.set_environment(Environment::Uniform(Vec3::Z.into()))?;
        rig.add(&roof(2.0), glowing(Vec3::X), Mat4::IDENTITY)?;
        for (max_distance, color) in [(2.1, Vec3::X), (1.9, Vec3::Z)] {
            rig.view.settings.max_distance = max_distance;
            assert_near(rig.color()?, color, 0.01);
        }
        Ok(())
    })
}
