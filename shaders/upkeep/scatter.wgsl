// Puts changed rows in their places in the entry table and the native builder's instances, and
// remembers where each row was.

struct RtScatterHeader {
    origin_shift: vec3f,
    frame: u32,
    count: u32,
    writes_instances: u32,
}

// Vectors and matrices would pad these two.
struct RtSlideOrder {
    translation: array<f32, 3>,
    row: u32,
    place: u32,
}

struct RtMoveOrder {
    model: array<vec2f, 6>,
    row: u32,
    place: u32,
}

struct RtRowOrder {
    entry: RtGeomEntry,
    instance_tail: vec4u,
    row: u32,
    place: u32,
    has_past: u32,
}

struct RtSlideOrders {
    header: RtScatterHeader,
    orders: array<RtSlideOrder>,
}

struct RtMoveOrders {
    header: RtScatterHeader,
    orders: array<RtMoveOrder>,
}

struct RtRowOrders {
    header: RtScatterHeader,
    orders: array<RtRowOrder>,
}

// As Vulkan and DXR lay it out.
struct RtInstance {
    transform: mat3x4f,
    tail: vec4u,
}

@group(0) @binding(0) var<storage> slides: RtSlideOrders;
@group(0) @binding(0) var<storage> moves: RtMoveOrders;
@group(0) @binding(0) var<storage> rows: RtRowOrders;
@group(0) @binding(1) var<storage, read_write> entries: array<RtGeomEntry>;
@group(0) @binding(2) var<storage, read_write> motions: array<RtMotion>;
@group(0) @binding(3) var<storage, read_write> instances: array<RtInstance>;

// A row may be moved and then rewritten in one frame; the first of the two knows its past.
fn remember(row: u32, header: RtScatterHeader) {
    if motions[row].frame != header.frame {
        var previous = entries[row].model;
        previous[0].w -= header.origin_shift.x;
        previous[1].w -= header.origin_shift.y;
        previous[2].w -= header.origin_shift.z;
        motions[row] = RtMotion(previous, header.frame);
    }
}

fn move_row(row: u32, place: u32, model: mat3x4f, header: RtScatterHeader) {
    remember(row, header);
    entries[row].model = model;
    entries[row].previous_pose_offset = entries[row].pose_offset;
    if header.writes_instances != 0 {
        instances[place].transform = model;
    }
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_slides(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) < slides.header.count {
        let order = slides.orders[rt_thread(id)];
        let m = entries[order.row].model;
        let t = order.translation;
        let model = mat3x4f(vec4f(m[0].xyz, t[0]), vec4f(m[1].xyz, t[1]), vec4f(m[2].xyz, t[2]));
        move_row(order.row, order.place, model, slides.header);
    }
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_moves(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) < moves.header.count {
        let order = moves.orders[rt_thread(id)];
        let m = order.model;
        let model = mat3x4f(vec4f(m[0], m[1]), vec4f(m[2], m[3]), vec4f(m[4], m[5]));
        move_row(order.row, order.place, model, moves.header);
    }
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_scatter_rows(@builtin(global_invocation_id) id: vec3u) {
    if rt_thread(id) >= rows.header.count {
        return;
    }
    let order = rows.orders[rt_thread(id)];
    if order.has_past != 0 {
        remember(order.row, rows.header);
    } else {
        motions[order.row].frame = 0;
    }
    entries[order.row] = order.entry;
    if rows.header.writes_instances != 0 {
        instances[order.place] = RtInstance(order.entry.model, order.instance_tail);
    }
}
