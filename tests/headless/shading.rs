//! What hits look like, against closed forms and against a rasteriser.

use std::f32::consts::PI;

use crate::{
    host::{camera::Camera, renderer::Renderer, stage::Stage},
    support::*,
};

const CLAY: Vec3 = vec3(0.8, 0.4, 0.2);

/// The middle of the floor's reflection.
fn centre(rig: &mut Rig) -> Result<Vec3> {
    Ok(rgb(&rig.overhead(1)?[(0, 0)]))
}

#[test]
fn each_kind_of_light_gives_its_irradiance_and_casts_shadows() -> Result<()> {
    each_tracer(|mut rig| {
        rig.add(&roof(2.0), matte(CLAY), at(0.1, 0.0, 0.2))?;
        let (position, intensity, range) = ([0.0; 3], [4.0 * PI; 3], f32::INFINITY);
        let spot =
            |direction| Light::Spot { position, direction, intensity, range, cone: [0.2, 0.4] };
        for (given, share) in [
            (Light::Directional { direction: [0.0, 1.0, 0.0], irradiance: [PI; 3] }, 1.0),
            (Light::Directional { direction: [0.0, 0.6, 0.8], irradiance: [PI; 3] }, 0.6),
            (Light::Point { position, intensity, range }, 1.0),
            (Light::Point { position, intensity, range: 4.0 }, 15.0 / 16.0),
            (spot([0.1, 1.0, 0.0]), 1.0),
            (spot([1.0, 1.0, 0.0]), 0.0),
        ] {
            let light = rig.scene.add_light(given)?;
            assert_near(centre(&mut rig)?, CLAY * share, 0.01);
            let veil = Material {
                base_color: [1.0, 1.0, 1.0, 0.25],
                alpha: AlphaMode::Blend,
                ..Default::default()
            };
            for (material, passing) in [(matte(CLAY), 0.0), (veil, 0.75)] {
                let blocker = rig.add(&roof(1.9), material, at(0.1, 0.0, 0.3))?;
                rig.scene.set_visibility(blocker, Visibility::ShadowsOnly)?;
                assert_near(centre(&mut rig)?, CLAY * share * passing, 0.01);
                rig.scene.set_light_shadows(light, false)?;
                rig.scene.replace_light(light, given)?;
                assert_near(centre(&mut rig)?, CLAY * share, 0.01);
                rig.scene.set_light_shadows(light, true)?;
                rig.scene.remove(blocker)?;
            }
            rig.scene.remove_light(light)?;
        }
        Ok(())
    })
}

#[test]
fn a_thousand_lights_add_up() -> Result<()> {
    each_tracer(|mut rig| {
        rig.add(&roof(2.0), matte(Vec3::ONE), at(0.1, 0.0, 0.2))?;
        let (mut random, mut expected) = (Random(1), Vec3::ZERO);
        for _ in 0..1000 {
            let (position, intensity) =
                (random.vector(-9.0, 9.0) * vec3(1.0, 0.1, 1.0), random.vector(0.0, 1.0));
            let offset = Vec3::Y * 2.0 - position;
            expected += intensity * offset.y / offset.length().powi(3) / PI;
            let (position, intensity) = (position.into(), intensity.into());
            rig.scene.add_light(Light::Point { position, intensity, range: f32::INFINITY })?;
        }
        let mut canvas = Canvas::new(&rig.gpu, Format::new([64, 64]));
        let projection = Mat4::from_scale(vec3(99.0, 99.0, 1.0)) * Lens::overhead().projection;
        canvas.draw(Lens { projection, ..Lens::overhead() }, &[Surface::new(Shape::quad(), 0.0)]);
        assert_near(mean(&rig.truth(&canvas.inputs(), 16)?) / expected, Vec3::ONE, 0.02);
        Ok(())
    })
}

