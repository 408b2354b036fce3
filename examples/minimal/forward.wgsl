struct Block {
    model: mat4x4f,
    base_color: vec4f,
}

@group(0) @binding(0) var<uniform> clip_from_world: mat4x4f;
@group(0) @binding(1) var<uniform> blocks: array<Block, 4>;
// A position and a normal for each corner.
@group(0) @binding(2) var<uniform> cube: array<mat2x4f, 36>;

struct Fragment {
    @builtin(position) clip: vec4f,
    @location(0) radiance: vec3f,
}

@vertex
fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) block: u32) -> Fragment {
    let placed = blocks[block].model * cube[corner];
    let light = SKY + 3 / 3.14159 * saturate(dot(normalize(placed[1].xyz), -SUN));
    return Fragment(clip_from_world * placed[0], blocks[block].base_color.rgb * light);
}

@fragment
fn shade(in: Fragment) -> @location(0) vec4f {
    return vec4f(in.radiance, 1);
}

@vertex
fn backdrop(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 1, 1);
}

@fragment
fn sky() -> @location(0) vec4f {
    return vec4f(SKY, 1);
}
