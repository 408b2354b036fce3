// Puts changed rows in their places in the entry table and the back end's instances, and
// records how each has moved.

#import generated/instance_forms
#import generated/kernel
#import math
#import upkeep/kernel

struct RtScatterHeader {
    origin_shift: vec3f,
    frame: u32,
    count: u32,
    instance_form: u32,
    // Where TLAS index 0 is in `rt_instances`.
    first_instance: u32,
}

// Rust's `RtGeomEntry`, which is only copied here.
struct RtPackedEntry {
    model: mat3x4f,
    fields: array<u32, 10>,
    pose_offset: u32,
    previous_pose_offset: u32,
}

// The same memory as WGSL's `RtGeomEntry`.
struct RtRow {
    entry: RtPackedEntry,
    motion: array<vec2u, 3>,
    motion_frame: u32,
    tlas_index: u32,
}

struct RtSlide {
    translation: vec3f,
    row: u32,
}

// A matrix would pad it.
struct RtRetransform {
    model: array<f32, 12>,
    row: u32,
}

struct RtRowWrite {
    entry: RtPackedEntry,
    instance_tail: vec4u,
    row: u32,
    tlas_index: u32,
    was_traced: u32,
}

struct RtSlides {
    header: RtScatterHeader,
    records: array<RtSlide>,
}

struct RtRetransforms {
    header: RtScatterHeader,
    records: array<RtRetransform>,
}

struct RtRowWrites {
    header: RtScatterHeader,
    records: array<RtRowWrite>,
}

// As Vulkan and DXR lay it out. For our own trees, see `rt_instance_address`.
struct RtInstance {
    transform: mat3x4f,
    tail: vec4u,
}

@group(1) @binding(0) var<storage> rt_slides: RtSlides;
@group(1) @binding(0) var<storage> rt_retransforms: RtRetransforms;
@group(1) @binding(0) var<storage> rt_writes: RtRowWrites;
@group(1) @binding(1) var<storage, read_write> rt_rows: array<RtRow>;
@group(1) @binding(2) var<storage, read_write> rt_instances: array<RtInstance>;

// Call it before the row takes `model`. A row that is moved and then written in one frame gets the
// same model twice, and the second call changes nothing.
fn rt_record_motion(row: u32, model: mat3x4f, header: RtScatterHeader) {
    if rt_rows[row].motion_frame != header.frame {
        var previous = rt_rows[row].entry.model;
        previous[0].w -= header.origin_shift.x;
        previous[1].w -= header.origin_shift.y;
        previous[2].w -= header.origin_shift.z;
        let change = previous - model;
        rt_rows[row].motion = array(rt_pack_halves(change[0]), rt_pack_halves(change[1]), rt_pack_halves(change[2]));
        rt_rows[row].motion_frame = header.frame;
    }
}

fn rt_instance_transform(model: mat3x4f, header: RtScatterHeader) -> mat3x4f {
    if header.instance_form != RT_INVERSE_INSTANCES {
        return model;
    }
    let axes = transpose(mat3x3f(model[0].xyz, model[1].xyz, model[2].xyz));
    let rows = mat3x3f(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1])) * (1 / determinant(axes));
    return mat3x4f(vec4f(rows[0], model[0].w), vec4f(rows[1], model[1].w), vec4f(rows[2], model[2].w));
}

fn rt_move_row(row: u32, model: mat3x4f, header: RtScatterHeader) {
    rt_record_motion(row, model, header);
    rt_rows[row].entry.model = model;
    rt_rows[row].entry.previous_pose_offset = rt_rows[row].entry.pose_offset;
    if header.instance_form != RT_NO_INSTANCES {
        rt_instances[header.first_instance + rt_rows[row].tlas_index].transform = rt_instance_transform(model, header);
    }
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_slides(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) < rt_slides.header.count {
        let slide = rt_slides.records[rt_thread(id)];
        let m = rt_rows[slide.row].entry.model;
        let t = slide.translation;
        rt_move_row(slide.row, mat3x4f(vec4f(m[0].xyz, t.x), vec4f(m[1].xyz, t.y), vec4f(m[2].xyz, t.z)), rt_slides.header);
    }
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_retransforms(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) < rt_retransforms.header.count {
        let record = rt_retransforms.records[rt_thread(id)];
        let m = record.model;
        let model = mat3x4f(m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11]);
        rt_move_row(record.row, model, rt_retransforms.header);
    }
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_rows(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) >= rt_writes.header.count {
        return;
    }
    let record = rt_writes.records[rt_thread(id)];
    if record.was_traced != 0 {
        rt_record_motion(record.row, record.entry.model, rt_writes.header);
    } else {
        rt_rows[record.row].motion_frame = 0;
    }
    rt_rows[record.row].entry = record.entry;
    rt_rows[record.row].tlas_index = record.tlas_index;
    let header = rt_writes.header;
    if header.instance_form != RT_NO_INSTANCES {
        rt_instances[header.first_instance + record.tlas_index] = RtInstance(rt_instance_transform(record.entry.model, header), record.instance_tail);
    }
}
