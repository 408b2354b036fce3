@group(0) @binding(0) var radiance: texture_2d<f32>;

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) @interpolate(flat) exposure: f32,
}

// The instance number carries the exposure, in 65,536ths.
@vertex
fn cover(@builtin(vertex_index) corner: u32, @builtin(instance_index) exposure: u32) -> Corner {
    return Corner(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1), f32(exposure) / 65536);
}

// Narkowicz's fit of the ACES curve.
@fragment
fn tonemap(in: Corner) -> @location(0) vec4f {
    let x = textureLoad(radiance, vec2i(in.clip.xy), 0).rgb * in.exposure * 0.7;
    return vec4f(saturate(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)), 1);
}
