// Reads the host's surfaces, and lists the pixels that need a ray.
//
// A workgroup takes a tile in Morton order and keeps that order in the list, so that rays which run
// side by side start side by side.

#import generated/cell_rays
#import generated/pass
#import generated/view
#import math
#import reflect/curvature
#import reflect/guide
#import reflect/host_surface
#import reflect/inputs
#import reflect/lobe
#import reflect/ray_list
#import reflect/view
#import trace/launch_size

struct RtOpenRayCount {
    launch_size: vec3u,
    rays: atomic<u32>,
}

@group(RT_PASS_GROUP) @binding(16) var rt_guide_out: texture_storage_2d<rgba16uint, write>;
// For traced pixels: the rounding error of the guide's normal, the curvature and the exact roughness.
@group(RT_PASS_GROUP) @binding(17) var rt_detail_out: texture_storage_2d<rgba16float, write>;
@group(RT_PASS_GROUP) @binding(18) var rt_ray_list_out: texture_storage_2d<r32uint, write>;
@group(RT_PASS_GROUP) @binding(19) var<storage, read_write> rt_ray_count: RtOpenRayCount;

// Radians a pixel. A sharper turn on both sides is an edge, and not a curve.
const RT_CREASE = 0.5;
// A pixel whose bilateral weight for its cell's ray is below this gets a ray of its own.
const RT_MIN_SHARED_WEIGHT = 0.1;
// That test allows this share of the curvature, up to this many radians a pixel. Both are below
// what the accumulate pass allows, so that it never rejects a ray that a pixel relies on.
const RT_SHARED_CURVATURE = 0.7;
const RT_MAX_SHARED_CURVATURE = 0.2;

const RT_TILE_WORDS = RT_TILE_SIDE * RT_TILE_SIDE / 32;

var<workgroup> rt_tile_guides: array<array<vec2u, RT_TILE>, RT_TILE>;
var<workgroup> rt_tile_traced: array<atomic<u32>, RT_TILE_WORDS>;
var<workgroup> rt_tile_normals: array<array<vec3f, RT_TILE>, RT_TILE>;
var<workgroup> rt_tile_start: u32;

fn rt_morton(index: u32) -> vec2i {
    var bits = vec2u(index, index >> 1) & vec2u(0x55);
    bits = (bits | (bits >> vec2u(1))) & vec2u(0x33);
    return vec2i((bits | (bits >> vec2u(2))) & vec2u(0x0f));
}

// At the tile's edge, the inner neighbour serves for both.
fn rt_tile_neighbours(local: vec2i) -> mat4x3f {
    let before = select(local - 1, local + 1, local == vec2i());
    let after = select(local + 1, local - 1, local == vec2i(RT_TILE - 1));
    let normals = &rt_tile_normals;
    return mat4x3f(normals[local.y][before.x], normals[local.y][after.x], normals[before.y][local.x], normals[after.y][local.x]);
}

fn rt_needs_ray(guide: RtGuide, curvature: f32, pixel: vec2i, corner: vec2i) -> bool {
    let level = rt_ray_level(guide.roughness);
    let traced = rt_traced_pixel(pixel >> rt_cell_shift(level), level);
    if all(traced == pixel) {
        return true;
    }
    let local = traced - corner;
    let other = rt_unpack_guide(rt_tile_guides[local.y][local.x], traced, rt_view.relative_from_pixel);
    let centre = rt_centre(guide, min(RT_SHARED_CURVATURE * curvature, RT_MAX_SHARED_CURVATURE));
    return rt_ray_level(other.roughness) > level || rt_similarity(centre, other) < RT_MIN_SHARED_WEIGHT;
}

// Appends the tile's traced pixels to the list, in the order of `index`. The whole workgroup must call it.
fn rt_list_ray(pixel: vec2i, index: u32, is_traced: bool) {
    if is_traced {
        atomicOr(&rt_tile_traced[index / 32], 1u << (index % 32));
    }
    workgroupBarrier();
    var rank = 0u;
    var count = 0u;
    for (var word = 0u; word < RT_TILE_WORDS; word++) {
        let bits = atomicLoad(&rt_tile_traced[word]);
        rank = select(rank, count + countOneBits(bits & ((1u << (index % 32)) - 1)), word == index / 32);
        count += countOneBits(bits);
    }
    if index == 0 && count > 0 {
        rt_tile_start = atomicAdd(&rt_ray_count.rays, count);
    }
    workgroupBarrier();
    if is_traced {
        textureStore(rt_ray_list_out, rt_ray_list_texel(rt_tile_start + rank), vec4u(rt_pack_pixel(pixel)));
    }
}

@compute @workgroup_size(RT_TILE * RT_TILE)
fn rt_classify(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) index: u32) {
    let corner = vec2i(tile.xy) * RT_TILE;
    let local = rt_morton(index);
    let pixel = corner + local;
    let depth = rt_host_depth(pixel);
    let surface = rt_host_surface(pixel, depth, rt_view.roughness_cutoff);
    // The next frame checks a lit frame against this depth.
    var packed = vec2u(bitcast<u32>(rt_sane(vec4f(depth), 1).x), RT_NO_REFLECTION.y);
    if any(surface.normal != vec3f()) {
        packed = rt_pack_guide(depth, rt_to_octahedral(surface.normal), surface.roughness);
    }
    rt_tile_guides[local.y][local.x] = packed;
    if index < RT_TILE_WORDS {
        atomicStore(&rt_tile_traced[index], 0u);
    }
    rt_tile_normals[local.y][local.x] = surface.normal;
    workgroupBarrier();
    let turns = rt_curvature(surface.normal, rt_tile_neighbours(local));
    let curvature = dot(select(turns, vec2f(), turns > vec2f(RT_CREASE)), vec2f(0.5));

    let guide = rt_unpack_guide(packed, pixel, rt_view.relative_from_pixel);
    let is_traced = guide.reflects && rt_needs_ray(guide, curvature, pixel, corner);
    if is_traced {
        packed.y |= RT_TRACED;
        let rounding = rt_to_octahedral(surface.normal) - rt_guide_octahedral(packed);
        textureStore(rt_detail_out, pixel, vec4f(rounding, curvature, surface.roughness));
    }
    if rt_in_view(pixel) {
        textureStore(rt_guide_out, pixel, rt_split_words(packed));
    }
    rt_list_ray(pixel, index, is_traced);
}

@compute @workgroup_size(1)
fn rt_size_launch() {
    rt_ray_count.launch_size = rt_launch_size(RT_CELL_RAYS + atomicLoad(&rt_ray_count.rays));
}
