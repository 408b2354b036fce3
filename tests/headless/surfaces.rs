//! What real assets bring: decals, stacked layers, coarse meshes, normal maps, fine textures and coats.

use std::f32::consts::PI;

use crate::support::*;

const SKY: Vec3 = Vec3::Z;

/// Starts again, under a sky that shows wherever a ray escapes.
fn under_sky(rig: Rig) -> Result<Rig> {
    let mut rig = rig.restart(Default::default())?;
    rig.scene.set_environment(Environment::Uniform(SKY.into()))?;
    Ok(rig)
}

/// Red, with a clear stripe for every solid one.
fn stripes(rig: &mut Rig, alpha: AlphaMode) -> Result<Material> {
    let map = texture(&mut rig.scene, 4, &[[255; 4], [0; 4]].repeat(2))?;
    Ok(Material { alpha, base_color_map: Some(Map { nearest: true, ..map }), ..glowing(Vec3::X) })
}

#[test]
fn a_decal_never_opens_its_wall() -> Result<()> {
    let slope = Mat4::from_rotation_x(0.3);
    each_tracer(|mut rig| {
        for alpha in [AlphaMode::Mask(0.5), AlphaMode::Blend] {
            for (height, lift, decal_is_first) in [
                (2.0, 0.0, true),
                (2.0, 0.0, false),
                (2.0, 1e-6, true),
                (2.0, 1e-3, false),
                (900.0, 0.0, true),
                (900.0, 1e-3, false),
            ] {
                rig = under_sky(rig)?;
                let decal = (stripes(&mut rig, alpha)?, vec3(1.0, 1.0, 2.0), height - lift);
                let mut layers = [decal, (glowing(Vec3::Y), Vec3::splat(7.0), height)];
                layers.rotate_left(usize::from(!decal_is_first));
                for (material, scale, y) in layers {
                    let model = at(0.0, y, 0.0) * slope * Mat4::from_scale(scale);
                    rig.add(&roof(0.0), material, model)?;
                }
                let case = format!("{alpha:?}, {lift} off a wall at {height}");
                for (x, _, pixel) in rig.overhead(16)?.enumerate_pixels() {
                    let shows = |color: Vec3| rgb(pixel).abs_diff_eq(color, 0.005);
                    // In the wall's very plane, either may win.
                    let is_clear = x / 4 % 2 == 1;
                    let is_lifted = lift > 1e-5 * height;
                    let is_right = (shows(Vec3::Y) && (is_clear || !is_lifted))
                        || (shows(Vec3::X) && !is_clear);
                    assert!(is_right, "{case}: {pixel:?} at column {x}");
                }
                let rays: Vec<_> = (-9..9).map(|step| up(0.1 * step as f32)).collect();
                let shadows = rig.cast(Cast::Shadow, &rays)?;
                assert!(shadows.iter().all(|hit| hit.transmittance == 0.0), "{case}");
            }
        }
        Ok(())
    })
}

#[test]
fn no_number_of_layers_hides_a_wall() -> Result<()> {
    each_tracer(|mut rig| {
        let clear = Material { base_color: [0.0; 4], ..glowing(Vec3::X) };
        for (layer, material) in [
            (Shape::quad(), glowing(Vec3::X)),
            (roof(0.0), Material { alpha: AlphaMode::Mask(0.5), ..clear }),
            (roof(0.0), Material { alpha: AlphaMode::Blend, ..clear }),
            (roof(0.0), Material { transmission: 1.0, ..matte(Vec3::ONE) }),
        ] {
            rig = under_sky(rig)?;
            rig.add(&roof(9.0), glowing(Vec3::Y), Mat4::IDENTITY)?;
            for count in 0..140 {
                rig.add(&layer, material, at(0.0, 1.0 + 0.05 * count as f32, 0.0))?;
                if count % 70 == 69 {
                    rig.settle()?;
                    assert_near(rig.color()?, Vec3::Y, 0.01);
                    assert_eq!(rig.cast(Cast::Shadow, &[up(0.0)])?[0].transmittance, 0.0);
                }
            }
        }
        Ok(())
    })
}

#[test]
fn a_coarse_ball_has_a_smooth_terminator() -> Result<()> {
    const SIDE: u32 = 96;
    let to_sun = vec3(1.0, -0.1, 0.5).normalize();
    each_tracer(|mut rig| {
        for rings in [4, 6, 12] {
            rig = rig.restart(Default::default())?;
            rig.add(&Shape::sphere(rings), matte(Vec3::ONE), at(0.0, 3.0, 0.0))?;
            let direction = (-to_sun).into();
            rig.scene.add_light(Light::Directional { direction, irradiance: [PI; 3] })?;
            let image = rig.overhead(SIDE)?;
            rig.view.settings.debug = DebugView::Normals;
            let normals = rig.overhead(SIDE)?;
            let lit = image.pixels().zip(normals.pixels()).filter_map(|(pixel, normal)| {
                let cosine = (2.0 * rgb(normal) - 1.0).dot(to_sun);
                (cosine > 0.03 && rgb(normal) != Vec3::ZERO).then(|| pixel[0] / cosine)
            });
            let shares: Vec<_> = lit.collect();
            let dark = shares.iter().filter(|&&share| share < 0.8).count();
            assert!(shares.len() > 2000 && dark < 10, "{dark} dark pixels with {rings} rings");
        }
        Ok(())
    })
}