#[test]
fn materials_pass_and_reflect_their_share() -> Result<()> {
    each_tracer(|mut rig| {
        rig.scene.set_environment(Environment::Uniform([1.0; 3]))?;
        let map = Some(texture(&mut rig.scene, 1, &[[51, 0, 255, 255]])?);
        let (tint, black) = (vec3(0.2, 0.0, 1.0), Material { roughness: 0.0, ..matte(Vec3::ZERO) });
        let behind = rig.add(&roof(3.0), glowing(Vec3::splat(2.0)), at(0.1, 0.0, 0.2))?;
        for (material, expected) in [
            (matte(CLAY), CLAY),
            (Material { base_color_map: map, ..matte(CLAY) }, CLAY * tint),
            (Material { emissive_map: map, ..glowing(CLAY) }, CLAY * tint),
            (Material { specular: 1.0, ..black }, Vec3::splat(0.04)),
            (Material { specular: 0.5, ..black }, Vec3::splat(0.02)),
            // The map makes it a perfect mirror, where the factor alone would lose light.
            (
                Material {
                    metallic: 1.0,
                    roughness: 1.0,
                    metallic_roughness_map: map,
                    ..matte(CLAY)
                },
                CLAY,
            ),
            (Material { transmission: 1.0, ..matte(CLAY) }, 2.0 * CLAY),
            (
                Material {
                    base_color: [0.0, 0.0, 0.0, 0.25],
                    alpha: AlphaMode::Blend,
                    ..glowing(CLAY)
                },
                0.25 * CLAY + 1.5,
            ),
        ] {
            let object = rig.add(&roof(2.0), material, at(0.1, 0.0, 0.2))?;
            assert_near(centre(&mut rig)?, expected, 0.006);
            rig.scene.remove(object)?;
        }
        rig.scene.remove(behind)?;
        rig.add(&roof(2.0).painted(|_, _| tint), matte(CLAY), at(0.1, 0.0, 0.2))?;
        assert_near(centre(&mut rig)?, CLAY * tint, 0.006);
        Ok(())
    })
}

#[test]
fn maps_are_transformed_wrapped_and_minified() -> Result<()> {
    each_tracer(|mut rig| {
        let halves = texture(&mut rig.scene, 2, &[[0; 4], [255; 4]])?;
        let row = |rig: &mut Rig, map| {
            let material = Material { emissive_map: Some(map), ..glowing(Vec3::ONE) };
            let object = rig.add(&roof(2.0), material, Mat4::IDENTITY)?;
            let image = rig.overhead(8)?;
            rig.scene.remove(object)?;
            anyhow::Ok(std::array::from_fn(|x| (image[(x as u32, 3)][0] * 10.0).round() / 10.0))
        };
        // U runs from -1 to 3.
        let transform = [[4.0, 0.0], [0.0, 0.01], [-1.0, 0.0]];
        for (wrap, expected) in [
            (Wrap::Repeat, [0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0]),
            (Wrap::Clamp, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0]),
            (Wrap::Mirror, [1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0]),
        ] {
            assert_eq!(row(&mut rig, Map { transform, wrap: [wrap; 2], ..halves })?, expected);
        }
        let transform = [[77.7, 0.0], [0.0, 77.7], [0.0, 0.0]];
        assert_eq!(row(&mut rig, Map { transform, ..halves })?, [0.5; 8]);
        Ok(())
    })
}

