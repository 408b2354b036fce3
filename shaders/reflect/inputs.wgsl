// Reads the host's textures. Each is bound twice, one of the two to a stub, so that one pipeline
// serves hosts with and without multisampling.

@group(1) @binding(3) var rt_depth: texture_2d<f32>;
@group(1) @binding(4) var rt_depth_samples: texture_multisampled_2d<f32>;
@group(1) @binding(5) var rt_normals: texture_2d<f32>;
@group(1) @binding(6) var rt_normal_samples: texture_multisampled_2d<f32>;
@group(1) @binding(7) var rt_roughness: texture_2d<f32>;
@group(1) @binding(8) var rt_roughness_samples: texture_multisampled_2d<f32>;
@group(1) @binding(9) var rt_f0s: texture_2d<f32>;
@group(1) @binding(10) var rt_f0_samples: texture_multisampled_2d<f32>;
@group(1) @binding(11) var rt_motion_vectors: texture_2d<f32>;
@group(1) @binding(12) var rt_motion_samples: texture_multisampled_2d<f32>;

fn rt_load(input: RtInput, plain: texture_2d<f32>, samples: texture_multisampled_2d<f32>, pixel: vec2i) -> vec4f {
    if input.is_multisampled != 0 {
        return textureLoad(samples, pixel, 0);
    }
    return textureLoad(plain, pixel, 0);
}

// Takes a pixel of the viewport. Beyond it lies background.
fn rt_host_depth(pixel: vec2i) -> f32 {
    if !rt_in_view(pixel) {
        return rt_view.background_depth;
    }
    return rt_load(rt_view.depth_input, rt_depth, rt_depth_samples, pixel + rt_view.viewport_offset).x;
}

// In pixels, to where a pixel of the viewport was.
fn rt_host_motion(pixel: vec2i) -> vec2f {
    let texel = rt_load(rt_view.motion_input, rt_motion_vectors, rt_motion_samples, pixel + rt_view.viewport_offset);
    return rt_sane(texel, 1e6).xy * rt_view.motion_scale;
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

// Takes a pixel of the host's textures.
fn rt_preset_pixel(pixel: vec2i) -> RtPixel {
    var surface = RtPixel(vec3f(), rt_view.roughness, rt_view.f0);
    let normals = rt_view.normal_input;
    if normals.kind != 0 {
        var normal = rt_load(normals, rt_normals, rt_normal_samples, pixel).xyz;
        if normals.kind == RT_BIASED_XYZ || normals.kind == RT_BIASED_OCTAHEDRAL {
            normal = 2 * normal - 1;
        }
        if normals.kind == RT_OCTAHEDRAL || normals.kind == RT_BIASED_OCTAHEDRAL {
            normal = rt_from_octahedral(normal.xy);
        }
        surface.normal = select(normal, (rt_view.relative_from_view * vec4f(normal, 0)).xyz, normals.option != 0);
    }
    if rt_view.roughness_input.kind != 0 {
        let texel = rt_load(rt_view.roughness_input, rt_roughness, rt_roughness_samples, pixel);
        surface.roughness = texel[rt_view.roughness_input.option];
    }
    if rt_view.f0_input.kind != 0 {
        let texel = rt_load(rt_view.f0_input, rt_f0s, rt_f0_samples, pixel);
        surface.f0 = select(texel.rgb, mix(vec3f(0.04), texel.rgb, texel.a), rt_view.f0_input.option != 0);
    }
    return surface;
}
