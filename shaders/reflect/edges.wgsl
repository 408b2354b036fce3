// Rays start from sample 0. At a silhouette, a pixel's other samples show another surface, so each
// is matched with the neighbour whose depth is most like its own.

// A match is four bits: a pixel of the 3×3 around, or none.
const RT_OWN_PIXEL = 4u;
const RT_NO_PIXEL = 15u;

fn rt_neighbour(pixel: vec2i, index: u32) -> vec2i {
    return pixel + vec2i(vec2u(index % 3, index / 3)) - 1;
}

fn rt_match_sample(pixel: vec2i, sample: u32, tolerance: f32) -> u32 {
    let depth = textureLoad(rt_depth_samples, pixel + rt_view.viewport_offset, i32(sample)).x;
    if depth == rt_view.background_depth {
        return RT_NO_PIXEL;
    }
    var best = RT_OWN_PIXEL;
    var least = abs(rt_host_depth(pixel) - depth);
    if least > tolerance {
        for (var index = 0u; index < 9; index++) {
            let other = rt_host_depth(rt_neighbour(pixel, index));
            let own_is_sky = best == RT_OWN_PIXEL && rt_host_depth(pixel) == rt_view.background_depth;
            if other != rt_view.background_depth && (abs(other - depth) < least || own_is_sky) {
                best = index;
                least = abs(other - depth);
            }
        }
    }
    return best;
}

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_match_samples(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    if !rt_in_view(pixel) {
        return;
    }
    // What the surface's own slope can account for. The calmer side is the same surface.
    let depth = rt_host_depth(pixel);
    let before = vec2f(rt_host_depth(pixel - vec2i(1, 0)), rt_host_depth(pixel - vec2i(0, 1)));
    let after = vec2f(rt_host_depth(pixel + vec2i(1, 0)), rt_host_depth(pixel + vec2i(0, 1)));
    let slope = min(abs(before - depth), abs(after - depth));
    let tolerance = 1.5 * (slope.x + slope.y) + 2 * rt_depth_error(depth);

    var matches = vec4u();
    for (var sample = 0u; sample < rt_view.samples; sample++) {
        matches[sample / 8] |= rt_match_sample(pixel, sample, tolerance) << (sample % 8 * 4);
    }
    textureStore(rt_samples_out, pixel, matches);
}

// The pixel whose reflection a sample shows. It lies outside the view if there is none.
fn rt_matched_pixel(pixel: vec2i, sample: u32) -> vec2i {
    if rt_view.samples == 1 || !rt_in_view(pixel) {
        return pixel;
    }
    let own = sample % rt_view.samples;
    let index = extractBits(textureLoad(rt_samples, pixel, 0)[own / 8], own % 8 * 4, 4);
    return select(rt_neighbour(pixel, index), vec2i(-1), index == RT_NO_PIXEL);
}
