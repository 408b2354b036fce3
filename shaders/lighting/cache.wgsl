// A cache of diffuse light in a hash table over world space, after Binder et al., "Massively
// Parallel Path Space Filtering" (2019) and Boissé et al., "GI-1.0" (2022).
//
// A cell holds the radiance of a white diffuse surface, under all light but that of the scene's
// directional, point and spot lights. Cells lie in columns along the axis nearest the normal, so a
// plane has one in each column, and a lookup interpolates four. They exist only where rays have
// asked for them, so nothing is interpolated from the far side of a wall that no one sees.
//
// Fine cells are what views see. Coarse ones end the cache's own rays, and are kept apart by the way
// those travel, so that one which spans a wall is split in two.

#import generated/cache
#import generated/group
#import lighting/cache_state
#import math
#import random
#import scene/tables

struct RtCache {
    // As of the last update, for rays that belong to no view.
    viewer: vec3f,
    // The geometric mean of the luminance of the fine cells.
    typical_luminance: f32,
    // 0 for a free slot.
    keys: array<atomic<u32>, RT_CACHE_SLOTS>,
    // Since the last update: the lifetime that was asked for, over a random number.
    requests: array<atomic<u32>, RT_CACHE_SLOTS>,
    // The key and the packed radiance, once the cell has been lit.
    values: array<vec2u, RT_CACHE_SLOTS>,
    // The point of the highest request: see `rt_cache_point`.
    points: array<vec4u, RT_CACHE_SLOTS>,
    state: RtCacheState,
}

@group(RT_GROUP) @binding(9) var<storage, read_write> rt_cache: RtCache;

// A key may be in any slot of one bucket. They are read side by side, with no loop, as a lookup's time
// is that of its chain of loads.
const RT_BUCKET_SLOTS = 4u;
const RT_NO_SLOT = 0xffffffffu;
// Updates that a cell lives for after a view has asked for it.
const RT_CACHE_LIFETIME = 24u;
// Cells. It keeps planes at round heights away from the boundaries between layers.
const RT_CACHE_LAYER_OFFSET = 0.37;
const RT_FINE_CELL = 0u;

// A point of a surface in one level's grid, with the normal's nearest axis last.
struct RtCacheSite {
    position: vec3f,
    // Of the tangent plane, along the first two axes.
    slope: vec2f,
    // Whole cells from the world's origin to the scene's.
    base: vec3u,
    // Level, kind and facing.
    tag: u32,
}

// Cells of the middle level are 1 across, and each level doubles the last.
fn rt_cache_level(size: f32) -> f32 {
    return clamp(log2(size) + f32(RT_CACHE_LEVELS / 2), 0, f32(RT_CACHE_LEVELS - 8));
}

fn rt_cache_size(level: u32) -> f32 {
    return bitcast<f32>((level + 127 - RT_CACHE_LEVELS / 2) << 23);
}

fn rt_nearest_axis(normal: vec3f) -> u32 {
    let size = abs(normal);
    return select(select(2u, 1u, size.y > size.z), 0u, size.x > max(size.y, size.z));
}

fn rt_axis_last(value: vec3f, axis: u32) -> vec3f {
    return select(select(value, value.zxy, axis == 1), value.yzx, axis == 0);
}

// `facing` is the axis, plus 4 for its negative side.
fn rt_cache_site(position: vec3f, normal: vec3f, level: u32, kind: u32, facing: u32) -> RtCacheSite {
    let axis = facing & 3;
    let turned = rt_axis_last(normal, axis);
    let origin = rt_tables.header.cache_origins[level].xyz;
    let cells = position / rt_cache_size(level) + vec3f(origin & vec3u(255)) / 256;
    let base = select(select(origin, origin.zxy, axis == 1), origin.yzx, axis == 0) >> vec3u(8);
    let slope = turned.xy / select(-1.0, 1.0, facing >= 4) / max(abs(turned.z), 0.3);
    return RtCacheSite(rt_axis_last(cells, axis), slope, base, level | (kind << 6) | (facing << 9));
}

fn rt_facing_along(normal: vec3f, axis: u32) -> u32 {
    return axis + 4 * u32(normal[axis] < 0);
}

// The site of the coarse cell that a ray in this direction ends in.
fn rt_coarse_site(position: vec3f, normal: vec3f, direction: vec3f, level: u32) -> RtCacheSite {
    let axis = rt_nearest_axis(normal);
    let along = rt_axis_last(direction, axis);
    return rt_cache_site(position, normal, level, 1 + u32(along.x > 0) + 2 * u32(along.y > 0), rt_facing_along(normal, axis));
}

// In layers, where the site's plane crosses a column.
fn rt_cache_height(site: RtCacheSite, column: vec2f) -> f32 {
    return site.position.z + dot(site.slope, column + 0.5 - site.position.xy) + RT_CACHE_LAYER_OFFSET;
}

