// Copies a mesh into the pool through the host's `decode`. A thread takes one vertex and one triangle.

struct RtDecodeOrders {
    parameters: vec4f,
    source_word: u32,
    source_words: u32,
    vertex_offset: u32,
    vertex_count: u32,
    index_byte: u32,
    index_bytes: u32,
    index_offset: u32,
    index_count: u32,
    is_quads: u32,
}

@group(0) @binding(0) var<storage> rt_orders: RtDecodeOrders;
@group(0) @binding(1) var<storage> rt_source_vertices: array<u32>;
@group(0) @binding(2) var<storage> rt_source_indices: array<u32>;
@group(0) @binding(3) var<storage, read_write> rt_pool_vertices: array<RtPackedVertex>;
@group(0) @binding(4) var<storage, read_write> rt_pool_indices: array<u32>;

// A word of the host's range.
fn rt_source(word: u32) -> u32 {
    return rt_source_vertices[rt_orders.source_word + min(word, rt_orders.source_words - 1)];
}

fn rt_source_index(at: u32) -> u32 {
    if rt_orders.index_bytes != 0 {
        let byte = rt_orders.index_byte + at * rt_orders.index_bytes;
        return extractBits(rt_source_indices[byte / 4], byte % 4 * 8, rt_orders.index_bytes * 8);
    }
    return select(at, at / 6 * 4 + array(0u, 1u, 2u, 0u, 2u, 3u)[at % 6], rt_orders.is_quads != 0);
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_decode(@builtin(global_invocation_id) id: vec3u) {
    let item = rt_thread(id);
    if item < rt_orders.vertex_count {
        rt_pool_vertices[rt_orders.vertex_offset + item] = rt_pack_vertex(decode(item, rt_orders.parameters));
    }
    if item < rt_orders.index_count / 3 {
        var corners = vec3u(rt_source_index(3 * item), rt_source_index(3 * item + 1), rt_source_index(3 * item + 2));
        if any(corners >= vec3u(rt_orders.vertex_count)) {
            corners = vec3u();
        }
        for (var corner = 0u; corner < 3; corner++) {
            rt_pool_indices[rt_orders.index_offset + 3 * item + corner] = rt_orders.vertex_offset + corners[corner];
        }
    }
}
