// Joins a chunk's slots into clusters, and gives its nodes their children.
//
// In each round, two clusters merge if each is the other's best neighbour in the sorted order
// (Meister and Bittner, "Parallel Locally-Ordered Clustering for Bounding Volume Hierarchy
// Construction", 2018). A cluster holds up to four children, which become a node only when a merge
// has no room for them (Barbier and Paulin, "Fused Collapsing for Wide BVH Construction", 2025).
// Such a node has three or four, so a chunk never needs more nodes than half its slots.

#import bvh/job
#import bvh/layout
#import generated/bvh

// Neighbours that are tried on each side.
const RT_SEARCH_RADIUS = 8u;
// Clusters that have not come down to their number by now are treated as too tall.
const RT_MAX_ROUNDS = 64u;

struct RtCluster {
    low: vec3f,
    // As it will be once it is one child.
    height: u32,
    high: vec3f,
    // 0 if the cluster is gone.
    count: u32,
    children: vec4u,
}

var<workgroup> rt_clusters: array<RtCluster, RT_BVH_CHUNK>;
var<workgroup> rt_neighbours: array<u32, RT_BVH_CHUNK>;
// A bit for each thread that holds a cluster.
var<workgroup> rt_holders: array<atomic<u32>, RT_BVH_CHUNK / 32>;
var<workgroup> rt_cluster_count: u32;
var<workgroup> rt_next_node: atomic<u32>;

// Moves the clusters to the first places in `rt_clusters`, in order, and returns their number.
fn rt_compact(lane: u32, cluster: RtCluster) -> u32 {
    if lane < RT_BVH_CHUNK / 32 {
        atomicStore(&rt_holders[lane], 0);
    }
    workgroupBarrier();
    if cluster.count > 0 {
        atomicOr(&rt_holders[lane / 32], 1u << (lane % 32));
    }
    workgroupBarrier();
    var place = countOneBits(atomicLoad(&rt_holders[lane / 32]) & ((1u << (lane % 32)) - 1));
    for (var word = 0u; word < lane / 32; word++) {
        place += countOneBits(atomicLoad(&rt_holders[word]));
    }
    if cluster.count > 0 {
        rt_clusters[place] = cluster;
    }
    if lane == RT_BVH_CHUNK - 1 {
        rt_cluster_count = place + u32(cluster.count > 0);
    }
    return workgroupUniformLoad(&rt_cluster_count);
}

fn rt_half_area(low: vec3f, high: vec3f) -> f32 {
    let size = high - low;
    return dot(size, size.yzx);
}

// The one with which a cluster makes the smallest box. Ties go to the nearer, and then so that
// equal clusters pair off all at once.
fn rt_best_neighbour(lane: u32, own: RtCluster, count: u32) -> u32 {
    var best = vec2u(0xffffffff, lane);
    for (var other = lane - min(lane, RT_SEARCH_RADIUS); other < min(lane + RT_SEARCH_RADIUS + 1, count); other++) {
        let area = rt_half_area(min(own.low, rt_clusters[other].low), max(own.high, rt_clusters[other].high));
        let gap = max(lane, other) - min(lane, other);
        let tie = 2 * (gap - 1) + min(lane, other) / max(gap, 1) % 2;
        let cost = (bitcast<u32>(area) & ~(2 * RT_SEARCH_RADIUS - 1)) | tie;
        if gap > 0 && cost < best.x {
            best = vec2u(cost, other);
        }
    }
    return best.y;
}

// Makes a node of a cluster's children, unless it has only one.
fn rt_close(chunk: RtChunk, cluster: RtCluster) -> RtCluster {
    if cluster.count <= 1 {
        return cluster;
    }
    let node = atomicAdd(&rt_next_node, 1);
    rt_bvh[rt_node_address(chunk.tree, node) + 3] = cluster.children;
    return RtCluster(cluster.low, cluster.height, cluster.high, 1, vec4u(node, RT_NO_CHILD, RT_NO_CHILD, RT_NO_CHILD));
}

