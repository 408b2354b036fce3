// Gathers part of a pool without its holes, one thread a word.

#import generated/kernel
#import upkeep/jobs
#import upkeep/kernel

@group(1) @binding(1) var<storage> rt_pool: array<u32>;
@group(1) @binding(2) var<storage, read_write> rt_packed: array<u32>;

// A job is its first thread, the word that that reads, and what to take from each value.
@compute @workgroup_size(KERNEL_WIDTH)
fn rt_repack(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) < rt_jobs.thread_count {
        let job = rt_job_of(rt_thread(id))[0];
        rt_packed[rt_thread(id)] = rt_pool[job.y + rt_thread(id) - job.x] - job.z;
    }
}
