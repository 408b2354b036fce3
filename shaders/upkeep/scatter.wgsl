// Puts changed rows in their places in the entry table and the back end's instances.

#import generated/kernel
#import generated/rows
#import upkeep/gpu_moves
#import upkeep/jobs
#import upkeep/kernel
#import upkeep/rows

// A matrix would pad it.
struct RtMove {
    model: array<f32, 12>,
    row: u32,
}

struct RtRowWrite {
    entry: RtPackedEntry,
    instance_tail: vec4u,
    row: u32,
    instance: u32,
    was_traced: u32,
    // The row then keeps the model that it has.
    is_placed_on_gpu: u32,
}

struct RtMoves {
    header: RtScatterHeader,
    records: array<RtMove>,
}

struct RtRowWrites {
    header: RtScatterHeader,
    records: array<RtRowWrite>,
}

@group(1) @binding(0) var<storage> rt_moves: RtMoves;
@group(1) @binding(0) var<storage> rt_writes: RtRowWrites;

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_moves(@builtin(global_invocation_id) id: vec3u) {
    let header = rt_moves.header;
    if rt_thread(id) < header.count {
        let record = rt_moves.records[rt_thread(id)];
        let m = record.model;
        let model = mat3x4f(m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11]);
        rt_set_model(record.row, model, header);
        if header.instance_form != RT_NO_INSTANCES {
            rt_instances[header.first_instance + rt_tlas_index(record.row)].transform = rt_instance_transform(model, header);
        }
    }
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_rows(@builtin(global_invocation_id) id: vec3u) {
    let header = rt_writes.header;
    if rt_thread(id) >= header.count {
        return;
    }
    var record = rt_writes.records[rt_thread(id)];
    if record.is_placed_on_gpu != 0 {
        record.entry.model = rt_rows[record.row].entry.model;
    }
    if record.was_traced != 0 {
        rt_set_model(record.row, record.entry.model, header);
    } else {
        rt_rows[record.row].motion_frame = 0;
    }
    rt_rows[record.row].entry = record.entry;
    rt_rows[record.row].instance = record.instance;
    if header.instance_form != RT_NO_INSTANCES {
        rt_write_instance(record.row, record.instance_tail, record.is_placed_on_gpu != 0, header);
    }
}

// Has the rows follow indices that have moved down. A job is a run of those: where it began, and how
// far it moved. The word after the jobs is the `RT_POSED` bit of the rows that it applies to.
@compute @workgroup_size(KERNEL_WIDTH)
fn rt_follow_indices(@builtin(global_invocation_id) id: vec3u) {
    let row = rt_thread(id);
    if row < rt_jobs.thread_count && (rt_rows[row].entry.normal_index & RT_POSED) == rt_jobs.words[4 * rt_jobs.job_count].x {
        rt_rows[row].entry.index_offset -= rt_job_of(rt_rows[row].entry.index_offset)[0].y;
    }
}
