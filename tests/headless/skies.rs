//! Skies that are already on the GPU.

use std::f32::consts::{PI, TAU};

use half::f16;
use wgpu::{TextureFormat, TextureView, util::DeviceExt};

use crate::{
    indirect::{diffuse, floor_view, ggx},
    support::*,
};

fn panorama(rig: &Rig, [width, height]: [u32; 2], radiance: impl Fn(Vec3) -> Vec3) -> TextureView {
    rig.upload(&Image::from_fn(width, height, |x, y| {
        let (ring, up) = ((y as f32 + 0.5) / height as f32 * PI).sin_cos();
        let (z, x) = (((x as f32 + 0.5) / width as f32 - 0.5) * TAU).sin_cos();
        radiance(vec3(ring * x, up, ring * z)).extend(1.0).to_array().into()
    }))
}

fn cube_map(rig: &Rig, side: u32, radiance: impl Fn(Vec3) -> Vec3) -> TextureView {
    let texel = |at: u32| {
        let [u, v] =
            [at, at / side].map(|step| ((step % side) as f32 + 0.5) * 2.0 / side as f32 - 1.0);
        let faces = [
            [1.0, -v, -u],
            [-1.0, -v, u],
            [u, 1.0, v],
            [u, -1.0, -v],
            [u, -v, 1.0],
            [-u, -v, -1.0],
        ];
        radiance(Vec3::from(faces[(at / side / side) as usize]).normalize())
            .extend(1.0)
            .to_array()
            .map(f16::from_f32)
    };
    let texels: Vec<_> = (0..6 * side * side).map(texel).collect();
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 6 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: TextureFormat::Rgba16Float,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        #[cfg(feature = "wgpu-31")]
        texture_binding_view_dimension: None,
    };
    let texture = rig.gpu.device.create_texture_with_data(
        &rig.gpu.queue,
        &descriptor,
        Default::default(),
        bytemuck::cast_slice(&texels),
    );
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::Cube),
        ..Default::default()
    })
}

#[test]
fn they_turn_and_dim_from_one_frame_to_the_next() -> Result<()> {
    each_tracer(|mut rig| {
        let radiance = |way: Vec3| way + 1.0;
        let (flat, cube) = (panorama(&rig, [101, 47], radiance), cube_map(&rig, 16, radiance));
        let flip = Mat4::from_scale(vec3(1.0, 1.0, -1.0));
        let roof = rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        for (rotation, intensity) in [
            (Mat4::IDENTITY, 1.0),
            (Mat4::from_rotation_z(1.0), 3.0),
            (Mat4::from_rotation_x(2.0) * flip, 0.01),
        ] {
            let turned = |view| SkyTexture { view, rotation: rotation.into(), intensity };
            let up = rotation.inverse().transform_vector3(Vec3::Y);
            for environment in
                [Environment::Panorama(turned(&flat)), Environment::CubeMap(turned(&cube))]
            {
                rig.scene.set_environment(environment)?;
                for (visibility, expected) in
                    [(Visibility::Hidden, 1.0 + up), (Visibility::All, 1.0 - up * 2.0 / 3.0)]
                {
                    rig.scene.set_visibility(roof, visibility)?;
                    assert_near(rig.color()? / intensity, expected, 0.05);
                }
            }
        }

        let before = rig.color()?;
        let flattened =
            SkyTexture { rotation: Mat4::from_scale(Vec3::X).into(), ..SkyTexture::new(&cube) };
        assert_refused(rig.scene.set_environment(Environment::CubeMap(flattened)), "singular");
        assert_refused(
            rig.scene.set_environment(Environment::Panorama(SkyTexture::new(&cube))),
            "Cube",
        );
        assert_refused(
            rig.scene.set_environment(Environment::CubeMap(SkyTexture::new(&flat))),
            "filterable",
        );
        assert_eq!(rig.color()?, before);

        let broken =
            panorama(&rig, [64, 32], |way| if way.x > 0.99 { Vec3::NAN } else { Vec3::ONE });
        rig.scene.set_environment(Environment::Panorama(SkyTexture::new(&broken)))?;
        assert_near(rig.color()?, Vec3::ONE, 0.02);
        Ok(())
    })
}

#[test]
fn a_sun_in_one_is_sampled_wherever_it_turns() -> Result<()> {
    on_best_with(Indirect::Traced, |mut rig| {
        // One texel in the middle of a face, which covers this many steradians.
        let (side, steradians) = (65, (2.0f32 / 65.0).powi(2));
        let sun = cube_map(&rig, side, |way| Vec3::splat(f32::from(way.x > 0.9999)));
        let canvas = floor_view(&rig.gpu, 0.35, 32);
        for angle in [1.3, 0.9] {
            rig = rig.restart(Default::default())?;
            let rotation = Mat4::from_rotation_z(angle);
            let texture =
                SkyTexture { view: &sun, rotation: rotation.into(), intensity: 1e5 / steradians };
            rig.view = View::new(Settings { diffuse: true, ..Default::default() });
            let inputs =
                ViewInputs { pre_exposure: 1e-5, f0: F0::Constant([1.0; 3]), ..canvas.inputs() };
            for _ in 0..8 {
                rig.scene.set_environment(Environment::CubeMap(texture))?;
                rig.render(&inputs)?;
            }
            let (image, to_sun) = (rig.composite(&inputs)?, rotation.transform_vector3(Vec3::X));
            let expected = ggx(to_sun, 0.35);
            assert_near(mean(&image) / expected, Vec3::ONE, 0.08);
            assert!(image.pixels().all(|pixel| pixel[0] < 1.5 * expected), "there are fireflies");
            assert_near(diffuse(&rig)? * PI / to_sun.y, Vec3::ONE, 0.08);
        }
        Ok(())
    })
}
