// Stands in for textures.wgsl on a device without texture arrays.
fn rt_sample_map(index: u32, material: u32, which: u32, uvs: vec4f, footprints: mat2x4f, neutral: vec4f) -> vec4f {
    return neutral;
}
