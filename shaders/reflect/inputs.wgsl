// Reads the host's textures. Each is bound twice, one of the two to a stub, so that one pipeline
// serves hosts with and without multisampling.

#import generated/pass
#import generated/view
#import math
#import reflect/pixel
#import reflect/view
#import scene/brdf

@group(RT_PASS_GROUP) @binding(2) var rt_depth: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(3) var rt_depth_samples: texture_multisampled_2d<f32>;
@group(RT_PASS_GROUP) @binding(4) var rt_normals: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(5) var rt_normal_samples: texture_multisampled_2d<f32>;
@group(RT_PASS_GROUP) @binding(6) var rt_roughness: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(7) var rt_roughness_samples: texture_multisampled_2d<f32>;
@group(RT_PASS_GROUP) @binding(8) var rt_f0s: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(9) var rt_f0_samples: texture_multisampled_2d<f32>;
@group(RT_PASS_GROUP) @binding(10) var rt_motion_vectors: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(11) var rt_motion_samples: texture_multisampled_2d<f32>;

// In the order of `ViewInputs::textures`.
const RT_INPUT_DEPTH = 1u;
const RT_INPUT_NORMALS = 2u;
const RT_INPUT_ROUGHNESS = 4u;
const RT_INPUT_F0 = 8u;
const RT_INPUT_MOTION = 16u;

fn rt_has_input(input: u32) -> bool {
    return (rt_view.given_inputs & input) != 0;
}

fn rt_load_input(input: u32, plain: texture_2d<f32>, samples: texture_multisampled_2d<f32>, pixel: vec2i) -> vec4f {
    if (rt_view.multisampled_inputs & input) != 0 {
        return textureLoad(samples, pixel, 0);
    }
    return textureLoad(plain, pixel, 0);
}

// Takes a pixel of the viewport. Beyond it lies background.
fn rt_host_depth(pixel: vec2i) -> f32 {
    if !rt_in_view(pixel) {
        return rt_view.background_depth;
    }
    return rt_load_input(RT_INPUT_DEPTH, rt_depth, rt_depth_samples, pixel + rt_view.viewport_offset).x;
}

// In pixels, to where a pixel of the viewport was.
fn rt_host_motion(pixel: vec2i) -> vec2f {
    let texel = rt_load_input(RT_INPUT_MOTION, rt_motion_vectors, rt_motion_samples, pixel + rt_view.viewport_offset);
    return rt_sane(texel, 1e6).xy * rt_view.motion_scale;
}

// All that the composite needs of a pixel, which leaves it room for the scene's textures.
fn rt_read_f0(pixel: vec2i) -> RtPixel {
    var surface = RtPixel(vec3f(), rt_view.roughness, rt_view.f0);
    if rt_has_input(RT_INPUT_F0) {
        let texel = rt_load_input(RT_INPUT_F0, rt_f0s, rt_f0_samples, pixel);
        let from_base_color = mix(vec3f(RT_DIELECTRIC_F0), texel.rgb, texel.a);
        surface.f0 = select(texel.rgb, from_base_color, rt_view.f0_is_base_color != 0);
    }
    return surface;
}

// The default `pixel` hook. Takes a pixel of the host's textures.
fn rt_read_inputs(pixel: vec2i) -> RtPixel {
    var surface = rt_read_f0(pixel);
    if rt_has_input(RT_INPUT_NORMALS) {
        let encoding = rt_view.normal_encoding;
        var normal = rt_load_input(RT_INPUT_NORMALS, rt_normals, rt_normal_samples, pixel).xyz;
        if encoding == RT_BIASED_XYZ || encoding == RT_BIASED_OCTAHEDRAL {
            normal = 2 * normal - 1;
        }
        if encoding == RT_OCTAHEDRAL || encoding == RT_BIASED_OCTAHEDRAL {
            normal = rt_from_octahedral(normal.xy);
        }
        let turned = (rt_view.relative_from_view * vec4f(normal, 0)).xyz;
        surface.normal = select(normal, turned, rt_view.normals_are_in_view_space != 0);
    }
    if rt_has_input(RT_INPUT_ROUGHNESS) {
        let texel = rt_load_input(RT_INPUT_ROUGHNESS, rt_roughness, rt_roughness_samples, pixel);
        surface.roughness = texel[rt_view.roughness_channel];
    }
    return surface;
}
