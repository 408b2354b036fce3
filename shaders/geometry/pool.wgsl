// Reads the shared buffers when they are the scene's own pool.

#import generated/group
#import geometry/vertex

@group(RT_GROUP) @binding(2) var<storage> rt_vertices: array<RtPackedVertex>;
@group(RT_GROUP) @binding(3) var<storage> rt_indices: array<u32>;

fn rt_shared_vertex(index: u32) -> RtVertex {
    return rt_unpack_vertex(rt_vertices[index]);
}

fn rt_shared_index(at: u32) -> u32 {
    return rt_indices[at];
}
