// Small functions with no bindings.

const RT_PI = 3.14159265;
// The largest value that both a half float and RGB9E5 hold.
const RT_MAX_HALF = 65408.0;

// Zeroes what is not finite or is above `limit`. Compilers may assume that floats are never NaN,
// so this compares bits.
fn rt_sane(value: vec4f, limit: f32) -> vec4f {
    let bits = bitcast<vec4u>(value);
    return bitcast<vec4f>(select(vec4u(), bits, (bits & vec4u(0x7fffffff)) <= vec4u(bitcast<u32>(limit))));
}

// Normalises. A zero vector stays zero, and very short and very long ones are safe.
fn rt_unit(vector: vec3f) -> vec3f {
    let size = rt_max3(abs(vector));
    return select(vec3f(), normalize(vector / size), size > 1e-36);
}

fn rt_max3(value: vec3f) -> f32 {
    return max(value.x, max(value.y, value.z));
}

fn rt_luminance(color: vec3f) -> f32 {
    return dot(color, vec3f(0.2126, 0.7152, 0.0722));
}

fn rt_perspective_divide(point: vec4f) -> vec3f {
    return point.xyz / point.w;
}

// Cigolle et al., "A Survey of Efficient Representations for Independent Unit Vectors" (2014).
fn rt_from_octahedral(square: vec2f) -> vec3f {
    let z = 1 - abs(square.x) - abs(square.y);
    return normalize(vec3f(square + select(vec2f(1), vec2f(-1), square >= vec2f()) * saturate(-z), z));
}

fn rt_to_octahedral(normal: vec3f) -> vec2f {
    let square = normal.xy / dot(abs(normal), vec3f(1));
    return select(square, (1 - abs(square.yx)) * select(vec2f(-1), vec2f(1), square >= vec2f()), normal.z < 0);
}

// Rounds to the nearest half float. Some GPUs truncate on a store, which would darken a long history.
fn rt_round_to_half(value: vec3f) -> vec3f {
    return bitcast<vec3f>((bitcast<vec3u>(min(value, vec3f(RT_MAX_HALF))) + 0x1000) & vec3u(0xffffe000));
}

// Two words are stored as `rgba16uint`, because naga declares `rg32uint` as signed in HLSL.
fn rt_split_words(words: vec2u) -> vec4u {
    return vec4u(words & vec2u(0xffff), words >> vec2u(16));
}

fn rt_join_words(texel: vec4u) -> vec2u {
    return texel.xy + texel.zw * 0x10000;
}

fn rt_pack_halves(value: vec4f) -> vec2u {
    let limited = clamp(value, vec4f(-RT_MAX_HALF), vec4f(RT_MAX_HALF));
    return vec2u(pack2x16float(limited.xy), pack2x16float(limited.zw));
}

fn rt_unpack_halves(packed: vec2u) -> vec4f {
    return vec4f(unpack2x16float(packed.x), unpack2x16float(packed.y));
}

// The frame of Duff et al., "Building an Orthonormal Basis, Revisited" (2017).
fn rt_tangent(normal: vec3f) -> vec3f {
    let side = select(1.0, -1.0, normal.z < -1e-2);
    let skew = -normal.xy / (side + normal.z);
    return vec3f(1 + side * normal.x * skew.x, side * normal.x * skew.y, -side * normal.x);
}

// Mirrors a direction that a shading normal has sent under the true surface, and lifts it until the
// sine of its elevation is about `least`.
fn rt_above(direction: vec3f, face_normal: vec3f, least: f32) -> vec3f {
    let elevation = dot(direction, face_normal);
    return normalize(direction + (max(abs(elevation), least) - elevation) * face_normal);
}
