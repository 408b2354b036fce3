//! Hits that are on the screen take the host's own colours.

use wgpu::TextureView;

use crate::support::*;

const SIZE: [u32; 2] = [96, 96];
/// Our own shading of everything here.
const SHADED: Vec3 = vec3(0.0, 0.0, 0.5);

fn lens(x: f32) -> Lens {
    Lens::looking(vec3(x, 1.5, 6.0), vec3(x, 0.0, 0.0), 1.0)
}

/// From -3 to 3 in X, and up to 1.2. It faces the camera.
fn wall() -> Shape {
    Shape::quad().placed(
        at(0.0, 0.6, 0.0)
            * Mat4::from_rotation_x(std::f32::consts::FRAC_PI_2)
            * Mat4::from_scale(vec3(3.0, 1.0, 0.6)),
    )
}

fn pixel(lens: Lens, point: Vec3) -> (u32, u32) {
    let at = (lens.projection * lens.view).project_point3(point);
    (((0.5 + at.x / 2.0) * SIZE[0] as f32) as u32, ((0.5 - at.y / 2.0) * SIZE[1] as f32) as u32)
}

fn paint(rig: &Rig, color: impl Fn(u32, u32) -> Vec3) -> TextureView {
    let image = Image::from_fn(SIZE[0], SIZE[1], |x, y| color(x, y).extend(1.0).to_array().into());
    rig.upload(&image)
}

/// Red on the left and green on the right.
fn halves(rig: &Rig, brightness: f32) -> TextureView {
    paint(rig, |x, _| brightness * if x < SIZE[0] / 2 { Vec3::X } else { Vec3::Y })
}

fn lit<'a>(canvas: &'a Canvas, texture: &'a TextureView, is_previous: bool) -> ViewInputs<'a> {
    ViewInputs { lit_frame: Some(LitFrame { texture, is_previous }), ..canvas.inputs() }
}

/// The floor's reflection of a point.
fn image_of(image: &Image, lens: Lens, point: Vec3) -> Vec3 {
    rgb(&image[pixel(lens, point * vec3(1.0, -1.0, 1.0))])
}

#[test]
fn it_is_taken_only_where_it_shows_the_same_matte_surface() -> Result<()> {
    each_tracer(|mut rig| {
        let (mut canvas, frame) = (Canvas::new(&rig.gpu, Format::new(SIZE)), halves(&rig, 2.0));
        let object = rig.add(&wall(), glowing(SHADED), Mat4::IDENTITY)?;
        // The camera sees the top of this, and the floor its underside.
        let shelf = Shape::quad().placed(place(vec3(-1.0, 0.3, 2.0), Vec3::splat(0.3)));
        rig.add(&shelf, Material { double_sided: true, ..glowing(SHADED) }, Mat4::IDENTITY)?;
        let screen = wall().placed(at(1.0, 0.8, 0.5) * Mat4::from_scale(vec3(0.1, 0.4, 1.0)));
        let surfaces = [wall(), shelf, screen].map(|shape| Surface::new(shape, 1.0));
        canvas.draw(lens(0.0), &[&surfaces[..], &[Surface::floor(0.0)]].concat());

        let inputs = ViewInputs { pre_exposure: 2.0, ..lit(&canvas, &frame, false) };
        let image = rig.render(&inputs)?;
        let seen = |x, y, z| image_of(&image, lens(0.0), vec3(x, y, z)) / 2.0;
        assert_near(seen(-0.4, 0.6, 0.0), Vec3::X, 0.01);
        assert_near(seen(0.3, 0.6, 0.0), Vec3::Y, 0.01);
        assert_near(seen(1.1, 1.0, 0.0), SHADED, 0.01);
        assert_near(seen(-1.0, 0.3, 2.0), SHADED, 0.01);
        let at_edge = seen(2.1, 0.2, 0.0);
        assert!((0.1..0.9).contains(&at_edge.y) && at_edge.z > 0.05, "{at_edge} is no blend");

        let fog = Fog {
            radiance: [0.3; 3],
            falloff: Falloff::Exponential { density: 0.05 },
            covers_sky: false,
        };
        let through = (-0.05 * vec3(0.3, 0.6, 0.0).distance(vec3(0.0, 1.5, 6.0))).exp();
        let fogged = paint(&rig, |_, _| Vec3::splat(0.3).lerp(SHADED, through));
        let [plain, taken] = [canvas.inputs(), lit(&canvas, &fogged, false)].map(|inputs| {
            let image = rig.render(&ViewInputs { fog: Some(fog), ..inputs }).unwrap();
            image_of(&image, lens(0.0), vec3(0.3, 0.6, 0.0))
        });
        assert_near(taken, plain, 0.005);

        for shiny in [
            Material { roughness: 0.1, specular: 1.0, ..glowing(SHADED) },
            Material { clearcoat: 1.0, ..glowing(SHADED) },
        ] {
            let shiny = rig.scene.add_material(shiny)?;
            rig.scene.set_material(object, shiny)?;
            assert_near(
                image_of(&rig.render(&inputs)?, lens(0.0), vec3(0.3, 0.6, 0.0)) / 2.0,
                SHADED,
                0.03,
            );
        }
        let small = rig.gpu.target([8, 8], wgpu::TextureFormat::Rgba16Float, 1);
        assert_refused(rig.render(&lit(&canvas, &small, false)), "lit frame");
        Ok(())
    })
}

