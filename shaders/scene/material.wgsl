// The material table's rows.

struct RtMap {
    linear: mat2x2f,
    offset: vec2f,
    wrap: u32,
    flags: u32,
}

struct RtMaterial {
    base_color: vec4f,
    emissive: vec3f,
    metallic: f32,
    roughness: f32,
    specular: f32,
    transmission: f32,
    normal_scale: f32,
    alpha_cutoff: f32,
    @size(12) is_blended: u32,
    // Base colour, normal, metallic-roughness and emissive.
    maps: array<RtMap, 4>,
}
