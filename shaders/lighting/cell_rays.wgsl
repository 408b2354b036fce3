// The cache's own rays. Each ends in a coarse cell, so every update adds a bounce.

#import generated/cache
#import lighting/cache
#import lighting/cache_state
#import lighting/lobe
#import lighting/query
#import math
#import random
#import trace/path
#import trace/ray

// Cells. A ray starts this far off its surface, to cover the rounding of the point and its normal.
const RT_CELL_BIAS = 0.01;
// A fine cell's rays end in cells that are at least this many times as large.
const RT_COARSENING = 4.0;
// Radians. It picks coarse levels of textures, which are all that diffuse light needs.
const RT_BOUNCE_SPREAD = 0.2;

fn rt_cell_path_count() -> u32 {
    return min(atomicLoad(&rt_cache.state.rays), RT_CACHE_RAYS);
}

fn rt_cell_path(index: u32) -> RtPathStart {
    let slot = rt_cache.state.ray_slots[index];
    let cell = &rt_cache.state.cells[slot];
    let point = rt_cache_point(slot);
    let size = rt_cache_size(point.level);
    let is_fine = point.kind == RT_FINE_CELL;
    let number = cell.sequence + index - (cell.rays >> 8);

    let origin = point.position + point.normal * (RT_CELL_BIAS * size * select(1 / RT_COARSENING, 1, is_fine));
    let direction = rt_sample_diffuse(point.normal, rt_r2(number, atomicLoad(&rt_cache.keys[slot])));
    var start: RtPathStart;
    start.ray = RtRay(origin, 0, direction, 1e30, 0, RT_BOUNCE_SPREAD);
    start.lobe = RtLobe(origin, point.normal, point.normal, RT_DIFFUSE, 0);
    start.bounces = 1;
    start.roughness_cutoff = RT_HOST_ROUGHNESS_CUTOFF;
    start.seed = index * 0x9e3779b1u + rt_cache.state.updates * 0x85ebca6bu;
    let own_radiance = rt_unpack_radiance(rt_cache.values[slot].y);
    start.query = RtCacheQuery(size * select(1, RT_COARSENING, is_fine), 0, 1, cell.lifetime, own_radiance);
    return start;
}

fn rt_store_cell_path(index: u32, path: RtPath) {
    // Squares of these must stay finite.
    rt_cache.state.results[index] = array(rt_sane(vec4f(path.direct.radiance, 0), 1e18), rt_sane(vec4f(path.radiance, 0), 1e18));
}
