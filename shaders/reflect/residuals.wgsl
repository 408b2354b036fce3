// Finds where reflections are changing by less than the noise of a few rays.
//
// While nothing changes, the difference between a ray and its pixel's history has a mean of zero.
// Each tile sums those residuals, and the next frame tests the sums of the tiles around a pixel.

#import generated/pass
#import reflect/view

// For each tile, of this frame and of the last: the sums of residuals, of their variances, and of
// the radiance that they are residuals of.
@group(RT_PASS_GROUP) @binding(19) var<storage, read_write> rt_residuals: array<array<vec4f, 2>>;

// The fixed point of a tile's sums, and the largest residual that they have room for.
const RT_RESIDUAL_SCALE = 1024.0;
const RT_MAX_RESIDUAL = 64.0;
// A sum counts only as far as it passes this many standard errors.
const RT_RESIDUAL_DEVIATIONS = 2.5;
// Rays may all miss a rare bright thing, so each counts as varying by this share of the remembered deviation.
const RT_LEAST_DEVIATION = 0.5;

var<workgroup> rt_tile_residuals: array<atomic<i32>, 3>;

fn rt_tile_index(tile: vec2i, size: vec2i) -> i32 {
    let tiles = (size + RT_TILE - 1) / RT_TILE;
    let inside = clamp(tile, vec2i(), tiles - 1);
    return inside.y * tiles.x + inside.x;
}

// A barrier must follow.
fn rt_clear_residuals(index: u32) {
    if index < 3 {
        atomicStore(&rt_tile_residuals[index], 0);
    }
}

// All are luminances. The scale does not depend on the ray, so it keeps the mean at zero.
fn rt_add_residual(ray: f32, history: f32, deviation: f32) {
    let scale = 1 / (history + deviation + 1e-30);
    let residual = min((ray - history) * scale, RT_MAX_RESIDUAL);
    let expected = RT_LEAST_DEVIATION * deviation * scale;
    let terms = vec3f(residual, max(residual * residual, expected * expected), history * scale + max(residual, 0));
    for (var term = 0; term < 3; term++) {
        atomicAdd(&rt_tile_residuals[term], i32(round(terms[term] * RT_RESIDUAL_SCALE)));
    }
}

// The whole workgroup must call it.
fn rt_store_residuals(tile: vec2i, index: u32) {
    workgroupBarrier();
    if index == 0 {
        let sums = vec3i(atomicLoad(&rt_tile_residuals[0]), atomicLoad(&rt_tile_residuals[1]), atomicLoad(&rt_tile_residuals[2]));
        rt_residuals[rt_tile_index(tile, rt_view.size)][rt_view.frame % 2] = vec4f(vec3f(sums) / RT_RESIDUAL_SCALE, 0);
    }
}

// The share by which the last frame's rays around a pixel differed from their history for certain.
// The weights are those of a quadratic B-spline, so that no tile shows.
fn rt_regional_change(pixel: vec2i) -> f32 {
    let at = vec2f(pixel * rt_view.previous_size) / vec2f(rt_view.size * RT_TILE);
    let f = fract(at);
    let weights = array(0.5 * (1 - f) * (1 - f), 0.5 + f * (1 - f), 0.5 * f * f);
    var sums = vec3f();
    for (var y = 0; y < 3; y++) {
        for (var x = 0; x < 3; x++) {
            let weight = weights[x].x * weights[y].y;
            let tile = rt_tile_index(vec2i(at) + vec2i(x, y) - 1, rt_view.previous_size);
            sums += weight * vec3f(1, weight, 1) * rt_residuals[tile][1 - rt_view.frame % 2].xyz;
        }
    }
    return saturate((abs(sums.x) - RT_RESIDUAL_DEVIATIONS * sqrt(sums.y)) / max(sums.z, 1e-9));
}
