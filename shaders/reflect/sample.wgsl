// What a pixel's rays found, and its packed form.

#import math

struct RtSample {
    radiance: vec3f,
    // The BRDF times the cosine over the sampling density.
    weight: f32,
    // In pixels, to where the image of the hit was, had the camera stood still.
    motion: vec2f,
    // Normalised: how far behind the surface that image lies, as a share of its distance from the
    // eye. 1 for the sky.
    hit_distance: f32,
    // For a mirror's ray: the length in pixels of the finest detail in the glossy surface that it saw.
    footprint: f32,
    // Another ray would find the same.
    is_exact: bool,
}

// Pixels a frame. Anything faster has no use for its history.
const RT_MAX_MOTION = 64.0;

// RGB9E5; then 9 + 9 bits of motion, 9 of hit distance and 5 of weight. A mirror's weight is 1,
// so it keeps its footprint there.
fn rt_pack_sample(sample: RtSample, is_mirror: bool) -> vec4u {
    let radiance = clamp(sample.radiance, vec3f(), vec3f(RT_MAX_HALF));
    let exponent = ((bitcast<u32>(max(rt_max3(radiance), 1.6e-5)) + 0x4000) >> 23) - 111;
    let mantissas = vec3u(round(radiance * exp2(24 - f32(exponent))));
    let motion = vec2u(round(sign(sample.motion) * sqrt(saturate(abs(sample.motion) / RT_MAX_MOTION)) * 255) + 255);
    // A weight of 0 marks an exact sample, so others are rounded up to 1.
    let scaled = select(sample.weight * 30, min(1 + 4 * sample.footprint, 31), is_mirror);
    let weight = select(max(u32(round(scaled)), 1), 0, sample.is_exact);
    return rt_split_words(vec2u(
        mantissas.r | (mantissas.g << 9) | (mantissas.b << 18) | (exponent << 27),
        motion.x | (motion.y << 9) | (u32(round(sample.hit_distance * 511)) << 18) | (weight << 27),
    ));
}

fn rt_unpack_sample(texel: vec4u, is_mirror: bool) -> RtSample {
    let packed = rt_join_words(texel);
    let mantissas = vec3u(packed.x, packed.x >> 9, packed.x >> 18) & vec3u(511);
    // Subtracted as integers, so that zero motion comes back as exactly zero.
    let root = vec2f(vec2i(vec2u(packed.y, packed.y >> 9) & vec2u(511)) - 255) / 255;
    let weight = packed.y >> 27;
    return RtSample(
        vec3f(mantissas) * bitcast<f32>(((packed.x >> 27) + 103) << 23),
        select(f32(weight) / 30, 1, weight == 0 || is_mirror),
        root * abs(root) * RT_MAX_MOTION,
        f32((packed.y >> 18) & 511) / 511,
        f32(max(weight, 1) - 1) / 4,
        weight == 0,
    );
}

// The largest half float.
const RT_SKY_DISTANCE = 65504.0;

// A raw view keeps only the radiance, with its weight applied, and the length of the ray.
fn rt_pack_raw_sample(radiance: vec3f, distance: f32) -> vec4u {
    let length = select(RT_SKY_DISTANCE, min(distance, RT_SKY_DISTANCE), distance >= 0);
    let limited = rt_round_to_half(max(radiance, vec3f()));
    return rt_split_words(vec2u(pack2x16float(limited.rg), pack2x16float(vec2f(limited.b, length))));
}

fn rt_unpack_raw_sample(texel: vec4u) -> vec4f {
    return rt_unpack_halves(rt_join_words(texel));
}
