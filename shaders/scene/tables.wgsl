// The small tables. They share one buffer, since WebGPU allows a shader only eight.

#import generated/cache
#import generated/group
#import sky/summary

// Offsets count `vec4u`s of `RtTables.words`, which begin with the materials.
struct RtTablesHeader {
    // For each level of the cache, the scene's origin in 256ths of a cell, modulo 2^32.
    cache_origins: array<vec4u, RT_CACHE_LEVELS>,
    ambient: vec3f,
    // Directional lights, brightest first.
    suns: u32,
    local_lights: u32,
    light_nodes: u32,
    emitter_nodes: u32,
    // A `u32` for each row below `emitter_row_end`: one more than the index of its leaf, or 0.
    emitter_leaves: u32,
    directional_count: u32,
    local_count: u32,
    emitter_count: u32,
    emitter_row_end: u32,
}

struct RtTables {
    sky: RtSkySummary,
    header: RtTablesHeader,
    words: array<vec4u>,
}

@group(RT_GROUP) @binding(1) var<storage> rt_tables: RtTables;

fn rt_table_floats(at: u32) -> vec4f {
    return bitcast<vec4f>(rt_tables.words[at]);
}
