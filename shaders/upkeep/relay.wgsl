// Copies many ranges of one buffer to another, one thread a word.

#import generated/kernel
#import upkeep/jobs
#import upkeep/kernel

@group(1) @binding(1) var<storage> rt_from: array<u32>;
@group(1) @binding(2) var<storage, read_write> rt_to: array<u32>;

// A job is its first thread, its first source and destination words, and a value to subtract from each word.
@compute @workgroup_size(KERNEL_WIDTH)
fn rt_copy_ranges(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) < rt_jobs.thread_count {
        let job = rt_job_of(rt_thread(id))[0];
        let word = rt_thread(id) - job.x;
        rt_to[job.z + word] = rt_from[job.y + word] - job.w;
    }
}
