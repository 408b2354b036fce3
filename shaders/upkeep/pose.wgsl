// Poses every changed mesh, one thread a vertex: morph targets, then linear blend skinning.

struct RtPoseJob {
    first_thread: u32,
    vertex_count: u32,
    source_vertex: u32,
    target_vertex: u32,
    skin_word: u32,
    influences: u32,
    first_value: u32,
    active_morphs: u32,
    source_index: u32,
    source_base_vertex: u32,
    target_index: u32,
    index_count: u32,
    @size(16) first_posed_vertex: u32,
}

struct RtPoseOrders {
    job_count: u32,
    thread_count: u32,
    // Four for each job, and then the jobs' values.
    rest: array<vec4u>,
}

@group(0) @binding(0) var<storage> orders: RtPoseOrders;
@group(0) @binding(1) var<storage> rt_vertices: array<RtVertexElement>;
@group(0) @binding(2) var<storage> rt_indices: array<u32>;
@group(0) @binding(3) var<storage> skins: array<u32>;
@group(0) @binding(4) var<storage, read_write> posed_vertices: array<RtPackedVertex>;
@group(0) @binding(5) var<storage, read_write> posed_indices: array<u32>;

fn job_of(thread: u32) -> RtPoseJob {
    var low = 0u;
    var high = orders.job_count;
    while high - low > 1 {
        let middle = (low + high) / 2;
        if orders.rest[4 * middle].x <= thread {
            low = middle;
        } else {
            high = middle;
        }
    }
    let a = orders.rest[4 * low];
    let b = orders.rest[4 * low + 1];
    let c = orders.rest[4 * low + 2];
    return RtPoseJob(a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w, orders.rest[4 * low + 3].x);
}

fn value(job: RtPoseJob, at: u32) -> vec4u {
    return orders.rest[4 * orders.job_count + job.first_value + at];
}

fn displacement(word: u32) -> vec3f {
    return bitcast<vec3f>(vec3u(skins[word], skins[word + 1], skins[word + 2]));
}

fn morph(job: RtPoseJob, index: u32, vertex: ptr<function, RtVertex>) {
    for (var at = 0u; at < job.active_morphs; at++) {
        let morph = value(job, at);
        let weight = bitcast<f32>(morph.y);
        let word = job.skin_word + job.vertex_count * (job.influences + 9 * morph.x) + 9 * index;
        vertex.position += weight * displacement(word);
        vertex.normal += weight * displacement(word + 3);
        vertex.tangent += vec4f(weight * displacement(word + 6), 0);
    }
}

fn skin(job: RtPoseJob, index: u32, vertex: ptr<function, RtVertex>) {
    var blend = mat3x4f();
    var total = 0.0;
    for (var at = 0u; at < job.influences; at++) {
        let influence = skins[job.skin_word + index * job.influences + at];
        let weight = f32(influence >> 16);
        let joint = job.active_morphs + 3 * (influence & 0xffff);
        let rows = array(value(job, joint), value(job, joint + 1), value(job, joint + 2));
        blend += weight * mat3x4f(bitcast<vec4f>(rows[0]), bitcast<vec4f>(rows[1]), bitcast<vec4f>(rows[2]));
        total += weight;
    }
    if total > 0 {
        blend *= 1 / total;
        vertex.position = vec4f(vertex.position, 1) * blend;
        vertex.normal = vertex.normal * rt_normal_matrix(blend);
        vertex.tangent = vec4f(vec4f(vertex.tangent.xyz, 0) * blend, vertex.tangent.w * rt_handedness(blend));
    }
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_pose(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) >= orders.thread_count {
        return;
    }
    let job = job_of(rt_thread(id));
    let index = rt_thread(id) - job.first_thread;
    var vertex = rt_shared_vertex(job.source_vertex + index);
    morph(job, index, &vertex);
    skin(job, index, &vertex);
    posed_vertices[job.target_vertex + index] = rt_pack_vertex(vertex);

    for (var at = index; at < job.index_count; at += job.vertex_count) {
        let local = rt_shared_index(job.source_index + at) + job.source_base_vertex - job.source_vertex;
        posed_indices[job.target_index + at] = job.first_posed_vertex + min(local, job.vertex_count - 1);
    }
}
