//! `RtView` in `view.wgsl`, which explains the fields.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, UVec2, Vec2, Vec3, Vec4};
use wgpu::TextureFormat;

use super::{F0, Quality, Roughness, Settings, ViewInputs, view::Shot};

const HISTORY_FRAMES: f32 = 48.0;
/// Less leaves fireflies from a harsh sky, and more blurs it visibly.
const RAY_SHARE: f32 = 1.0 / 16.0;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(super) struct InputUniforms {
    pub kind: u32,
    pub is_multisampled: u32,
    pub option: u32,
    pub padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct ViewUniforms {
    pub relative_from_pixel: Mat4,
    pub pixel_from_relative: Mat4,
    pub relative_from_previous_pixel: Mat4,
    pub previous_pixel_from_relative: Mat4,
    pub relative_from_view: Mat4,
    pub eye: Vec4,
    pub level_lobes: Vec4,
    pub camera: Vec3,
    pub pixel_angle: f32,
    pub f0: Vec3,
    pub roughness: f32,
    pub size: UVec2,
    pub viewport_offset: UVec2,
    pub motion_scale: Vec2,
    pub turn: UVec2,
    pub depth_input: InputUniforms,
    pub normal_input: InputUniforms,
    pub roughness_input: InputUniforms,
    pub f0_input: InputUniforms,
    pub motion_input: InputUniforms,
    pub orthographic_height: f32,
    pub background_depth: f32,
    pub depth_step: f32,
    pub pre_exposure: f32,
    pub exposure_change: f32,
    pub roughness_cutoff: f32,
    pub max_distance: f32,
    pub history_frames: f32,
    pub bounces: u32,
    pub frame: u32,
    pub motion_frame: u32,
    pub debug: u32,
    pub samples: u32,
    pub ray_share: f32,
    pub padding: [u32; 2],
}

/// Goes round a 2×2 quad, so that the squares of a chessboard alternate, and takes the quads of a 4×2
/// block in turn.
fn turn(frame: u32) -> UVec2 {
    let in_quad = UVec2::from([[0, 0], [1, 0], [1, 1], [0, 1]][frame as usize % 4]);
    in_quad + UVec2::X * 2 * ((frame ^ frame >> 2) & 1)
}

impl ViewUniforms {
    /// `previous` is the shot that the history belongs to, if there is any to use.
    pub fn new(
        inputs: &ViewInputs,
        settings: &Settings,
        shot: &Shot,
        previous: Option<&Shot>,
        traced_origin: glam::DVec3,
    ) -> Self {
        let (camera, before) = (&shot.camera, previous.unwrap_or(shot));
        let previous_pixel_from_relative = camera.to_pixels_of(&before.camera);
        let [x, y, width, height] = inputs.rectangle();
        let size = UVec2::new(width, height);
        let [depth_input, mut normal_input, mut roughness_input, mut f0_input, motion_input] =
            inputs.textures().map(|view| InputUniforms {
                kind: view.is_some().into(),
                is_multisampled: view.is_some_and(|view| view.texture().sample_count() > 1).into(),
                ..Default::default()
            });
        if let Some(normals) = inputs.normals {
            (normal_input.kind, normal_input.option) =
                (normals.encoding as u32, normals.view_space.into());
        }
        let mut roughness = 0.0;
        match inputs.roughness {
            Roughness::Constant(value) => roughness = value,
            Roughness::Channel(_, channel) => roughness_input.option = channel,
        }
        f0_input.option = matches!(inputs.f0, F0::BaseColorMetallic(_)).into();
        // A view of hits needs a ray for every pixel.
        let quality =
            if settings.debug.shows_hits() { Quality::Reference } else { settings.quality };
        Self {
            relative_from_pixel: camera.pixel_from_relative.inverse().as_mat4(),
            pixel_from_relative: camera.pixel_from_relative.as_mat4(),
            relative_from_previous_pixel: previous_pixel_from_relative.inverse().as_mat4(),
            previous_pixel_from_relative: previous_pixel_from_relative.as_mat4(),
            relative_from_view: camera.relative_from_view.as_mat4(),
            eye: camera.eye.as_vec4(),
            camera: (camera.position - traced_origin).as_vec3(),
            pixel_angle: camera.pixel_angle as f32,
            f0: if let F0::Constant(f0) = inputs.f0 { f0.into() } else { Vec3::ZERO },
            roughness,
            size,
            viewport_offset: UVec2::new(x, y),
            motion_scale: inputs
                .motion
                .map_or(Vec2::ZERO, |motion| size.as_vec2() * Vec2::from(motion.to_previous_uv)),
            turn: turn(shot.number),
            depth_input,
            normal_input,
            roughness_input,
            f0_input,
            motion_input,
            orthographic_height: camera.orthographic_height as f32,
            background_depth: inputs.background_depth,
            depth_step: match inputs.depth.texture().format() {
                TextureFormat::Depth16Unorm => 1.0 / 65535.0,
                TextureFormat::Depth24Plus | TextureFormat::Depth24PlusStencil8 => {
                    f32::EPSILON / 2.0
                }
                // An orthographic depth is a difference, whose error does not shrink with it.
                _ if camera.eye.w == 0.0 => f32::EPSILON / 2.0,
                _ => 0.0,
            },
            pre_exposure: shot.pre_exposure,
            exposure_change: (shot.pre_exposure / before.pre_exposure).min(1e20),
            roughness_cutoff: settings.roughness_cutoff,
            max_distance: settings.max_distance.min(1e30),
            level_lobes: quality.level_lobes().into(),
            history_frames: previous.map_or(0.0, |_| HISTORY_FRAMES),
            bounces: settings.bounces,
            frame: shot.number,
            // A second look at the same frame of the scene sees nothing move.
            motion_frame: if shot.scene_frame == before.scene_frame {
                u32::MAX
            } else {
                shot.scene_frame as u32
            },
            debug: settings.debug as u32,
            samples: inputs.depth.texture().sample_count(),
            ray_share: if settings.quality == Quality::Reference { 0.0 } else { RAY_SHARE },
            padding: [0; 2],
        }
    }
}
