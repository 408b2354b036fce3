// Reads the deformed buffer, which holds both the vertices and the indices of posed geometry.

#import generated/group
#import geometry/vertex

@group(RT_GROUP) @binding(4) var<storage> rt_posed: array<vec4u>;

fn rt_posed_vertex(index: u32) -> RtVertex {
    let a = rt_posed[3 * index];
    let b = rt_posed[3 * index + 1];
    let c = bitcast<vec4f>(rt_posed[3 * index + 2]);
    return rt_unpack_vertex(RtPackedVertex(bitcast<vec3f>(a.xyz), a.w, b.xy, b.zw, c.xy, c.zw));
}

fn rt_posed_vertex_index(at: u32) -> u32 {
    return rt_posed[at / 4][at % 4];
}
