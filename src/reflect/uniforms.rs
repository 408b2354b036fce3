//! `RtView` in `view.wgsl`, which explains the fields.

use encase::ShaderType;
use glam::{Mat4, UVec2, Vec2, Vec3, Vec4};
use wgpu::{TextureFormat, TextureView};

use super::{F0, Roughness, ViewInputs, camera::Camera, view::ViewFrame};

/// Frames. A longer history is hardly less noisy, and follows changes more slowly.
const HISTORY_FRAMES: f32 = 48.0;
/// Of a lobe. Less leaves fireflies from a harsh sky, and more blurs it visibly.
const RAY_SHARE: f32 = 1.0 / 16.0;

#[derive(Clone, Copy, Debug, ShaderType)]
pub(super) struct ViewUniforms {
    relative_from_pixel: Mat4,
    pixel_from_relative: Mat4,
    relative_from_previous_pixel: Mat4,
    previous_pixel_from_relative: Mat4,
    relative_from_view: Mat4,
    eye: Vec4,
    level_lobes: Vec4,
    camera: Vec3,
    pixel_angle: f32,
    f0: Vec3,
    roughness: f32,
    fog_radiance: Vec3,
    fog_falloff: u32,
    fog_numbers: Vec3,
    fog_covers_sky: u32,
    size: UVec2,
    previous_size: UVec2,
    jitter_change: Vec2,
    viewport_offset: UVec2,
    motion_scale: Vec2,
    interleave_offset: UVec2,
    given_inputs: u32,
    multisampled_inputs: u32,
    normal_encoding: u32,
    normals_are_in_view_space: u32,
    roughness_channel: u32,
    f0_is_base_color: u32,
    orthographic_height: f32,
    background_depth: f32,
    depth_step: f32,
    pre_exposure: f32,
    exposure_change: f32,
    roughness_cutoff: f32,
    max_distance: f32,
    history_frames: f32,
    bounces: u32,
    frame: u32,
    motion_frame: u32,
    debug: u32,
    samples: u32,
    is_raw: u32,
    ray_share: f32,
    cell_pixels: f32,
    has_lit_frame: u32,
    is_lit_frame_previous: u32,
}

/// Goes round a 2×2 quad, so that the squares of a chessboard alternate, and takes the quads of a 4×2
/// block in turn.
fn interleave_offset(frame: u32) -> UVec2 {
    let in_quad = UVec2::from([[0, 0], [1, 0], [1, 1], [0, 1]][frame as usize % 4]);
    in_quad + UVec2::X * 2 * ((frame ^ frame >> 2) & 1)
}

fn depth_step(format: TextureFormat, camera: &Camera) -> f32 {
    match format {
        TextureFormat::Depth16Unorm => 1.0 / 65535.0,
        TextureFormat::Depth24Plus | TextureFormat::Depth24PlusStencil8 => f32::EPSILON / 2.0,
        // An orthographic depth is a difference, whose error does not shrink with it.
        _ if camera.eye.w == 0.0 => f32::EPSILON / 2.0,
        _ => 0.0,
    }
}

/// One bit for each of the host's textures that is given and passes `test`.
fn input_bits(inputs: &ViewInputs, test: impl Fn(&TextureView) -> bool) -> u32 {
    (0..).zip(inputs.textures()).map(|(bit, view)| u32::from(view.is_some_and(&test)) << bit).sum()
}

impl ViewUniforms {
    /// `previous` is the frame that this one follows on from, whose history it may be unable to use.
    pub fn new(
        inputs: &ViewInputs,
        frame: &ViewFrame,
        previous: Option<&ViewFrame>,
        has_history: bool,
    ) -> Self {
        let ViewFrame { camera, settings, scene, .. } = frame;
        let before = previous.unwrap_or(frame);
        let previous_pixel_from_relative = camera.to_pixels_of(&before.camera);
        let [x, y, width, height] = inputs.rectangle();
        let size = UVec2::new(width, height);
        let (roughness, roughness_channel) = match inputs.roughness {
            Roughness::Constant(value) => (value, 0),
            Roughness::Channel(_, channel) => (0.0, channel),
        };
        let rise = (frame.origin.y - scene.traced_origin.y) as f32;
        let (fog_falloff, fog_numbers) =
            frame.fog.map(|fog| fog.falloff.pack(rise)).unwrap_or_default();
        let is_in_place = previous.is_some_and(|last| last.corner == frame.corner);
        let lit_frame = inputs.lit_frame.filter(|lit| is_in_place || !lit.is_previous);
        Self {
            relative_from_pixel: camera.pixel_from_relative.inverse().as_mat4(),
            pixel_from_relative: camera.pixel_from_relative.as_mat4(),
            relative_from_previous_pixel: previous_pixel_from_relative.inverse().as_mat4(),
            previous_pixel_from_relative: previous_pixel_from_relative.as_mat4(),
            relative_from_view: camera.relative_from_view.as_mat4(),
            eye: camera.eye.as_vec4(),
            level_lobes: settings.level_lobes().into(),
            camera: frame.traced_camera(),
            pixel_angle: camera.pixel_angle as f32,
            f0: if let F0::Constant(f0) = inputs.f0 { f0.into() } else { Vec3::ZERO },
            roughness,
            fog_radiance: frame
                .fog
                .map_or(Vec3::ZERO, |fog| Vec3::from(fog.radiance).max(Vec3::ZERO)),
            fog_falloff,
            fog_numbers,
            fog_covers_sky: frame.fog.is_some_and(|fog| fog.covers_sky).into(),
            size,
            previous_size: before.size.into(),
            jitter_change: (camera.jitter - before.camera.jitter).as_vec2(),
            viewport_offset: UVec2::new(x, y),
            motion_scale: inputs
                .motion
                .map_or(Vec2::ZERO, |motion| size.as_vec2() * Vec2::from(motion.to_previous_uv)),
            interleave_offset: interleave_offset(frame.number),
            given_inputs: input_bits(inputs, |_| true),
            multisampled_inputs: input_bits(inputs, |view| view.texture().sample_count() > 1),
            normal_encoding: inputs.normals.map_or(0, |normals| normals.encoding as u32),
            normals_are_in_view_space: inputs
                .normals
                .is_some_and(|normals| normals.view_space)
                .into(),
            roughness_channel,
            f0_is_base_color: matches!(inputs.f0, F0::BaseColorMetallic(_)).into(),
            orthographic_height: camera.orthographic_height as f32,
            background_depth: inputs.background_depth,
            depth_step: depth_step(inputs.depth.texture().format(), camera),
            pre_exposure: frame.pre_exposure,
            exposure_change: (frame.pre_exposure / before.pre_exposure).min(1e20),
            roughness_cutoff: settings.roughness_cutoff,
            max_distance: settings.max_distance.min(1e30),
            history_frames: if has_history { HISTORY_FRAMES } else { 0.0 },
            bounces: settings.bounces,
            frame: frame.number,
            // Nothing moves between two renderings of the same frame of the scene.
            motion_frame: if scene.number == before.scene.number {
                u32::MAX
            } else {
                scene.number as u32
            },
            debug: settings.debug as u32,
            samples: inputs.depth.texture().sample_count(),
            is_raw: settings.raw.into(),
            ray_share: if settings.is_reference() { 0.0 } else { RAY_SHARE },
            cell_pixels: frame.cell_pixels(),
            has_lit_frame: lit_frame.is_some().into(),
            is_lit_frame_previous: lit_frame.is_some_and(|lit| lit.is_previous).into(),
        }
    }
}
