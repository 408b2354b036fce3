// One view's constants, and the geometry that follows from them.
//
// "Relative" space is the world's axes about the camera. "Pixel" space is a pixel of the viewport
// and a value of the depth buffer.
//
// In a pass's own group, shared modules take the bindings below 16.

#import generated/pass
#import generated/view
#import math

const RT_TILE = i32(RT_TILE_SIDE);

struct RtView {
    relative_from_pixel: mat4x4f,
    pixel_from_relative: mat4x4f,
    relative_from_previous_pixel: mat4x4f,
    previous_pixel_from_relative: mat4x4f,
    relative_from_view: mat4x4f,
    // A point, or for an orthographic view a direction.
    eye: vec4f,
    // The half-widths of a lobe, in pixels, at which ray levels 1 to 4 begin.
    level_lobes: vec4f,
    // In the TLAS's space.
    camera: vec3f,
    // Radians between neighbouring pixels.
    pixel_angle: f32,
    // These two apply where the host gives no texture.
    f0: vec3f,
    roughness: f32,
    fog_radiance: vec3f,
    // One of `RT_*_FOG`, or 0 for none.
    fog_falloff: u32,
    // The fields of that `Falloff`, in order.
    fog_numbers: vec3f,
    fog_covers_sky: u32,
    // Of the viewport, which begins at the corner of the view's own textures and may not fill them.
    size: vec2i,
    previous_size: vec2i,
    // In pixels, how far the projection's jitter has moved the image since the last frame.
    jitter_change: vec2f,
    viewport_offset: vec2i,
    // From the host's motion vectors to pixels.
    motion_scale: vec2f,
    // The pixel of each 4×2 block that is traced in this frame.
    interleave_offset: vec2i,
    // One bit for each `RT_INPUT_*` that is given, and for each that is multisampled.
    given_inputs: u32,
    multisampled_inputs: u32,
    normal_encoding: u32,
    normals_are_in_view_space: u32,
    roughness_channel: u32,
    f0_is_base_color: u32,
    // Takes the place of the distance to the eye in an orthographic view.
    orthographic_height: f32,
    background_depth: f32,
    // The depth format's quantisation step. 0 for floats, whose step is relative.
    depth_step: f32,
    pre_exposure: f32,
    // This frame's pre-exposure over the last one's.
    exposure_change: f32,
    roughness_cutoff: f32,
    max_distance: f32,
    // The longest history to keep. 0 if there is none to use.
    history_frames: f32,
    bounces: u32,
    frame: u32,
    // The scene's frame to ask `rt_hit_motion` about.
    motion_frame: u32,
    debug: u32,
    // Of the depth buffer.
    samples: u32,
    is_raw: u32,
    // The share of its lobe that one ray stands for after denoising. 0 for reference quality.
    ray_share: f32,
    // The most pixels across a fine cell of the cache.
    cell_pixels: f32,
    // Whether there is a lit frame to read, and whether it is the last frame's.
    has_lit_frame: u32,
    is_lit_frame_previous: u32,
}

@group(RT_PASS_GROUP) @binding(0) var<uniform> rt_view: RtView;
@group(RT_PASS_GROUP) @binding(1) var rt_view_sampler: sampler;

fn rt_in_view(pixel: vec2i) -> bool {
    return all(vec2u(pixel) < vec2u(rt_view.size));
}

fn rt_position(pixel: vec2i, depth: f32) -> vec3f {
    return rt_perspective_divide(rt_view.relative_from_pixel * vec4f(vec2f(pixel), depth, 1));
}

fn rt_project(position: vec3f) -> vec2f {
    return rt_perspective_divide(rt_view.pixel_from_relative * vec4f(position, 1)).xy;
}

fn rt_to_eye(position: vec3f) -> vec3f {
    return rt_unit(rt_view.eye.xyz - position * rt_view.eye.w);
}

fn rt_eye_distance(position: vec3f) -> f32 {
    return select(rt_view.orthographic_height, distance(position, rt_view.eye.xyz), rt_view.eye.w != 0);
}

// From the eye, or from the plane of an orthographic camera.
fn rt_sight_length(position: vec3f) -> f32 {
    return max(dot(rt_view.eye.xyz * rt_view.eye.w - position, rt_to_eye(position)), 0);
}

fn rt_pixel_width(position: vec3f) -> f32 {
    return rt_eye_distance(position) * rt_view.pixel_angle;
}

// The rounding error of a value in the depth buffer.
fn rt_depth_error(depth: f32) -> f32 {
    return max(rt_view.depth_step, depth * 1.2e-7);
}

// How much of the host's environment specular the reflections replace. Hosts fade theirs by the
// same curve.
fn rt_reflection_weight(roughness: f32) -> f32 {
    return 1 - smoothstep(0.75 * rt_view.roughness_cutoff, rt_view.roughness_cutoff, roughness);
}
