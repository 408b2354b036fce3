//! The texture pool, as an array and as an atlas.

use wgpu::{Features, TextureFormat, util::DeviceExt};

use crate::{host::device::Gpu, support::*};

/// Runs `test` on each way of binding the pool.
fn each_pool(mut test: impl FnMut(Rig) -> Result<()>) -> Result<()> {
    let descriptor = SceneDescriptor { max_textures: 64, ..Default::default() };
    for lacking in [Features::empty(), Features::PARTIALLY_BOUND_BINDING_ARRAY] {
        with_gpu(lacking, |gpu| test(Rig::new(gpu, descriptor)?))?;
    }
    with_plain_gpu(|gpu| test(Rig::new(gpu, descriptor)?))
}

fn host_texture(gpu: &Gpu, size: u32, format: TextureFormat, bytes: &[u8]) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size, height: size, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[format.add_srgb_suffix()],
        #[cfg(feature = "wgpu-31")]
        texture_binding_view_dimension: None,
    };
    let texture =
        gpu.device.create_texture_with_data(&gpu.queue, &descriptor, Default::default(), bytes);
    texture.create_view(&Default::default())
}

/// Adds a roof over `x`.
fn show(rig: &mut Rig, map: impl Into<Map>, x: f32) -> Result<ObjectId> {
    let material = Material { base_color_map: Some(map.into()), ..Default::default() };
    rig.add(&roof(2.0), material, at(x, 0.0, 0.0))
}

fn color_over(rig: &mut Rig, x: f32) -> Result<Vec3> {
    Ok(Vec4::from(rig.cast(Cast::Surface, &[up(x)])?[0].base_color).truncate())
}

#[test]
fn a_hosts_texture_is_followed_as_it_changes() -> Result<()> {
    each_pool(|mut rig| {
        assert_eq!(rig.scene.limits().textures, Some(64));
        let view = rig.gpu.target([1, 1], TextureFormat::Rgba8Unorm, 1);
        let texture = rig.scene.add_texture_view(&view)?;
        show(&mut rig, texture, 0.0)?;
        for color in [Vec3::X, Vec3::Z, Vec3::Y, Vec3::X] {
            let texel = (color * 255.0).extend(255.0).to_array().map(|value| value as u8);
            let (to, queue) = (view.texture().as_image_copy(), &rig.gpu.queue);
            queue.write_texture(to, &texel, Default::default(), Default::default());
            rig.frame()?;
            assert_near(color_over(&mut rig, 0.0)?, color, 0.01);
        }
        let integers = rig.gpu.target([1, 1], TextureFormat::R32Uint, 1);
        assert_refused(rig.scene.add_texture_view(&integers), "R32Uint");
        Ok(())
    })
}

#[test]
fn an_atlas_keeps_the_values_of_every_kind_of_format() -> Result<()> {
    with_plain_gpu(|plain| {
        let features = plain.adapter.features() & Features::TEXTURE_COMPRESSION_BC;
        let needs = Requirements { features, limits: plain.device.limits() };
        let gpu = Gpu::open(plain.instance.clone(), plain.adapter.clone(), needs)?;
        let mut rig = Rig::new(&gpu, Default::default())?;
        let halves = [8.0, 0.5, 0.001, 1.0].map(half::f16::from_f32);
        let mut cases = vec![
            (
                TextureFormat::Rgba8UnormSrgb,
                1,
                vec![5, 128, 255, 255],
                vec3(0.001_518, 0.215_86, 1.0),
            ),
            (TextureFormat::Bgra8Unorm, 1, vec![51, 102, 255, 255], vec3(1.0, 0.4, 0.2)),
            (TextureFormat::R8Unorm, 1, vec![51], Vec3::X * 0.2),
            (
                TextureFormat::Rgba16Float,
                1,
                bytemuck::cast_slice(&halves).into(),
                vec3(8.0, 0.5, 0.001),
            ),
        ];
        // A block whose texels all take its first colour, which is yellow.
        let block = vec![0xe0, 0xff, 0, 0, 0, 0, 0, 0];
        let yellow = (TextureFormat::Bc1RgbaUnormSrgb, 4, block, vec3(1.0, 1.0, 0.0));
        cases.extend((!features.is_empty()).then_some(yellow));
        for (at, (format, size, bytes, expected)) in cases.into_iter().enumerate() {
            let texture = rig.scene.add_texture_view(&host_texture(&gpu, size, format, &bytes))?;
            show(&mut rig, texture, 3.0 * at as f32)?;
            rig.frame()?;
            let error = (color_over(&mut rig, 3.0 * at as f32)? - expected).abs();
            assert!(error.cmple(0.03 * expected + 1e-4).all(), "{format:?} is out by {error}");
        }

        let linear = host_texture(&gpu, 1, TextureFormat::Rgba8Unorm, &[5; 4]);
        let format = Some(TextureFormat::Rgba8UnormSrgb);
        let twin = linear
            .texture()
            .create_view(&wgpu::TextureViewDescriptor { format, ..Default::default() });
        let texture = rig.scene.add_texture_view(&twin)?;
        show(&mut rig, texture, -3.0)?;
        rig.frame()?;
        assert_near(color_over(&mut rig, -3.0)?, Vec3::splat(0.001_518), 1e-4);
        Ok(())
    })
}

#[test]
fn textures_keep_their_texels_as_others_come_and_go() -> Result<()> {
    each_pool(|mut rig| {
        let (mut random, mut shown) = (Random(3), Vec::new());
        let mut peak = 0;
        for step in 0..60u8 {
            if step < 40 && random.below(4) > 0 {
                let (width, height) = (1 + random.below(90), 1 + random.below(90));
                let texels = vec![[step, 255 - step, 7, 255]; width * height];
                let map = texture(&mut rig.scene, width as u32, &texels)?;
                shown.push((show(&mut rig, map, 3.0 * f32::from(step))?, step));
                rig.scene.remove_texture(map.texture)?;
            } else if shown.len() > 1 {
                rig.scene.remove(shown.swap_remove(random.below(shown.len())).0)?;
            }
            peak = peak.max(rig.frame()?.atlas_bytes);
            for &(_, step) in &shown {
                let expected = vec3(step.into(), (255 - step).into(), 7.0) / 255.0;
                assert_near(color_over(&mut rig, 3.0 * f32::from(step))?, expected, 0.003);
            }
        }
        assert!(rig.settle()?.atlas_bytes <= peak / 2);
        Ok(())
    })
}

#[test]
fn a_repeating_texture_is_filtered_across_its_edge() -> Result<()> {
    each_pool(|mut rig| {
        texture(&mut rig.scene, 2, &[[0, 0, 255, 255]; 4])?;
        let [black, red, green] = [[0, 0, 0, 255], [255, 0, 0, 255], [0, 255, 0, 255]];
        let map = texture(&mut rig.scene, 2, &[black, red, green, black])?;
        show(&mut rig, map, 0.0)?;
        rig.frame()?;
        let corner = Ray::new([0.9999, 0.0, 0.9999], Vec3::Y);
        let found = Vec4::from(rig.cast(Cast::Surface, &[corner])?[0].base_color).truncate();
        assert_near(found, vec3(0.25, 0.25, 0.0), 0.01);
        Ok(())
    })
}
