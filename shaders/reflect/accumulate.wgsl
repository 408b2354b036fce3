// Reconstructs each pixel from the rays around it, and blends that into its history.
//
// The history is clamped to the variance of those rays (Salvi, "An Excursion in Temporal
// Supersampling", 2016). That alone would lose the light of a bright thing that is hit only now and
// then, so the deviation of recent frames widens the clamp, except where something moved.

#import generated/indirect
#import math
#import reflect/curvature
#import reflect/guide
#import reflect/history_state
#import reflect/lobe
#import reflect/reproject
#import reflect/sample
#import reflect/view

@group(1) @binding(16) var rt_samples: texture_2d<u32>;
// Radiance, and the width in pixels that the filter may blur it by.
@group(1) @binding(17) var rt_accumulated_out: texture_storage_2d<rgba16float, write>;
@group(1) @binding(18) var rt_state_out: texture_storage_2d<r32uint, write>;

// Pre-exposed luminance. A ray is a firefly above this, and above this multiple of the next brightest.
// With traced light, bright things are sampled instead, and nothing is clamped.
const RT_FIREFLY_FLOOR = 8.0;
const RT_FIREFLY_RATIO = 4.0;
// Radians a pixel. More would share rays across real edges.
const RT_MAX_CURVATURE = 0.3;
// The weight of a miss in the reprojection hint, against 1 for a hit: detail is seldom in the sky.
const RT_SKY_HINT_WEIGHT = 0.02;
// The weight of a wide tail on the kernel, which fills a pixel that has neither a ray nor a history.
const RT_KERNEL_TAIL = 1e-3;
// Reconstruction blur stays in the history, so it is this share of the blur that a history of this
// many frames needs, and at most this share of the spacing of the rays.
const RT_KERNEL_SCALE = 0.7;
const RT_KERNEL_FRAMES = 32.0;
// Pixels. Narrower kernels would underflow.
const RT_MIN_KERNEL_WIDTH = 0.1;
// The normalised hit distance that is assumed on a first frame.
const RT_FIRST_HIT_DISTANCE = 0.3;
// The share of the remembered deviation, and of the hit distance, that is kept each frame.
const RT_DEVIATION_DECAY = 0.8;
const RT_HIT_DISTANCE_DECAY = 0.8;
// The clamp is widened by this share of the remembered deviation, and this share of the mean.
const RT_REMEMBERED_SLACK = 0.7;
const RT_MEAN_SLACK = 0.01;
// A history that the clamp changed by a share `e` is cut to at most 1 / (this × `e`) frames.
const RT_CLAMP_PENALTY = 4.0;

// Weighted sums over a neighbourhood of rays.
struct RtMoments {
    // Radiance, and the weight.
    first: vec4f,
    // Squared radiance, and the number of rays that saw motion.
    second: vec4f,
    // Hit distance, motion, and a weight that favours bright hits.
    hint: vec4f,
}

// What the 3×3 cells around a pixel found.
struct RtReconstruction {
    moments: RtMoments,
    radiance: vec3f,
    // How many rays a pixel that is worth.
    rays: f32,
}

var<workgroup> rt_tile_moments: array<array<RtMoments, RT_TILE>, RT_TILE>;

fn rt_sample_at(pixel: vec2i) -> RtSample {
    return rt_unpack_sample(textureLoad(rt_samples, pixel, 0));
}

fn rt_normal_at(pixel: vec2i) -> vec3f {
    let guide = rt_guide_at(pixel);
    return select(vec3f(), guide.normal, guide.reflects);
}

// The deviations of the reconstruction kernel in pixels, along and across the lobe.
fn rt_kernel_widths(pixel: vec2i, lobe: f32, shape: RtLobeShape, rate: f32) -> vec2f {
    // The last frame's hit distance does not depend on the rays being weighed, so it adds no bias.
    let hit_distance = select(RT_FIRST_HIT_DISTANCE, rt_previous_state_at(pixel).hit_distance, rt_view.history_frames > 0);
    let width = RT_KERNEL_SCALE * rt_blur_width(lobe * hit_distance, shape, RT_KERNEL_FRAMES * rate);
    let widest = RT_KERNEL_SCALE * inverseSqrt(min(rate, 1));
    return clamp(width * vec2f(1, shape.aspect), vec2f(RT_MIN_KERNEL_WIDTH), vec2f(widest));
}

