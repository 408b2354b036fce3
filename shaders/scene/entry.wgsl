// The entry table: one row for each object and each cluster instance.

#import generated/group

// The Rust type documents the fields up to `previous_pose_offset`. The rest are private.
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
    // Half floats: the model matrix before `motion_frame`, less the present one.
    motion: array<vec2u, 3>,
    motion_frame: u32,
    instance: u32,
}

@group(RT_GROUP) @binding(0) var<storage> rt_entries: array<RtGeomEntry>;
