// Moves the points that the cache's cells are lit at, when the scene's origin moves.

#import generated/cache
#import generated/kernel
#import lighting/cache
#import upkeep/kernel

@group(1) @binding(0) var<storage> rt_origin_shift: vec4f;

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_shift_cells(@builtin(global_invocation_id) id: vec3u) {
    let slot = rt_thread(id);
    if slot == 0 {
        rt_cache.viewer -= rt_origin_shift.xyz;
    }
    if slot < RT_CACHE_SLOTS {
        let point = rt_cache.points[slot];
        rt_cache.points[slot] = vec4u(bitcast<vec3u>(bitcast<vec3f>(point.xyz) - rt_origin_shift.xyz), point.w);
    }
}