#[test]
fn the_last_frames_is_followed_and_cannot_feed_back_for_ever() -> Result<()> {
    on_best(|mut rig| {
        let (mut canvas, frame) = (Canvas::new(&rig.gpu, Format::new(SIZE)), halves(&rig, 1.0));
        rig.add(&wall(), glowing(SHADED), Mat4::IDENTITY)?;
        let surfaces = [Surface::new(wall(), 1.0), Surface::floor(0.0)];
        let point = vec3(0.4, 0.6, 0.0);
        canvas.draw(lens(0.0), &surfaces);
        assert_near(
            image_of(&rig.render(&lit(&canvas, &frame, true))?, lens(0.0), point),
            SHADED,
            0.01,
        );
        // The point is now on the left, but it was on the right.
        canvas.draw(lens(0.8), &surfaces);
        let image = rig.render(&ViewInputs { pre_exposure: 4.0, ..lit(&canvas, &frame, true) })?;
        assert_near(image_of(&image, lens(0.8), point) / 4.0, Vec3::Y, 0.01);

        // Something stood in front of it then. Raw output has a last frame too, with no history.
        rig.view.settings.raw = true;
        let passer_by = Surface::new(wall().placed(at(0.0, 0.2, 1.0)), 1.0);
        for (earlier, expected) in [(&[passer_by][..], SHADED), (&[], Vec3::Y)] {
            canvas.draw(lens(0.0), &[&surfaces, earlier].concat());
            rig.render(&canvas.inputs())?;
            canvas.draw(lens(0.0), &surfaces);
            assert_near(
                image_of(&rig.render(&lit(&canvas, &frame, true))?, lens(0.0), point),
                expected,
                0.01,
            );
        }
        rig.view.settings.raw = false;

        // The host draws as perfect reflectors what the scene takes for matte.
        rig.add(&Surface::floor(0.0).shape, glowing(SHADED), Mat4::IDENTITY)?;
        for roughness in [0.0, 0.45] {
            canvas.draw(lens(0.0), &[Surface::new(wall(), roughness), Surface::floor(roughness)]);
            let (mut output, mut peaks) = (Image::new(SIZE[0], SIZE[1]), Vec::new());
            for _ in 0..24 {
                let frame = paint(&rig, |x, y| Vec3::ONE + rgb(&output[(x, y)]));
                output = rig.render(&lit(&canvas, &frame, true))?;
                peaks.push(output.pixels().map(|pixel| pixel[0]).fold(0.0, f32::max));
            }
            assert!(peaks[23] < 3.0 && (roughness == 0.0 || peaks[23] > 0.3), "{peaks:?}");
        }
        Ok(())
    })
}
