// Blends each cell's rays into its history, filters that among its neighbours, and publishes it.
//
// The filter is an à-trous one guided by variance, as in Schied et al., "Spatiotemporal
// Variance-Guided Filtering" (2017). Its weights are symmetric, so it keeps the energy.

#import generated/cache
#import generated/pass
#import lighting/cache
#import lighting/cache_state
#import lighting/change
#import lighting/group_sums
#import math
#import random

@group(RT_PASS_GROUP) @binding(0) var<uniform> rt_viewer: vec4f;

// Neighbours that differ by this many standard errors are blended at a third of their weight.
const RT_EDGE_DEVIATIONS = 3.0;
// It stays above 0 through the filter.
const RT_MIN_VARIANCE = 1e-30;

@compute @workgroup_size(RT_CACHE_GROUP)
fn rt_accumulate_cells(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    rt_clear_group_sums(index);
    let slot = rt_live_slot(id.x);
    if slot != RT_NO_SLOT {
        rt_accumulate_cell(slot);
    }
    rt_report_group(index);
}

fn rt_accumulate_cell(slot: u32) {
    var cell = rt_cache.state.cells[slot];
    let first = cell.rays >> 8;
    let count = cell.rays & 255;
    if count > 0 {
        let found = rt_cache.state.results[first];
        // Luminance would hide a change of the blue light.
        let sample = dot(found[RT_DIRECT].rgb + found[RT_INDIRECT].rgb, vec3f(1));
        if cell.samples > 0 {
            rt_report_samples(rt_cache_point(slot), cell.old_sample, sample);
        }
        rt_random_state = slot * 0x9e3779b1u + rt_cache.state.updates * 0x85ebca6bu;
        cell.old_sample = select(cell.old_sample, sample, rt_random() * (cell.samples + f32(count)) <= f32(count));
    }
    for (var ray = first; ray < first + count; ray++) {
        cell.samples += 1;
        cell.estimates[0] = rt_add_sample(cell.estimates[0], rt_cache.state.results[ray][0].rgb, cell.samples);
        cell.estimates[1] = rt_add_sample(cell.estimates[1], rt_cache.state.results[ray][1].rgb, cell.samples);
    }
    cell.sequence += count;
    rt_cache.state.cells[slot] = cell;
    rt_cache.state.filtered[slot] = array(rt_with_variance(cell.estimates[0], cell.samples), rt_with_variance(cell.estimates[1], cell.samples));
}

// `samples` counts this one.
fn rt_add_sample(estimate: RtEstimate, radiance: vec3f, samples: f32) -> RtEstimate {
    let luminance = rt_luminance(radiance);
    return RtEstimate(mix(estimate.mean, radiance, 1 / samples), mix(estimate.squares, luminance * luminance, 1 / samples));
}

// The mean, and the variance of its luminance.
fn rt_with_variance(estimate: RtEstimate, samples: f32) -> vec4f {
    // A few samples may miss what little they vary by, so one of the mean's own size is assumed.
    let mean = rt_luminance(estimate.mean);
    let variance = (max(estimate.squares - mean * mean, 0) + mean * mean / max(samples, 1)) / max(samples, 1);
    return vec4f(estimate.mean, select(0, variance + RT_MIN_VARIANCE, samples > 0));
}

// A curved surface leaves its tangent plane, so the nearer of the other layers is tried too.
fn rt_neighbour(site: RtCacheSite, offset: vec2f) -> u32 {
    let column = floor(site.position.xy) + offset;
    let height = rt_cache_height(site, column);
    let slot = rt_cache_find(rt_cache_address(site, column, height));
    let other = rt_cache_find(rt_cache_address(site, column, height + select(-1.0, 1.0, fract(height) > 0.5)));
    return select(slot, other, slot == RT_NO_SLOT && any(site.slope != vec2f()));
}

// What a neighbour adds to a mean and its variance; and then its weight.
fn rt_exchange(own: vec4f, other: vec4f, exists: bool) -> mat2x4f {
    let difference = other.rgb - own.rgb;
    let deviations = rt_luminance(abs(difference)) / (RT_EDGE_DEVIATIONS * sqrt(own.a + other.a) + 1e-30);
    let weight = select(0, exp(-min(deviations * deviations, 64)) / 9, exists && other.a > 0);
    return mat2x4f(weight * vec4f(difference, weight * other.a), vec4f(weight));
}

