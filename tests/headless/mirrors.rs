//! Sharp reflections at the edges: of angle, distance, precision and size.

use glam::{DVec3, camera::rh::proj::directx};

use crate::support::*;

const SKY: Vec3 = vec3(0.25, 0.5, 1.0);

/// A surface that shows if a ray finds it from either side.
fn telltale() -> Material {
    Material { double_sided: true, ..glowing(Vec3::X * 9.0) }
}

#[track_caller]
fn assert_all_sky(image: &Image) {
    assert!(image.pixels().any(|pixel| pixel[3] == 1.0));
    image.pixels().for_each(|pixel| assert_near(rgb(pixel), SKY * pixel[3], 0.01));
}

#[test]
fn a_mirror_seen_head_on_reflects_by_its_f0() -> Result<()> {
    each_tracer(|mut rig| {
        rig.scene.set_environment(Environment::Uniform([1.0; 3]))?;
        let mut canvas = Canvas::new(&rig.gpu, Format::new([4, 4]));
        canvas.draw(Lens::overhead(), &[Surface::floor(0.0)]);
        let mut palette = Canvas::new(&rig.gpu, Format::new([4, 4]));
        for (metallic, expected) in [(1.0, Vec3::Y), (0.0, Vec3::splat(0.04))] {
            // Its normal and roughness stand for a green base colour and metalness.
            palette.draw(Lens::overhead(), &[Surface::floor(metallic)]);
            let painted = F0::BaseColorMetallic(&palette.normal_roughness);
            let gold = vec3(1.0, 0.77, 0.34);
            for (f0, expected) in [(painted, expected), (F0::Constant(gold.into()), gold)] {
                let inputs = ViewInputs { f0, ..canvas.inputs() };
                rig.render(&inputs)?;
                assert_near(mean(&rig.composite(&inputs)?), expected, 0.003);
            }
        }
        Ok(())
    })
}

#[test]
fn slight_roughness_at_grazing_angles_shows_no_line_or_step() -> Result<()> {
    each_tracer(|mut rig| {
        rig.scene.set_environment(Environment::Uniform([1.0; 3]))?;
        let floor = Shape::quad().placed(Mat4::from_scale(Vec3::splat(30.0)));
        rig.add(&floor, telltale(), Mat4::IDENTITY)?;
        let (mut canvas, mut last) = (Canvas::new(&rig.gpu, Format::new([16, 256])), None);
        for step in 0..=20 {
            let lens = Lens::looking(vec3(0.0, 0.5, 20.0), Vec3::Z * 10.0, 1.0 / 16.0);
            canvas.draw(lens, &[Surface::new(floor.clone(), 0.0025 * step as f32)]);
            let inputs = ViewInputs { f0: F0::Constant([1.0; 3]), ..canvas.inputs() };
            let (mask, image) = (rig.render(&inputs)?, rig.composite(&inputs)?);
            let shown = image.pixels().zip(mask.pixels()).filter(|(_, mask)| mask[3] > 0.0);
            let values: Vec<f32> = shown.map(|(pixel, _)| pixel[0]).collect();
            assert!(values.len() > 2000 && values.iter().all(|value| (0.95..1.01).contains(value)));
            let before = last.replace(values.clone()).unwrap_or(values.clone());
            assert!(values.iter().zip(before).all(|(now, before)| (now - before).abs() < 0.01));
        }
        Ok(())
    })
}

#[test]
fn a_centimetre_gap_survives_far_from_the_start_and_from_the_eye() -> Result<()> {
    each_tracer(|mut rig| {
        for place in [DVec3::ZERO, DVec3::new(1e6, 0.0, -1e6)] {
            rig = rig.restart(Default::default())?;
            rig.scene.set_origin(place)?;
            rig.scene.set_environment(Environment::Uniform(SKY.into()))?;
            let floor = Surface::floor(0.0);
            rig.add(&floor.shape, telltale(), Mat4::IDENTITY)?;
            // Over the right half of the floor.
            let lid = at(12.0, 0.0, 0.0) * Mat4::from_scale(vec3(12.0, 1.0, 13.0));
            rig.add(&roof(0.01), glowing(Vec3::Y), lid)?;

            let format = Format { background_depth: 0.0, ..Format::new([64, 64]) };
            let mut canvas = Canvas::new(&rig.gpu, format);
            for (distance, shift) in [(1.0, 0.0), (300.0, 0.0), (1.0, 40.0), (300.0, -40.0)] {
                rig.scene.set_origin(place + f64::from(shift))?;
                let (here, shifted) = (Vec3::splat(-shift), at(-shift, -shift, -shift));
                let lens = Lens {
                    // Pixels as fine as those of a full-size view.
                    projection: directx::perspective_infinite_reverse(0.04, 1.0, 0.1),
                    ..Lens::looking(here + vec3(0.0, 0.6, 0.8) * distance, here, 1.0)
                };
                canvas.draw(lens, &[Surface::new(floor.shape.clone().placed(shifted), 0.0)]);
                for (x, _, pixel) in rig.render(&canvas.inputs())?.enumerate_pixels() {
                    assert_near(rgb(pixel), if x < 32 { SKY } else { Vec3::Y }, 0.01);
                }
            }
        }
        Ok(())
    })
}

