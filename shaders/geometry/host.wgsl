// Reads the shared buffers when they are the host's. The layout is constant, so the branches fold away.

#import generated/group
#import generated/host_attributes
#import generated/host_layout
#import geometry/vertex

@group(RT_GROUP) @binding(2) var<storage> rt_vertices: array<u32>;
@group(RT_GROUP) @binding(3) var<storage> rt_indices: array<u32>;

// An absent attribute has a count of 0.
struct RtAttribute {
    offset: u32,
    kind: u32,
    bytes: u32,
    count: u32,
}

fn rt_component(vertex: u32, format: RtAttribute, at: u32, absent: f32) -> f32 {
    if at >= format.count {
        return absent;
    }
    let byte = format.offset + at * format.bytes;
    let word = rt_vertices[vertex * (RT_HOST_STRIDE / 4) + byte / 4];
    let width = 8 * format.bytes;
    let bits = extractBits(word, byte % 4 * 8, width);
    let with_sign = f32(extractBits(bitcast<i32>(word), byte % 4 * 8, width));
    let largest = 0xffffffffu >> (32 - width);
    switch format.kind {
        case RT_FLOAT: { return select(bitcast<f32>(bits), unpack2x16float(bits).x, width == 16); }
        case RT_UNORM: { return f32(bits) / f32(largest); }
        case RT_SNORM: { return max(with_sign / f32(largest / 2), -1); }
        case RT_UINT: { return f32(bits); }
        default: { return with_sign; }
    }
}

fn rt_attribute(vertex: u32, format: RtAttribute, absent: vec4f) -> vec4f {
    return vec4f(
        rt_component(vertex, format, 0, absent.x),
        rt_component(vertex, format, 1, absent.y),
        rt_component(vertex, format, 2, absent.z),
        rt_component(vertex, format, 3, absent.w),
    );
}

fn rt_shared_vertex(index: u32) -> RtVertex {
    return RtVertex(
        rt_attribute(index, RtAttribute(0, RT_FLOAT, 4, 3), vec4f()).xyz,
        rt_attribute(index, RT_HOST_NORMAL, vec4f()).xyz,
        rt_attribute(index, RT_HOST_TANGENT, vec4f(0, 0, 0, 1)),
        rt_attribute(index, RT_HOST_COLOR, vec4f(1)),
        rt_attribute(index, RT_HOST_UV, vec4f()).xy,
        rt_attribute(index, RT_HOST_SECOND_UV, vec4f()).xy,
    );
}

fn rt_shared_index(at: u32) -> u32 {
    let byte = at * RT_HOST_INDEX_BYTES;
    return extractBits(rt_indices[byte / 4], byte % 4 * 8, 8 * RT_HOST_INDEX_BYTES);
}