fn rt_merge(chunk: RtChunk, first: RtCluster, second: RtCluster) -> RtCluster {
    // `a` is the first to be closed: the smaller, if it has three children or more.
    var a = first;
    var b = second;
    if a.count < 3 || (b.count >= 3 && rt_half_area(a.low, a.high) > rt_half_area(b.low, b.high)) {
        a = second;
        b = first;
    }
    if a.count + b.count > 4 {
        a = rt_close(chunk, a);
    }
    if a.count + b.count > 4 {
        b = rt_close(chunk, b);
    }
    // What follows a cluster's children is `RT_NO_CHILD`, which is 0.
    let appended = select(select(b.children.yzwx, b.children.zwxy, a.count == 2), b.children.wxyz, a.count == 1);
    let height = max(a.height + u32(a.count == 1), b.height + u32(b.count == 1));
    return RtCluster(min(a.low, b.low), height, max(a.high, b.high), a.count + b.count, a.children | appended);
}

@compute @workgroup_size(RT_BVH_CHUNK)
fn rt_cluster_level(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) lane: u32) {
    let chunk = rt_chunk_of(workgroup, rt_step, rt_tree_jobs.builds);
    if chunk.slots == 0 {
        return;
    }
    let is_top = chunk.level.first_node == RT_ROOT;
    let wanted = select(RT_BVH_CLUSTERS, 1, is_top);
    var given: RtCluster;
    if lane < chunk.slots {
        let slot = rt_bvh[rt_slot_address(chunk.tree, chunk.level, chunk.first_slot + lane, 0)];
        if slot.z != RT_NO_CHILD {
            let box = rt_child_box(chunk, slot.z);
            given = RtCluster(box.low, slot.w, box.high, 1, vec4u(slot.z, RT_NO_CHILD, RT_NO_CHILD, RT_NO_CHILD));
        }
    }
    rt_begin_votes(lane);

    // The traversal's stack is only so deep. If the first attempt is too tall for it, the second
    // pairs clusters off in order.
    var cluster: RtCluster;
    for (var attempt = 0; attempt < 2; attempt++) {
        storageBarrier();
        if lane < rt_node_count(chunk) {
            rt_bvh[rt_node_address(chunk.tree, rt_first_node(chunk) + lane) + 3] = vec4u(RT_NO_CHILD);
        }
        if lane == 0 {
            atomicStore(&rt_next_node, rt_first_node(chunk) + u32(is_top));
        }
        storageBarrier();
        cluster = given;
        var count = 0u;
        for (var round = 0u; ; round++) {
            count = rt_compact(lane, cluster);
            cluster = RtCluster();
            if lane < count {
                cluster = rt_clusters[lane];
            }
            if count <= wanted || round == RT_MAX_ROUNDS {
                break;
            }
            var neighbour = min(lane ^ 1, count - 1);
            if lane < count && attempt == 0 {
                neighbour = rt_best_neighbour(lane, cluster, count);
            }
            rt_neighbours[lane] = neighbour;
            workgroupBarrier();
            if rt_neighbours[neighbour] == lane && lane < neighbour {
                cluster = rt_merge(chunk, cluster, rt_clusters[neighbour]);
            } else if rt_neighbours[neighbour] == lane && lane > neighbour {
                cluster.count = 0;
            }
        }
        if !rt_any_lane(lane, count > wanted || cluster.height > chunk.level.max_height) {
            break;
        }
    }

    if is_top && lane == 0 {
        rt_bvh[rt_node_address(chunk.tree, RT_ROOT) + 3] = cluster.children;
    } else if !is_top && lane < min(chunk.slots, RT_BVH_CLUSTERS) {
        let slot = chunk.first_slot / RT_BVH_CHUNK * RT_BVH_CLUSTERS + lane;
        let above = rt_tree_jobs.jobs[chunk.job].levels[rt_step + 1];
        rt_bvh[rt_slot_address(chunk.tree, above, slot, 0)] = vec4u(0, 0, rt_close(chunk, cluster).children.x, cluster.height);
    }
}
