// Reads the shared buffers when they are the scene's own pool.

alias RtVertexElement = RtPackedVertex;

fn rt_shared_vertex(index: u32) -> RtVertex {
    return rt_unpack_vertex(rt_vertices[index]);
}

fn rt_shared_index(at: u32) -> u32 {
    return rt_indices[at];
}
