// A list of jobs of any size, for kernels that run all of them in one dispatch.

struct RtJobs {
    job_count: u32,
    thread_count: u32,
    // Four for each job, beginning with a key that rises, as a rule its first thread; and then whatever else the kernel needs.
    words: array<vec4u>,
}

@group(1) @binding(0) var<storage> rt_jobs: RtJobs;

fn rt_job_of(thread: u32) -> array<vec4u, 4> {
    var low = 0u;
    var high = rt_jobs.job_count;
    while high - low > 1 {
        let middle = (low + high) / 2;
        if rt_jobs.words[4 * middle].x <= thread {
            low = middle;
        } else {
            high = middle;
        }
    }
    return array(rt_jobs.words[4 * low], rt_jobs.words[4 * low + 1], rt_jobs.words[4 * low + 2], rt_jobs.words[4 * low + 3]);
}
