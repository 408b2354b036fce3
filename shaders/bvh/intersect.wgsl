// A ray against a node's boxes, and against a triangle.

#import bvh/layout
#import bvh/read
#import math

// A child's key if its box is missed. Otherwise it is the distance, with its place in the low bits.
const RT_MISSED = 0xffffffffu;
// Covers the rounding of distances (Ize, "Robust BVH Ray Traversal", 2013).
const RT_FAR_MARGIN = 1.000001;
// What `rt_offset_bytes` adds.
const RT_BYTE_OFFSET = 1024.0;

// A ray in the space of a tree. Its direction keeps the scale that leaves distances as they were.
struct RtLocalRay {
    origin: vec3f,
    direction: vec3f,
    reciprocal: vec3f,
}

fn rt_local_ray(origin: vec3f, direction: vec3f) -> RtLocalRay {
    // A zero would give NaN, and no box is so thin that this differs from it.
    let magnitude = max(abs(direction), vec3f(1e-18 * rt_max3(abs(direction))));
    return RtLocalRay(origin, direction, 1 / select(magnitude, -magnitude, direction < vec3f()));
}

// Puts each byte into the mantissa of the half float 1024 (0x6400), which is faster than a conversion.
fn rt_offset_bytes(word: u32) -> vec4f {
    let halves = (vec2u(word, word >> 8) & vec2u(0xff00ff)) | vec2u(0x64006400);
    return vec4f(unpack2x16float(halves.x), unpack2x16float(halves.y)).xzyw;
}

// The distances to four planes, as integers. Those order as the floats do unless both are negative,
// and some GPUs take the greatest of three in one instruction.
fn rt_plane_distances(planes: u32, start: f32, step: f32) -> vec4i {
    return bitcast<vec4i>(rt_offset_bytes(planes) * step + start);
}

// The keys of a node's children, nearest first. `near` must not be negative.
fn rt_intersect_node(address: u32, ray: RtLocalRay, near: f32, far: f32) -> vec4u {
    let grid = rt_bvh_floats(address);
    let lows = rt_bvh[address + 1];
    let highs = rt_bvh[address + 2];
    let step = vec3f(grid.w, bitcast<f32>(lows.w), bitcast<f32>(highs.w)) * ray.reciprocal;
    let start = (grid.xyz - ray.origin) * ray.reciprocal - RT_BYTE_OFFSET * step;
    let fronts = select(lows.xyz, highs.xyz, ray.reciprocal < vec3f());
    let backs = select(highs.xyz, lows.xyz, ray.reciprocal < vec3f());
    var entry = rt_plane_distances(fronts.x, start.x, step.x);
    var exit = rt_plane_distances(backs.x, start.x, step.x);
    entry = max(max(entry, rt_plane_distances(fronts.y, start.y, step.y)), rt_plane_distances(fronts.z, start.z, step.z));
    exit = min(min(exit, rt_plane_distances(backs.y, start.y, step.y)), rt_plane_distances(backs.z, start.z, step.z));
    entry = max(entry, vec4i(bitcast<i32>(near)));
    exit = min(exit, vec4i(bitcast<i32>(far)));
    let is_hit = bitcast<vec4f>(entry) <= bitcast<vec4f>(exit) * RT_FAR_MARGIN;
    let keys = select(vec4u(RT_MISSED), (bitcast<vec4u>(entry) & vec4u(0x7ffffffc)) | vec4u(0, 1, 2, 3), is_hit);
    let nearer = min(keys.xy, keys.zw);
    let farther = max(keys.xy, keys.zw);
    let middle = vec2u(max(nearer.x, nearer.y), min(farther.x, farther.y));
    return vec4u(min(nearer.x, nearer.y), min(middle.x, middle.y), max(middle.x, middle.y), max(farther.x, farther.y));
}

// Two vectors across a ray, each along one axis but for a shear along the ray's longest.
fn rt_shear(ray: RtLocalRay) -> mat2x3f {
    let size = abs(ray.direction);
    if size.x >= max(size.y, size.z) {
        return mat2x3f(-ray.direction.y * ray.reciprocal.x, 1, 0, -ray.direction.z * ray.reciprocal.x, 0, 1);
    }
    if size.y >= size.z {
        return mat2x3f(1, -ray.direction.x * ray.reciprocal.y, 0, 0, -ray.direction.z * ray.reciprocal.y, 1);
    }
    return mat2x3f(1, 0, -ray.direction.x * ray.reciprocal.z, 0, 1, -ray.direction.y * ray.reciprocal.z);
}

struct RtCrossing {
    // Negative for a miss.
    distance: f32,
    is_front: bool,
    barycentrics: vec2f,
}

// After Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013). An edge's side is
// found by comparing two products. A compiler may fuse a subtraction with one of them, and the
// two triangles at that edge would then disagree.
fn rt_intersect_triangle(corners: mat3x3f, ray: RtLocalRay, shear: mat2x3f) -> RtCrossing {
    let offsets = mat3x3f(corners[0] - ray.origin, corners[1] - ray.origin, corners[2] - ray.origin);
    let x = shear[0] * offsets;
    let y = shear[1] * offsets;
    let left = x.yzx * y.zxy;
    let right = y.yzx * x.zxy;
    if !(all(left >= right) || all(left <= right)) {
        return RtCrossing(-1, false, vec2f());
    }
    let normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
    let approach = dot(normal, ray.direction);
    let weights = abs(left - right);
    let total = dot(weights, vec3f(1));
    if approach == 0 || total == 0 {
        return RtCrossing(-1, false, vec2f());
    }
    // The plane gives the more exact distance, except for a sliver.
    let depths = ray.direction * offsets / dot(ray.direction, ray.direction);
    let distance = clamp(dot(normal, offsets[0]) / approach, -rt_max3(-depths), rt_max3(depths));
    return RtCrossing(distance, approach < 0, weights.yz / total);
}
