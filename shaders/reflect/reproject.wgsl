// Finds a pixel's history.
//
// A reflection moves as its image behind the surface does, not as the surface (Zimmer et al.,
// "Path-space Motion Estimation and Decomposition for Robust Animation Filtering", 2015).

#import generated/pass
#import reflect/guide
#import reflect/history_state
#import reflect/inputs
#import reflect/lobe
#import reflect/view

@group(RT_PASS_GROUP) @binding(14) var rt_history: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(15) var rt_previous_state: texture_2d<u32>;

// A tap counts in full from this bilateral weight up, so that slight changes do not wear the history.
const RT_FULL_TAP_WEIGHT = 0.25;
// With less than this share of valid taps, the pixel is disoccluded.
const RT_MIN_VALIDITY = 0.05;
// A motion vector that is closer than this to the camera's own is rounding: in pixels, and as a share.
const RT_MOTION_ROUNDING = vec2f(0.1, 0.01);
// Pixel widths. A change of depth in this range is a move; below it is rounding, above it another surface.
const RT_DEPTH_MOVE = vec2f(0.25, 8);
// The least share of a reflection's distance, and of its own motion, by which the rays misjudge it.
const RT_DISTANCE_ERROR = 0.08;
const RT_MOTION_ERROR = 0.08;
// Where the rays hit at several distances, this share of their deviation is an error of distance too.
const RT_SPREAD_ERROR = 0.5;
// In normalised hit distance. A history that is nearer than this frame's hits by more than this shows
// another object, and the parallax between the two counts as error.
const RT_NEARER_TOLERANCE = 0.01;

struct RtHistory {
    radiance: vec3f,
    state: RtHistoryState,
    // The share of the taps that showed the same surface.
    validity: f32,
}

// Where a pixel's reflection was, as the rays around it tell.
struct RtReprojectionHint {
    // As in `RtSample`.
    hit_distance: f32,
    // The standard deviation of that. No one place is right for things at several depths.
    depth_spread: f32,
    motion: vec2f,
}

struct RtReprojection {
    history: RtHistory,
    // In pixels, about how far from the right place it was read.
    error: f32,
}

// Catmull-Rom in five bilinear taps. Plain bilinear would blur a little more each frame.
fn rt_cubic_history(at: vec2f) -> vec3f {
    let f = fract(at);
    let before = f * (-0.5 + f * (1 - 0.5 * f));
    let after = f * f * (0.5 * f - 0.5);
    let inner = 1 - before - after;
    let base = floor(at);
    let middle = base + f * (0.5 + f * (2 - 1.5 * f)) / inner;
    let sum = rt_history_tap(middle, inner.x * inner.y)
        + rt_history_tap(vec2f(base.x - 1, middle.y), before.x * inner.y)
        + rt_history_tap(vec2f(base.x + 2, middle.y), after.x * inner.y)
        + rt_history_tap(vec2f(middle.x, base.y - 1), inner.x * before.y)
        + rt_history_tap(vec2f(middle.x, base.y + 2), inner.x * after.y);
    return sum.rgb / sum.a;
}

fn rt_history_tap(at: vec2f, weight: f32) -> vec4f {
    let uv = (min(at, vec2f(rt_view.previous_size - 1)) + 0.5) / vec2f(textureDimensions(rt_history));
    return vec4f(textureSampleLevel(rt_history, rt_view_sampler, uv, 0).rgb, 1) * weight;
}

fn rt_previous_guide_at(pixel: vec2i) -> RtGuide {
    return rt_load_guide(rt_previous_guide, rt_view.previous_size, pixel, rt_view.relative_from_previous_pixel);
}

fn rt_previous_state_at(pixel: vec2i) -> RtHistoryState {
    return rt_unpack_history_state(textureLoad(rt_previous_state, pixel, 0).x);
}

fn rt_history_at(at: vec2f, surface: RtCentre) -> RtHistory {
    var history: RtHistory;
    if !all(abs(at) < vec2f(65536)) {
        return history;
    }
    var low = vec3f(1e30);
    var high = vec3f();
    var total = 0.0;
    for (var tap = 0; tap < 4; tap++) {
        let pixel = vec2i(floor(at)) + vec2i(tap & 1, tap >> 1);
        let bilinear = saturate(1 - abs(vec2f(pixel) - at));
        let similarity = rt_similarity(surface, rt_previous_guide_at(pixel));
        if similarity > 0 {
            let weight = bilinear.x * bilinear.y * min(similarity / RT_FULL_TAP_WEIGHT, 1);
            let radiance = textureLoad(rt_history, pixel, 0).rgb;
            let state = rt_previous_state_at(pixel);
            history.radiance += weight * radiance;
            history.state.rays += weight * state.rays;
            history.state.deviation += weight * state.deviation;
            history.state.hit_distance += weight * state.hit_distance;
            low = min(low, radiance);
            high = max(high, radiance);
            total += weight;
        }
    }
    if total < RT_MIN_VALIDITY {
        return RtHistory();
    }
    history.radiance /= total;
    let all_taps_are_valid = total > 0.999;
    if all_taps_are_valid {
        // Its overshoot would build up into outlines.
        history.radiance = clamp(rt_cubic_history(at), low, high);
    }
    history.radiance *= rt_view.exposure_change;
    history.state.deviation *= rt_view.exposure_change / total;
    history.state.hit_distance /= total;
    history.validity = total;
    return history;
}

