// The reflection lobe as the screen sees it: how wide it is, how many rays it needs, and which
// neighbours share it.

#import math
#import reflect/guide
#import reflect/view

// Pixels. A lobe with a smaller half-width cannot be told from a mirror's.
const RT_MIRROR_LOBE = 0.3;
// Pixel widths off a pixel's plane at which a neighbour is another surface.
const RT_PLANE_TOLERANCE = 2.0;
// The squared sine of the further angle that a neighbour may lie off that plane, for curved surfaces.
const RT_PLANE_SLOPE_TOLERANCE = 0.04;
// Squared pixels over which a curved surface shares rays: about two and a half each way.
const RT_CURVATURE_TOLERANCE = 6.0;
// Squared radians. It covers the rounding of the guide's normals.
const RT_NORMAL_TOLERANCE = 2e-5;
// The difference in roughness at which lobes no longer match: a share of it, and a constant.
const RT_ROUGHNESS_TOLERANCE = vec2f(0.2, 0.02);
// The least width of a lobe as a share of its length, so that noise at grazing angles leaves no streaks.
const RT_MIN_LOBE_ASPECT = 0.4;
// The blur of a single ray, as a share of the lobe's footprint.
const RT_BLUR_SCALE = 1.3;

// Half its width in pixels, for something far away.
fn rt_lobe_pixels(roughness: f32) -> f32 {
    return 2 * roughness * roughness / rt_view.pixel_angle;
}

fn rt_is_mirror(roughness: f32) -> bool {
    return rt_lobe_pixels(roughness) < RT_MIRROR_LOBE;
}

// Levels 0 to 4 have 2, 1, 1/2, 1/4 and 1/8 rays a pixel. The wider a lobe is on the screen, the
// more pixels can share its rays.
fn rt_ray_level(roughness: f32) -> u32 {
    if rt_is_mirror(roughness) {
        return 1;
    }
    let passed = vec4f(rt_lobe_pixels(roughness)) >= rt_view.level_lobes;
    return dot(vec4u(passed), vec4u(1));
}

// The base-2 logarithm of the size of a cell, which is the block of pixels that share one ray.
fn rt_cell_shift(level: u32) -> vec2u {
    return vec2u(level / 2, u32(level >= 3));
}

fn rt_ray_rate(level: u32) -> f32 {
    let shift = rt_cell_shift(level);
    return select(1.0, 2.0, level == 0) / f32(1u << (shift.x + shift.y));
}

// The pixel of a cell that is traced in this frame. One that is traced at a sparse level is traced
// at all denser ones.
fn rt_traced_pixel(cell: vec2i, level: u32) -> vec2i {
    let shift = rt_cell_shift(level);
    // Cells that are wider than high are staggered like bricks.
    let stagger = select(2 * cell.y, rt_view.interleave_offset.y + cell.y, level == 2);
    let offset = rt_view.interleave_offset + vec2i(stagger, 0);
    return (cell << shift) + (offset & ((vec2i(1) << shift) - 1));
}

// The centre of a bilateral filter: a pixel, and how far others may differ from it.
struct RtCentre {
    guide: RtGuide,
    // Squared, for the distance from its plane.
    plane_tolerance: f32,
    // The reciprocals of the tolerances for the squared change of normal, and of roughness.
    strictness: vec2f,
}

// `curvature` is in radians a pixel, and widens the lobe.
fn rt_centre(guide: RtGuide, curvature: f32) -> RtCentre {
    let alpha = guide.roughness * guide.roughness;
    let plane = RT_PLANE_TOLERANCE * rt_pixel_width(guide.position);
    let normal = alpha * alpha + RT_CURVATURE_TOLERANCE * curvature * curvature + RT_NORMAL_TOLERANCE;
    let roughness = dot(RT_ROUGHNESS_TOLERANCE, vec2f(guide.roughness, 1));
    return RtCentre(guide, plane * plane, 1 / vec2f(normal, roughness));
}

// The bilateral weight, from 1 to 0: how well `other`'s reflection can stand for `centre`'s.
fn rt_similarity(centre: RtCentre, other: RtGuide) -> f32 {
    let offset = other.position - centre.guide.position;
    let off_plane = dot(offset, centre.guide.normal);
    let tolerance = centre.plane_tolerance + RT_PLANE_SLOPE_TOLERANCE * dot(offset, offset);
    let plane = saturate(1 - off_plane * off_plane / tolerance);
    let turn = other.normal - centre.guide.normal;
    let lobe = saturate(1 - vec2f(dot(turn, turn), abs(other.roughness - centre.guide.roughness)) * centre.strictness);
    return select(0, plane * lobe.x * lobe.x * lobe.y, other.reflects);
}

// A lobe is longest in the plane of incidence.
struct RtLobeShape {
    along: vec2f,
    // Its width as a share of its length.
    aspect: f32,
}

fn rt_lobe_shape(guide: RtGuide) -> RtLobeShape {
    let foot = rt_view.pixel_from_relative * vec4f(guide.position, 1);
    let step = rt_view.pixel_from_relative * vec4f(guide.normal, 0);
    let along = rt_unit(vec3f(step.xy * foot.w - foot.xy * step.w, 0)).xy;
    let cosine = dot(guide.normal, rt_to_eye(guide.position));
    return RtLobeShape(select(along, vec2f(0, 1), all(along == vec2f())), clamp(cosine, RT_MIN_LOBE_ASPECT, 1));
}

// The deviation, in pixels along the lobe, of the Gaussian that balances noise against blur. As in
// kernel regression, it shrinks with the sixth root of the number of rays in the lobe's footprint.
fn rt_blur_width(footprint: f32, shape: RtLobeShape, rays: f32) -> f32 {
    return RT_BLUR_SCALE * footprint * pow(max(rays * footprint * footprint * shape.aspect, 1), -1.0 / 6);
}