#[test]
#[cfg_attr(feature = "wgpu-31", ignore = "long on a software driver")]
fn a_fine_sphere_does_not_find_the_coarse_one_that_is_traced() -> Result<()> {
    each_tracer(|mut rig| {
        // The second is as large as the fine one on average, so each pokes through the other.
        for radius in [1.0, 1.012] {
            rig = rig.restart(Default::default())?;
            rig.scene.set_environment(Environment::Uniform(SKY.into()))?;
            rig.add(&Shape::sphere(8), telltale(), Mat4::from_scale(Vec3::splat(radius)))?;
            let mut canvas = Canvas::new(&rig.gpu, Format::new([96, 96]));
            let lens = Lens::looking(vec3(1.0, 1.0, 3.0), Vec3::ZERO, 1.0);
            canvas.draw(lens, &[Surface::new(Shape::sphere(96), 0.0)]);
            assert_all_sky(&rig.render(&canvas.inputs())?);
        }
        Ok(())
    })
}

#[test]
fn the_holes_of_a_cut_out_equal_the_sky() -> Result<()> {
    each_tracer(|mut rig| {
        rig.scene.set_environment(Environment::Uniform(SKY.into()))?;
        let stripes = texture(&mut rig.scene, 4, &[[255; 4], [0; 4]].repeat(2))?;
        let base_color_map = Some(Map { nearest: true, ..stripes });
        let material = Material { alpha: AlphaMode::Mask(0.5), base_color_map, ..glowing(Vec3::X) };
        rig.add(&roof(2.0), material, Mat4::IDENTITY)?;
        rig.add(&roof(3.0), material, Mat4::IDENTITY)?;
        for (x, _, pixel) in rig.overhead(16)?.enumerate_pixels() {
            assert_near(rgb(pixel), if x / 4 % 2 == 0 { Vec3::X } else { SKY }, 0.005);
        }
        let shadows = rig.cast(Cast::Shadow, &[up(-0.75), up(-0.25)])?;
        assert_eq!([0, 1].map(|at| shadows[at].transmittance.round()), [0.0, 1.0]);
        Ok(())
    })
}

#[test]
fn a_view_takes_any_size_and_any_part_of_its_textures() -> Result<()> {
    each_tracer(|mut rig| {
        rig.add(&roof(2.0), glowing(SKY), Mat4::from_scale(vec3(50.0, 1.0, 50.0)))?;
        for (size, viewport) in [
            ([1, 1], None),
            ([257, 131], None),
            ([31, 17], None),
            ([64, 64], Some([9, 21, 33, 18])),
            ([1, 1], None),
        ] {
            let mut canvas = Canvas::new(&rig.gpu, Format { viewport, ..Format::new(size) });
            for roughness in [0.0, 0.2] {
                canvas.draw(Lens::overhead(), &[Surface::floor(roughness)]);
                let inputs = ViewInputs { f0: F0::Constant([1.0; 3]), ..canvas.inputs() };
                let [left, top, width, height] = viewport.unwrap_or([0, 0, size[0], size[1]]);
                let image = rig.render(&inputs)?;
                assert_eq!(image.dimensions(), (width, height));
                assert!(
                    difference(
                        &Image::from_pixel(width, height, SKY.extend(1.0).to_array().into()),
                        &image
                    ) < 0.01
                );
                for (x, y, pixel) in rig.composite(&inputs)?.enumerate_pixels() {
                    let is_inside = x.wrapping_sub(left) < width && y.wrapping_sub(top) < height;
                    assert_eq!(pixel[2] > 0.5, is_inside);
                }
            }
            let minimised = ViewInputs { viewport: Some([0; 4]), ..canvas.inputs() };
            let reflections = rig.reflections.as_ref().unwrap();
            let mut render = |inputs| {
                reflections.render(&mut rig.gpu.encoder(), &rig.scene, &mut rig.view, &inputs)
            };
            assert_refused(
                render(ViewInputs { viewport: Some([1, 0, 257, 1]), ..minimised }),
                "does not fit",
            );
            if size[0] == 31 {
                render(minimised)?;
                assert!(rig.view.output().is_none());
            }
        }
        Ok(())
    })
}