#[test]
fn no_ray_dives_under_rippled_water() -> Result<()> {
    let mut water = Shape::grid([8, 400], |uv| vec3(40.0 * uv.x - 20.0, 0.0, 40.0 * uv.y - 40.0));
    let ripple = |at: &Vec3| vec3(0.1 * at.x.sin(), 1.0, 0.3 * (7.0 * at.z).sin()).normalize();
    water.normals = water.positions.iter().map(ripple).collect();
    // A GPU rounds vertices to 1/256 of a pixel, which tilts the depth of small triangles.
    let lens = Lens::looking(Vec3::Y, vec3(0.0, 0.0, -8.0), 1.0);
    let (clip_from_world, steps) = (lens.projection * lens.view, 32.0 * 256.0);
    for position in water.positions.iter_mut().filter(|position| position.z < -1.0) {
        let clip = clip_from_world.project_point3(*position);
        let rounded = ((clip * steps).round() / steps).with_z(clip.z);
        *position = clip_from_world.inverse().project_point3(rounded);
    }
    each_tracer(|mut rig| {
        rig = under_sky(rig)?;
        let bed = Mat4::from_scale_rotation_translation(
            Vec3::splat(1e4),
            glam::Quat::IDENTITY,
            -0.01 * Vec3::Y,
        );
        rig.add(&Shape::quad(), glowing(Vec3::X), bed)?;
        let mut canvas = Canvas::new(&rig.gpu, Format::new([64, 64]));
        for roughness in [0.0, 0.1] {
            canvas.draw(lens, &[Surface::new(water.clone(), roughness)]);
            let image = rig.render(&canvas.inputs())?;
            assert!(mean(&image).z > 0.4);
            image.pixels().for_each(|pixel| assert_near(rgb(pixel), SKY * pixel[3], 0.02));
        }
        Ok(())
    })
}

#[test]
fn fine_stripes_turn_grey_and_coarse_ones_stay_sharp_at_a_grazing_angle() -> Result<()> {
    each_tracer(|mut rig| {
        let halves = texture(&mut rig.scene, 64, &[[[0; 4]; 32], [[255; 4]; 32]].concat())?;
        // It runs away from the floor, so that a pixel covers far more of V than of U.
        let steep = at(0.0, 20.0, 0.0) * Mat4::from_rotation_x(1.45);
        let model = steep * Mat4::from_scale(vec3(1.0, 1.0, 9.0));
        let mut contrast = |transform| {
            let emissive_map = Some(Map { transform, ..halves });
            let material = Material { emissive_map, ..glowing(Vec3::ONE) };
            let object = rig.add(&roof(0.0), material, model)?;
            let image = rig.overhead(32)?;
            rig.scene.remove(object)?;
            let departures = image.pixels().map(|pixel| (2.0 * pixel[0] - 1.0).abs());
            anyhow::Ok(departures.sum::<f32>() / 1024.0)
        };
        let fine = contrast([[0.0, 0.0], [41.3, 0.0], [0.0, 0.0]])?;
        let coarse = contrast([[2.0, 0.0], [0.0, 32.0], [0.0, 0.0]])?;
        // A pixel spans 1.2 periods of the fine ones, so its exact mean is up to 0.16 from grey.
        assert!(fine < 0.16 && coarse > 0.7, "contrasts of {fine} and {coarse}");
        Ok(())
    })
}

#[test]
fn far_leaves_do_not_take_the_colour_of_their_holes() -> Result<()> {
    each_tracer(|mut rig| {
        for hidden in [[0; 4], [255, 0, 0, 0]] {
            rig = under_sky(rig)?;
            let leaf = [0, 255, 0, 255];
            let pixels = &[leaf, leaf, leaf, hidden].repeat(4).into_flattened();
            let map =
                rig.scene.add_texture(TextureData { size: [4, 4], pixels, srgb: true })?.into();
            let transform = [[77.7, 0.0], [0.0, 77.7], [0.0, 0.0]];
            let base_color_map = Some(Map { transform, ..map });
            let material =
                Material { alpha: AlphaMode::Mask(0.5), base_color_map, ..matte(Vec3::ONE) };
            rig.add(&roof(2.0), material, Mat4::IDENTITY)?;
            let direction = Vec3::Y.into();
            rig.scene.add_light(Light::Directional { direction, irradiance: [PI; 3] })?;
            let image = rig.overhead(16)?;
            assert!(mean(&image).y > 0.5);
            for pixel in image.pixels().filter(|pixel| pixel[2] < 0.5) {
                assert_near(rgb(pixel), Vec3::Y, 0.02);
            }
        }
        Ok(())
    })
}

#[test]
fn a_coat_reflects_over_what_it_covers() -> Result<()> {
    each_tracer(|mut rig| {
        rig = under_sky(rig)?;
        let half = Some(texture(&mut rig.scene, 1, &[[128, 0, 0, 255]])?);
        for (clearcoat, clearcoat_map, strength) in
            [(1.0, None, 1.0), (0.25, None, 0.25), (1.0, half, 0.5)]
        {
            let paint = Material { clearcoat, clearcoat_map, ..glowing(Vec3::X) };
            let object = rig.add(&roof(2.0), paint, Mat4::IDENTITY)?;
            assert_near(rig.color()?, Vec3::X.lerp(SKY, 0.04 * strength), 0.002);
            rig.scene.remove(object)?;
        }
        // With a second bounce, the coat shows what is below it.
        rig.add(&roof(2.0), Material { clearcoat: 1.0, ..glowing(Vec3::X) }, Mat4::IDENTITY)?;
        rig.add(&Shape::quad(), glowing(Vec3::Y * 10.0), at(0.0, -1.0, 0.0))?;
        rig.view.settings.bounces = 2;
        assert_near(rig.color()?, vec3(0.96, 0.4, 0.0), 0.01);
        Ok(())
    })
}
