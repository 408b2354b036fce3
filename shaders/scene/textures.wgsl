// The texture pool.

enable wgpu_binding_array;

#import generated/group
#import generated/scene
#import scene/material
#import scene/sampler

// One texel: how many of `rt_textures` this group binds. The driver does not check an index, and
// the entry table may be newer than the group.
@group(RT_GROUP) @binding(11) var rt_texture_count: texture_2d<u32>;
@group(RT_GROUP) @binding(12) var rt_textures: binding_array<texture_2d<f32>>;

fn rt_wrap(at: f32, mode: u32, margin: f32) -> f32 {
    switch mode {
        case RT_CLAMP: { return clamp(at, margin, 1 - margin); }
        case RT_MIRROR: { return clamp(1 - abs(2 * fract(at / 2) - 1), margin, 1 - margin); }
        default: { return at; }
    }
}

// `footprints` holds the two axes of the ray's width, in both sets of UVs.
// One repeating sampler serves every mode.
fn rt_sample_map(index: u32, material: u32, which: u32, uvs: vec4f, footprints: mat2x4f, neutral: vec4f) -> vec4f {
    if index <= RT_FLAT_NORMAL_TEXTURE || index >= textureLoad(rt_texture_count, vec2u(), 0).x {
        return neutral;
    }
    let map = rt_map(material, which);
    let second = (map.flags & RT_SECOND_UV) != 0;
    var uv = map.linear * select(uvs.xy, uvs.zw, second) + map.offset;
    let size = vec2f(textureDimensions(rt_textures[index]));
    let major = map.linear * select(footprints[1].xy, footprints[1].zw, second);
    let minor = map.linear * select(footprints[0].xy, footprints[0].zw, second);
    let texels = max(max(length(major * size), length(minor * size)), 1);
    if (map.flags & RT_NEAREST) != 0 && texels <= 1 {
        uv = (floor(uv * size) + 0.5) / size;
    }
    let level = min(log2(texels), f32(textureNumLevels(rt_textures[index]) - 1));
    let margin = min(0.5 * exp2(ceil(level)) / size, vec2f(0.5));
    uv = vec2f(rt_wrap(uv.x, map.wrap & 0xffff, margin.x), rt_wrap(uv.y, map.wrap >> 16, margin.y));
    return textureSampleGrad(rt_textures[index], rt_sampler, uv, major, minor);
}
