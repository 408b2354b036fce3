// A vertex, its packed form, and what a model matrix does to one.

#import generated/limits
#import math

// A zero normal or tangent is absent.
struct RtVertex {
    position: vec3f,
    normal: vec3f,
    tangent: vec4f,
    color: vec4f,
    uv: vec2f,
    second_uv: vec2f,
}

struct RtPackedVertex {
    position: vec3f,
    tangent: u32,
    normal: vec2u,
    color: vec2u,
    uv: vec2f,
    second_uv: vec2f,
}

fn rt_plain_vertex(position: vec3f) -> RtVertex {
    return RtVertex(position, vec3f(), vec4f(), vec4f(1), vec2f(), vec2f());
}

fn rt_pack_vertex(vertex: RtVertex) -> RtPackedVertex {
    let limit = f32(RT_MAX_COORDINATE);
    let normal = rt_unit(rt_sane(vec4f(vertex.normal, 0), 1e38).xyz);
    let tangent = rt_sane(vertex.tangent, 1e38);
    let color = max(rt_sane(vertex.color, 65504), vec4f());
    let uvs = rt_sane(vec4f(vertex.uv, vertex.second_uv), limit);
    return RtPackedVertex(
        rt_sane(vec4f(vertex.position, 0), limit).xyz,
        pack4x8snorm(vec4f(rt_unit(tangent.xyz), tangent.w)),
        vec2u(pack2x16snorm(normal.xy), pack2x16snorm(vec2f(normal.z, 0))),
        rt_pack_halves(color),
        uvs.xy,
        uvs.zw,
    );
}

fn rt_unpack_vertex(packed: RtPackedVertex) -> RtVertex {
    return RtVertex(
        packed.position,
        vec3f(unpack2x16snorm(packed.normal.x), unpack2x16snorm(packed.normal.y).x),
        unpack4x8snorm(packed.tangent),
        rt_unpack_halves(packed.color),
        packed.uv,
        packed.second_uv,
    );
}

// -1 if the model matrix mirrors.
fn rt_handedness(model: mat3x4f) -> f32 {
    return select(1.0, -1.0, dot(model[0].xyz, cross(model[1].xyz, model[2].xyz)) < 0);
}

// `normal * rt_normal_matrix(model)` is right under uneven and negative scale, but not of unit length.
fn rt_normal_matrix(model: mat3x4f) -> mat3x3f {
    let x = model[0].xyz;
    let y = model[1].xyz;
    let z = model[2].xyz;
    return mat3x3f(cross(y, z), cross(z, x), cross(x, y)) * rt_handedness(model);
}
