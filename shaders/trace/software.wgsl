// The tracer that needs nothing of the device: it walks our own trees.

#import bvh/intersect
#import bvh/layout
#import bvh/read
#import generated/bvh
#import generated/group
#import trace/ray
#import trace/rays

@group(RT_GROUP) @binding(5) var<storage> rt_bvh: array<vec4u>;

// In workgroup memory it would leave room for too few threads.
var<private> rt_stack: array<u32, 2 * RT_BVH_MAX_HEIGHT>;

const RT_TRAVERSAL_TESTS_ALPHA = true;
const RT_FIRST_HIT = 1u;
const RT_CULL_BACKS = 2u;
// The depth at which the ray entered its instance, while it is in none.
const RT_OUTSIDE = 0xffffffffu;
// Far more than a ray takes to meet every triangle that a scene can hold.
const RT_MAX_STEPS = 1u << 28;
const RT_MAX_RAY_VALUE = 1e19f;

// The children of a node that a ray has yet to visit, as one word of the stack: the node over three
// places of two bits, the nearest lowest. A place that repeats the one before it ends the list.
// `keys.y` must be a hit.
fn rt_list_children(node: u32, keys: vec4u) -> u32 {
    let third = select(keys.z, keys.y, keys.z == RT_MISSED);
    let fourth = select(keys.w, third, keys.w == RT_MISSED);
    return (node << 6) | (keys.y & 3) | ((third & 3) << 2) | ((fourth & 3) << 4);
}

// 0 if none is left.
fn rt_drop_nearest(list: u32) -> u32 {
    return select((list & ~15u) | ((list >> 2) & 15), 0, ((list ^ (list >> 2)) & 3) == 0);
}

// A NaN would hit every box. Bits are compared, as a compiler may assume that there is none.
fn rt_is_valid(ray: RtRay) -> bool {
    let origin = bitcast<vec4u>(vec4f(ray.origin, ray.near)) & vec4u(0x7fffffff);
    let direction = bitcast<vec3u>(ray.direction) & vec3u(0x7fffffff);
    let most = bitcast<u32>(RT_MAX_RAY_VALUE);
    return all(origin <= vec4u(most)) && all(direction <= vec3u(most)) && any(direction >= vec3u(bitcast<u32>(1 / RT_MAX_RAY_VALUE))) && ray.near <= ray.far;
}

fn rt_traverse(ray: RtRay, mask: u32, flags: u32) -> RtHit {
    let top = RtTree(rt_bvh[0].x, rt_bvh[0].y);
    if top.leaves == 0 || !rt_is_valid(ray) {
        return RT_MISS;
    }
    let near = max(ray.near, 0);
    var far = ray.far;
    var found = RT_MISS;

    var tree = top;
    var local = rt_local_ray(ray.origin, ray.direction);
    var shear: mat2x3f;
    // The row and the mask of the instance.
    var instance: vec2u;
    var entered_at = RT_OUTSIDE;

    var child = RT_ROOT;
    // The top of the stack is kept apart.
    var list = 0u;
    var depth = 0u;
    // One step can take a ray into an instance, through a node and to a triangle.
    for (var step = 0u; step < RT_MAX_STEPS; step++) {
        if child >= RT_LEAF && entered_at == RT_OUTSIDE {
            let address = rt_instance_address(tree, child - RT_LEAF);
            let rows = mat3x4f(rt_bvh_floats(address), rt_bvh_floats(address + 1), rt_bvh_floats(address + 2));
            let tail = rt_bvh[address + 3];
            child = RT_NO_CHILD;
            if (tail.y & mask) != 0 {
                let inverse = mat3x3f(rows[0].xyz, rows[1].xyz, rows[2].xyz);
                local = rt_local_ray((ray.origin - vec3f(rows[0].w, rows[1].w, rows[2].w)) * inverse, ray.direction * inverse);
                shear = rt_shear(local);
                if list != 0 {
                    rt_stack[depth] = list;
                    depth++;
                }
                list = 0;
                entered_at = depth;
                instance = tail.xy;
                tree = RtTree(tail.z, tail.w);
                child = RT_ROOT;
            }
        }

        if child != RT_NO_CHILD && child < RT_LEAF {
            let address = rt_node_address(tree, child);
            let children = rt_bvh[address + 3];
            let keys = rt_intersect_node(address, local, near, far);
            if keys.y != RT_MISSED {
                if list != 0 {
                    rt_stack[depth] = list;
                    depth++;
                }
                list = rt_list_children(child, keys);
            }
            let pair = select(children.xy, children.zw, (keys.x & 2) != 0);
            child = select(select(pair.x, pair.y, (keys.x & 1) != 0), RT_NO_CHILD, keys.x == RT_MISSED);
        }

        if child >= RT_LEAF && entered_at != RT_OUTSIDE {
            let crossing = rt_intersect_triangle(rt_triangle_corners(tree, child - RT_LEAF), local, shear);
            if crossing.distance > near && crossing.distance < far {
                let hit = rt_apply_winding(RtHit(crossing.distance, instance.x, child - RT_LEAF, u32(crossing.is_front), crossing.barycentrics));
                if (flags != RT_CULL_BACKS || hit.is_front != 0) && ((instance.y & RT_HAS_HOLES) == 0 || rt_is_solid(hit)) {
                    found = hit;
                    far = hit.distance;
                    if flags == RT_FIRST_HIT {
                        break;
                    }
                }
            }
            child = RT_NO_CHILD;
        }

        if child == RT_NO_CHILD {
            if list == 0 {
                if depth == 0 {
                    break;
                }
                if depth == entered_at {
                    entered_at = RT_OUTSIDE;
                    tree = top;
                    local = rt_local_ray(ray.origin, ray.direction);
                }
                depth--;
                list = rt_stack[depth];
            }
            child = rt_bvh[rt_node_address(tree, list >> 6) + 3][list & 3];
            list = rt_drop_nearest(list);
        }
    }
    return found;
}