// The first slot and the key of a cell.
fn rt_cache_address(site: RtCacheSite, column: vec2f, height: f32) -> vec2u {
    let cell = (bitcast<vec3u>(vec3i(vec3f(column, floor(height)))) + site.base) & vec3u(0xffffff);
    var hash = cell.x * vec2u(0x9e3779b1, 0x7feb352d) + cell.y * vec2u(0x85ebca77, 0x846ca68b)
        + cell.z * vec2u(0xc2b2ae3d, 0x2c1b3c6d) + site.tag * vec2u(0x27d4eb2f, 0x297a2d39);
    hash.x = (hash.x ^ (hash.x >> 15)) * 0x735a2d97u;
    return vec2u((hash.x >> 8) % (RT_CACHE_SLOTS / RT_BUCKET_SLOTS) * RT_BUCKET_SLOTS, max(hash.y, 1));
}

// That of the site's own cell.
fn rt_site_address(site: RtCacheSite) -> vec2u {
    let column = floor(site.position.xy);
    return rt_cache_address(site, column, rt_cache_height(site, column));
}

// Three bytes that share the fourth as their exponent (Ward, "Real Pixels", 1991).
fn rt_pack_radiance(radiance: vec3f) -> u32 {
    let exponent = (bitcast<u32>(max(rt_max3(radiance), 1e-30)) >> 23) + 1;
    return pack4x8unorm(vec4f(radiance / bitcast<f32>(exponent << 23), 0)) | (exponent << 24);
}

fn rt_unpack_radiance(packed: u32) -> vec3f {
    return unpack4x8unorm(packed).rgb * bitcast<f32>((packed >> 24) << 23);
}

// Radiance and 1; or zeros, if the cell has not been lit.
fn rt_cache_read(address: vec2u) -> vec4f {
    let a = rt_cache.values[address.x];
    let b = rt_cache.values[address.x + 1];
    let c = rt_cache.values[address.x + 2];
    let d = rt_cache.values[address.x + 3];
    let packed = select(select(select(select(0, d.y, d.x == address.y), c.y, c.x == address.y), b.y, b.x == address.y), a.y, a.x == address.y);
    return vec4f(rt_unpack_radiance(packed), f32(packed != 0));
}

fn rt_cache_find(address: vec2u) -> u32 {
    let at = address.x;
    let keys = vec4u(atomicLoad(&rt_cache.keys[at]), atomicLoad(&rt_cache.keys[at + 1]), atomicLoad(&rt_cache.keys[at + 2]), atomicLoad(&rt_cache.keys[at + 3]));
    let matches = dot(vec4u(keys == vec4u(address.y)), vec4u(1, 2, 4, 8));
    return select(RT_NO_SLOT, at + firstTrailingBit(matches), matches != 0);
}

// Keeps the cell at a point alive for `lifetime` updates, making it if there is room. One of each
// frame's requests, at random, becomes the point that the cell is lit at.
fn rt_cache_request(site: RtCacheSite, position: vec3f, normal: vec3f, lifetime: u32) {
    let address = rt_site_address(site);
    var slot = rt_cache_find(address);
    for (var probe = 0u; probe < RT_BUCKET_SLOTS && slot == RT_NO_SLOT; probe++) {
        let claim = atomicCompareExchangeWeak(&rt_cache.keys[address.x + probe], 0u, address.y);
        slot = select(slot, address.x + probe, claim.exchanged || claim.old_value == address.y);
    }
    let request = (lifetime << 16) | (u32(rt_random() * 65535) + 1);
    if slot != RT_NO_SLOT && atomicMax(&rt_cache.requests[slot], request) < request {
        let octahedral = vec2u(round(rt_to_octahedral(normal) * 511) + 511);
        rt_cache.points[slot] = vec4u(bitcast<vec3u>(position), site.tag | (octahedral.x << 12) | (octahedral.y << 22));
    }
}

struct RtCachePoint {
    position: vec3f,
    normal: vec3f,
    level: u32,
    kind: u32,
    facing: u32,
}

fn rt_cache_point(slot: u32) -> RtCachePoint {
    let packed = rt_cache.points[slot];
    let octahedral = (vec2f(vec2u(packed.w >> 12, packed.w >> 22) & vec2u(1023)) - 511) / 511;
    return RtCachePoint(bitcast<vec3f>(packed.xyz), rt_from_octahedral(octahedral), packed.w & 63, (packed.w >> 6) & 7, (packed.w >> 9) & 7);
}

// `RT_NO_SLOT` past the end of the list. Slots are listed inverted, and each update ends by zeroing them.
fn rt_live_slot(index: u32) -> u32 {
    return ~rt_cache.state.live_slots[index];
}
