// Finds a pixel's history.
//
// A reflection moves as its image behind the surface does, not as the surface (Zimmer et al.,
// "Path-space Motion Estimation and Decomposition for Robust Animation Filtering", 2015).

struct RtHistory {
    radiance: vec3f,
    state: RtState,
    // The share of the taps that showed the same surface.
    validity: f32,
}

// Catmull-Rom in five bilinear taps. Plain bilinear would blur a little more each frame.
fn rt_sharp_history(at: vec2f) -> vec3f {
    let f = fract(at);
    let before = f * (-0.5 + f * (1 - 0.5 * f));
    let after = f * f * (0.5 * f - 0.5);
    let inner = 1 - before - after;
    let texel = 1 / vec2f(rt_view.size);
    let base = (floor(at) + 0.5) * texel;
    let middle = base + f * (0.5 + f * (2 - 1.5 * f)) / inner * texel;
    let sum = rt_history_tap(middle, inner.x * inner.y)
        + rt_history_tap(vec2f(base.x - texel.x, middle.y), before.x * inner.y)
        + rt_history_tap(vec2f(base.x + 2 * texel.x, middle.y), after.x * inner.y)
        + rt_history_tap(vec2f(middle.x, base.y - texel.y), inner.x * before.y)
        + rt_history_tap(vec2f(middle.x, base.y + 2 * texel.y), inner.x * after.y);
    return sum.rgb / sum.a;
}

fn rt_history_tap(uv: vec2f, weight: f32) -> vec4f {
    return vec4f(textureSampleLevel(rt_history, rt_view_sampler, uv, 0).rgb, 1) * weight;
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
        let nearness = saturate(1 - abs(vec2f(pixel) - at));
        let similarity = rt_similarity(surface, rt_guide_in(rt_previous_guide, pixel, rt_view.relative_from_previous_pixel));
        if similarity > 0 {
            let weight = nearness.x * nearness.y * min(4 * similarity, 1);
            let radiance = textureLoad(rt_history, pixel, 0).rgb;
            let state = rt_unpack_state(textureLoad(rt_previous_state, pixel, 0).x);
            history.radiance += weight * radiance;
            history.state.rays += weight * state.rays;
            history.state.deviation += weight * state.deviation;
            history.state.reach += weight * state.reach;
            low = min(low, radiance);
            high = max(high, radiance);
            total += weight;
        }
    }
    if total < 0.05 {
        return RtHistory();
    }
    history.radiance /= total;
    if total > 0.999 {
        history.radiance = clamp(rt_sharp_history(at), low * 0.8, high * 1.25);
    }
    history.radiance *= rt_view.exposure_change;
    history.state.deviation *= rt_view.exposure_change / total;
    history.state.reach /= total;
    history.validity = total;
    return history;
}

// Behind the previous camera, this gives a place far off the screen.
fn rt_previous_pixel(point: vec4f) -> vec2f {
    let projected = rt_view.previous_pixel_from_relative * point;
    return select(vec2f(-1e6), projected.xy / projected.w, projected.w > 0);
}

// `footprint` is the width in pixels of the finest detail that the reflection can have.
fn rt_reproject(pixel: vec2i, centre: RtCentre, reach: f32, motion: vec2f, footprint: f32, rate: f32) -> RtHistory {
    let guide = centre.guide;
    var surface = centre;
    var surface_was = rt_previous_pixel(vec4f(guide.position, 1));
    var has_moved = false;
    if rt_view.motion_input.kind != 0 {
        let told = vec2f(pixel) + rt_host_motion(pixel);
        // Less than a pixel may be the host's jitter.
        has_moved = distance(told, surface_was) > 1;
        surface_was = select(surface_was, told, has_moved);
    }
    let before = rt_guide_in(rt_previous_guide, vec2i(round(surface_was)), rt_view.relative_from_previous_pixel);
    let apart = before.position - guide.position;
    let rise = dot(apart, guide.normal);
    // Even without motion vectors, the last frame's depth shows a short move along the normal.
    let pixels = abs(rise) / rt_pixel_width(guide.position);
    has_moved |= pixels > 0.25 && pixels < 8 && 2 * abs(rise) > length(apart);
    if has_moved && before.reflects {
        surface.guide.position += guide.normal * rise;
    }
    // A mirror that moves along its normal moves its image twice as far.
    let mirrored = 2 * surface.guide.position - guide.position;
    let behind = -rt_to_eye(guide.position) * rt_eye_distance(guide.position);
    let still_image_was = rt_previous_pixel(vec4f(mix(mirrored, behind, reach), 1 - reach));
    let image_was = still_image_was + motion;

    // A lobe sees things at many depths, which no one offset follows.
    var slip = 0.2 * (distance(still_image_was, surface_was) + length(motion));
    var history = rt_history_at(image_was, surface);
    if history.validity == 0 {
        history = rt_history_at(surface_was, surface);
        slip = reach * distance(image_was, surface_was);
    }
    let frames = min(rt_view.history_frames, max(footprint, 1) / max(slip, 1e-6));
    history.state.rays = min(history.state.rays, frames * rate);
    return history;
}
