// Reads the cache's fine cells. Columns, layers, axes and levels are all blended, so no cell shows.

#import lighting/cache
#import math
#import random

// Octaves before a change of level over which the two are blended.
const RT_CACHE_BLEND = 0.3;
// Cells from the boundary between two layers within which a slope blends both.
const RT_CACHE_LAYER_BLEND = 0.25;
// The least cosine by which a cell is enlarged to cover as much of a view as one that faces it.
const RT_CACHE_MIN_COSINE = 0.15;
// A normal whose two largest components differ by less than this blends both axes.
const RT_CACHE_AXIS_BLEND = 0.2;
// The cosines to the face's normal between which a shading normal comes to count as smooth.
const RT_SMOOTH_NORMAL = vec2f(0.9, 0.97);
// Below this weight of cells that were found, a lookup always asks for its own.
const RT_FULL_COVERAGE = 0.4;

// 1 for the nearest axis.
fn rt_axis_weights(normal: vec3f) -> vec3f {
    return saturate(1 - (rt_max3(abs(normal)) - abs(normal)) / RT_CACHE_AXIS_BLEND);
}

// The weighted sum of the four nearest columns, and of their weights.
fn rt_cache_bilinear(site: RtCacheSite) -> vec4f {
    let corner = floor(site.position.xy - 0.5);
    let share = site.position.xy - 0.5 - corner;
    let weights = vec4f(1 - share.x, share.x, 1 - share.x, share.x) * vec4f(1 - share.y, 1 - share.y, share.y, share.y);
    let heights = rt_cache_height(site, corner) + vec4f(0, site.slope, site.slope.x + site.slope.y);
    let own = rt_cache_columns(site, corner, heights);
    // A level plane never crosses into another layer.
    let band = min(abs(site.slope.x) + abs(site.slope.y), RT_CACHE_LAYER_BLEND);
    let beyond = heights - round(heights);
    let blend = saturate(1 - abs(beyond) / max(band, 1e-9));
    if all(blend == vec4f()) {
        return own * weights;
    }
    let other = rt_cache_columns(site, corner, heights - select(vec4f(-1), vec4f(1), beyond >= vec4f()));
    let found = transpose(own)[3] + blend * transpose(other)[3];
    let scaled = weights / max(found, vec4f(1));
    return own * scaled + other * (blend * scaled);
}

fn rt_cache_columns(site: RtCacheSite, corner: vec2f, heights: vec4f) -> mat4x4f {
    return mat4x4f(
        rt_cache_read(rt_cache_address(site, corner, heights.x)),
        rt_cache_read(rt_cache_address(site, corner + vec2f(1, 0), heights.y)),
        rt_cache_read(rt_cache_address(site, corner + vec2f(0, 1), heights.z)),
        rt_cache_read(rt_cache_address(site, corner + 1, heights.w)),
    );
}

// The radiance at a point that is seen along `direction`, from cells of about this `width`. With
// the chance `renewal`, or if they are missing, it asks for them, and a coarse cell stands in.
//
// `origin` is clear of the surface. Cells lie by `face_normal`, and are lit by `normal`.
fn rt_fine_radiance(origin: vec3f, face_normal: vec3f, normal: vec3f, direction: vec3f, width: f32, renewal: f32) -> vec3f {
    let level = rt_cache_level(width * inverseSqrt(max(abs(dot(direction, normal)), RT_CACHE_MIN_COSINE)));
    let blend = saturate((fract(level) - 1) / RT_CACHE_BLEND + 1);
    // A smooth normal hides the facets, and a mapped one would scatter a wall over every axis.
    let axes = rt_axis_weights(mix(face_normal, normal, smoothstep(RT_SMOOTH_NORMAL.x, RT_SMOOTH_NORMAL.y, dot(face_normal, normal))));
    // Three axes on each of two levels.
    var grids = dot(vec3u(axes > vec3f()), vec3u(1, 2, 4)) * select(1u, 17u, blend > 0);
    var pick = u32(rt_random() * f32(countOneBits(grids)));
    var picked = 0u;
    var sum = vec4f();
    while grids != 0 {
        let grid = firstTrailingBit(grids);
        let site = rt_cache_site(origin, face_normal, u32(level) + grid / 4, RT_FINE_CELL, rt_facing_along(face_normal, grid & 3));
        sum += axes[grid & 3] * select(1 - blend, blend, grid >= 4) * rt_cache_bilinear(site);
        picked = select(picked, grid, pick == 0);
        pick--;
        grids &= grids - 1;
    }
    if sum.a < RT_FULL_COVERAGE || rt_random() < renewal {
        let site = rt_cache_site(origin, face_normal, u32(level) + picked / 4, RT_FINE_CELL, rt_facing_along(face_normal, picked & 3));
        rt_cache_request(site, origin, normal, RT_CACHE_LIFETIME);
    }
    for (var above = 1u; above < 7 && sum.a == 0; above++) {
        sum = rt_cache_read(rt_site_address(rt_coarse_site(origin, face_normal, direction, u32(level) + above)));
    }
    return sum.rgb / max(sum.a, 1e-20);
}
