//! Fog along whole paths. The eye is 1 above a mirror floor, and a glowing roof is 2 above that floor.

use crate::{host::device::UNIFORM, support::*};

const GLOW: Vec3 = vec3(1.0, 0.5, 0.0);
const HAZE: Vec3 = vec3(0.1, 0.2, 0.8);

fn floor(rig: &Rig) -> Canvas {
    let mut canvas = Canvas::new(&rig.gpu, Format::new([4; 2]));
    canvas.draw(Lens::overhead(), &[Surface::floor(0.0)]);
    canvas
}

/// What the composite adds, where `through` is the share that gets to the floor and to the roof.
#[track_caller]
fn check(rig: &mut Rig, inputs: ViewInputs, [to_floor, to_roof]: [f32; 2]) -> Result<()> {
    let inputs = ViewInputs { f0: F0::Constant([1.0; 3]), pre_exposure: 2.0, ..inputs };
    rig.render(&inputs)?;
    // The host has drawn the fog before the floor.
    let expected = GLOW * to_roof + HAZE * (to_floor - to_roof);
    assert_near(mean(&rig.composite(&inputs)?) / 2.0, expected, 0.004);
    Ok(())
}

#[test]
fn each_falloff_holds_over_the_whole_path_and_hides_a_mirror() -> Result<()> {
    each_tracer(|mut rig| {
        let canvas = floor(&rig);
        let roof = rig.add(&roof(2.0), glowing(GLOW), Mat4::IDENTITY)?;
        let inputs = |falloff, covers_sky| ViewInputs {
            fog: Some(Fog { radiance: HAZE.into(), falloff, covers_sky }),
            ..canvas.inputs()
        };
        let below = |height: f32| 0.4 * 2.0 * (0.25f32.exp() - ((0.5 - height) / 2.0).exp());
        let height = Falloff::Height { density: 0.4, base: 0.5, scale: 2.0 };
        for (falloff, through) in [
            (Falloff::Linear { start: 0.5, end: 5.5 }, [0.9, 0.5]),
            (Falloff::Linear { start: 2.0, end: 4.0 }, [1.0, 0.5]),
            (Falloff::Linear { start: 0.0, end: 0.9 }, [0.0, 0.0]),
            (Falloff::Exponential { density: 0.3 }, [-0.3, -0.9].map(f32::exp)),
            (Falloff::Exponential { density: 1e9 }, [0.0, 0.0]),
            (Falloff::ExponentialSquared { density: 0.3 }, [-0.09, -0.81].map(f32::exp)),
            (height, [-below(1.0), -below(1.0) - below(2.0)].map(f32::exp)),
        ] {
            check(&mut rig, inputs(falloff, false), through)?;
        }

        rig.scene.remove(roof)?;
        rig.scene.set_environment(Environment::Uniform(GLOW.into()))?;
        let (thin, to_floor) = (Falloff::Exponential { density: 0.3 }, (-0.3f32).exp());
        check(&mut rig, inputs(thin, false), [to_floor; 2])?;
        check(&mut rig, inputs(thin, true), [to_floor, 0.0])?;
        check(
            &mut rig,
            inputs(height, true),
            [-below(1.0), -below(1.0) - below(1e3)].map(f32::exp),
        )?;

        assert_refused(
            rig.render(&inputs(Falloff::Linear { start: 1.0, end: 1.0 }, false)),
            "start before",
        );
        assert_refused(
            rig.render(&inputs(Falloff::Exponential { density: -1.0 }, false)),
            "negative",
        );
        assert_refused(
            rig.render(&inputs(Falloff::Exponential { density: f32::NAN }, false)),
            "not finite",
        );
        Ok(())
    })
}

#[test]
fn a_fog_hook_reads_the_scene_and_any_group_of_the_hosts() -> Result<()> {
    let wgsl = |group| {
        format!(
            "@group({group}) @binding(0) var<uniform> density: vec4f;
            fn haze(ray: RtRay, distance: f32, travelled: f32) -> RtFog {{
                let through = exp(-density.x * (pow(travelled + distance, 2) - travelled * travelled));
                return RtFog(vec3f(through), rt_environment(ray.direction, 1) * (1 - through));
            }}"
        )
    };
    on_best(|mut rig| {
        let canvas = floor(&rig);
        rig.add(&roof(2.0), glowing(GLOW), Mat4::IDENTITY)?;
        rig.scene.set_environment(Environment::Uniform(HAZE.into()))?;
        let layout = rig.gpu.layout(rig.scene.shader_stages(), &[UNIFORM]);
        let density = rig.gpu.buffer(&[0.1f32; 4], wgpu::BufferUsages::UNIFORM);
        let bindings = rig.gpu.group(&layout, [density.as_entire_binding()]);
        let compile = |rig: &Rig, group| {
            let hooks = Hooks {
                wgsl: &wgsl(group),
                group,
                layout: Some(&layout),
                fog: Some("haze"),
                ..Default::default()
            };
            Reflections::with_hooks(&rig.scene, &hooks)
        };
        // These two displace a group of ours.
        for group in [0, 1] {
            rig.reflections = Some(compile(&rig, group)?);
            check(
                &mut rig,
                ViewInputs { hook_bindings: Some(&bindings), ..canvas.inputs() },
                [-0.1, -0.9].map(f32::exp),
            )?;
        }
        assert_refused(compile(&rig, 4), "hook bind group 4");
        Ok(())
    })
}
