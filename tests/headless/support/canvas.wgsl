struct Vertex {
    @location(0) clip: vec4f,
    @location(1) previous_clip: vec4f,
    @location(2) normal_roughness: vec4f,
}

struct Fragment {
    @builtin(position) pixel: vec4f,
    @location(0) clip: vec4f,
    @location(1) previous_clip: vec4f,
    @location(2) normal_roughness: vec4f,
}

struct Texels {
    @location(0) normal_roughness: vec4f,
    // Motion in clip space, and then the normal as two angles.
    @location(1) extras: vec4f,
}

@vertex
fn corner(in: Vertex) -> Fragment {
    return Fragment(in.clip, in.clip, in.previous_clip, in.normal_roughness);
}

@fragment
fn texel(in: Fragment) -> Texels {
    let normal = normalize(in.normal_roughness.xyz);
    var encoded = normal;
    if IS_OCTAHEDRAL {
        encoded /= abs(normal.x) + abs(normal.y) + abs(normal.z);
        let folded = (1 - abs(encoded.yx)) * select(vec2f(-1), vec2f(1), encoded.xy >= vec2f());
        encoded = vec3f(select(encoded.xy, folded, normal.z < 0), 0);
    }
    let motion = in.clip.xy / in.clip.w - in.previous_clip.xy / in.previous_clip.w;
    return Texels(
        vec4f(select(encoded, encoded / 2 + 0.5, IS_BIASED), in.normal_roughness.w),
        vec4f(motion, asin(normal.x), atan2(normal.z, normal.y + 1e-9)),
    );
}
