// Turns the host's texture into the sky's first level, scaled so that half floats hold it.

#import generated/sky
#import math
#import sky/panorama
#import sky/work

struct RtSkyJob {
    sky_from_world: mat3x3f,
    intensity: f32,
    is_cube: u32,
    // Samples along each side of a texel.
    taps: u32,
}

@group(1) @binding(4) var<uniform> rt_sky_job: RtSkyJob;
@group(1) @binding(5) var rt_host_panorama: texture_2d<f32>;
@group(1) @binding(6) var rt_host_cube: texture_cube<f32>;

const RT_MAX_SKY = 1e18;

// Filtered here, since a sampler cannot filter every format.
fn rt_panorama_along(direction: vec3f) -> vec4f {
    let size = vec2i(textureDimensions(rt_host_panorama));
    // An arc cosine would lose the rows near the poles.
    let v = 0.5 - atan2(direction.y, max(length(direction.xz), 1e-20)) / RT_PI;
    let at = vec2f(rt_sky_uv(direction).x, v) * vec2f(size) - 0.5;
    var sum = vec4f();
    for (var tap = 0; tap < 4; tap++) {
        let corner = vec2i(floor(at)) + vec2i(tap & 1, tap >> 1);
        let shares = 1 - abs(at - vec2f(corner));
        let texel = vec2i((corner.x + size.x) % size.x, clamp(corner.y, 0, size.y - 1));
        sum += shares.x * shares.y * rt_sane(textureLoad(rt_host_panorama, texel, 0), RT_MAX_SKY);
    }
    return sum;
}

fn rt_host_sky(texel: vec2u) -> vec3f {
    let taps = rt_sky_job.taps;
    var sum = vec4f();
    for (var tap = 0u; tap < taps * taps; tap++) {
        let at = vec2f(texel) + (vec2f(vec2u(tap % taps, tap / taps)) + 0.5) / f32(taps);
        let direction = rt_sky_job.sky_from_world * rt_sky_direction(at / vec2f(textureDimensions(rt_level_out)));
        if rt_sky_job.is_cube != 0 {
            sum += rt_sane(textureSampleLevel(rt_host_cube, rt_sky_sampler, direction, 0), RT_MAX_SKY);
        } else {
            sum += rt_panorama_along(direction);
        }
    }
    return clamp(sum.rgb * (rt_sky_job.intensity / f32(taps * taps)), vec3f(), vec3f(RT_MAX_SKY));
}

@compute @workgroup_size(RT_SKY_GROUP_SIDE, RT_SKY_GROUP_SIDE)
fn rt_find_peak(@builtin(global_invocation_id) id: vec3u) {
    let peak = bitcast<u32>(abs(rt_max3(rt_host_sky(min(id.xy, textureDimensions(rt_level_out) - 1)))));
    if peak > atomicLoad(&rt_sky_work.peak) {
        atomicMax(&rt_sky_work.peak, peak);
    }
}

@compute @workgroup_size(RT_SKY_GROUP_SIDE, RT_SKY_GROUP_SIDE)
fn rt_copy_sky(@builtin(global_invocation_id) id: vec3u) {
    let peak = max(bitcast<f32>(atomicLoad(&rt_sky_work.peak)), 1e-20);
    let scale = exp2(ceil(log2(peak))) / f32(RT_STORED_PEAK);
    if all(id.xy == vec2u()) {
        rt_sky_work.summary.scale = scale;
    }
    if all(id.xy < textureDimensions(rt_level_out)) {
        textureStore(rt_level_out, id.xy, vec4f(rt_round_to_half(rt_host_sky(id.xy) / scale), 0));
    }
}