#[test]
fn a_mirror_shows_what_the_mirrored_camera_rasterises() -> Result<()> {
    each_tracer(|rig| {
        let (gpu, mut stage) = (&rig.gpu, Stage::new(&rig.gpu, rig.alike(Default::default()))?);
        let mut pattern = |texel: fn(f32, f32) -> Vec3| {
            let waves = |at: u32| [at % 32, at / 32].map(|k| (k as f32 * PI / 8.0).sin());
            let texels = (0..32 * 32).map(waves).map(|[u, v]| (texel(u, v) * 255.0).extend(255.0));
            let texels: Vec<_> =
                texels.map(|texel| texel.to_array().map(|value| value as u8)).collect();
            texture(&mut stage.scene, 32, &texels).map(Some)
        };
        let material = Material {
            base_color_map: pattern(|u, v| vec3(u, v, u * v) * 0.4 + 0.5)?,
            normal_map: pattern(|u, v| vec3(0.5 * v, 0.4 * u, 1.0).normalize() * 0.5 + 0.5)?,
            metallic_roughness_map: pattern(|u, _| vec3(0.0, 0.8 + 0.1 * u, 0.5))?,
            metallic: 0.6,
            roughness: 0.9,
            ..Default::default()
        };
        let mirror = Material { metallic: 1.0, roughness: 0.0, ..Default::default() };
        let upright = Mat4::from_rotation_x(PI / 2.0);
        let quad = stage.add_shape(&Shape::quad())?;
        for (material, model) in [
            (material, at(-1.1, 1.2, 0.0) * Mat4::from_rotation_y(0.3) * upright),
            (material, place(vec3(1.1, 1.2, 0.0), vec3(-1.0, 0.8, 1.0)) * upright),
            (mirror, Mat4::from_scale(Vec3::splat(20.0))),
        ] {
            let material = stage.add_material(material)?;
            stage.add_object(quad, material, model)?;
        }
        stage.add_light(Light::Point {
            position: [0.6, 2.0, 1.5],
            intensity: [9.0; 3],
            range: 30.0,
        })?;

        let mut renderer = Renderer::new(gpu, &stage, [256, 144], Settings::default())?;
        let mut shoot = |side: f32| {
            let camera = Camera::looking(
                vec3(0.3, 1.5 * side, 5.0),
                Vec3::NEG_Y * side,
                0.6,
                (Vec3::ZERO, 5.0),
            );
            stage.scene.prepare()?.submit([renderer.draw(&stage, &camera)?]);
            let images = [renderer.view.output().unwrap(), &renderer.targets.radiance];
            anyhow::Ok(images.map(|image| gpu.read_radiance(image).unwrap()))
        };
        let ([reflected, _], [_, direct]) = (shoot(1.0)?, shoot(-1.0)?);
        let error = difference(&reflected, &image::imageops::flip_vertical(&direct));
        assert!(error < 0.015, "{error}");
        Ok(())
    })
}

#[test]
fn a_panorama_is_seen_the_right_way_up_and_lights_hits() -> Result<()> {
    on_best(|mut rig| {
        // Red above the horizon, and blue below.
        let pixels = [vec![[1.0, 0.0, 0.0]; 512 * 128], vec![[0.0, 0.0, 1.0]; 512 * 128]].concat();
        rig.scene
            .set_environment(Environment::Equirectangular { size: [512, 256], pixels: &pixels })?;
        assert_near(rgb(&rig.overhead(32)?[(9, 9)]), Vec3::X, 0.01);
        rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        assert_near(rig.color()?, Vec3::Z, 0.02);
        Ok(())
    })
}

#[test]
fn a_normal_maps_green_can_point_either_way() -> Result<()> {
    on_best(|mut rig| {
        let normal_map = Some(texture(&mut rig.scene, 1, &[[160, 200, 255, 255]])?);
        for (x, flip_normal_y) in [(0.0, false), (5.0, true)] {
            rig.add(
                &roof(2.0),
                Material { normal_map, flip_normal_y, ..Default::default() },
                at(x, 0.0, 0.0),
            )?;
        }
        rig.frame()?;
        let hits = rig.cast(Cast::Surface, &[up(0.0), up(5.0)])?;
        assert!(hits[0].normal[2].abs() > 0.4);
        assert_near(hits[1].normal.into(), Vec3::from(hits[0].normal) * vec3(1.0, 1.0, -1.0), 1e-3);
        Ok(())
    })
}
