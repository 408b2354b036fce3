// Derives normals from the depth buffer.

#import math
#import reflect/inputs
#import reflect/view

// Pixels each way over which a plane's slope is measured, to average the depth's rounding away.
const RT_SLOPE_BASELINE = 6;
// A surface is smooth if its second differences on the two sides are within this factor.
const RT_SMOOTH_RATIO = 3.0;
// The cosine between the host's normal and that of the depth buffer below which depth has misled, as
// it does on thin things.
const RT_MIN_AGREEMENT = 0.7;

// The depth's change for each pixel along `axis`. At an edge, the side that continues straight is taken.
fn rt_depth_slope(pixel: vec2i, axis: vec2i, depth: f32) -> f32 {
    let before = depth - rt_host_depth(pixel - axis);
    let after = rt_host_depth(pixel + axis) - depth;
    let second_before = abs(depth - rt_host_depth(pixel - 2 * axis) - 2 * before);
    let second_after = abs(rt_host_depth(pixel + 2 * axis) - depth - 2 * after);
    let one_sided = select(after, before, second_before < second_after);
    let step = RT_SLOPE_BASELINE * axis;
    let wide = (rt_host_depth(pixel + step) - rt_host_depth(pixel - step)) / (2 * RT_SLOPE_BASELINE);
    let rounding = 2 * rt_depth_error(depth);
    if abs(wide - one_sided) <= rounding {
        return wide;
    }
    let second = max(second_before, second_after);
    let is_smooth = second <= RT_SMOOTH_RATIO * min(second_before, second_after) + rounding;
    return select(one_sided, (before + after) / 2, is_smooth && abs(after - before) <= 2 * second + rounding);
}

// A plane in pixel space is a plane in the world.
fn rt_normal_from_depth(pixel: vec2i, depth: f32, to_eye: vec3f) -> vec3f {
    let slope = vec2f(rt_depth_slope(pixel, vec2i(1, 0), depth), rt_depth_slope(pixel, vec2i(0, 1), depth));
    let plane = vec4f(slope, -1, depth - dot(slope, vec2f(pixel))) * rt_view.pixel_from_relative;
    return rt_unit(faceForward(plane.xyz, -to_eye, plane.xyz));
}

// Of the triangle under a shading normal, which a normal map may have tilted.
fn rt_face_normal(pixel: vec2i, depth: f32, to_eye: vec3f, normal: vec3f) -> vec3f {
    let from_depth = rt_normal_from_depth(pixel, depth, to_eye);
    return select(normal, from_depth, dot(from_depth, normal) > RT_MIN_AGREEMENT);
}
