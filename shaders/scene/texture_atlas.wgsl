// The texture pool as an atlas. It has the functions of texture_array.wgsl.

#import generated/atlas
#import generated/group
#import scene/atlas_place
#import scene/sampler

// A row for each texture, and a column for each level.
@group(RT_GROUP) @binding(11) var rt_atlas_places: texture_2d<u32>;
@group(RT_GROUP) @binding(12) var rt_atlas_linear: texture_2d_array<f32>;
// The same bytes.
@group(RT_GROUP) @binding(13) var rt_atlas_srgb: texture_2d_array<f32>;
@group(RT_GROUP) @binding(14) var rt_atlas_float: texture_2d_array<f32>;

fn rt_atlas_place(index: u32, level: u32) -> RtAtlasPlace {
    return rt_unpack_place(textureLoad(rt_atlas_places, vec2u(level, index), 0));
}

fn rt_texture_shape(index: u32) -> vec3u {
    let place = rt_atlas_place(index, 0);
    return vec3u(place.size, place.levels);
}

// `at` is in the level's texels.
fn rt_atlas_sample(place: RtAtlasPlace, at: vec2f) -> vec4f {
    let texel = vec2f(place.corner) + at;
    if place.encoding == RT_ATLAS_FLOAT {
        return textureSampleLevel(rt_atlas_float, rt_sampler, texel / vec2f(textureDimensions(rt_atlas_float)), place.layer, 0);
    }
    let uv = texel / vec2f(textureDimensions(rt_atlas_linear));
    if place.encoding == RT_ATLAS_SRGB {
        return textureSampleLevel(rt_atlas_srgb, rt_sampler, uv, place.layer, 0);
    }
    return textureSampleLevel(rt_atlas_linear, rt_sampler, uv, place.layer, 0);
}

// Levels have no borders, so that powers of two pack without waste. A tap across the edge where
// one repeats is put together from its two sides.
fn rt_texture_tap(index: u32, uv: vec2f, level: f32) -> vec4f {
    var sum = vec4f();
    for (var which = u32(level); f32(which) < level + 1; which++) {
        let place = rt_atlas_place(index, which);
        let size = vec2f(place.size);
        let from_first = fract(uv - 0.5 / size) * size;
        let beyond = saturate(from_first - (size - 1));
        for (var side = 0u; side < select(1u, 4u, any(beyond > vec2f())); side++) {
            let is_beyond = vec2(side % 2 == 1, side >= 2);
            let shares = select(1 - beyond, beyond, is_beyond);
            let at = select(min(from_first, size - 1), vec2f(), is_beyond) + 0.5;
            sum += (1 - abs(level - f32(which))) * shares.x * shares.y * rt_atlas_sample(place, at);
        }
    }
    return sum;
}
