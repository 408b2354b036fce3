// One view's constants, and the geometry that follows from them.
//
// "Relative" space is the world's axes about the camera. "Pixel" space is a pixel of the viewport
// and a value of the depth buffer.

// How to read one of the host's textures. Kind 0 is absent.
struct RtInput {
    kind: u32,
    is_multisampled: u32,
    @size(8) option: u32,
}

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
    pixel_angle: f32,
    f0: vec3f,
    roughness: f32,
    size: vec2i,
    viewport_offset: vec2i,
    motion_scale: vec2f,
    // The pixel of each 4×2 block whose turn it is.
    turn: vec2i,
    depth_input: RtInput,
    normal_input: RtInput,
    roughness_input: RtInput,
    f0_input: RtInput,
    motion_input: RtInput,
    // What stands for the distance to the eye in an orthographic view.
    orthographic_height: f32,
    background_depth: f32,
    depth_step: f32,
    pre_exposure: f32,
    exposure_change: f32,
    roughness_cutoff: f32,
    max_distance: f32,
    // 0 if there is no history.
    history_frames: f32,
    bounces: u32,
    frame: u32,
    motion_frame: u32,
    debug: u32,
    // Of the depth buffer.
    samples: u32,
    // The share of its lobe that one ray stands for in the end; 0 for reference quality.
    @size(12) ray_share: f32,
}

@group(1) @binding(0) var<uniform> rt_view: RtView;
@group(1) @binding(1) var rt_view_sampler: sampler;
@group(1) @binding(2) var rt_view_brdf_table: texture_2d<f32>;

fn rt_in_view(pixel: vec2i) -> bool {
    return all(vec2u(pixel) < vec2u(rt_view.size));
}

fn rt_divided(point: vec4f) -> vec3f {
    return point.xyz / point.w;
}

fn rt_position(pixel: vec2i, depth: f32) -> vec3f {
    return rt_divided(rt_view.relative_from_pixel * vec4f(vec2f(pixel), depth, 1));
}

fn rt_project(position: vec3f) -> vec2f {
    return rt_divided(rt_view.pixel_from_relative * vec4f(position, 1)).xy;
}

fn rt_to_eye(position: vec3f) -> vec3f {
    return rt_unit(rt_view.eye.xyz - position * rt_view.eye.w);
}

fn rt_eye_distance(position: vec3f) -> f32 {
    return select(rt_view.orthographic_height, distance(position, rt_view.eye.xyz), rt_view.eye.w != 0);
}

fn rt_pixel_width(position: vec3f) -> f32 {
    return rt_eye_distance(position) * rt_view.pixel_angle;
}

// How much of the host's environment specular the reflections replace.
fn rt_weight(roughness: f32) -> f32 {
    return 1 - smoothstep(0.75 * rt_view.roughness_cutoff, rt_view.roughness_cutoff, roughness);
}
