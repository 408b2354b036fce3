// What the kernels that build trees share. One dispatch serves many trees.
//
// A tree is built in levels, from the leaves up. A level is an array of slots of half a node, and a
// workgroup takes a chunk of them. It joins what they hold into a few clusters, which fill slots
// of the next level, and writes its nodes over its own slots. So a build needs no scratch, no
// workgroup waits for another, and a refit can go level by level too.

#import bvh/layout
#import bvh/read
#import generated/bvh
#import generated/kernel
#import scene/entry

struct RtLevel {
    // Among the chunks that all jobs have at this level.
    first_chunk: u32,
    // 0 above the root's level.
    slots: u32,
    first_node: u32,
    // Of the clusters that it makes, in nodes from a leaf.
    max_height: u32,
}

struct RtTreeJob {
    tree: RtTree,
    has_instances: u32,
    // How many rounds of merging its sort takes.
    merges: u32,
    levels: array<RtLevel, RT_BVH_LEVELS>,
}

struct RtTreeJobs {
    count: u32,
    // So many come first, and the rest are refits.
    builds: u32,
    @align(16) jobs: array<RtTreeJob>,
}

@group(1) @binding(1) var<storage> rt_tree_jobs: RtTreeJobs;
@group(1) @binding(2) var<storage, read_write> rt_bvh: array<vec4u>;
// The level, or the round of merging.
@group(1) @binding(3) var<uniform> rt_step: u32;

// A workgroup's share of a level.
struct RtChunk {
    job: u32,
    tree: RtTree,
    has_instances: bool,
    level: RtLevel,
    first_slot: u32,
    // 0 for a workgroup that has nothing to do.
    slots: u32,
}

// Among the first `jobs`. A dispatch may have more workgroups than those have chunks.
fn rt_chunk_of(workgroup: vec3u, level: u32, jobs: u32) -> RtChunk {
    let index = workgroup.y * KERNEL_WIDTH + workgroup.x;
    var low = 0u;
    var high = jobs;
    while high - low > 1 {
        let middle = (low + high) / 2;
        if rt_tree_jobs.jobs[middle].levels[level].first_chunk <= index {
            low = middle;
        } else {
            high = middle;
        }
    }
    let found = rt_tree_jobs.jobs[low].levels[level];
    let first_slot = (index - found.first_chunk) * RT_BVH_CHUNK;
    let slots = min(found.slots - min(first_slot, found.slots), RT_BVH_CHUNK);
    return RtChunk(low, rt_tree_jobs.jobs[low].tree, rt_tree_jobs.jobs[low].has_instances != 0, found, first_slot, slots);
}

// A slot has two halves, for sorting from one to the other. Each is a key, a child and its height.
fn rt_slot_address(tree: RtTree, level: RtLevel, slot: u32, half: u32) -> u32 {
    return rt_node_address(tree, level.first_node) + 2 * slot + half;
}

fn rt_first_node(chunk: RtChunk) -> u32 {
    return chunk.level.first_node + chunk.first_slot / 2;
}

fn rt_node_count(chunk: RtChunk) -> u32 {
    return (chunk.slots + 1) / 2;
}

struct RtBox {
    low: vec3f,
    high: vec3f,
}

fn rt_union(a: RtBox, b: RtBox) -> RtBox {
    return RtBox(min(a.low, b.low), max(a.high, b.high));
}

fn rt_node_box(address: u32) -> RtBox {
    let origin = rt_bvh_floats(address);
    let step = vec3f(origin.w, rt_bvh_floats(address + 1).w, rt_bvh_floats(address + 2).w);
    return RtBox(origin.xyz, origin.xyz + 255 * step);
}

fn rt_instance_box(address: u32) -> RtBox {
    let tail = rt_bvh[address + 3];
    let model = rt_entries[tail.x].model;
    let local = rt_node_box(rt_node_address(RtTree(tail.z, tail.w), RT_ROOT));
    let middle = (local.low + local.high) / 2;
    let magnitudes = mat3x4f(abs(model[0]), abs(model[1]), abs(model[2]));
    // With room for the rounding of a ray on its way into the instance.
    let reach = vec4f(local.high - middle, 0) * magnitudes + 4e-7 * vec4f(abs(middle), 1) * magnitudes;
    let centre = vec4f(middle, 1) * model;
    return RtBox(centre - reach, centre + reach);
}

// A node must have been fitted.
fn rt_child_box(chunk: RtChunk, child: u32) -> RtBox {
    if child < RT_LEAF {
        return rt_node_box(rt_node_address(chunk.tree, child));
    }
    if chunk.has_instances {
        return rt_instance_box(rt_instance_address(chunk.tree, child - RT_LEAF));
    }
    let corners = rt_triangle_corners(chunk.tree, child - RT_LEAF);
    return RtBox(min(corners[0], min(corners[1], corners[2])), max(corners[0], max(corners[1], corners[2])));
}

var<workgroup> rt_vote: atomic<u32>;
var<workgroup> rt_outcome: u32;

fn rt_begin_votes(lane: u32) {
    if lane == 0 {
        atomicStore(&rt_vote, 0);
    }
    workgroupBarrier();
}

// Whether any thread of the workgroup says yes. It is a barrier too. Call `rt_begin_votes` first.
fn rt_any_lane(lane: u32, yes: bool) -> bool {
    if yes {
        atomicStore(&rt_vote, 1);
    }
    workgroupBarrier();
    if lane == 0 {
        rt_outcome = atomicExchange(&rt_vote, 0);
    }
    return workgroupUniformLoad(&rt_outcome) != 0;
}
