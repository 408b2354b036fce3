// Copies a mesh into the pool through the host's `decode`. A thread takes one vertex and one triangle.

#import generated/kernel
#import geometry/vertex
#import host
#import upkeep/kernel

struct RtDecodeJob {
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

@group(1) @binding(0) var<uniform> rt_decode_job: RtDecodeJob;
@group(3) @binding(0) var<storage> rt_source_vertices: array<u32>;
@group(3) @binding(1) var<storage> rt_source_indices: array<u32>;
@group(1) @binding(1) var<storage, read_write> rt_pool_vertices: array<RtPackedVertex>;
@group(1) @binding(2) var<storage, read_write> rt_pool_indices: array<u32>;

// A word of the host's range.
fn rt_source(word: u32) -> u32 {
    return rt_source_vertices[rt_decode_job.source_word + min(word, rt_decode_job.source_words - 1)];
}

fn rt_source_index(at: u32) -> u32 {
    if rt_decode_job.index_bytes != 0 {
        let byte = rt_decode_job.index_byte + at * rt_decode_job.index_bytes;
        return extractBits(rt_source_indices[byte / 4], byte % 4 * 8, rt_decode_job.index_bytes * 8);
    }
    return select(at, at / 6 * 4 + array(0u, 1u, 2u, 0u, 2u, 3u)[at % 6], rt_decode_job.is_quads != 0);
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_decode(@builtin(global_invocation_id) id: vec3u) {
    let item = rt_thread(id);
    if item < rt_decode_job.vertex_count {
        rt_pool_vertices[rt_decode_job.vertex_offset + item] = rt_pack_vertex(decode(item, rt_decode_job.parameters));
    }
    if item < rt_decode_job.index_count / 3 {
        var corners = vec3u(rt_source_index(3 * item), rt_source_index(3 * item + 1), rt_source_index(3 * item + 2));
        if any(corners >= vec3u(rt_decode_job.vertex_count)) {
            corners = vec3u();
        }
        for (var corner = 0u; corner < 3; corner++) {
            rt_pool_indices[rt_decode_job.index_offset + 3 * item + corner] = rt_decode_job.vertex_offset + corners[corner];
        }
    }
}
