// Moves the instances of clusters by the matrices in a buffer of the host's, which may hold anything.

#import generated/kernel
#import generated/limits
#import math
#import upkeep/kernel
#import upkeep/rows

// One cluster.
struct RtGpuMoveJob {
    // Added to each translation.
    offset: vec3f,
    first_thread: u32,
    first_word: u32,
    stride_words: u32,
    // From one row of a matrix to the next, and from one column.
    row_words: u32,
    column_words: u32,
    first_run: u32,
    run_count: u32,
}

struct RtGpuMoves {
    header: RtScatterHeader,
    job_count: u32,
    // Six for each job, and then one for each run of instances that lie in consecutive rows: the
    // number of the first, and its row.
    @align(16) pairs: array<vec2u>,
}

@group(1) @binding(0) var<storage> rt_gpu_moves: RtGpuMoves;
@group(3) @binding(0) var<storage> rt_host_matrices: array<u32>;

// The rule of `Model::is_traceable`, with a margin for single precision.
fn rt_is_traceable(model: mat3x4f) -> bool {
    let axes = transpose(mat3x3f(model[0].xyz, model[1].xyz, model[2].xyz));
    let directions = mat3x3f(rt_unit(axes[0]), rt_unit(axes[1]), rt_unit(axes[2]));
    let farthest = rt_max3(abs(vec3f(model[0].w, model[1].w, model[2].w)));
    return abs(determinant(directions)) > 2e-6 && abs(determinant(axes)) > 1e-30 && farthest <= f32(RT_MAX_COORDINATE);
}

fn rt_host_model(instance: u32, job: RtGpuMoveJob) -> mat3x4f {
    var model: mat3x4f;
    for (var row = 0u; row < 3; row++) {
        let at = job.first_word + instance * job.stride_words + row * job.row_words + vec4u(0, 1, 2, 3) * job.column_words;
        let bits = vec4u(rt_host_matrices[at.x], rt_host_matrices[at.y], rt_host_matrices[at.z], rt_host_matrices[at.w]);
        // Bits are compared, as a compiler may assume that there is no NaN.
        if any((bits & vec4u(0x7fffffff)) > vec4u(bitcast<u32>(f32(RT_MAX_COORDINATE)))) {
            return RT_PARKED;
        }
        model[row] = bitcast<vec4f>(bits) + vec4f(0, 0, 0, job.offset[row]);
    }
    if rt_is_traceable(model) {
        return model;
    }
    return RT_PARKED;
}

// Of `count` records of `size` pairs from `first` on, the last whose key is at most `value`. The key
// is word `key` of a record. Returns the record's first pair.
fn rt_find_record(first: u32, count: u32, size: u32, key: u32, value: u32) -> u32 {
    var low = 0u;
    var high = count;
    while high - low > 1 {
        let middle = (low + high) / 2;
        if rt_gpu_moves.pairs[first + middle * size + key / 2][key % 2] <= value {
            low = middle;
        } else {
            high = middle;
        }
    }
    return first + low * size;
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_gpu_moves(@builtin(global_invocation_id) id: vec3u) {
    let header = rt_gpu_moves.header;
    if rt_thread(id) >= header.count {
        return;
    }
    let at = rt_find_record(0, rt_gpu_moves.job_count, 6, 3, rt_thread(id));
    let head = vec4u(rt_gpu_moves.pairs[at], rt_gpu_moves.pairs[at + 1]);
    let words = vec4u(rt_gpu_moves.pairs[at + 2], rt_gpu_moves.pairs[at + 3]);
    let runs = rt_gpu_moves.pairs[at + 4];
    let job = RtGpuMoveJob(bitcast<vec3f>(head.xyz), head.w, words.x, words.y, words.z, words.w, runs.x, runs.y);
    let instance = rt_thread(id) - job.first_thread;
    let run = rt_gpu_moves.pairs[rt_find_record(6 * rt_gpu_moves.job_count + job.first_run, job.run_count, 1, 0, instance)];
    let row = run.y + instance - run.x;

    rt_set_model(row, rt_host_model(instance, job), header);
    // A row that is not traced has an index that is now another's, or no one's.
    if rt_tlas_index(row) < header.capacity {
        let tail = rt_instances[header.first_instance + rt_tlas_index(row)].tail;
        if extractBits(tail.x, 0, 24) == row {
            rt_write_instance(row, tail, true, header);
        }
    }
}
