// Fills the lowest level's slots with the leaves, in the Morton order of their centres.

#import bvh/job
#import bvh/layout
#import generated/bvh
#import math

// Bits of a coordinate in each of a key's two words.
const RT_MORTON_BITS = 10u;

// For each job, the largest centre and the largest negated one, by `rt_to_ordered`. They start at 0.
@group(1) @binding(4) var<storage, read_write> rt_bounds: array<array<atomic<u32>, 6>>;

var<workgroup> rt_chunk_bounds: array<atomic<u32>, 6>;
var<workgroup> rt_keys: array<vec2u, RT_BVH_CHUNK>;

// Integers that compare as the floats do.
fn rt_to_ordered(value: vec3f) -> vec3u {
    let bits = bitcast<vec3u>(value);
    return select(bits | vec3u(0x80000000), ~bits, bits >= vec3u(0x80000000));
}

fn rt_bound(job: u32, first: u32) -> vec3f {
    let bits = vec3u(atomicLoad(&rt_bounds[job][first]), atomicLoad(&rt_bounds[job][first + 1]), atomicLoad(&rt_bounds[job][first + 2]));
    return bitcast<vec3f>(select(~bits, bits & vec3u(0x7fffffff), bits >= vec3u(0x80000000)));
}

// Threads past the chunk's end get its last leaf.
fn rt_leaf_centre(chunk: RtChunk, lane: u32) -> vec3f {
    let box = rt_child_box(chunk, RT_LEAF | (chunk.first_slot + min(lane, chunk.slots - 1)));
    return (box.low + box.high) / 2;
}

@compute @workgroup_size(RT_BVH_CHUNK)
fn rt_bound_leaves(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) lane: u32) {
    let chunk = rt_chunk_of(workgroup, 0, rt_tree_jobs.builds);
    if chunk.slots == 0 {
        return;
    }
    if lane < 6 {
        atomicStore(&rt_chunk_bounds[lane], 0);
    }
    workgroupBarrier();
    if lane < chunk.slots {
        let centre = rt_leaf_centre(chunk, lane);
        for (var axis = 0u; axis < 3; axis++) {
            atomicMax(&rt_chunk_bounds[axis], rt_to_ordered(centre)[axis]);
            atomicMax(&rt_chunk_bounds[axis + 3], rt_to_ordered(-centre)[axis]);
        }
    }
    workgroupBarrier();
    if lane < 6 {
        atomicMax(&rt_bounds[chunk.job][lane], atomicLoad(&rt_chunk_bounds[lane]));
    }
}

fn rt_interleave(cell: vec3u) -> u32 {
    var bits = cell & vec3u((1 << RT_MORTON_BITS) - 1);
    bits = (bits | (bits << vec3u(16))) & vec3u(0x030000ff);
    bits = (bits | (bits << vec3u(8))) & vec3u(0x0300f00f);
    bits = (bits | (bits << vec3u(4))) & vec3u(0x030c30c3);
    bits = (bits | (bits << vec3u(2))) & vec3u(0x09249249);
    return dot(bits, vec3u(4, 1, 2));
}

// Of two equal keys, the one that was earlier comes first.
fn rt_precedes(a: vec2u, b: vec2u, is_earlier: bool) -> bool {
    return select(a.x < b.x, a.y < b.y + u32(is_earlier), a.x == b.x);
}

// Each thread counts the keys that go before its own.
@compute @workgroup_size(RT_BVH_CHUNK)
fn rt_sort_chunks(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) lane: u32) {
    let chunk = rt_chunk_of(workgroup, 0, rt_tree_jobs.builds);
    if chunk.slots == 0 {
        return;
    }
    // Cells are cubes, so that a flat world is not split by height first.
    let low = -rt_bound(chunk.job, 3);
    let side = max(rt_max3(rt_bound(chunk.job, 0) - low), 1e-30);
    let cell = vec3u(saturate((rt_leaf_centre(chunk, lane) - low) / side) * f32((1 << (2 * RT_MORTON_BITS)) - 1));
    let key = vec2u(rt_interleave(cell >> vec3u(RT_MORTON_BITS)), rt_interleave(cell));
    rt_keys[lane] = key;
    workgroupBarrier();
    if lane < chunk.slots {
        var slot = chunk.first_slot;
        for (var other = 0u; other < chunk.slots; other++) {
            slot += u32(rt_precedes(rt_keys[other], key, other < lane));
        }
        let half = rt_tree_jobs.jobs[chunk.job].merges % 2;
        rt_bvh[rt_slot_address(chunk.tree, chunk.level, slot, half)] = vec4u(key, RT_LEAF | (chunk.first_slot + lane), 0);
    }
}

// Merges sorted runs four at a time: each thread searches the others for its own key's place. The
// last round ends in half 0.
@compute @workgroup_size(RT_BVH_CHUNK)
fn rt_merge_runs(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) lane: u32) {
    let chunk = rt_chunk_of(workgroup, 0, rt_tree_jobs.builds);
    let merges = rt_tree_jobs.jobs[chunk.job].merges;
    if lane >= chunk.slots || rt_step >= merges {
        return;
    }
    let half = (merges - rt_step) % 2;
    let run = RT_BVH_CHUNK << (2 * rt_step);
    let slot = chunk.first_slot + lane;
    let own = rt_bvh[rt_slot_address(chunk.tree, chunk.level, slot, half)];
    let own_start = slot & ~(run - 1);
    let first = slot & ~(4 * run - 1);
    // The three searches go side by side, as their time is that of their chains of loads.
    let others = first + ((vec3u(1, 2, 3) * run + own_start) & vec3u(4 * run - 1));
    let lengths = min(chunk.level.slots - min(others, vec3u(chunk.level.slots)), vec3u(run));
    var counts = vec3u();
    for (var stride = run; stride > 0; stride /= 2) {
        let tried = counts + stride;
        let at = min(others + tried, vec3u(chunk.level.slots)) - 1;
        let precede = vec3(
            rt_precedes(rt_bvh[rt_slot_address(chunk.tree, chunk.level, at.x, half)].xy, own.xy, at.x < slot),
            rt_precedes(rt_bvh[rt_slot_address(chunk.tree, chunk.level, at.y, half)].xy, own.xy, at.y < slot),
            rt_precedes(rt_bvh[rt_slot_address(chunk.tree, chunk.level, at.z, half)].xy, own.xy, at.z < slot),
        );
        counts = select(counts, tried, precede & (tried <= lengths));
    }
    let place = first + slot - own_start + dot(counts, vec3u(1));
    rt_bvh[rt_slot_address(chunk.tree, chunk.level, place, 1 - half)] = own;
}
