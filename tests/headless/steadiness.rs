//! A clean picture as lights, cameras, viewports and reflectors change.

use crate::{
    denoising::{glossy_floor, history},
    host::taa::jitter,
    support::*,
};

const SIZE: [u32; 2] = [128, 96];

/// A bright window with bars, in a dim world.
fn add_window(rig: &mut Rig) -> Result<()> {
    rig.scene.set_environment(Environment::Uniform([0.2; 3]))?;
    for x in [-0.6, 0.6] {
        let pane = place(vec3(x, 1.2, -2.0), vec3(0.5, 0.8, 0.01));
        rig.add(&Shape::cube(), glowing(Vec3::splat(20.0)), pane)?;
    }
    Ok(())
}

fn towards_window(x: f32) -> Lens {
    Lens::looking(vec3(x, 1.5, 3.0), Vec3::ZERO, SIZE[0] as f32 / SIZE[1] as f32)
}

/// The share of the light that lies in the finest checkerboard, stripes or fur of the error.
fn grain(truth: &Image, image: &Image) -> f32 {
    let error = |x, y| image[(x, y)][1] - truth[(x, y)][1];
    let inner = truth.enumerate_pixels().filter(|&(x, y, _)| {
        let reflects = |x, y| truth.get_pixel_checked(x, y).is_some_and(|pixel| pixel[3] > 0.5);
        x > 0 && y > 0 && reflects(x - 1, y - 1) && reflects(x + 1, y + 1)
    });
    let (ripple, light) = inner.fold((0.0, 0.0), |(ripple, light), (x, y, pixel)| {
        let around = error(x - 1, y) + error(x + 1, y) + error(x, y - 1) + error(x, y + 1);
        (ripple + (error(x, y) - around / 4.0).abs(), light + pixel[1])
    });
    ripple / light
}

#[track_caller]
fn assert_clean(truth: &Image, image: &Image, [most_error, most_grain]: [f32; 2]) {
    let (error, grain) = (difference(truth, image), grain(truth, image));
    println!("an error of {error:.3}, and grain of {grain:.3}");
    assert!(error < most_error && grain < most_grain);
}

#[test]
fn a_reflection_goes_out_with_its_light() -> Result<()> {
    on_best(|mut rig| {
        let mut canvas = Canvas::new(&rig.gpu, Format::new(SIZE));
        for roughness in [0.1, 0.3, 0.45] {
            rig = rig.restart(Default::default())?;
            for post in -3..4 {
                let model = place(vec3(post as f32, 1.5, -2.0), vec3(0.2, 1.5, 0.01));
                rig.add(&Shape::cube(), matte(Vec3::splat(0.8)), model)?;
            }
            let bulb =
                Light::Point { position: [0.0, 2.0, 1.0], intensity: [30.0; 3], range: 50.0 };
            let bulb = rig.scene.add_light(bulb)?;
            canvas.draw(towards_window(0.0), &[Surface::floor(roughness)]);
            let lit = mean(&rig.render_frames(&canvas.inputs(), 32)?).y;
            rig.scene.remove_light(bulb)?;
            let left = mean(&rig.render_frames(&canvas.inputs(), 3)?).y / lit;
            assert!(left < 0.05, "{left} is left two frames later, at roughness {roughness}");
        }
        Ok(())
    })
}

