#import math

// A surface whose F0 is above this is a metal.
const RT_METAL_F0 = 0.2;
// Metals show little of the cache's light, and only blurred, so their cells are this much wider.
const RT_METAL_CELL_SCALE = 4.0;

fn rt_cell_scale(f0: vec3f) -> f32 {
    return select(1, RT_METAL_CELL_SCALE, rt_max3(f0) > RT_METAL_F0);
}

// What a path needs to know to look its hits up in the cache.
struct RtCacheQuery {
    // The size of a fine cell at the path's origin, and its growth with distance.
    size: f32,
    spread: f32,
    // How likely a hit is to renew cells that exist. Many pixels share each.
    renewal: f32,
    // For a ray of the cache itself, which ends in coarse cells of at least `size`: the lifetime
    // and the radiance of its own cell. Otherwise 0.
    lifetime: u32,
    own_radiance: vec3f,
}
