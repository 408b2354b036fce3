// The engine's own passes.

@group(0) @binding(0) var<storage> vertices: array<u32>;

struct Fragment {
    @builtin(position) clip: vec4f,
    // At the centroid, so that no sample reads a neighbouring tile.
    @location(0) @interpolate(perspective, centroid) position: vec3f,
    @location(1) @interpolate(perspective, centroid) light: f32,
    @location(2) @interpolate(flat) face: u32,
    @location(3) @interpolate(flat) tile: u32,
}

struct Shaded {
    @location(0) radiance: vec4f,
    @location(1) block: vec4f,
}

fn quad_corner(index: u32) -> u32 {
    return array(0u, 1u, 2u, 0u, 2u, 3u)[index % 6];
}

@vertex
fn chunk_corner(@builtin(vertex_index) index: u32, @builtin(instance_index) chunk: u32) -> Fragment {
    let corner = unpack_corner(vertices[index / 6 * 4 + quad_corner(index)]);
    let position = corner.position + vec3f(vec3u(chunk % CHUNKS, 0, chunk / CHUNKS) * CHUNK);
    return Fragment(frame.clip_from_world * vec4f(position, 1), position, corner.light, corner.face, corner.tile);
}

@vertex
fn sea_corner(@builtin(vertex_index) index: u32) -> Fragment {
    let around = 1.5708 * f32(quad_corner(index));
    let position = vec3f(3000 * sin(around), 0.4, 3000 * cos(around));
    return Fragment(frame.clip_from_world * vec4f(position, 1), position, 1, 4, WATER);
}

@fragment
fn block(in: Fragment) -> Shaded {
    let texel = atlas_texel(in.tile, face_uv(in.position, in.face));
    if texel.a < 0.5 {
        discard;
    }
    let normal = ripple(in.position);
    let radiance = lit(in.tile, texel.rgb, face_normal(in.face), in.light);
    return Shaded(vec4f(radiance, 1), vec4f(vec2f(vec2u(in.face, in.tile)) / 255, 20 * normal.xz / normal.y + 0.5));
}

@vertex
fn backdrop(@builtin(vertex_index) index: u32) -> Fragment {
    let clip = vec4f(vec2f(vec2u(index & 1, index >> 1)) * 4 - 1, 0, 1);
    return Fragment(clip, (frame.world_from_clip * clip).xyz, 1, 0, 0);
}

@fragment
fn open_sky(in: Fragment) -> @location(0) vec4f {
    return vec4f(sky(normalize(in.position)), 1);
}
