// Poses every changed mesh, one thread a vertex: morph targets, then linear blend skinning.

#import chosen/geometry
#import generated/kernel
#import geometry/vertex
#import upkeep/jobs
#import upkeep/kernel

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

@group(1) @binding(1) var<storage> rt_skins: array<u32>;
@group(1) @binding(4) var<storage, read_write> rt_posed_out: array<vec4u>;

// The values after the jobs: each job's active morph targets, and then its joints.
fn rt_pose_value(job: RtPoseJob, at: u32) -> vec4u {
    return rt_jobs.words[4 * rt_jobs.job_count + job.first_value + at];
}

fn rt_displacement(word: u32) -> vec3f {
    return bitcast<vec3f>(vec3u(rt_skins[word], rt_skins[word + 1], rt_skins[word + 2]));
}

fn rt_morph(job: RtPoseJob, index: u32, vertex: ptr<function, RtVertex>) {
    for (var at = 0u; at < job.active_morphs; at++) {
        let morph = rt_pose_value(job, at);
        let weight = bitcast<f32>(morph.y);
        let word = job.skin_word + job.vertex_count * (job.influences + 9 * morph.x) + 9 * index;
        vertex.position += weight * rt_displacement(word);
        vertex.normal += weight * rt_displacement(word + 3);
        vertex.tangent += vec4f(weight * rt_displacement(word + 6), 0);
    }
}

fn rt_skin(job: RtPoseJob, index: u32, vertex: ptr<function, RtVertex>) {
    var blend = mat3x4f();
    var total = 0.0;
    for (var at = 0u; at < job.influences; at++) {
        let influence = rt_skins[job.skin_word + index * job.influences + at];
        let weight = f32(influence >> 16);
        let joint = job.active_morphs + 3 * (influence & 0xffff);
        let rows = array(rt_pose_value(job, joint), rt_pose_value(job, joint + 1), rt_pose_value(job, joint + 2));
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

// The source may be the host's, so an index is held within its slice.
fn rt_posed_index(job: RtPoseJob, at: u32) -> u32 {
    let local = rt_shared_index(job.source_index + min(at, job.index_count - 1)) + job.source_base_vertex - job.source_vertex;
    return job.first_posed_vertex + min(local, job.vertex_count - 1);
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_pose(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) >= rt_jobs.thread_count {
        return;
    }
    let w = rt_job_of(rt_thread(id));
    let job = RtPoseJob(w[0].x, w[0].y, w[0].z, w[0].w, w[1].x, w[1].y, w[1].z, w[1].w, w[2].x, w[2].y, w[2].z, w[2].w, w[3].x);
    let index = rt_thread(id) - job.first_thread;
    var vertex = rt_shared_vertex(job.source_vertex + index);
    rt_morph(job, index, &vertex);
    rt_skin(job, index, &vertex);
    let packed = rt_pack_vertex(vertex);
    let first = 3 * (job.target_vertex + index);
    rt_posed_out[first] = vec4u(bitcast<vec3u>(packed.position), packed.tangent);
    rt_posed_out[first + 1] = vec4u(packed.normal, packed.color);
    rt_posed_out[first + 2] = bitcast<vec4u>(vec4f(packed.uv, packed.second_uv));

    for (var at = 4 * index; at < job.index_count; at += 4 * job.vertex_count) {
        let four = vec4u(rt_posed_index(job, at), rt_posed_index(job, at + 1), rt_posed_index(job, at + 2), rt_posed_index(job, at + 3));
        rt_posed_out[(job.target_index + at) / 4] = four;
    }
}
