// The guide buffer: the surface that each pixel shows, as the classify pass packs it.

#import generated/pass
#import math
#import reflect/view

@group(RT_PASS_GROUP) @binding(12) var rt_guide: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(13) var rt_previous_guide: texture_2d<u32>;

struct RtGuide {
    position: vec3f,
    normal: vec3f,
    roughness: f32,
    reflects: bool,
    // Whether it has a ray in this frame.
    is_traced: bool,
}

// The depth; then 11 + 11 bits of normal, 9 of roughness, and 1 for `is_traced`.
const RT_NO_REFLECTION = vec2u(0, 511 << 22);
const RT_TRACED = 1u << 31;

fn rt_pack_guide(depth: f32, octahedral: vec2f, roughness: f32) -> vec2u {
    let normal = vec2u(round(octahedral * 1023) + 1023);
    return vec2u(bitcast<u32>(depth), normal.x | (normal.y << 11) | (u32(round(roughness * 510)) << 22));
}

fn rt_guide_octahedral(packed: vec2u) -> vec2f {
    return (vec2f(vec2u(packed.y, packed.y >> 11) & vec2u(2047)) - 1023) / 1023;
}

fn rt_unpack_guide(packed: vec2u, pixel: vec2i, relative_from_pixel: mat4x4f) -> RtGuide {
    let position = rt_perspective_divide(relative_from_pixel * vec4f(vec2f(pixel), bitcast<f32>(packed.x), 1));
    let roughness = (packed.y >> 22) & 511;
    let normal = rt_from_octahedral(rt_guide_octahedral(packed));
    return RtGuide(position, normal, f32(roughness) / 510, roughness != 511, packed.y >= RT_TRACED);
}

// Nothing reflects outside a viewport of this size.
fn rt_load_guide(guides: texture_2d<u32>, size: vec2i, pixel: vec2i, relative_from_pixel: mat4x4f) -> RtGuide {
    let packed = rt_join_words(textureLoad(guides, clamp(pixel, vec2i(), size - 1), 0));
    return rt_unpack_guide(select(RT_NO_REFLECTION, packed, all(vec2u(pixel) < vec2u(size))), pixel, relative_from_pixel);
}

fn rt_guide_at(pixel: vec2i) -> RtGuide {
    return rt_load_guide(rt_guide, rt_view.size, pixel, rt_view.relative_from_pixel);
}
