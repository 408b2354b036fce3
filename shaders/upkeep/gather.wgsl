// Copies the positions of triangles out of the host's buffers, one thread a triangle. One with an
// index outside its slice, or a position that is not finite, becomes a point that no ray hits.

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
    @size(40) stride_words: u32,
}

@group(1) @binding(1) var<storage> rt_host_vertices: array<u32>;
@group(1) @binding(2) var<storage> rt_host_indices: array<u32>;
@group(1) @binding(3) var<storage, read_write> rt_positions: array<u32>;

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_gather(@builtin(global_invocation_id) id: vec3u) {
    let thread = rt_thread(id);
    if thread >= rt_jobs.thread_count {
        return;
    }
    let words = rt_job_of(thread);
    let job = RtGatherJob(words[0].x, words[0].y, words[0].z, words[0].w, words[1].x, words[1].y, words[1].z);
    var corners: array<vec3u, 3>;
    var is_valid = true;
    for (var corner = 0u; corner < 3; corner++) {
        let byte = (job.first_index + 3 * (thread - job.first_thread) + corner) * job.index_bytes;
        let index = extractBits(rt_host_indices[byte / 4], byte % 4 * 8, 8 * job.index_bytes);
        // An index below the slice wraps round to a large number.
        let local = index + job.base_vertex - job.first_vertex;
        let word = (job.first_vertex + min(local, job.vertex_count - 1)) * job.stride_words;
        corners[corner] = vec3u(rt_host_vertices[word], rt_host_vertices[word + 1], rt_host_vertices[word + 2]);
        let is_finite = (corners[corner] & vec3u(0x7fffffff)) <= vec3u(bitcast<u32>(f32(RT_MAX_COORDINATE)));
        is_valid &= local < job.vertex_count && all(is_finite);
    }
    for (var word = 0u; word < 9; word++) {
        rt_positions[9 * thread + word] = select(0, corners[word / 3][word % 3], is_valid);
    }
}
