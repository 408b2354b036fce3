// Writing to the entry table and the back end's instances, with a record of how each row has moved.

#import generated/rows
#import math

struct RtScatterHeader {
    origin_shift: vec3f,
    frame: u32,
    count: u32,
    instance_form: u32,
    // Where TLAS index 0 is in `rt_instances`, and how many there is room for.
    first_instance: u32,
    capacity: u32,
}

// Rust's `RtGeomEntry`. The fields that are only copied here have no names.
struct RtPackedEntry {
    model: mat3x4f,
    index_offset: u32,
    before_normal: array<u32, 4>,
    normal_index: u32,
    after_normal: array<u32, 4>,
    pose_offset: u32,
    previous_pose_offset: u32,
}

// The same memory as WGSL's `RtGeomEntry`.
struct RtRow {
    entry: RtPackedEntry,
    motion: array<vec2u, 3>,
    motion_frame: u32,
    // Its TLAS index in 24 bits, under its mask. Out of date while the row is not traced.
    instance: u32,
}

// As Vulkan and DXR lay it out. For our own trees, see `rt_instance_address`.
struct RtInstance {
    transform: mat3x4f,
    // In either layout, its first 24 bits are the row.
    tail: vec4u,
}

@group(1) @binding(1) var<storage, read_write> rt_rows: array<RtRow>;
@group(1) @binding(2) var<storage, read_write> rt_instances: array<RtInstance>;

// The model of a row whose own cannot be traced: a speck, off the lines that rays tend to follow.
const RT_PARKED = mat3x4f(1e-9, 0, 0, 0.3183, 0, 1e-9, 0, -0.5772, 0, 0, 1e-9, 0.6931);

fn rt_is_parked(model: mat3x4f) -> bool {
    return all(model[0] == RT_PARKED[0]);
}

fn rt_tlas_index(row: u32) -> u32 {
    return extractBits(rt_rows[row].instance, 0, 24);
}

// A row that is moved and then written in one frame gets the same model twice, and keeps the motion
// of the first call.
fn rt_set_model(row: u32, model: mat3x4f, header: RtScatterHeader) {
    if rt_rows[row].motion_frame != header.frame {
        var previous = rt_rows[row].entry.model;
        let is_continuous = !rt_is_parked(previous) && !rt_is_parked(model);
        previous[0].w -= header.origin_shift.x;
        previous[1].w -= header.origin_shift.y;
        previous[2].w -= header.origin_shift.z;
        let change = (previous - model) * f32(is_continuous);
        rt_rows[row].motion = array(rt_pack_halves(change[0]), rt_pack_halves(change[1]), rt_pack_halves(change[2]));
        rt_rows[row].motion_frame = header.frame;
    }
    rt_rows[row].entry.model = model;
    rt_rows[row].entry.previous_pose_offset = rt_rows[row].entry.pose_offset;
}

fn rt_instance_transform(model: mat3x4f, header: RtScatterHeader) -> mat3x4f {
    if header.instance_form != RT_INVERSE_INSTANCES {
        return model;
    }
    let axes = transpose(mat3x3f(model[0].xyz, model[1].xyz, model[2].xyz));
    let rows = mat3x3f(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1])) * (1 / determinant(axes));
    return mat3x4f(vec4f(rows[0], model[0].w), vec4f(rows[1], model[1].w), vec4f(rows[2], model[2].w));
}

// Writes a traced row's instance whole. If its model comes from the GPU, that may be parked.
fn rt_write_instance(row: u32, given_tail: vec4u, is_placed_on_gpu: bool, header: RtScatterHeader) {
    let model = rt_rows[row].entry.model;
    let mask = select(rt_rows[row].instance >> 24, RT_UNSEEN_MASK, is_placed_on_gpu && rt_is_parked(model));
    var tail = given_tail;
    if header.instance_form == RT_INVERSE_INSTANCES {
        tail.y = insertBits(tail.y, mask, 0, 8);
    } else {
        tail.x = insertBits(tail.x, mask, 24, 8);
    }
    rt_instances[header.first_instance + rt_tlas_index(row)] = RtInstance(rt_instance_transform(model, header), tail);
}
