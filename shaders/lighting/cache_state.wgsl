// What the cache's update keeps beside the cells.

#import generated/cache

// Light that samples of the emitters and the sky find has little noise and sharp shadows; the rest
// has much noise and is smooth. So the two are averaged and filtered apart.
const RT_DIRECT = 0u;
const RT_INDIRECT = 1u;

// Running means of radiance, and of its squared luminance.
struct RtEstimate {
    mean: vec3f,
    squares: f32,
}

struct RtCellState {
    estimates: array<RtEstimate, 2>,
    // How many rays they are worth.
    samples: f32,
    // The summed channels that one of those found, drawn with the weights that the means give them.
    old_sample: f32,
    // Updates left to live.
    lifetime: u32,
    // Rays so far, which is its place in a low-discrepancy sequence.
    sequence: u32,
    // Its range of this update's rays: the first, over 8 bits of count.
    rays: u32,
    // First its claim on the rays, and then the number that it gets on average.
    rate: f32,
}

// Sums over the cells of a region that had rays and a history: see change.wgsl.
struct RtRegion {
    cells: atomic<u32>,
    // Signed.
    contrast: atomic<u32>,
    squared_contrast: atomic<u32>,
}

struct RtCacheState {
    // Sums over all cells: of their claims, and of the rays that they were given.
    weight: atomic<u32>,
    rays: atomic<u32>,
    // Over the fine cells that are not black: their number, and the sum of their exponents.
    lit_cells: atomic<u32>,
    exponents: atomic<u32>,
    updates: u32,
    // The cells that were alive when the update began: see `rt_live_slot`.
    live_cells: atomic<u32>,
    live_slots: array<u32, RT_CACHE_SLOTS>,
    cells: array<RtCellState, RT_CACHE_SLOTS>,
    // Two images of each cell's two estimates: a mean, and the variance of its luminance. That is 0
    // only for a cell with no samples.
    filtered: array<array<vec4f, 2>, 2 * RT_CACHE_SLOTS>,
    // For each ray, its cell; and then what it found for each estimate.
    ray_slots: array<u32, RT_CACHE_RAYS>,
    results: array<array<vec4f, 2>, RT_CACHE_RAYS>,
    regions: array<RtRegion, RT_CACHE_REGIONS>,
}
