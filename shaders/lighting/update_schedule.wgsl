// Frees the cells that nothing asks for, and shares a fixed number of rays among the rest.

#import generated/cache
#import lighting/cache
#import lighting/cache_state
#import lighting/change
#import lighting/group_sums
#import random

// Updates, for a fine cell and a coarse one. A longer history is hardly less noisy. Coarse cells
// light each other, so there it would hold back every bounce.
const RT_MAX_HISTORY = vec2f(64, 16);
const RT_MIN_HISTORY = 1.0;
// More rays for one cell in one update are not worth their time.
const RT_MAX_CELL_RAYS = 32.0;
// Claims on the rays: of a fine cell, and of a coarse one, whose noise many fine ones average out.
const RT_CLAIMS = vec2f(16, 5);
// That of a fine cell which no view has asked for in so many updates.
const RT_UNSEEN_CLAIM = 2.0;
const RT_UNSEEN_UPDATES = 4u;
// A new cell's claim is this many times as large. The excess has halved after so many rays.
const RT_NEW_CLAIM = 8.0;
const RT_YOUNG_RAYS = 8.0;

// Where a workgroup's part of a list begins.
var<workgroup> rt_group_start: u32;

// Returns whether it lives on.
fn rt_age_cell(slot: u32) -> bool {
    let cell = &rt_cache.state.cells[slot];
    cell.lifetime = max(max(cell.lifetime, 1) - 1, atomicExchange(&rt_cache.requests[slot], 0u) >> 16);
    if cell.lifetime == 0 {
        atomicStore(&rt_cache.keys[slot], 0u);
        rt_cache.values[slot] = vec2u();
        *cell = RtCellState();
        rt_cache.state.filtered[slot] = array<vec4f, 2>();
        rt_cache.state.filtered[RT_CACHE_SLOTS + slot] = array<vec4f, 2>();
        return false;
    }
    let point = rt_cache_point(slot);
    let is_coarse = u32(point.kind != RT_FINE_CELL);
    let kept = max(cell.samples * rt_kept_history(point), min(cell.samples, RT_MIN_HISTORY * max(cell.rate, 1)));
    cell.samples = min(kept, RT_MAX_HISTORY[is_coarse] * max(cell.rate, 1));

    let is_unseen = is_coarse == 0 && cell.lifetime + RT_UNSEEN_UPDATES < RT_CACHE_LIFETIME;
    let youth = RT_YOUNG_RAYS / (RT_YOUNG_RAYS + f32(cell.sequence));
    cell.rate = round(select(RT_CLAIMS[is_coarse] * mix(1, RT_NEW_CLAIM, youth), RT_UNSEEN_CLAIM, is_unseen));
    atomicAdd(&rt_group_sums[0], u32(cell.rate));
    let value = rt_cache.values[slot].y;
    if is_coarse == 0 && (value & 0xffffff) != 0 {
        atomicAdd(&rt_group_sums[1], 1u);
        atomicAdd(&rt_group_sums[2], value >> 24);
    }
    return true;
}

@compute @workgroup_size(RT_CACHE_GROUP)
fn rt_age_cells(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    rt_clear_group_sums(index);
    let is_live = atomicLoad(&rt_cache.keys[id.x]) != 0 && rt_age_cell(id.x);
    var rank = 0u;
    if is_live {
        rank = atomicAdd(&rt_group_sums[3], 1u);
    }
    workgroupBarrier();
    if index == 0 {
        atomicAdd(&rt_cache.state.weight, atomicLoad(&rt_group_sums[0]));
        atomicAdd(&rt_cache.state.lit_cells, atomicLoad(&rt_group_sums[1]));
        atomicAdd(&rt_cache.state.exponents, atomicLoad(&rt_group_sums[2]));
        rt_group_start = atomicAdd(&rt_cache.state.live_cells, atomicLoad(&rt_group_sums[3]));
    }
    rank += workgroupUniformLoad(&rt_group_start);
    if is_live {
        rt_cache.state.live_slots[rank] = ~id.x;
    }
}

@compute @workgroup_size(RT_CACHE_GROUP)
fn rt_allot_rays(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    let slot = rt_live_slot(id.x);
    let cell = &rt_cache.state.cells[slot % RT_CACHE_SLOTS];
    if id.x < RT_CACHE_REGIONS {
        rt_clear_region(id.x);
    }
    rt_clear_group_sums(index);
    var wanted = 0u;
    var first = 0u;
    let is_live = slot != RT_NO_SLOT;
    if is_live {
        // A little short of the budget, so that rounding at random seldom passes it.
        let budget = 0.99 * f32(RT_CACHE_RAYS);
        cell.rate = min(cell.rate * budget / f32(atomicLoad(&rt_cache.state.weight)), RT_MAX_CELL_RAYS);
        wanted = u32(cell.rate + rt_r2(rt_cache.state.updates, slot).x);
        first = atomicAdd(&rt_group_sums[0], wanted);
    }
    workgroupBarrier();
    if index == 0 && is_live {
        rt_group_start = atomicAdd(&rt_cache.state.rays, atomicLoad(&rt_group_sums[0]));
    }
    first = min(first + workgroupUniformLoad(&rt_group_start), RT_CACHE_RAYS);
    let count = min(wanted, RT_CACHE_RAYS - first);
    if is_live {
        cell.rays = (first << 8) | count;
    }
    for (var ray = first; ray < first + count; ray++) {
        rt_cache.state.ray_slots[ray] = slot;
    }
}
