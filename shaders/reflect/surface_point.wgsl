// The host's surfaces as points of the scene.

#import lighting/query
#import reflect/view

// A point is moved off its surface by the sum of four errors. The depth buffer's, in its steps:
const RT_DEPTH_BIAS = 4.0;
// The TLAS's floats, as a share of the coordinates; the unprojection, as a share of the distance:
const RT_COORDINATE_BIAS = 4e-7;
const RT_DISTANCE_BIAS = 2e-6;
// And the rasteriser's snapping of vertices, in pixel widths.
const RT_RASTER_BIAS = 1.0 / 64;
// Of the pixels that show one of the cache's largest cells, about this many renew it on each frame.
const RT_RENEWALS = 8.0;

// In the TLAS's space.
fn rt_ray_origin(pixel: vec2i, depth: f32, position: vec3f, normal: vec3f) -> vec3f {
    let towards_eye = select(RT_DEPTH_BIAS, -RT_DEPTH_BIAS, rt_view.background_depth > 0.5);
    let nearer = rt_position(pixel, depth + towards_eye * rt_depth_error(depth));
    let magnitude = abs(rt_view.camera) + abs(position);
    let rounding = RT_COORDINATE_BIAS * dot(magnitude, abs(normal)) + RT_DISTANCE_BIAS * length(position);
    return rt_view.camera + (nearer + normal * (rounding + RT_RASTER_BIAS * rt_pixel_width(position)));
}

// For paths that begin at a point that the view sees.
fn rt_view_query(position: vec3f) -> RtCacheQuery {
    let pixels = rt_view.cell_pixels;
    let spread = pixels * rt_view.pixel_angle * rt_view.eye.w;
    return RtCacheQuery(pixels * rt_pixel_width(position), spread, RT_RENEWALS / (pixels * pixels), 0, vec3f());
}
