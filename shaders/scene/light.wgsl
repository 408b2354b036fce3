// The table of lights, and the tree over the local ones.

#import scene/tables

struct RtLight {
    position: vec3f,
    // Negative if it casts no shadows.
    range: f32,
    direction: vec3f,
    cone_scale: f32,
    intensity: vec3f,
    cone_offset: f32,
}

// A leaf has a count of 1, and its `first` is a local light or a glowing row. Otherwise that is the
// first of two children.
struct RtLightNode {
    low: vec3f,
    power: f32,
    high: vec3f,
    range: f32,
    first: u32,
    count: u32,
    parent: u32,
}

// Directional lights come first.
fn rt_light(index: u32) -> RtLight {
    let header = &rt_tables.header;
    let at = 3 * index + select(header.local_lights - 3 * header.directional_count, header.suns, index < header.directional_count);
    let a = rt_table_floats(at);
    let b = rt_table_floats(at + 1);
    let c = rt_table_floats(at + 2);
    return RtLight(a.xyz, a.w, b.xyz, b.w, c.xyz, c.w);
}

fn rt_light_node(index: u32) -> RtLightNode {
    return rt_load_light_node(rt_tables.header.light_nodes, index);
}

fn rt_load_light_node(tree: u32, index: u32) -> RtLightNode {
    let at = tree + 3 * index;
    let a = rt_table_floats(at);
    let b = rt_table_floats(at + 1);
    let c = rt_tables.words[at + 2];
    return RtLightNode(a.xyz, a.w, b.xyz, b.w, c.x, c.y, c.z);
}
