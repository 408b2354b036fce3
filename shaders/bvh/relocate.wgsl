// Has the instances follow trees that have moved down.

#import bvh/layout
#import generated/kernel
#import upkeep/jobs
#import upkeep/kernel

@group(1) @binding(1) var<storage, read_write> rt_bvh: array<vec4u>;

// A job is a run of trees: where it began, and how far it moved. The word after the jobs is the
// `RtTree` of the instances.
@compute @workgroup_size(KERNEL_WIDTH)
fn rt_relocate(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) < rt_jobs.thread_count {
        let top = rt_jobs.words[4 * rt_jobs.job_count];
        let address = rt_instance_address(RtTree(top.x, top.y), rt_thread(id)) + 3;
        let tail = rt_bvh[address];
        let run = rt_job_of(rt_node_address(RtTree(tail.z, tail.w), RT_ROOT))[0];
        rt_bvh[address] = vec4u(tail.xy, tail.zw - run.y);
    }
}
