//! One scene through each convention that a host may have gives one image.

use glam::{
    DVec3, Vec3Swizzles,
    camera::{lh, rh::proj::directx},
};
use wgpu::TextureFormat;

use crate::support::*;

const SIDE: u32 = 96;
const EYE: Vec3 = vec3(1.0, 4.0, 3.0);
const ROOF: f32 = 3.0;
const PIXEL_HOOK: &str = "
    @group(3) @binding(0) var packed: texture_2d<f32>;
    fn unpack(pixel: vec2i) -> RtPixel {
        let angles = textureLoad(packed, pixel, 0).zw;
        let normal = vec3f(sin(angles.x), cos(angles.x) * vec2f(cos(angles.y), sin(angles.y)));
        return RtPixel(normal, 0, vec3f(1));
    }";

fn tilt() -> Mat4 {
    Mat4::from_rotation_x(0.4) * Mat4::from_rotation_z(0.2)
}

/// The roof's colour tells where it was hit.
fn paint(at: Vec3) -> Vec3 {
    (at.xz() / 16.0 + 0.5).extend(0.0)
}

fn build(rig: &mut Rig) -> Result<()> {
    rig.scene.set_environment(Environment::Uniform([1.0; 3]))?;
    let roof = roof(ROOF).placed(Mat4::from_scale(vec3(8.0, 1.0, 8.0)));
    rig.add(&roof.painted(|at, _| paint(at)), matte(Vec3::ONE), Mat4::IDENTITY)?;
    rig.add(
        &Surface::floor(0.0).shape,
        Material { double_sided: true, ..glowing(Vec3::Z) },
        tilt(),
    )?;
    Ok(())
}

/// Compares with the closed form of a tilted mirror under the roof.
fn check(
    rig: &mut Rig,
    format: Format,
    lens: Lens,
    adapt: impl for<'a> Fn(&'a Canvas) -> ViewInputs<'a>,
) -> Result<()> {
    let mut canvas = Canvas::new(&rig.gpu, format);
    canvas.draw(lens, &[Surface::new(Surface::floor(0.0).shape.placed(tilt()), 0.0)]);
    let world_from_clip = (lens.projection.as_dmat4() * lens.view.as_dmat4()).inverse();
    let truth = Image::from_fn(SIDE, SIDE, |x, y| {
        let [x, y] = [x, y].map(|at| (2 * at + 1) as f64 / f64::from(SIDE) - 1.0);
        let [a, b] = [0.3, 0.7].map(|z| world_from_clip.project_point3(DVec3::new(x, -y, z)));
        let normal = tilt().y_axis.truncate().as_dvec3();
        let foot = a - (b - a) * a.dot(normal) / (b - a).dot(normal);
        let onward = (b - a).reflect(normal);
        let hit = foot + onward * (f64::from(ROOF) - foot.y) / onward.y;
        paint(hit.as_vec3()).extend(1.0).to_array().into()
    });
    let error = difference(&truth, &rig.render(&adapt(&canvas))?);
    assert!(error < 0.003, "{error} with {format:?} and {lens:?}");
    Ok(())
}

fn square() -> (Format, Lens) {
    (Format::new([SIDE; 2]), Lens::looking(EYE, Vec3::ZERO, 1.0))
}

#[test]
fn any_projection_and_depth_buffer() -> Result<()> {
    each_tracer(|mut rig| {
        build(&mut rig)?;
        let (format, Lens { view, .. }) = square();
        let left_handed = lh::view::look_at_mat4(EYE, Vec3::ZERO, Vec3::Y);
        let jitter = at(0.9 / SIDE as f32, -0.9 / SIDE as f32, 0.0);
        for (view, projection, background_depth) in [
            (view, directx::perspective(0.7, 1.0, 0.5, 50.0), 1.0),
            (view, directx::perspective(0.7, 1.0, 50.0, 0.5), 0.0),
            (view, directx::perspective_infinite(0.7, 1.0, 0.5), 1.0),
            (view, directx::perspective_infinite_reverse(0.7, 1.0, 0.5), 0.0),
            (view, jitter * directx::perspective_infinite_reverse(0.7, 1.0, 0.5), 0.0),
            (view, directx::orthographic(-2.0, 2.0, -2.0, 2.0, 0.0, 20.0), 1.0),
            (view, jitter * directx::orthographic(-1.0, 2.0, -2.0, 1.0, 20.0, 0.0), 0.0),
            (left_handed, lh::proj::directx::perspective(0.7, 1.0, 0.5, 50.0), 1.0),
            (left_handed, lh::proj::directx::orthographic(-2.0, 2.0, -2.0, 2.0, 20.0, 0.0), 0.0),
        ] {
            let (format, lens) = (Format { background_depth, ..format }, Lens { view, projection });
            for format in [
                format,
                Format { samples: 4, ..format },
                Format { depth: TextureFormat::Depth24PlusStencil8, view_space: true, ..format },
                Format { depth: TextureFormat::Depth16Unorm, ..format },
                Format { size: [120, 130], viewport: Some([7, 30, SIDE, SIDE]), ..format },
            ] {
                check(&mut rig, format, lens, Canvas::inputs)?;
            }
            check(&mut rig, format, lens, |canvas| ViewInputs {
                background_depth,
                ..ViewInputs::new(&canvas.depth, view, projection)
            })?;
        }
        Ok(())
    })
}

