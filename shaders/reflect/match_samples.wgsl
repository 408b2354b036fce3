// Rays start from sample 0. At a silhouette, a pixel's other samples show another surface, so each
// is matched with the neighbour whose depth is most like its own.

#import generated/pass
#import generated/view
#import reflect/inputs
#import reflect/sample_matches
#import reflect/view

@group(RT_PASS_GROUP) @binding(16) var rt_matches_out: texture_storage_2d<rgba16uint, write>;

// Pixels of slope that a sample's depth may differ by on one surface. Samples are up to one apart.
const RT_SAMPLE_TOLERANCE = 1.5;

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
    // Of the two neighbours on an axis, the one with the closer depth is on the same surface.
    let depth = rt_host_depth(pixel);
    let before = vec2f(rt_host_depth(pixel - vec2i(1, 0)), rt_host_depth(pixel - vec2i(0, 1)));
    let after = vec2f(rt_host_depth(pixel + vec2i(1, 0)), rt_host_depth(pixel + vec2i(0, 1)));
    let slope = min(abs(before - depth), abs(after - depth));
    let tolerance = RT_SAMPLE_TOLERANCE * (slope.x + slope.y) + 2 * rt_depth_error(depth);

    var matches = vec4u();
    for (var sample = 0u; sample < rt_view.samples; sample++) {
        matches[sample / 4] |= rt_match_sample(pixel, sample, tolerance) << (sample % 4 * 4);
    }
    textureStore(rt_matches_out, pixel, matches);
}
