// Finds where the light is changing, so that histories can be shortened there.
//
// Each cell compares a new sample with an old one. While the light stays the same the two are alike
// in distribution, so their contrast has a mean of zero however noisy they are. One cell proves
// nothing, so contrasts are summed over a small region, a large one and the whole cache.

#import generated/cache
#import lighting/cache
#import lighting/cache_state
#import lighting/group_sums

// The fixed point of the sums.
const RT_CONTRAST_SCALE = 1024.0;
// A mean contrast counts only as far as it passes this many standard errors, for the whole cache
// and for a region. There are many regions, so chance passes the first in some of them.
const RT_CHANGE_DEVIATIONS = vec2f(2, 3);
// A history is shortened beyond this contrast, plus this share of the mean square. Noisy samples
// have some contrast merely because the cells that they read have grown less noisy.
const RT_MAX_CONTRAST = vec2f(0.002, 0.05);

// Scale 0 is the whole cache. A region of scale 1 is 4 cells across, and one of scale 2 is 16.
fn rt_region(point: RtCachePoint, scale: u32) -> u32 {
    let site = rt_cache_site(point.position, point.normal, point.level + 2 * scale, RT_FINE_CELL, point.facing);
    return select(1 + rt_site_address(site).x % (RT_CACHE_REGIONS - 1), 0, scale == 0);
}

fn rt_add_to_region(index: u32, sums: vec3u) {
    let region = &rt_cache.state.regions[index];
    atomicAdd(&region.cells, sums.x);
    atomicAdd(&region.contrast, sums.y);
    atomicAdd(&region.squared_contrast, sums.z);
}

// The whole cache's share waits in the workgroup's sums for `rt_report_group`.
fn rt_report_samples(point: RtCachePoint, old_sample: f32, new_sample: f32) {
    let contrast = (new_sample - old_sample) / max(new_sample + old_sample, 1e-30);
    let terms = vec3u(1, bitcast<u32>(i32(round(contrast * RT_CONTRAST_SCALE))), u32(ceil(contrast * contrast * RT_CONTRAST_SCALE)));
    for (var term = 0; term < 3; term++) {
        atomicAdd(&rt_group_sums[term], terms[term]);
    }
    rt_add_to_region(rt_region(point, 1), terms);
    rt_add_to_region(rt_region(point, 2), terms);
}

// The whole workgroup must call it.
fn rt_report_group(index: u32) {
    workgroupBarrier();
    if index == 0 && atomicLoad(&rt_group_sums[0]) > 0 {
        rt_add_to_region(0, vec3u(atomicLoad(&rt_group_sums[0]), atomicLoad(&rt_group_sums[1]), atomicLoad(&rt_group_sums[2])));
    }
}

// The share of its history that a cell should keep, by what the last update found.
fn rt_kept_history(point: RtCachePoint) -> f32 {
    var excess = 1.0;
    for (var scale = 0u; scale < 3; scale++) {
        let region = &rt_cache.state.regions[rt_region(point, scale)];
        let sum = abs(f32(bitcast<i32>(atomicLoad(&region.contrast)))) / RT_CONTRAST_SCALE;
        let squares = f32(atomicLoad(&region.squared_contrast)) / RT_CONTRAST_SCALE;
        let allowed = dot(RT_MAX_CONTRAST, vec2f(max(f32(atomicLoad(&region.cells)), 1), squares));
        excess = max(excess, (sum - RT_CHANGE_DEVIATIONS[min(scale, 1)] * sqrt(squares)) / allowed);
    }
    return inverseSqrt(excess);
}

fn rt_clear_region(index: u32) {
    let region = &rt_cache.state.regions[index];
    atomicStore(&region.cells, 0u);
    atomicStore(&region.contrast, 0u);
    atomicStore(&region.squared_contrast, 0u);
}
