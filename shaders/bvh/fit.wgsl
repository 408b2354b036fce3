// Gives a chunk's nodes their boxes, children first. A refit is this alone.

#import bvh/job
#import bvh/layout
#import generated/bvh
#import math

// Boxes are widened by more than traversal can round by: this share of the node's longest side,
// and this share of their coordinates.
const RT_BOX_MARGINS = vec2f(1.0 / 8192, 2.4e-7);

var<workgroup> rt_is_waiting: array<u32, RT_BVH_CHUNK / 2>;

// An absent child takes the box of the first.
fn rt_fit_node(chunk: RtChunk, address: u32, children: vec4u) {
    var boxes: array<RtBox, 4>;
    for (var at = 0; at < 4; at++) {
        boxes[at] = rt_child_box(chunk, select(children[at], children.x, children[at] == RT_NO_CHILD));
    }
    let whole = rt_union(rt_union(boxes[0], boxes[1]), rt_union(boxes[2], boxes[3]));
    let margin = RT_BOX_MARGINS.x * rt_max3(whole.high - whole.low) + RT_BOX_MARGINS.y * max(abs(whole.low), abs(whole.high)) + 1e-30;
    let origin = whole.low - margin;
    let step = (whole.high + margin - origin) / 254.999;
    var lows = vec3u();
    var highs = vec3u();
    for (var at = 0u; at < 4; at++) {
        let is_absent = children[at] == RT_NO_CHILD;
        let low = vec3u(clamp(floor((boxes[at].low - margin - origin) / step), vec3f(), vec3f(255)));
        let high = vec3u(clamp(ceil((boxes[at].high + margin - origin) / step), vec3f(), vec3f(255)));
        lows |= select(low, vec3u(255), is_absent) << vec3u(8 * at);
        highs |= select(high, vec3u(), is_absent) << vec3u(8 * at);
    }
    rt_bvh[address] = bitcast<vec4u>(vec4f(origin, step.x));
    rt_bvh[address + 1] = vec4u(lows, bitcast<u32>(step.y));
    rt_bvh[address + 2] = vec4u(highs, bitcast<u32>(step.z));
}

@compute @workgroup_size(RT_BVH_CHUNK / 2)
fn rt_fit_level(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) lane: u32) {
    let chunk = rt_chunk_of(workgroup, rt_step, rt_tree_jobs.count);
    if chunk.slots == 0 {
        return;
    }
    let address = rt_node_address(chunk.tree, rt_first_node(chunk) + lane);
    var children = vec4u(RT_NO_CHILD);
    if lane < rt_node_count(chunk) {
        children = rt_bvh[address + 3];
    }
    let lanes = children - rt_first_node(chunk);
    let is_in_chunk = lanes < vec4u(rt_node_count(chunk));
    let at = select(vec4u(), lanes, is_in_chunk);
    var waits = children.x != RT_NO_CHILD;
    rt_begin_votes(lane);
    for (var height = 0u; height < chunk.level.max_height; height++) {
        rt_is_waiting[lane] = u32(waits);
        storageBarrier();
        if !rt_any_lane(lane, waits) {
            break;
        }
        let waiting = vec4u(rt_is_waiting[at.x], rt_is_waiting[at.y], rt_is_waiting[at.z], rt_is_waiting[at.w]);
        if waits && !any(is_in_chunk & (waiting != vec4u())) {
            rt_fit_node(chunk, address, children);
            waits = false;
        }
        workgroupBarrier();
    }
}
