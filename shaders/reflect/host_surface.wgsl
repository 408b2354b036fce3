#import generated/pixel_hook
#import math
#import reflect/depth_normal
#import reflect/pixel
#import reflect/view
#import scene/brdf

// The host's surface at a pixel, with a unit normal that faces the eye. The normal is zero on the
// background, for values that are not finite, and from `max_roughness` up.
fn rt_host_surface(pixel: vec2i, depth: f32, max_roughness: f32) -> RtPixel {
    if depth == rt_view.background_depth || (bitcast<u32>(depth) & 0x7fffffff) > bitcast<u32>(1.0f) {
        return RtPixel();
    }
    let surface = rt_hooked_pixel(pixel + rt_view.viewport_offset);
    let given = vec4f(surface.normal, surface.roughness);
    let is_sane = all(bitcast<vec4u>(rt_sane(given, 1e30)) == bitcast<vec4u>(given));
    let to_eye = rt_to_eye(rt_sane(vec4f(rt_position(pixel, depth), 0), 1e18).xyz);
    if !is_sane || surface.roughness >= max_roughness || all(to_eye == vec3f()) {
        return RtPixel();
    }
    var normal = rt_unit(surface.normal);
    if all(normal == vec3f()) {
        normal = rt_normal_from_depth(pixel, depth, to_eye);
    }
    return RtPixel(rt_facing(normal, to_eye), saturate(surface.roughness), surface.f0);
}