fn rt_reconstruct(pixel: vec2i, centre: RtCentre, level: u32, along: vec2f, widths: vec2f) -> RtReconstruction {
    let to_kernel = mat2x2f(along / widths.x, vec2f(-along.y, along.x) / widths.y);
    var moments: RtMoments;
    var bright_hint = vec4f();
    var sum = vec4f();
    // The brightest ray's part in `sum`, and the two highest luminances.
    var brightest_part = vec3f();
    var highest = vec2f();
    for (var y = -1; y <= 1; y++) {
        for (var x = -1; x <= 1; x++) {
            let is_own = centre.guide.is_traced && x == 0 && y == 0;
            let at = select(rt_traced_pixel((pixel >> rt_cell_shift(level)) + vec2i(x, y), level), pixel, is_own);
            let guide = rt_guide_at(at);
            let similarity = rt_similarity(centre, guide);
            if !guide.is_traced || similarity <= 0 {
                continue;
            }
            let sample = rt_sample_at(at);
            let weight = similarity * sample.weight;
            let luminance = rt_luminance(sample.radiance);
            moments.first += weight * vec4f(sample.radiance, 1);
            moments.second += vec4f(weight * sample.radiance * sample.radiance, f32(any(sample.motion != vec2f())));
            let hint = weight * select(1, RT_SKY_HINT_WEIGHT, sample.hit_distance == 1) * vec4f(sample.hit_distance, sample.motion, 1);
            moments.hint += hint;
            bright_hint += hint * luminance;

            let offset = vec2f(at - pixel) * to_kernel;
            let tail = select(RT_KERNEL_TAIL / (1 + dot(offset, offset)), 0, centre.guide.is_traced);
            let part = weight * (exp(-0.5 * dot(offset, offset)) + tail) * vec4f(sample.radiance, 1);
            sum += part;
            brightest_part = select(brightest_part, part.rgb, luminance > highest.x);
            highest = vec2f(max(highest.x, luminance), max(highest.y, min(highest.x, luminance)));
        }
    }
    moments.hint = bright_hint + moments.hint * (rt_luminance(moments.first.rgb) / max(moments.first.a, 1e-20) + 1e-9);
    let excess = saturate(1 - max(RT_FIREFLY_FLOOR, RT_FIREFLY_RATIO * highest.y) / max(highest.x, 1e-9)) * f32(RT_TRACES_INDIRECT == 0);
    let radiance = max(sum.rgb - brightest_part * excess, vec3f()) / max(sum.a, 1e-30);
    let area = max(sqrt(2 * RT_PI) * widths, vec2f(1));
    return RtReconstruction(moments, radiance, sum.a * max(rt_ray_rate(level), 1) / (area.x * area.y));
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

@compute @workgroup_size(RT_TILE, RT_TILE)
fn rt_accumulate(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    var is_noisy = guide.reflects;
    if guide.is_traced {
        let own = rt_sample_at(pixel);
        if own.is_exact {
            textureStore(rt_accumulated_out, pixel, vec4f(own.radiance, 0));
            textureStore(rt_state_out, pixel, vec4u(rt_pack_history_state(RtHistoryState(1, 0, own.hit_distance))));
            is_noisy = false;
        }
    }

    let level = rt_ray_level(guide.roughness);
    let rate = rt_ray_rate(level);
    let lobe = select(rt_lobe_pixels(guide.roughness), 0, rt_is_mirror(guide.roughness));
    var centre: RtCentre;
    var shape: RtLobeShape;
    var fresh: RtReconstruction;
    if is_noisy {
        let turns = rt_curvature(guide.normal, mat4x3f(rt_normal_at(pixel - vec2i(1, 0)), rt_normal_at(pixel + vec2i(1, 0)), rt_normal_at(pixel - vec2i(0, 1)), rt_normal_at(pixel + vec2i(0, 1))));
        centre = rt_centre(guide, min(max(turns.x, turns.y), RT_MAX_CURVATURE));
        shape = rt_lobe_shape(guide);
        fresh = rt_reconstruct(pixel, centre, level, shape.along, rt_kernel_widths(pixel, lobe, shape, rate));
    }
    rt_tile_moments[local.y][local.x] = fresh.moments;
    workgroupBarrier();
    if !is_noisy {
        return;
    }

    let moments = rt_wide_moments(pixel, vec2i(local.xy), centre, level);
    let mean = moments.first.rgb / max(moments.first.a, 1e-20);
    let deviation = sqrt(max(moments.second.rgb / max(moments.first.a, 1e-20) - mean * mean, vec3f()));
    let mean_hint = moments.hint.xyz / max(moments.hint.w, 1e-36);
    let hint = RtReprojectionHint(mean_hint.x, mean_hint.yz);
    var history: RtHistory;
    if rt_view.history_frames > 0 {
        history = rt_reproject(pixel, centre, hint, lobe * hint.hit_distance * shape.aspect, rate);
    }

    let remembered = RT_DEVIATION_DECAY * history.state.deviation;
    let slack = deviation + RT_REMEMBERED_SLACK * remembered + RT_MEAN_SLACK * mean;
    let clamped = clamp(history.radiance, mean - slack, mean + slack);
    let change = distance(clamped, history.radiance) / (length(clamped) + length(history.radiance) + 1e-9);
    let rays = history.state.rays / (1 + RT_CLAMP_PENALTY * change * history.state.rays / rate) + fresh.rays;
    let radiance = mix(clamped, fresh.radiance, fresh.rays / max(rays, 1e-30));

    let hit_distance = mix(hint.hit_distance, history.state.hit_distance, RT_HIT_DISTANCE_DECAY * history.validity);
    let saw_motion = moments.second.a > 0;
    let state = RtHistoryState(rays, select(max(rt_max3(deviation), remembered), 0, saw_motion), hit_distance);
    let blur = rt_blur_width(lobe * hit_distance, shape, max(rays, rate));
    textureStore(rt_accumulated_out, pixel, vec4f(rt_round_to_half(radiance), blur));
    textureStore(rt_state_out, pixel, vec4u(rt_pack_history_state(state)));
}
