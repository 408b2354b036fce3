// Where one level of a texture lies in the atlas.

struct RtAtlasPlace {
    corner: vec2u,
    size: vec2u,
    layer: u32,
    encoding: u32,
    // Of the whole texture.
    levels: u32,
}

fn rt_unpack_place(words: vec4u) -> RtAtlasPlace {
    return RtAtlasPlace(vec2u(words.x & 0xffff, words.x >> 16), vec2u(words.y & 0xffff, words.y >> 16), words.z, words.w & 0xffff, words.w >> 16);
}
