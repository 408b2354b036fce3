// The scene's bind group. The tracers declare the TLAS at 9, and textures.wgsl the pool at 13.

struct RtLight {
    position: vec3f,
    range: f32,
    direction: vec3f,
    cone_scale: f32,
    intensity: vec3f,
    cone_offset: f32,
}

struct RtLighting {
    irradiance: array<vec4f, 9>,
    directional_count: u32,
    @size(44) local_count: u32,
    // Directional lights come first, brightest first.
    lights: array<RtLight>,
}

// A leaf has a count, and `first` is a light; otherwise `first` is the first of two children.
struct RtLightNode {
    low: vec3f,
    power: f32,
    high: vec3f,
    range: f32,
    first: u32,
    count: u32,
}

@group(RT_GROUP) @binding(0) var<storage> rt_entries: array<RtGeomEntry>;
@group(RT_GROUP) @binding(1) var<storage> rt_motions: array<RtMotion>;
@group(RT_GROUP) @binding(2) var<storage> rt_materials: array<RtMaterial>;
@group(RT_GROUP) @binding(3) var<storage> rt_lighting: RtLighting;
@group(RT_GROUP) @binding(4) var<storage> rt_light_nodes: array<RtLightNode>;
@group(RT_GROUP) @binding(5) var<storage> rt_vertices: array<RtVertexElement>;
@group(RT_GROUP) @binding(6) var<storage> rt_indices: array<u32>;
@group(RT_GROUP) @binding(7) var<storage> rt_posed_vertices: array<RtPackedVertex>;
@group(RT_GROUP) @binding(8) var<storage> rt_posed_indices: array<u32>;
@group(RT_GROUP) @binding(10) var rt_sampler: sampler;
@group(RT_GROUP) @binding(11) var rt_sky: texture_2d<f32>;
@group(RT_GROUP) @binding(12) var rt_brdf_table: texture_2d<f32>;