// The same for both estimates.
fn rt_tap(own: array<vec4f, 2>, site: RtCacheSite, offset: vec2f, image: u32) -> mat4x4f {
    let slot = rt_neighbour(site, offset);
    let other = rt_cache.state.filtered[image * RT_CACHE_SLOTS + slot % RT_CACHE_SLOTS];
    let direct = rt_exchange(own[0], other[0], slot != RT_NO_SLOT);
    let indirect = rt_exchange(own[1], other[1], slot != RT_NO_SLOT);
    return mat4x4f(direct[0], direct[1], indirect[0], indirect[1]);
}

// One pass over the 3×3 cells that are `stride` apart in one of the images.
fn rt_filter_cell(slot: u32, stride: f32, image: u32) -> array<vec4f, 2> {
    let own = rt_cache.state.filtered[image * RT_CACHE_SLOTS + slot];
    let point = rt_cache_point(slot);
    if point.kind != RT_FINE_CELL || own[0].a == 0 {
        return own;
    }
    let site = rt_cache_site(point.position, point.normal, point.level, RT_FINE_CELL, point.facing);
    var sum = mat4x4f();
    // Four taps at a time, whose loads overlap.
    for (var diagonal = 0.0; diagonal < 2; diagonal += 1) {
        let step = stride * vec2f(1, diagonal);
        let turned = vec2f(-step.y, step.x);
        sum += rt_tap(own, site, step, image) + rt_tap(own, site, -step, image) + rt_tap(own, site, turned, image) + rt_tap(own, site, -turned, image);
    }
    let kept = 1 - vec2f(sum[1].x, sum[3].x);
    return array(own[0] * vec4f(1, 1, 1, kept.x * kept.x) + sum[0], own[1] * vec4f(1, 1, 1, kept.y * kept.y) + sum[2]);
}

@compute @workgroup_size(RT_CACHE_GROUP)
fn rt_filter_near(@builtin(global_invocation_id) id: vec3u) {
    let slot = rt_live_slot(id.x);
    if slot != RT_NO_SLOT {
        rt_cache.state.filtered[RT_CACHE_SLOTS + slot] = rt_filter_cell(slot, 1, 0);
    }
}

@compute @workgroup_size(RT_CACHE_GROUP)
fn rt_filter_far(@builtin(global_invocation_id) id: vec3u) {
    let slot = rt_live_slot(id.x);
    if slot != RT_NO_SLOT {
        rt_cache.state.filtered[slot] = rt_filter_cell(slot, 2, 1);
    }
}

@compute @workgroup_size(RT_CACHE_GROUP)
fn rt_publish_cells(@builtin(global_invocation_id) id: vec3u) {
    let slot = rt_live_slot(id.x);
    rt_cache.state.live_slots[id.x] = 0;
    if slot != RT_NO_SLOT && rt_cache.state.filtered[slot][0].a > 0 {
        let filtered = rt_filter_cell(slot, 3, 0);
        let radiance = max(filtered[RT_DIRECT].rgb + filtered[RT_INDIRECT].rgb, vec3f());
        rt_cache.values[slot] = vec2u(atomicLoad(&rt_cache.keys[slot]), rt_pack_radiance(radiance));
    }
    if id.x == 0 {
        rt_end_update();
    }
}

fn rt_end_update() {
    let cells = f32(atomicExchange(&rt_cache.state.lit_cells, 0u));
    // A packed exponent is 128 for values from 1 to 2.
    rt_cache.typical_luminance = exp2(f32(atomicExchange(&rt_cache.state.exponents, 0u)) / max(cells, 1) - 127.5);
    rt_cache.viewer = rt_viewer.xyz;
    atomicStore(&rt_cache.state.weight, 0u);
    atomicStore(&rt_cache.state.rays, 0u);
    atomicStore(&rt_cache.state.live_cells, 0u);
    rt_cache.state.updates++;
}