#[test]
fn a_near_lamp_leaves_no_ghost_on_the_sky_as_the_camera_passes() -> Result<()> {
    on_best(|mut rig| {
        let sky = vec3(0.15, 0.2, 0.4);
        rig.scene.set_environment(Environment::Uniform(sky.into()))?;
        let lamp = place(vec3(0.0, 0.5, 0.5), Vec3::splat(0.2));
        rig.add(&Shape::sphere(16), glowing(vec3(5.0, 1.5, 0.3)), lamp)?;
        let (mut canvas, mut image) = (Canvas::new(&rig.gpu, Format::new(SIZE)), Image::default());
        for frame in 0..16 {
            let eye = vec3(0.15 * frame as f32 - 2.0, 1.5, 3.0);
            let lens =
                Lens::looking(eye, eye - vec3(0.0, 1.5, 3.0), SIZE[0] as f32 / SIZE[1] as f32);
            canvas.draw(lens, &[Surface::floor(0.07)]);
            image = rig.render(&canvas.inputs())?;
        }
        let truth = rig.truth(&canvas.inputs(), 128)?;
        let shows_sky = truth
            .pixels()
            .zip(image.pixels())
            .filter(|(truth, _)| truth[3] > 0.5 && truth[0] < 1.1 * sky.x);
        let ghost: f32 = shows_sky.map(|(truth, found)| (found[1] - truth[1]).max(0.0)).sum();
        assert!(ghost < 2.0, "{ghost}");
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn jitter_draws_no_outlines() -> Result<()> {
    on_best_with(Indirect::Traced, |mut rig| {
        add_window(&mut rig)?;
        let mut canvas = Canvas::new(&rig.gpu, Format::new(SIZE));
        for roughness in [0.1, 0.25] {
            let lens = towards_window(0.0);
            for frame in 0..120 {
                let shift = 2.0 * jitter(frame) / glam::UVec2::from(SIZE).as_vec2();
                let projection = at(shift.x, shift.y, 0.0) * lens.projection;
                canvas.draw(Lens { projection, ..lens }, &[Surface::floor(roughness)]);
                rig.render(&ViewInputs { camera_cut: frame == 0, ..canvas.inputs() })?;
            }
            canvas.draw(lens, &[Surface::floor(roughness)]);
            let jittered = rig.render(&canvas.inputs())?;
            let truth = rig.truth(&canvas.inputs(), 128)?;
            let mut floor = jittered.pixels().filter(|pixel| pixel[3] > 0.5);
            assert!(floor.all(|pixel| pixel[1] > 0.15), "a pixel is darker than the sky");
            assert_clean(&truth, &jittered, [0.035, 0.03]);
        }
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn a_changing_viewport_keeps_its_textures_and_its_history() -> Result<()> {
    on_best_with(Indirect::Traced, |mut rig| {
        add_window(&mut rig)?;
        let mut canvas = Canvas::new(&rig.gpu, Format::new(SIZE));
        let mut outputs = Vec::new();
        for frame in 0..=32 {
            let less = 4 * (frame % 4);
            canvas.format.viewport = Some([0, 0, SIZE[0] - less, SIZE[1] - less * 3 / 4]);
            canvas.draw(towards_window(0.0), &[Surface::floor(0.25)]);
            rig.render(&canvas.inputs())?;
            outputs.extend(rig.view.output().cloned());
        }
        assert!(outputs.iter().all(|output| *output == outputs[0]));
        let image = rig.render(&canvas.inputs())?;
        assert_clean(&rig.truth(&canvas.inputs(), 128)?, &image, [0.045, 0.03]);
        let length = history(&mut rig, &canvas.inputs())?;
        assert!(length > 8.0, "a history of {length} frames");
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn a_moving_ball_and_a_panning_camera_stay_clean() -> Result<()> {
    on_best_with(Indirect::Traced, |mut rig| {
        add_window(&mut rig)?;
        let mut canvas = Canvas::new(&rig.gpu, Format::new(SIZE));
        for (roughness, is_ball) in [(0.15, true), (0.3, true), (0.15, false), (0.3, false)] {
            let mut image = Image::default();
            for frame in 0..24 {
                let x = 0.05 * (frame - 12) as f32;
                if is_ball {
                    let ball = Shape::sphere(32).placed(at(x, 1.0, 1.0));
                    let back = at(-0.05, 0.0, 0.0);
                    let lens = Lens::looking(vec3(0.0, 1.0, -1.9), vec3(0.0, 1.0, 1.0), 4.0 / 3.0);
                    canvas.draw(lens, &[Surface { back, ..Surface::new(ball, roughness) }]);
                } else {
                    canvas.draw(towards_window(x), &[Surface::floor(roughness)]);
                }
                let (motion, camera_cut) = (canvas.motion(), frame == 0);
                image = rig.render(&ViewInputs { motion, camera_cut, ..canvas.inputs() })?;
            }
            let limits = if is_ball { [0.09, 0.06] } else { [0.06, 0.03] };
            // The truth's own noise counts as grain.
            assert_clean(&rig.truth(&canvas.inputs(), 256)?, &image, limits);
        }
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn glossy_metal_in_a_mirror_has_no_fireflies() -> Result<()> {
    on_best_with(Indirect::Traced, |mut rig| {
        rig.scene.set_environment(Environment::Uniform([0.3; 3]))?;
        let lamp = place(vec3(2.0, 1.0, 0.0), Vec3::splat(0.04));
        rig.add(&Shape::cube(), glowing(Vec3::splat(300.0)), lamp)?;
        let canvas = glossy_floor(&rig, 64, 0.0);
        for roughness in [0.15, 0.35] {
            let metal = Material { metallic: 1.0, roughness, ..matte(Vec3::splat(0.9)) };
            let ball = rig.add(&Shape::sphere(32), metal, at(0.0, 3.0, 0.0))?;
            rig.render(&ViewInputs { camera_cut: true, ..canvas.inputs() })?;
            let image = rig.render_frames(&canvas.inputs(), 16)?;
            let truth = rig.truth(&canvas.inputs(), 128)?;
            assert_clean(&truth, &image, [0.1, 0.06]);
            let mut dim = truth.pixels().zip(image.pixels()).filter(|(truth, _)| truth[1] < 0.3);
            assert!(dim.all(|(_, found)| found[1] < 0.6));
            rig.scene.remove(ball)?;
        }
        Ok(())
    })
}

#[test]
fn raw_radiance_is_unfiltered_and_has_the_length_of_each_ray() -> Result<()> {
    each_tracer(|mut rig| {
        rig.add(&roof(2.0), glowing(Vec3::ONE), at(1.0, 0.0, 0.0))?;
        rig.view.settings = Settings { raw: true, hit_distance: true, ..Default::default() };
        for roughness in [0.0, 0.3] {
            let canvas = glossy_floor(&rig, 64, roughness);
            let image = rig.render_frames(&canvas.inputs(), 3)?;
            let bytes = rig.gpu.read_texture(rig.view.hit_distance().unwrap())?;
            let distances: Vec<f32> = bytemuck::pod_collect_to_vec(&bytes);
            for (pixel, &distance) in image.pixels().zip(&distances) {
                let longest = if roughness > 0.0 { 4.2 } else { 2.01 };
                let is_hit = (1.99..longest).contains(&distance) && pixel[0] > 0.8;
                assert!(is_hit || pixel[0] == 0.0, "{pixel:?} at {distance}");
            }
            assert!(distances.contains(&65504.0));
            assert_near(mean(&image), mean(&rig.truth(&canvas.inputs(), 32)?), 0.02);
        }
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn lights_in_metals_do_not_sparkle_on_a_glossy_floor() -> Result<()> {
    on_best_with(Indirect::Traced, |mut rig| {
        rig.scene.set_environment(Environment::Uniform([0.3; 3]))?;
        let chrome = Material { metallic: 1.0, roughness: 0.02, ..Default::default() };
        for x in [-1.4, -0.6] {
            rig.add(&Shape::sphere(24), chrome, place(vec3(x, 0.8, -1.5), Vec3::splat(0.35)))?;
        }
        rig.add(&Shape::cube(), chrome, place(vec3(1.0, 1.2, -2.0), vec3(0.9, 1.0, 0.01)))?;
        let lamp = place(vec3(1.0, 1.9, -1.5), Vec3::splat(0.04));
        rig.add(&Shape::cube(), glowing(Vec3::splat(300.0)), lamp)?;
        let sun = Light::Directional { direction: [0.3, -0.3, -1.0], irradiance: [10.0; 3] };
        rig.scene.add_light(sun)?;
        let mut canvas = Canvas::new(&rig.gpu, Format::new(SIZE));
        // The first lobe is narrower than a pixel, so no filter spreads what it finds.
        for (roughness, most) in [(0.06, 14), (0.12, 12), (0.2, 16)] {
            canvas.draw(towards_window(0.0), &[Surface::floor(roughness)]);
            rig.render(&ViewInputs { camera_cut: true, ..canvas.inputs() })?;
            let mut last = rig.render_frames(&canvas.inputs(), 16)?;
            let mut flashes = 0;
            for _ in 0..24 {
                let image = rig.render(&canvas.inputs())?;
                let pairs = image.pixels().zip(last.pixels());
                flashes += pairs.filter(|(now, before)| now[1] > 1.5 * before[1] + 0.5).count();
                last = image;
            }
            assert!(flashes < most, "{flashes} flashes at roughness {roughness}");
        }
        Ok(())
    })
}
