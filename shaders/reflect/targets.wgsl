// A view's own textures, and how they are packed. To save memory most have two lives in a frame:
//
//              classify    trace       accumulate  filter along  filter across
//   guide      written     read        read        read          read
//   samples                rays        read        half-filtered read
//   image      detail      read        mean        read          the output
//   history                            read        mean
//   state      ray list    read        written
//
// After that, a multisampled view keeps the matches of edges.wgsl in `samples`.

@group(2) @binding(0) var rt_guide: texture_2d<u32>;
@group(2) @binding(1) var rt_guide_out: texture_storage_2d<rg32uint, write>;
@group(2) @binding(2) var rt_previous_guide: texture_2d<u32>;
@group(2) @binding(3) var rt_samples: texture_2d<u32>;
@group(2) @binding(4) var rt_samples_out: texture_storage_2d<rg32uint, write>;
@group(2) @binding(5) var rt_image: texture_2d<f32>;
@group(2) @binding(6) var rt_image_out: texture_storage_2d<rgba16float, write>;
@group(2) @binding(7) var rt_history: texture_2d<f32>;
@group(2) @binding(8) var rt_history_out: texture_storage_2d<rgba16float, write>;
@group(2) @binding(9) var rt_state: texture_2d<u32>;
@group(2) @binding(10) var rt_state_out: texture_storage_2d<r32uint, write>;
@group(2) @binding(11) var rt_previous_state: texture_2d<u32>;
@group(2) @binding(12) var<storage> rt_queue: RtQueue;
@group(2) @binding(13) var<storage, read_write> rt_queue_out: RtOpenQueue;
@group(2) @binding(14) var<storage, read_write> rt_sums: array<vec4f>;

struct RtQueue {
    launch_size: vec3u,
    length: u32,
}

struct RtOpenQueue {
    launch_size: vec3u,
    length: atomic<u32>,
}

fn rt_queue_texel(index: u32) -> vec2u {
    return vec2u(index % u32(rt_view.size.x), index / u32(rt_view.size.x));
}

// The surface that a pixel shows.
struct RtGuide {
    position: vec3f,
    normal: vec3f,
    roughness: f32,
    reflects: bool,
    is_traced: bool,
}

// The depth; then 11 + 11 bits of normal, 9 of roughness, and whether it has a ray this frame.
const RT_NO_REFLECTION = vec2u(0, 511 << 22);
const RT_TRACED = 1u << 31;

fn rt_pack_guide(depth: f32, octahedral: vec2f, roughness: f32) -> vec2u {
    let normal = vec2u(round(octahedral * 1023) + 1023);
    return vec2u(bitcast<u32>(depth), normal.x | (normal.y << 11) | (u32(round(roughness * 510)) << 22));
}

fn rt_guide_octahedral(packed: vec2u) -> vec2f {
    return (vec2f(vec2u(packed.y, packed.y >> 11) & vec2u(2047)) - 1023) / 1023;
}

fn rt_unpack_guide(packed: vec2u, pixel: vec2i, relative_from_pixel: mat4x4f) -> RtGuide {
    let position = rt_divided(relative_from_pixel * vec4f(vec2f(pixel), bitcast<f32>(packed.x), 1));
    let roughness = (packed.y >> 22) & 511;
    let normal = rt_from_octahedral(rt_guide_octahedral(packed));
    return RtGuide(position, normal, f32(roughness) / 510, roughness != 511, packed.y >= RT_TRACED);
}

fn rt_guide_in(guides: texture_2d<u32>, pixel: vec2i, relative_from_pixel: mat4x4f) -> RtGuide {
    let packed = textureLoad(guides, clamp(pixel, vec2i(), rt_view.size - 1), 0).xy;
    return rt_unpack_guide(select(RT_NO_REFLECTION, packed, rt_in_view(pixel)), pixel, relative_from_pixel);
}

fn rt_guide_at(pixel: vec2i) -> RtGuide {
    return rt_guide_in(rt_guide, pixel, rt_view.relative_from_pixel);
}

// What a pixel's rays found.
struct RtSample {
    radiance: vec3f,
    // How much the BRDF makes of them.
    weight: f32,
    // In pixels, to where the image of the hit was, had the camera stood still.
    motion: vec2f,
    // How far behind the surface that image lies, as a share of its distance from the eye.
    reach: f32,
    // Another ray would find the same.
    is_exact: bool,
}

const RT_MOST_MOTION = 64.0;

// Radiance with a shared exponent; then 10 + 10 bits of motion, 7 of reach and 5 of weight.
fn rt_pack_sample(sample: RtSample) -> vec2u {
    let radiance = clamp(sample.radiance, vec3f(), vec3f(65408));
    let brightest = max(max(radiance.r, radiance.g), max(radiance.b, 1.6e-5));
    let exponent = ((bitcast<u32>(brightest) + 0x4000) >> 23) - 111;
    let mantissas = vec3u(round(radiance * exp2(24 - f32(exponent))));
    let motion = vec2u(round(sign(sample.motion) * sqrt(saturate(abs(sample.motion) / RT_MOST_MOTION)) * 511) + 511);
    // Never 0, so that a pixel with one ray has something to show.
    let weight = select(max(u32(round(sample.weight * 30)), 1), 0, sample.is_exact);
    return vec2u(
        mantissas.r | (mantissas.g << 9) | (mantissas.b << 18) | (exponent << 27),
        motion.x | (motion.y << 10) | (u32(round(sample.reach * 127)) << 20) | (weight << 27),
    );
}

fn rt_sample_at(pixel: vec2i) -> RtSample {
    let packed = textureLoad(rt_samples, pixel, 0).xy;
    let mantissas = vec3u(packed.x, packed.x >> 9, packed.x >> 18) & vec3u(511);
    // In integers, so that no motion comes back as exactly none.
    let root = vec2f(vec2i(vec2u(packed.y, packed.y >> 10) & vec2u(1023)) - 511) / 511;
    let weight = packed.y >> 27;
    return RtSample(
        vec3f(mantissas) * bitcast<f32>(((packed.x >> 27) + 103) << 23),
        select(f32(weight) / 30, 1, weight == 0),
        root * abs(root) * RT_MOST_MOTION,
        f32((packed.y >> 20) & 127) / 127,
        weight == 0,
    );
}

// What is known of a pixel's history.
struct RtState {
    // How many rays a pixel it is worth.
    rays: f32,
    // How widely recent samples scattered.
    deviation: f32,
    reach: f32,
}

fn rt_pack_state(state: RtState) -> u32 {
    let deviation = clamp(round(6 * log2(max(state.deviation, 1e-9))) + 156, 0, 255);
    return pack2x16float(vec2f(state.rays, 0)) | (u32(deviation) << 16) | (u32(round(state.reach * 255)) << 24);
}

fn rt_unpack_state(packed: u32) -> RtState {
    return RtState(unpack2x16float(packed).x, exp2((f32((packed >> 16) & 255) - 156) / 6), f32(packed >> 24) / 255);
}

// Rounds to the nearest half float. Some GPUs truncate, which would darken a long history.
fn rt_rounded(value: vec3f) -> vec3f {
    return bitcast<vec3f>((bitcast<vec3u>(min(value, vec3f(65408))) + 0x1000) & vec3u(0xffffe000));
}
