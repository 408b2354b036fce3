// Writes the diffuse irradiance of each pixel.

#import chosen/indirect
#import generated/pass
#import generated/view
#import lighting/query
#import math
#import random
#import reflect/depth_normal
#import reflect/host_surface
#import reflect/inputs
#import reflect/ray_list
#import reflect/surface_point
#import reflect/view
#import scene/surface

@group(RT_PASS_GROUP) @binding(16) var rt_irradiance_out: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_output_diffuse(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    let depth = rt_host_depth(pixel);
    let given = rt_host_surface(pixel, depth, 1e31);
    var irradiance = vec4f();
    if any(given.normal != vec3f()) {
        let position = rt_position(pixel, depth);
        let to_eye = rt_to_eye(position);
        var surface: RtSurface;
        surface.face_normal = rt_face_normal(pixel, depth, to_eye, given.normal);
        surface.position = rt_ray_origin(pixel, depth, position, surface.face_normal);
        surface.normal = given.normal;
        surface.roughness = given.roughness;
        var query = rt_view_query(position);
        query.size *= rt_cell_scale(given.f0);
        rt_random_state = rt_pack_pixel(pixel) * 0x9e3779b1u + rt_view.frame * 0x85ebca6bu;
        let radiance = rt_view_ambient(surface, to_eye, query);
        irradiance = vec4f(rt_round_to_half(rt_sane(vec4f(RT_PI * rt_view.pre_exposure * radiance, 0), 3e38).rgb), 1);
    }
    if rt_in_view(pixel) {
        textureStore(rt_irradiance_out, pixel, irradiance);
    }
}
