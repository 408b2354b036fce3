// The sky's smaller levels and its irradiance. Each texel counts by its solid angle, so no energy is
// lost or gained.

#import generated/sky
#import math
#import sky/panorama
#import sky/work

const RT_PROJECTING_THREADS = 64u;
// Each basis function's squared norm, times the cosine's response in its band, times 4π.
const RT_HARMONIC_SCALES = array(1, 2, 2, 2, 3.75, 3.75, 0.3125, 3.75, 0.9375);

var<workgroup> rt_partial_sums: array<array<vec3f, 9>, RT_PROJECTING_THREADS>;

// The mean of `rt_level` over one texel of a panorama of another size.
fn rt_level_mean(texel: vec2u, size: vec2u) -> vec3f {
    let given = textureDimensions(rt_level);
    // On a grid that is fine enough for the edges of both.
    let start = texel * given;
    let end = start + given;
    var sum = vec4f();
    for (var y = start.y / size.y; y * size.y < end.y; y++) {
        for (var x = start.x / size.x; x * size.x < end.x; x++) {
            let first = max(vec2u(x, y) * size, start);
            let overlap = min(vec2u(x + 1, y + 1) * size, end) - first;
            let share = f32(overlap.x) * rt_band_share(first.y, overlap.y, given.y * size.y);
            sum += share * vec4f(textureLoad(rt_level, vec2u(x, y), 0).rgb, 1);
        }
    }
    return sum.rgb / sum.a;
}

@compute @workgroup_size(RT_SKY_GROUP_SIDE, RT_SKY_GROUP_SIDE)
fn rt_halve_sky(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(rt_level_out);
    if all(id.xy < size) {
        textureStore(rt_level_out, id.xy, vec4f(rt_round_to_half(rt_level_mean(id.xy, size)), 0));
    }
}

// Projects onto spherical harmonics and convolves with the cosine, after Ramamoorthi and Hanrahan,
// "An Efficient Representation for Irradiance Environment Maps" (2001).
@compute @workgroup_size(RT_PROJECTING_THREADS)
fn rt_project_sky(@builtin(local_invocation_index) thread: u32) {
    let size = vec2u(RT_HARMONICS_WIDTH, RT_HARMONICS_HEIGHT);
    var sums: array<vec3f, 9>;
    for (var at = thread; at < size.x * size.y; at += RT_PROJECTING_THREADS) {
        let texel = vec2u(at % size.x, at / size.x);
        let light = rt_level_mean(texel, size) * (rt_band_share(texel.y, 1, size.y) / f32(size.x));
        let d = rt_sky_direction((vec2f(texel) + 0.5) / vec2f(size));
        let basis = array(1, d.y, d.z, d.x, d.x * d.y, d.y * d.z, 3 * d.z * d.z - 1, d.x * d.z, d.x * d.x - d.y * d.y);
        for (var term = 0; term < 9; term++) {
            sums[term] += light * basis[term];
        }
    }
    rt_partial_sums[thread] = sums;
    workgroupBarrier();
    if thread < 9 {
        var sum = vec3f();
        for (var other = 0u; other < RT_PROJECTING_THREADS; other++) {
            sum += rt_partial_sums[other][thread];
        }
        rt_sky_work.summary.irradiance[thread] = vec4f(sum * RT_HARMONIC_SCALES[thread] * rt_sky_work.summary.scale, 0);
    }
}