// Behind the previous camera, this gives a place far off the screen.
fn rt_previous_pixel(point: vec4f) -> vec2f {
    let projected = rt_view.previous_pixel_from_relative * point;
    return select(vec2f(-1e6), projected.xy / projected.w, projected.w > 0);
}

// The same for an image that lies from `surface` (0) to infinitely far along `behind` (1).
fn rt_previous_image(surface: vec3f, behind: vec3f, hit_distance: f32) -> vec2f {
    return rt_previous_pixel(vec4f(mix(surface, behind, hit_distance), 1 - hit_distance));
}

// How far the host's motion vector departs from that of a surface which stands still. The vector
// may or may not count the jitter.
fn rt_own_motion(pixel: vec2i, still_was: vec2f) -> vec2f {
    let motion = rt_host_motion(pixel);
    let by_host = (vec2f(pixel) + motion + 0.5) * vec2f(rt_view.previous_size) / vec2f(rt_view.size) - 0.5;
    let own = by_host - rt_view.jitter_change - still_was;
    let departure = min(length(own), distance(by_host, still_was));
    return select(vec2f(), own, departure > dot(RT_MOTION_ROUNDING, vec2f(1, length(motion))));
}

// `curvature` is the surface's, in radians a pixel.
fn rt_reproject(pixel: vec2i, centre: RtCentre, curvature: f32, hint: RtReprojectionHint) -> RtReprojection {
    let guide = centre.guide;
    let still_was = rt_previous_pixel(vec4f(guide.position, 1));
    var own_motion = vec2f();
    if rt_has_input(RT_INPUT_MOTION) {
        own_motion = rt_own_motion(pixel, still_was);
    }
    let surface_was = still_was + own_motion;
    let before = rt_previous_guide_at(vec2i(round(surface_was)));
    let offset = before.position - guide.position;
    let rise = dot(offset, guide.normal);
    // Even without motion vectors, the last frame's depth shows a short move along the normal.
    let pixels = abs(rise) / rt_pixel_width(guide.position);
    let has_risen = pixels > RT_DEPTH_MOVE.x && pixels < RT_DEPTH_MOVE.y && 2 * abs(rise) > length(offset);
    var surface = centre;
    // A curved mirror carries this share of its image along, unless it only spins.
    var carried = 0.0;
    if before.reflects && (has_risen || any(own_motion != vec2f())) {
        surface.guide.position += guide.normal * rise;
        let spins = dot(rt_previous_guide_at(vec2i(round(still_was))).normal - before.normal, guide.normal) >= 0;
        carried = select(saturate(2 * curvature / rt_view.pixel_angle * hint.hit_distance), 0, spins);
    }
    // A flat one that moves along its normal moves its image twice as far.
    let mirrored = mix(2 * surface.guide.position - guide.position, guide.position, carried);
    let behind = -rt_to_eye(guide.position) * rt_eye_distance(guide.position);
    // An orthographic view cannot project a point at infinity.
    let hit_distance = min(hint.hit_distance, 0.999);
    let nearer = hit_distance - RT_SPREAD_ERROR * hint.depth_spread - RT_DISTANCE_ERROR * hit_distance * (1 - hit_distance);
    let still_image_was = rt_previous_image(mirrored, behind, hit_distance);
    let image_was = still_image_was + hint.motion + carried * own_motion;
    let parallax_error = distance(still_image_was, rt_previous_image(mirrored, behind, nearer));
    var found = RtReprojection(RtHistory(), parallax_error + RT_MOTION_ERROR * length(hint.motion));

    // The history stays on the pixels of the screen whatever the jitter, since resampling it on every
    // frame would wear it down. At an outline, where that pixel showed another surface, it cannot.
    let places = array(image_was + rt_view.jitter_change, image_was, surface_was);
    for (var place = 0; place < 3 && found.history.validity == 0; place++) {
        found.history = rt_history_at(places[place], surface);
        found.error = select(found.error, hit_distance * distance(image_was, surface_was), place == 2);
    }
    if found.history.validity > 0 {
        let shown = min(found.history.state.hit_distance + RT_NEARER_TOLERANCE, hit_distance);
        found.error += distance(still_image_was, rt_previous_image(mirrored, behind, shown));
    }
    return found;
}
