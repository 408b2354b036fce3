// Reconstructs each pixel from the rays around it, and blends that into its history.
//
// The history is clamped to the variance of those rays (Salvi, "An Excursion in Temporal
// Supersampling", 2016). That alone would lose the light of a bright thing that is hit only now and
// then, so the deviation of recent frames widens the clamp, except where something moved or changed.

#import generated/pass
#import math
#import reflect/curvature
#import reflect/guide
#import reflect/history_state
#import reflect/lobe
#import reflect/reconstruct
#import reflect/reproject
#import reflect/residuals
#import reflect/sample
#import reflect/view

// Radiance, and the width in pixels that the filter may blur it by.
@group(RT_PASS_GROUP) @binding(17) var rt_accumulated_out: texture_storage_2d<rgba16float, write>;
@group(RT_PASS_GROUP) @binding(18) var rt_state_out: texture_storage_2d<r32uint, write>;

// Radians a pixel. More would share rays across real edges.
const RT_MAX_CURVATURE = 0.3;
// The normalised hit distance that is assumed where there is no history.
const RT_FIRST_HIT_DISTANCE = 0.3;
// The share of the remembered deviation, and of the hit distance, that is kept each frame.
const RT_DEVIATION_DECAY = 0.89;
const RT_HIT_DISTANCE_DECAY = 0.8;
// The clamp is widened by this share of the remembered deviation, and this share of the mean.
const RT_REMEMBERED_SLACK = 0.6;
const RT_MEAN_SLACK = 0.01;
// Wear is a Kalman filter's process noise: `w` on every frame leaves a history of 1 / √`w` frames.
// It comes from the share that the clamp changed, the change of the region, and the squared error
// of the reprojection in pixels.
const RT_CLAMP_PENALTY = 4.0;
const RT_CHANGE_PENALTY = 2.0;
const RT_SLIP_PENALTY = 2.5;
// Pixels. Where the lobe blurs a reflection this much, the reprojection's error counts half.
const RT_SLIP_FOOTPRINT = 24.0;
// The change of a region at which the remembered deviation is forgotten.
const RT_FORGETFUL_CHANGE = 0.1;
// Pixels. A mirror's picture of a glossy surface is blurred at most this much for one ray, as
// nothing marks that surface's edges and textures.
const RT_MIRROR_BLUR = 5.0;

var<workgroup> rt_tile_moments: array<array<RtMoments, RT_TILE>, RT_TILE>;

fn rt_normal_at(pixel: vec2i) -> vec3f {
    let guide = rt_guide_at(pixel);
    return select(vec3f(), guide.normal, guide.reflects);
}

// What was known of this point of the surface. It does not depend on the rays that are about to be
// weighed, so it adds no bias.
fn rt_expected_state(position: vec3f) -> RtHistoryState {
    let before = vec2i(round(rt_previous_pixel(vec4f(position, 1))));
    if rt_view.history_frames > 0 && rt_previous_guide_at(before).reflects {
        return rt_previous_state_at(before);
    }
    return RtHistoryState(0, 0, RT_FIRST_HIT_DISTANCE);
}

// Widens a pixel's moments to 5×5 cells with those of its diagonal neighbours in the tile.
fn rt_wide_moments(pixel: vec2i, local: vec2i, centre: RtCentre, level: u32) -> RtMoments {
    var wide = rt_tile_moments[local.y][local.x];
    for (var corner = 0; corner < 4; corner++) {
        let step = (2 * vec2i(corner & 1, corner >> 1) - 1) << rt_cell_shift(level);
        let other = clamp(local + step, vec2i(), vec2i(RT_TILE - 1));
        let similarity = rt_similarity(centre, rt_guide_at(pixel + other - local));
        let moments = rt_tile_moments[other.y][other.x];
        wide.first += similarity * moments.first;
        wide.second += similarity * moments.second;
        wide.hint += similarity * moments.hint;
    }
    return wide;
}

// A pixel whose rays differ from frame to frame.
struct RtNoisyPixel {
    centre: RtCentre,
    curvature: f32,
    shape: RtLobeShape,
    level: u32,
    // Empty unless it is traced.
    own: RtSample,
    fresh: RtReconstruction,
}

fn rt_noisy_pixel(pixel: vec2i, guide: RtGuide, own: RtSample) -> RtNoisyPixel {
    let turns = rt_curvature(guide.normal, mat4x3f(rt_normal_at(pixel - vec2i(1, 0)), rt_normal_at(pixel + vec2i(1, 0)), rt_normal_at(pixel - vec2i(0, 1)), rt_normal_at(pixel + vec2i(0, 1))));
    let curvature = min(max(turns.x, turns.y), RT_MAX_CURVATURE);
    var noisy = RtNoisyPixel(rt_centre(guide, curvature), curvature, rt_lobe_shape(guide), rt_ray_level(guide.roughness), own, RtReconstruction());
    let expected = rt_expected_state(guide.position);
    let blur = rt_needed_blur(noisy, expected.hit_distance, expected.rays + rt_ray_rate(noisy.level));
    noisy.fresh = rt_reconstruct(pixel, noisy.centre, noisy.level, noisy.shape, blur);
    return noisy;
}

