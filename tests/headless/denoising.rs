//! History follows what it should, and forgets what it should.

use crate::support::*;

fn ceiling(color: Vec3, rig: &mut Rig) -> Result<ObjectId> {
    rig.add(&roof(2.0), glowing(color), Mat4::from_scale(vec3(900.0, 1.0, 900.0)))
}

pub fn glossy_floor(rig: &Rig, side: u32, roughness: f32) -> Canvas {
    let mut canvas = Canvas::new(&rig.gpu, Format::new([side; 2]));
    canvas.draw(Lens::overhead(), &[Surface::floor(roughness)]);
    canvas
}

/// The mean length of the history, in frames.
pub fn history(rig: &mut Rig, inputs: &ViewInputs) -> Result<f32> {
    rig.view.settings.debug = DebugView::History;
    Ok(32.0 * mean(&rig.render(inputs)?).y)
}

#[test]
#[ignore = "long on a software driver"]
fn a_moving_or_deforming_cube_leaves_no_trail() -> Result<()> {
    const SIDE: u32 = 128;
    each_tracer(|mut rig| {
        for (roughness, deforms) in [(0.0, false), (0.15, false), (0.15, true), (0.3, false)] {
            rig = rig.restart(Default::default())?;
            let canvas = glossy_floor(&rig, SIDE, roughness);
            let mesh = rig.scene.add_mesh(Shape::cube().data())?;
            rig.scene.replace_material(rig.white, glowing(Vec3::ONE))?;
            let (cube, mut image) = (rig.draw(mesh, Mat4::IDENTITY)?, Image::default());
            for frame in 0..20 {
                let x = (4 * frame - 48) as f32 * 2.0 / SIDE as f32;
                let model = place(vec3(x, 0.6, 0.0), Vec3::splat(0.25));
                match deforms {
                    true => rig.scene.deform_mesh(mesh, Shape::cube().placed(model).data())?,
                    false => rig.scene.set_transform(cube, model)?,
                }
                image = rig.render(&canvas.inputs())?;
            }
            let truth = rig.truth(&canvas.inputs(), if roughness > 0.0 { 128 } else { 1 })?;
            // Its image now begins at column 76, and began at 68 two frames ago.
            for x in 40..72 {
                let column = |image: &Image| (52..76).map(|y| image[(x, y)][0]).sum::<f32>() / 24.0;
                let trail = column(&image) - column(&truth);
                assert!(trail < 0.05, "{trail} at column {x}, roughness {roughness}");
            }
            let limit = if roughness > 0.0 { 0.15 } else { 1e-6 };
            assert!(difference(&truth, &image) < limit, "{}", difference(&truth, &image));
        }
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn a_cube_fixed_to_a_strafing_camera_does_not_smear() -> Result<()> {
    each_tracer(|mut rig| {
        rig.scene.set_environment(Environment::Uniform([0.1; 3]))?;
        for post in -8..8 {
            let model = place(vec3(1.5 * post as f32, 0.0, 4.0), vec3(0.4, 9.0, 0.1));
            rig.add(&Shape::cube(), glowing(Vec3::ONE), model)?;
        }
        let mut canvas = Canvas::new(&rig.gpu, Format::new([96, 96]));
        for has_motion in [true, false] {
            let mut image = Image::default();
            for frame in 0..24 {
                let centre = Vec3::X * 0.08 * frame as f32;
                let model = place(centre, Vec3::splat(0.7)) * Mat4::from_rotation_y(0.3);
                let cube = Surface {
                    back: at(-0.08, 0.0, 0.0),
                    ..Surface::new(Shape::cube().placed(model), 0.15)
                };
                canvas.draw(Lens::looking(centre + Vec3::Z * 3.0, centre, 1.0), &[cube]);
                let motion = canvas.motion().filter(|_| has_motion);
                image =
                    rig.render(&ViewInputs { motion, camera_cut: frame == 0, ..canvas.inputs() })?;
            }
            let truth = rig.truth(&canvas.inputs(), 256)?;
            let error = difference(&truth, &image);
            let cut = rig.render(&ViewInputs { camera_cut: true, ..canvas.inputs() })?;
            let fresh = difference(&truth, &cut);
            assert!(error < fresh, "{error} with history, {fresh} without; motion: {has_motion}");
        }
        Ok(())
    })
}

#[test]
fn a_nan_in_the_g_buffer_neither_spreads_nor_lasts() -> Result<()> {
    each_tracer(|mut rig| {
        ceiling(Vec3::ONE, &mut rig)?;
        for channel in 0..4 {
            let mut canvas = glossy_floor(&rig, 32, 0.3);
            let mut texel = [0.0, 1.0, 0.0, 0.3].map(half::f16::from_f32);
            texel[channel] = half::f16::NAN;
            for texture in
                [&canvas.normal_roughness, &canvas.extras].map(wgpu::TextureView::texture)
            {
                let origin = wgpu::Origin3d { x: 16, y: 16, z: 0 };
                let to = wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() };
                rig.gpu.queue.write_texture(
                    to,
                    bytemuck::bytes_of(&texel),
                    Default::default(),
                    Default::default(),
                );
            }
            for spoilt in [Some((16, 16)), Some((16, 16)), None] {
                if spoilt.is_none() {
                    canvas.draw(Lens::overhead(), &[Surface::floor(0.3)]);
                    canvas.draw(Lens::overhead(), &[Surface::floor(0.3)]);
                }
                let inputs = ViewInputs { motion: canvas.motion(), ..canvas.inputs() };
                for (x, y, pixel) in rig.render(&inputs)?.enumerate_pixels() {
                    assert_near(rgb(pixel), Vec3::splat(f32::from(spoilt != Some((x, y)))), 0.02);
                }
            }
        }
        Ok(())
    })
}

#[test]
fn a_firefly_does_not_spread() -> Result<()> {
    each_tracer(|mut rig| {
        ceiling(Vec3::splat(0.5), &mut rig)?;
        rig.add(&Shape::cube(), glowing(Vec3::splat(6e4)), place(Vec3::Y, Vec3::splat(0.01)))?;
        let canvas = glossy_floor(&rig, 64, 0.35);
        let hit = rig.truth(&canvas.inputs(), 16)?.pixels().filter(|pixel| pixel[0] > 99.0).count();
        assert!(hit > 0, "no ray found it");
        for _ in 0..16 {
            assert!(rig.render(&canvas.inputs())?.pixels().all(|pixel| pixel[0] < 8.0));
        }
        Ok(())
    })
}

#[test]
fn history_survives_a_moved_origin_and_a_new_exposure_but_not_a_cut() -> Result<()> {
    each_tracer(|mut rig| {
        rig.scene.set_origin([1e6, 0.0, 0.0])?;
        rig.add(&roof(1.0), glowing(Vec3::ONE), Mat4::from_scale(vec3(0.5, 1.0, 0.5)))?;
        let mut canvas = glossy_floor(&rig, 48, 0.25);
        let before = rig.render_frames(&canvas.inputs(), 40)?;
        let length = history(&mut rig, &canvas.inputs())?;
        assert!(length > 10.0, "{length}");

        rig.scene.set_origin([1e6 + 64.0, 0.0, 0.0])?;
        let lens = Lens { view: Lens::overhead().view * at(64.0, 0.0, 0.0), ..Lens::overhead() };
        canvas.draw(
            lens,
            &[Surface::new(Surface::floor(0.0).shape.placed(at(-64.0, 0.0, 0.0)), 0.25)],
        );
        let inputs = ViewInputs { pre_exposure: 4.0, ..canvas.inputs() };
        assert!(history(&mut rig, &inputs)? > 0.9 * length);
        rig.view.settings.debug = DebugView::Off;
        let mut after = rig.render(&inputs)?;
        after.iter_mut().for_each(|value| *value /= 4.0);
        assert!(difference(&before, &after) < 0.06, "{}", difference(&before, &after));

        assert!(history(&mut rig, &ViewInputs { camera_cut: true, ..inputs })? < 2.0);
        Ok(())
    })
}

#[test]
fn rays_go_where_they_matter_and_the_weight_fades() -> Result<()> {
    on_best(|mut rig| {
        rig.view.settings.debug = DebugView::RayRate;
        let mut rates_and_weights = |quality, roughness| {
            rig.view.settings.quality = quality;
            let image = rig.render(&glossy_floor(&rig, 256, roughness).inputs())?;
            anyhow::Ok((2.0 * mean(&image).x, image[(9, 9)][3]))
        };
        for &quality in Quality::ALL {
            assert_eq!(rates_and_weights(quality, 0.0)?, (1.0, 1.0));
            assert_eq!(rates_and_weights(quality, 0.61)?, (0.0, 0.0));
        }
        assert_eq!(rates_and_weights(Quality::Medium, 0.44)?, (0.125, 1.0));
        assert_eq!(rates_and_weights(Quality::High, 0.1)?, (2.0, 1.0));
        assert!((rates_and_weights(Quality::Low, 0.525)?.1 - 0.5).abs() < 0.03);
        Ok(())
    })
}

#[test]
fn a_view_forgets_another_scene() -> Result<()> {
    on_best(|mut rig| {
        let canvas = glossy_floor(&rig, 8, 0.2);
        let mut view = View::new(Settings { quality: Quality::Reference, ..Default::default() });
        for color in [Vec3::X, Vec3::Z] {
            rig = rig.restart(Default::default())?;
            rig.view = view;
            ceiling(color, &mut rig)?;
            for _ in 0..3 {
                assert_near(mean(&rig.render(&canvas.inputs())?), color, 0.01);
            }
            view = std::mem::take(&mut rig.view);
        }
        Ok(())
    })
}
