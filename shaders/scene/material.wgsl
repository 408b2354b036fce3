// The material table.

#import scene/tables

struct RtMaterial {
    base_color: vec4f,
    emissive: vec3f,
    metallic: f32,
    roughness: f32,
    specular: f32,
    transmission: f32,
    normal_scale: f32,
    alpha_cutoff: f32,
    flags: u32,
    clearcoat: f32,
    clearcoat_roughness: f32,
    specular_color: vec3f,
    clearcoat_index: u32,
}

// How to sample a texture.
struct RtMap {
    linear: mat2x2f,
    offset: vec2f,
    wrap: u32,
    flags: u32,
}

// A material takes five `vec4u`s, and then two for each map in this order.
const RT_MATERIAL_WORDS = 15u;
const RT_BASE_COLOR_MAP = 0u;
const RT_NORMAL_MAP = 1u;
const RT_METALLIC_ROUGHNESS_MAP = 2u;
const RT_EMISSIVE_MAP = 3u;
const RT_CLEARCOAT_MAP = 4u;

fn rt_material(index: u32) -> RtMaterial {
    let at = RT_MATERIAL_WORDS * index;
    let b = rt_table_floats(at + 1);
    let c = rt_table_floats(at + 2);
    let d = rt_tables.words[at + 3];
    let e = rt_tables.words[at + 4];
    return RtMaterial(rt_table_floats(at), b.rgb, b.a, c.x, c.y, c.z, c.w, bitcast<f32>(d.x), d.y, bitcast<f32>(d.z), bitcast<f32>(d.w), bitcast<vec3f>(e.xyz), e.w);
}

fn rt_map(material: u32, map: u32) -> RtMap {
    let at = RT_MATERIAL_WORDS * material + 5 + 2 * map;
    let linear = rt_table_floats(at);
    let rest = rt_tables.words[at + 1];
    return RtMap(mat2x2f(linear.xy, linear.zw), bitcast<vec2f>(rest.xy), rest.z, rest.w);
}