fn rt_needed_blur(noisy: RtNoisyPixel, hit_distance: f32, rays: f32) -> f32 {
    let roughness = noisy.centre.guide.roughness;
    if rt_is_mirror(roughness) {
        return min(rt_blur_width(noisy.own.footprint, noisy.shape, rays), RT_MIRROR_BLUR * pow(rays, -1.0 / 3));
    }
    return rt_blur_width(rt_lobe_pixels(roughness) * hit_distance, noisy.shape, rays);
}

fn rt_blend_with_history(pixel: vec2i, noisy: RtNoisyPixel, moments: RtMoments) {
    let rate = rt_ray_rate(noisy.level);
    let mean = moments.first.rgb / max(moments.first.a, 1e-20);
    let spread = sqrt(max(moments.second.rgb / max(moments.first.a, 1e-20) - mean * mean, vec3f()));
    // A highlight of one pixel lies outside that, and would lose its history on every frame.
    let deviation = max(spread, noisy.fresh.radiance - mean);
    let means = vec4f(moments.hint.xyz, moments.second.a) / max(moments.hint.w, 1e-36);
    let hint = RtReprojectionHint(means.x, sqrt(saturate(means.w - means.x * means.x)), means.yz);
    var found: RtReprojection;
    var regional_change = 0.0;
    if rt_view.history_frames > 0 {
        found = rt_reproject(pixel, noisy.centre, noisy.curvature, hint);
        regional_change = rt_regional_change(pixel);
    }
    let history = found.history;
    if noisy.centre.guide.is_traced && history.validity > 0 {
        rt_add_residual(rt_luminance(noisy.own.radiance), rt_luminance(history.radiance), history.state.deviation);
    }

    let remembered = RT_DEVIATION_DECAY * history.state.deviation * saturate(1 - regional_change / RT_FORGETFUL_CHANGE);
    let slack = deviation + RT_REMEMBERED_SLACK * remembered + RT_MEAN_SLACK * mean;
    // Towards the mean, since clamping each channel on its own would tint what is left of a ghost.
    let clamped = mix(mean, history.radiance, 1 / max(rt_max3(abs(history.radiance - mean) / (slack + 1e-20)), 1));
    let change = distance(clamped, history.radiance) / (length(clamped) + length(history.radiance) + 1e-9);
    let slip = found.error / (1 + rt_lobe_pixels(noisy.centre.guide.roughness) * hint.hit_distance / RT_SLIP_FOOTPRINT);
    let wear = RT_CLAMP_PENALTY * change + RT_CHANGE_PENALTY * regional_change + RT_SLIP_PENALTY * slip * slip;
    let kept = min(history.state.rays, rt_view.history_frames * rate);
    let rays = kept / (1 + wear * kept / rate) + noisy.fresh.rays;
    let fresh_share = noisy.fresh.rays / max(rays, 1e-30);
    let radiance = mix(clamped, noisy.fresh.radiance, fresh_share);

    let hit_distance = mix(hint.hit_distance, history.state.hit_distance, min(RT_HIT_DISTANCE_DECAY * history.validity, 1 - fresh_share));
    let saw_motion = any(hint.motion != vec2f());
    let state = RtHistoryState(rays, select(max(rt_max3(deviation), remembered), 0, saw_motion), hit_distance);
    textureStore(rt_accumulated_out, pixel, vec4f(rt_round_to_half(radiance), rt_needed_blur(noisy, hit_distance, max(rays, rate))));
    textureStore(rt_state_out, pixel, vec4u(rt_pack_history_state(state)));
}

@compute @workgroup_size(RT_TILE, RT_TILE)
fn rt_accumulate(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_id) local: vec3u, @builtin(local_invocation_index) index: u32) {
    let pixel = vec2i(tile.xy) * RT_TILE + vec2i(local.xy);
    let guide = rt_guide_at(pixel);
    var own: RtSample;
    if guide.is_traced {
        own = rt_sample_at(pixel, guide);
    }
    if own.is_exact {
        textureStore(rt_accumulated_out, pixel, vec4f(own.radiance, 0));
        textureStore(rt_state_out, pixel, vec4u(rt_pack_history_state(RtHistoryState(1, 0, own.hit_distance))));
    }
    let is_noisy = guide.reflects && !own.is_exact;
    var noisy: RtNoisyPixel;
    if is_noisy {
        noisy = rt_noisy_pixel(pixel, guide, own);
    }
    rt_tile_moments[local.y][local.x] = noisy.fresh.moments;
    rt_clear_residuals(index);
    workgroupBarrier();
    if is_noisy {
        rt_blend_with_history(pixel, noisy, rt_wide_moments(pixel, vec2i(local.xy), noisy.centre, noisy.level));
    }
    rt_store_residuals(vec2i(tile.xy), index);
}
