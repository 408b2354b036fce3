// Copies the positions of triangles out of a pair of buffers, one thread a triangle. One with an
// index outside its slice, or a position that is not finite, becomes a point that no ray hits.

#import bvh/layout
#import generated/kernel
#import generated/limits
#import upkeep/jobs
#import upkeep/kernel

struct RtGatherJob {
    first_thread: u32,
    first_index: u32,
    index_bytes: u32,
    base_vertex: u32,
    first_vertex: u32,
    vertex_count: u32,
    stride_words: u32,
    @size(36) tree: RtTree,
}

@group(1) @binding(1) var<storage> rt_source_vertices: array<u32>;
@group(1) @binding(2) var<storage> rt_source_indices: array<u32>;
@group(1) @binding(3) var<storage, read_write> rt_positions: array<u32>;

// The bits of three positions.
fn rt_checked_corners(job: RtGatherJob, triangle: u32) -> array<vec3u, 3> {
    var corners: array<vec3u, 3>;
    var is_valid = true;
    for (var corner = 0u; corner < 3; corner++) {
        let byte = (job.first_index + 3 * triangle + corner) * job.index_bytes;
        let index = extractBits(rt_source_indices[byte / 4], byte % 4 * 8, 8 * job.index_bytes);
        // An index below the slice wraps round to a large number.
        let local = index + job.base_vertex - job.first_vertex;
        let word = (job.first_vertex + min(local, job.vertex_count - 1)) * job.stride_words;
        corners[corner] = vec3u(rt_source_vertices[word], rt_source_vertices[word + 1], rt_source_vertices[word + 2]);
        let is_finite = (corners[corner] & vec3u(0x7fffffff)) <= vec3u(bitcast<u32>(f32(RT_MAX_COORDINATE)));
        is_valid &= local < job.vertex_count && all(is_finite);
    }
    if is_valid {
        return corners;
    }
    return array<vec3u, 3>();
}

fn rt_gather_job(thread: u32) -> RtGatherJob {
    let words = rt_job_of(thread);
    return RtGatherJob(words[0].x, words[0].y, words[0].z, words[0].w, words[1].x, words[1].y, words[1].z, RtTree(words[1].w, words[2].x));
}

// For a driver's build.
@compute @workgroup_size(KERNEL_WIDTH)
fn rt_gather(@builtin(global_invocation_id) id: vec3u) {
    let thread = rt_thread(id);
    if thread < rt_jobs.thread_count {
        let job = rt_gather_job(thread);
        var corners = rt_checked_corners(job, thread - job.first_thread);
        for (var word = 0u; word < 9; word++) {
            rt_positions[9 * thread + word] = corners[word / 3][word % 3];
        }
    }
}

// As the leaves of our own trees. Threads share a `vec4u` there, so it is written by the word.
@compute @workgroup_size(KERNEL_WIDTH)
fn rt_gather_leaves(@builtin(global_invocation_id) id: vec3u) {
    let thread = rt_thread(id);
    if thread < rt_jobs.thread_count {
        let job = rt_gather_job(thread);
        let leaf = thread - job.first_thread;
        let corners = rt_checked_corners(job, leaf);
        let first = 4 * rt_triangle_address(job.tree, leaf);
        var words = array(vec4u(corners[0], corners[2].x), vec4u(corners[1], corners[2].y));
        for (var word = 0u; word < 8; word++) {
            rt_positions[first + word] = words[word / 4][word % 4];
        }
        rt_positions[dot(rt_last_coordinate(job.tree, leaf), vec2u(4, 1))] = corners[2].z;
    }
}
