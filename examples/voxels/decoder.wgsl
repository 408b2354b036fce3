// The tile rides in the second UVs, and the occlusion in the colour.
fn decode(vertex: u32, parameters: vec4f) -> RtVertex {
    let corner = unpack_corner(rt_source(vertex));
    var decoded = rt_plain_vertex(corner.position);
    decoded.uv = face_uv(corner.position, corner.face);
    decoded.second_uv.x = f32(corner.tile) + 0.5;
    decoded.color = vec4f(vec3f(corner.light), 1);
    return decoded;
}
