// How the engine shades. Its own passes and the hooks share this.

struct Frame {
    clip_from_world: mat4x4f,
    world_from_clip: mat4x4f,
    eye: vec3f,
    time: f32,
}

@group(3) @binding(0) var<uniform> frame: Frame;
@group(3) @binding(1) var atlas: texture_2d<f32>;

const TO_SUN = vec3f(0.6, 0.48, 0.64);
const WATER_F0 = vec3f(0.2);

fn atlas_texel(tile: u32, uv: vec2f) -> vec4f {
    return textureLoad(atlas, vec2u(fract(uv) * f32(TILE)) % TILE + vec2u(tile * TILE, 0), 0);
}

fn sky(direction: vec3f) -> vec3f {
    return mix(vec3f(0.1, 0.28, 0.75), vec3f(1.0, 0.8, 0.7), exp(-6 * abs(direction.y)));
}

fn lit(tile: u32, albedo: vec3f, normal: vec3f, light: f32) -> vec3f {
    let irradiance = vec3f(0.4, 0.45, 0.6) * light + vec3f(1.1, 0.9, 0.7) * saturate(dot(normal, TO_SUN));
    return albedo * select(irradiance * light * select(1, 0.3, tile == GOLD), vec3f(6), tile == LAMP);
}

fn ripple(position: vec3f) -> vec3f {
    let waves = sin(position.xz * mat2x2f(1.3, 0.9, -0.7, 2.3) + 2 * frame.time + sin(position.zx * 0.8));
    let slope = waves * 0.012 / (1 + 0.001 * dot(position - frame.eye, position - frame.eye));
    return normalize(vec3f(slope.x, 1, slope.y));
}
