// The reflection lobe as the screen sees it: how wide it is, how many rays it needs, and which
// neighbours share it.

// Half its width in pixels, for something far away.
fn rt_lobe_pixels(roughness: f32) -> f32 {
    return 2 * roughness * roughness / rt_view.pixel_angle;
}

fn rt_is_mirror(roughness: f32) -> bool {
    return rt_lobe_pixels(roughness) < 0.3;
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

// The pixels of a cell take turns to be traced.
fn rt_cell_shift(level: u32) -> vec2u {
    return vec2u(level / 2, u32(level >= 3));
}

fn rt_ray_rate(level: u32) -> f32 {
    let shift = rt_cell_shift(level);
    return select(1.0, 2.0, level == 0) / f32(1u << (shift.x + shift.y));
}

// The pixel whose turn it is. One that is chosen at a sparse level is chosen at all denser ones.
fn rt_chosen_pixel(cell: vec2i, level: u32) -> vec2i {
    let shift = rt_cell_shift(level);
    // Cells that are wider than high are staggered like bricks.
    let stagger = select(2 * cell.y, rt_view.turn.y + cell.y, level == 2);
    let turn = rt_view.turn + vec2i(stagger, 0);
    return (cell << shift) + (turn & ((vec2i(1) << shift) - 1));
}

// A pixel, and how far others may differ from it and still share its reflection.
struct RtCentre {
    guide: RtGuide,
    // Squared, for the distance from its plane.
    plane_tolerance: f32,
    // The reciprocals of the tolerances for the squared change of normal, and of roughness.
    strictness: vec2f,
}

// `bend` is how much the normal turns within the pixel, which widens its lobe.
fn rt_centre(guide: RtGuide, bend: f32) -> RtCentre {
    let alpha = guide.roughness * guide.roughness;
    let plane = 2 * rt_pixel_width(guide.position);
    return RtCentre(guide, plane * plane, 1 / vec2f(alpha * alpha + 6 * bend * bend + 2e-5, 0.2 * guide.roughness + 0.02));
}

// From 1 to 0: how well `other`'s reflection can stand for `centre`'s.
fn rt_similarity(centre: RtCentre, other: RtGuide) -> f32 {
    let apart = other.position - centre.guide.position;
    let off_plane = dot(apart, centre.guide.normal);
    let plane = saturate(1 - off_plane * off_plane / (centre.plane_tolerance + 0.04 * dot(apart, apart)));
    let turn = other.normal - centre.guide.normal;
    let finish = saturate(1 - vec2f(dot(turn, turn), abs(other.roughness - centre.guide.roughness)) * centre.strictness);
    return select(0, plane * finish.x * finish.x * finish.y, other.reflects);
}

// A lobe is longest in the plane of incidence.
struct RtLobeShape {
    along: vec2f,
    // Its width as a share of its length.
    narrowness: f32,
}

fn rt_lobe_shape(guide: RtGuide) -> RtLobeShape {
    let foot = rt_view.pixel_from_relative * vec4f(guide.position, 1);
    let step = rt_view.pixel_from_relative * vec4f(guide.normal, 0);
    let along = rt_unit(vec3f(step.xy * foot.w - foot.xy * step.w, 0)).xy;
    let cosine = dot(guide.normal, rt_to_eye(guide.position));
    return RtLobeShape(select(along, vec2f(0, 1), all(along == vec2f())), clamp(cosine, 0.1, 1));
}

// The deviation, in pixels along the lobe, of the Gaussian that balances noise against blur. As in
// kernel regression, it shrinks with the sixth root of the number of rays in the lobe's footprint.
fn rt_blur_width(footprint: f32, shape: RtLobeShape, rays: f32) -> f32 {
    return 0.6 * footprint * pow(max(rays * footprint * footprint * shape.narrowness, 1), -1.0 / 6);
}
