// Reads the host's surfaces, and lists the pixels that need a ray.
//
// A workgroup takes a tile in Morton order and keeps that order in the list, so that rays which run
// side by side start side by side.

const RT_TILE = i32(RT_TILE_SIDE);

var<workgroup> rt_tile_guides: array<array<vec2u, RT_TILE>, RT_TILE>;
var<workgroup> rt_tile_normals: array<array<vec3f, RT_TILE>, RT_TILE>;
var<workgroup> rt_tile_traced: array<atomic<u32>, RT_TILE * RT_TILE / 32>;
var<workgroup> rt_tile_start: u32;

fn rt_morton(index: u32) -> vec2i {
    var bits = vec2u(index, index >> 1) & vec2u(0x55);
    bits = (bits | (bits >> vec2u(1))) & vec2u(0x33);
    return vec2i((bits | (bits >> vec2u(2))) & vec2u(0x0f));
}

// The depth's change for each pixel along `axis`. On a plane it is constant, so a long baseline
// averages its rounding away; at an edge, the side that continues straight is taken.
fn rt_depth_slope(pixel: vec2i, axis: vec2i, depth: f32) -> f32 {
    let before = depth - rt_host_depth(pixel - axis);
    let after = rt_host_depth(pixel + axis) - depth;
    let bend_before = abs(depth - rt_host_depth(pixel - 2 * axis) - 2 * before);
    let bend_after = abs(rt_host_depth(pixel + 2 * axis) - depth - 2 * after);
    let near = select(after, before, bend_before < bend_after);
    let far = (rt_host_depth(pixel + 6 * axis) - rt_host_depth(pixel - 6 * axis)) / 12;
    let rounding = 2 * rt_depth_error(depth);
    if abs(far - near) <= rounding {
        return far;
    }
    let is_smooth = max(bend_before, bend_after) <= 3 * min(bend_before, bend_after) + rounding;
    return select(near, (before + after) / 2, is_smooth && abs(after - before) <= 2 * max(bend_before, bend_after) + rounding);
}

fn rt_depth_error(depth: f32) -> f32 {
    return max(rt_view.depth_step, depth * 1.2e-7);
}

// A plane in pixel space is a plane in the world.
fn rt_normal_from_depth(pixel: vec2i, depth: f32, to_eye: vec3f) -> vec3f {
    let slope = vec2f(rt_depth_slope(pixel, vec2i(1, 0), depth), rt_depth_slope(pixel, vec2i(0, 1), depth));
    let plane = vec4f(slope, -1, depth - dot(slope, vec2f(pixel))) * rt_view.pixel_from_relative;
    return rt_unit(faceForward(plane.xyz, -to_eye, plane.xyz));
}

// How fast the normal turns for each pixel. The calmer side counts, so that a crease is no curve.
fn rt_tile_bend(local: vec2i, axis: vec2i) -> f32 {
    var least = 2.0;
    for (var side = -1; side <= 1; side += 2) {
        let other = local + side * axis;
        if all(vec2u(other) < vec2u(RT_TILE_SIDE)) {
            least = min(least, distance(rt_tile_normals[other.y][other.x], rt_tile_normals[local.y][local.x]));
        }
    }
    return select(least, 0, least > 0.5);
}

fn rt_needs_ray(guide: RtGuide, bend: f32, pixel: vec2i, corner: vec2i) -> bool {
    let level = rt_ray_level(guide.roughness);
    let chosen = rt_chosen_pixel(pixel >> rt_cell_shift(level), level);
    if all(chosen == pixel) {
        return true;
    }
    let local = chosen - corner;
    let other = rt_unpack_guide(rt_tile_guides[local.y][local.x], chosen, rt_view.relative_from_pixel);
    return rt_ray_level(other.roughness) > level || rt_similarity(rt_centre(guide, min(0.7 * bend, 0.2)), other) < 0.1;
}

@compute @workgroup_size(RT_TILE * RT_TILE)
fn rt_classify(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) index: u32) {
    let corner = vec2i(tile.xy) * RT_TILE;
    let local = rt_morton(index);
    let pixel = corner + local;

    var packed = RT_NO_REFLECTION;
    var normal = vec3f();
    var roughness = 0.0;
    let depth = rt_host_depth(pixel);
    if depth != rt_view.background_depth && (bitcast<u32>(depth) & 0x7fffffff) <= bitcast<u32>(1.0f) {
        let surface = rt_hooked_pixel(pixel + rt_view.viewport_offset);
        let given = vec4f(surface.normal, surface.roughness);
        let is_sane = all(bitcast<vec4u>(rt_sane(given, 1e30)) == bitcast<vec4u>(given));
        let to_eye = rt_to_eye(rt_sane(vec4f(rt_position(pixel, depth), 0), 1e18).xyz);
        if is_sane && surface.roughness < rt_view.roughness_cutoff && any(to_eye != vec3f()) {
            normal = rt_unit(surface.normal);
            if all(normal == vec3f()) {
                normal = rt_normal_from_depth(pixel, depth, to_eye);
            }
            normal = rt_facing(normal, to_eye);
            roughness = saturate(surface.roughness);
            packed = rt_pack_guide(depth, rt_to_octahedral(normal), roughness);
        }
    }
    rt_tile_guides[local.y][local.x] = packed;
    rt_tile_normals[local.y][local.x] = normal;
    workgroupBarrier();

    let guide = rt_unpack_guide(packed, pixel, rt_view.relative_from_pixel);
    var bend = 0.0;
    var is_traced = false;
    if guide.reflects {
        bend = (rt_tile_bend(local, vec2i(1, 0)) + rt_tile_bend(local, vec2i(0, 1))) / 2;
        is_traced = rt_needs_ray(guide, bend, pixel, corner);
    }
    if is_traced {
        atomicOr(&rt_tile_traced[index / 32], 1u << (index % 32));
        packed.y |= RT_TRACED;
        // What the guide has no room for, and only the trace needs.
        textureStore(rt_image_out, pixel, vec4f(rt_to_octahedral(normal) - rt_guide_octahedral(packed), bend, roughness));
    }
    if rt_in_view(pixel) {
        textureStore(rt_guide_out, pixel, vec4u(packed, 0, 0));
    }
    workgroupBarrier();

    var rank = 0u;
    var count = 0u;
    for (var word = 0u; word < RT_TILE_SIDE * RT_TILE_SIDE / 32; word++) {
        let bits = atomicLoad(&rt_tile_traced[word]);
        rank = select(rank, count + countOneBits(bits & ((1u << (index % 32)) - 1)), word == index / 32);
        count += countOneBits(bits);
    }
    if index == 0 && count > 0 {
        rt_tile_start = atomicAdd(&rt_queue_out.length, count);
    }
    workgroupBarrier();
    if is_traced {
        textureStore(rt_state_out, rt_queue_texel(rt_tile_start + rank), vec4u(u32(pixel.x) | (u32(pixel.y) << 16)));
    }
}

@compute @workgroup_size(1)
fn rt_close_queue() {
    rt_queue_out.launch_size = rt_launch_size(atomicLoad(&rt_queue_out.length));
}
