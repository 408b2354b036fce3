// Estimates a pixel from this frame's rays in the 3×3 cells around it.

#import generated/indirect
#import generated/pass
#import math
#import reflect/guide
#import reflect/lobe
#import reflect/sample

@group(RT_PASS_GROUP) @binding(16) var rt_samples: texture_2d<u32>;

// Pre-exposed luminance. A ray is a firefly above this, and above this multiple of the next brightest.
// With traced light, bright things are sampled instead, and nothing is clamped.
const RT_FIREFLY_FLOOR = 8.0;
const RT_FIREFLY_RATIO = 4.0;
// The weight of a miss in the reprojection hint, against 1 for a hit: detail is seldom in the sky.
const RT_SKY_HINT_WEIGHT = 0.02;
// The weight of a wide tail on the kernel, which fills a pixel that has neither a ray nor a history.
const RT_KERNEL_TAIL = 1e-3;
// Reconstruction blur stays in the history, so it is only this share of what the history needs.
const RT_KERNEL_SCALE = 0.36;
// The most that it can be, as a share of the spacing of the rays.
const RT_MAX_KERNEL_WIDTH = 0.7;
// Pixels. Narrower kernels would underflow.
const RT_MIN_KERNEL_WIDTH = 0.1;

// Weighted sums over a neighbourhood of rays.
struct RtMoments {
    // Radiance, and the weight.
    first: vec4f,
    // Squared radiance; and the squared hit distance, with the weights of `hint`.
    second: vec4f,
    // Hit distance, motion, and a weight that favours bright hits.
    hint: vec4f,
}

struct RtReconstruction {
    moments: RtMoments,
    radiance: vec3f,
    // How many rays a pixel that is worth.
    rays: f32,
}

fn rt_sample_at(pixel: vec2i, guide: RtGuide) -> RtSample {
    return rt_unpack_sample(textureLoad(rt_samples, pixel, 0), rt_is_mirror(guide.roughness));
}

// `blur` is the width that the pixel's history needs.
fn rt_reconstruct(pixel: vec2i, centre: RtCentre, level: u32, shape: RtLobeShape, blur: f32) -> RtReconstruction {
    let widest = RT_MAX_KERNEL_WIDTH * inverseSqrt(min(rt_ray_rate(level), 1));
    let widths = clamp(RT_KERNEL_SCALE * blur * vec2f(1, shape.aspect), vec2f(RT_MIN_KERNEL_WIDTH), vec2f(widest));
    let to_kernel = mat2x2f(shape.along / widths.x, vec2f(-shape.along.y, shape.along.x) / widths.y);
    var moments: RtMoments;
    // The hint's sums again, weighted by luminance too.
    var bright_hint = vec4f();
    var bright_squares = 0.0;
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
            let sample = rt_sample_at(at, guide);
            let weight = similarity * sample.weight;
            let luminance = rt_luminance(sample.radiance);
            let hint = weight * select(1, RT_SKY_HINT_WEIGHT, sample.hit_distance == 1) * vec4f(sample.hit_distance, sample.motion, 1);
            moments.first += weight * vec4f(sample.radiance, 1);
            moments.second += vec4f(weight * sample.radiance * sample.radiance, hint.x * sample.hit_distance);
            moments.hint += hint;
            bright_hint += hint * luminance;
            bright_squares += hint.x * sample.hit_distance * luminance;

            let offset = vec2f(at - pixel) * to_kernel;
            let tail = select(RT_KERNEL_TAIL / (1 + dot(offset, offset)), 0, centre.guide.is_traced);
            let part = weight * (exp(-0.5 * dot(offset, offset)) + tail) * vec4f(sample.radiance, 1);
            sum += part;
            brightest_part = select(brightest_part, part.rgb, luminance > highest.x);
            highest = vec2f(max(highest.x, luminance), max(highest.y, min(highest.x, luminance)));
        }
    }
    let mean_luminance = rt_luminance(moments.first.rgb) / max(moments.first.a, 1e-20) + 1e-9;
    moments.hint = bright_hint + moments.hint * mean_luminance;
    moments.second.a = bright_squares + moments.second.a * mean_luminance;
    let excess = saturate(1 - max(RT_FIREFLY_FLOOR, RT_FIREFLY_RATIO * highest.y) / max(highest.x, 1e-9)) * f32(RT_TRACES_INDIRECT == 0);
    let radiance = max(sum.rgb - brightest_part * excess, vec3f()) / max(sum.a, 1e-30);
    let area = max(sqrt(2 * RT_PI) * widths, vec2f(1));
    return RtReconstruction(moments, radiance, sum.a * max(rt_ray_rate(level), 1) / (area.x * area.y));
}
