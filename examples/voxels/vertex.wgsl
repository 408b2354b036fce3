// The engine's packed vertex, which its rasteriser and the crate's decoder both unpack.

struct Corner {
    position: vec3f,
    face: u32,
    tile: u32,
    light: f32,
}

fn unpack_corner(word: u32) -> Corner {
    let position = vec3f(vec3u(word, word >> 5, word >> 10) & vec3u(31));
    return Corner(position, (word >> 15) & 7, (word >> 18) & 7, 1 - 0.22 * f32(word >> 21));
}

fn face_normal(face: u32) -> vec3f {
    return vec3f(vec3u(face % 3) == vec3u(0, 1, 2)) * select(-1.0, 1.0, face >= 3);
}

// Where a point lies on its face, in blocks.
fn face_uv(position: vec3f, face: u32) -> vec2f {
    return vec2f(position[(face + 1) % 3], position[(face + 2) % 3]);
}
