// The small tables. They share one buffer, since WebGPU allows a shader only eight.

#import generated/group

// Offsets count `vec4u`s of `RtTables.words`, which begin with the materials.
struct RtTablesHeader {
    // The sky's irradiance as spherical harmonics.
    irradiance: array<vec4f, 9>,
    lights: u32,
    light_nodes: u32,
    // Directional lights come first, brightest first.
    directional_count: u32,
    local_count: u32,
}

struct RtTables {
    header: RtTablesHeader,
    words: array<vec4u>,
}

@group(RT_GROUP) @binding(1) var<storage> rt_tables: RtTables;

fn rt_table_floats(at: u32) -> vec4f {
    return bitcast<vec4f>(rt_tables.words[at]);
}