#[test]
fn any_encoding_of_the_surface() -> Result<()> {
    each_tracer(|mut rig| {
        use NormalEncoding::*;
        build(&mut rig)?;
        let (format, lens) = square();
        for encoding in [Xyz, BiasedXyz, Octahedral, BiasedOctahedral] {
            for view_space in [false, true] {
                check(&mut rig, Format { encoding, view_space, ..format }, lens, Canvas::inputs)?;
            }
        }
        // An octahedral normal leaves zero in blue.
        check(&mut rig, Format { encoding: Octahedral, ..format }, lens, |canvas| ViewInputs {
            roughness: Roughness::Channel(&canvas.normal_roughness, 2),
            ..canvas.inputs()
        })
    })
}

#[test]
#[cfg_attr(feature = "wgpu-31", ignore = "long on a software driver")]
fn a_packed_surface_through_a_hook() -> Result<()> {
    each_tracer(|mut rig| {
        build(&mut rig)?;
        let (format, lens) = square();
        let mut canvas = Canvas::new(&rig.gpu, format);
        canvas.draw(lens, &[Surface::new(Surface::floor(0.0).shape.placed(tilt()), 0.0)]);
        let preset = rig.render(&canvas.inputs())?;

        let floats = wgpu::TextureSampleType::Float { filterable: false };
        let layout = rig
            .gpu
            .layout(rig.scene.shader_stages(), &[crate::host::device::texture_binding(floats)]);
        let hooks = Hooks {
            wgsl: PIXEL_HOOK,
            layout: Some(&layout),
            pixel: Some("unpack"),
            ..Default::default()
        };
        rig.reflections = Some(Reflections::with_hooks(&rig.scene, &hooks)?);
        let group = rig.gpu.group(&layout, [wgpu::BindingResource::TextureView(&canvas.extras)]);
        let inputs = ViewInputs {
            hook_bindings: Some(&group),
            roughness: Roughness::Constant(1.0),
            ..ViewInputs::new(&canvas.depth, lens.view, lens.projection)
        };
        assert!(difference(&preset, &rig.render(&inputs)?) < 0.002);
        assert!(difference(&preset, &rig.composite(&inputs)?) < 0.003);
        Ok(())
    })
}

#[test]
fn a_multisampled_silhouette_reflects_by_its_coverage() -> Result<()> {
    on_best(|mut rig| {
        rig.scene.set_environment(Environment::Uniform([1.0; 3]))?;
        let mut canvas = Canvas::new(&rig.gpu, Format { samples: 4, ..Format::new([8, 8]) });
        // A mirror over columns 2 to 5 and half of each beside them, above a rough floor or none.
        let mirror = Shape::quad().placed(place(Vec3::Y * 0.5, vec3(0.625, 1.0, 9.0)));
        let surfaces = [Surface::new(mirror, 0.0), Surface::floor(1.0)];
        for count in [1, 2] {
            canvas.draw(Lens::overhead(), &surfaces[..count]);
            let inputs = ViewInputs { f0: F0::Constant([1.0; 3]), ..canvas.inputs() };
            rig.render(&inputs)?;
            let image = rig.composite(&inputs)?;
            let row = [0, 1, 2, 5, 6, 7].map(|x| (image[(x, 4)][0] * 20.0).round() / 20.0);
            assert_eq!(row, [0.0, 0.5, 1.0, 1.0, 0.5, 0.0]);
        }
        Ok(())
    })
}
