// The texture pool as a binding array.

enable wgpu_binding_array;

#import generated/group
#import scene/sampler

// One texel: how many of `rt_textures` this group binds. The driver does not check an index, and
// the entry table may be newer than the group.
@group(RT_GROUP) @binding(11) var rt_texture_count: texture_2d<u32>;
@group(RT_GROUP) @binding(12) var rt_textures: binding_array<texture_2d<f32>>;

// The width, the height and the number of levels. Zeros for a texture that is not bound.
fn rt_texture_shape(index: u32) -> vec3u {
    if index >= textureLoad(rt_texture_count, vec2u(), 0).x {
        return vec3u();
    }
    return vec3u(textureDimensions(rt_textures[index]), textureNumLevels(rt_textures[index]));
}

// Trilinear and repeating.
fn rt_texture_tap(index: u32, uv: vec2f, level: f32) -> vec4f {
    return textureSampleLevel(rt_textures[index], rt_sampler, uv, level);
}
