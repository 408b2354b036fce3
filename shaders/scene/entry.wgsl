// One row for each object and each cluster instance. The Rust type documents the fields.
struct RtGeomEntry {
    // Applied as `vec4f(position, 1) * model`.
    model: mat3x4f,
    index_offset: u32,
    index_count: u32,
    base_vertex: u32,
    material_index: u32,
    base_color_index: u32,
    normal_index: u32,
    metallic_roughness_index: u32,
    emissive_index: u32,
    flags: u32,
    user: u32,
    pose_offset: u32,
    previous_pose_offset: u32,
}

// Where a row was before it changed in `frame`, relative to that frame's origin.
struct RtMotion {
    previous_model: mat3x4f,
    frame: u32,
}
