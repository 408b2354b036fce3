// Samples a material's maps.

#import chosen/textures
#import generated/scene
#import scene/material

// Along the longer axis of a ray's footprint.
const RT_MAX_TAPS = 8.0;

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
    if index <= RT_FLAT_NORMAL_TEXTURE {
        return neutral;
    }
    let shape = vec3f(rt_texture_shape(index));
    if shape.z == 0 {
        return neutral;
    }
    let map = rt_map(material, which);
    let second = (map.flags & RT_SECOND_UV) != 0;
    var uv = map.linear * select(uvs.xy, uvs.zw, second) + map.offset;
    let size = shape.xy;
    let axes = map.linear * mat2x2f(select(footprints[0].xy, footprints[0].zw, second), select(footprints[1].xy, footprints[1].zw, second));
    let lengths = vec2f(length(axes[0] * size), length(axes[1] * size));
    let longest = max(lengths.x, lengths.y);
    if (map.flags & RT_NEAREST) != 0 && longest <= 1 {
        uv = (floor(uv * size) + 0.5) / size;
    }
    // Some drivers take an anisotropic sampler's direction from the neighbouring threads, so the
    // taps are placed here.
    let texels = max(min(lengths.x, lengths.y), max(longest / RT_MAX_TAPS, 1));
    let taps = clamp(ceil(longest / texels - 0.01), 1, RT_MAX_TAPS);
    let step = select(axes[0], axes[1], lengths.y > lengths.x) * saturate(1 - texels / max(longest, 1)) / max(taps - 1, 1);
    let level = min(log2(texels), shape.z - 1);
    let margin = min(0.5 * exp2(ceil(level)) / size, vec2f(0.5));
    var sum = vec4f();
    for (var tap = 0u; tap < u32(taps); tap++) {
        let at = uv + (f32(tap) - (taps - 1) / 2) * step;
        let wrapped = vec2f(rt_wrap(at.x, map.wrap & 0xffff, margin.x), rt_wrap(at.y, map.wrap >> 16, margin.y));
        sum += rt_texture_tap(index, wrapped, level);
    }
    return sum / taps;
}
