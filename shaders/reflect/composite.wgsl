// Adds the reflections to the host's image, under Fresnel, the BRDF integral and any fog.

#import generated/pass
#import generated/pixel_hook
#import math
#import reflect/eye_fog
#import reflect/guide
#import reflect/sample_matches
#import reflect/view
#import scene/brdf

@group(RT_PASS_GROUP) @binding(16) var rt_reflections: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(17) var rt_matches: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(18) var rt_view_brdf_table: texture_2d<f32>;

// The pixel whose reflection a sample shows. It lies outside the view if there is none.
fn rt_matched_pixel(pixel: vec2i, sample: u32) -> vec2i {
    if rt_view.samples == 1 || !rt_in_view(pixel) {
        return pixel;
    }
    let own = sample % rt_view.samples;
    let index = extractBits(textureLoad(rt_matches, pixel, 0)[own / 4], own % 4 * 4, 4);
    return select(rt_neighbour(pixel, index), vec2i(-1), index == RT_NO_PIXEL);
}

@vertex
fn rt_cover_viewport(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

// Alpha is how much of the host's image to cover: none, except in a debug view.
fn rt_composite_color(fragment: vec2f, sample: u32) -> vec4f {
    let pixel = rt_matched_pixel(vec2i(fragment) - rt_view.viewport_offset, sample);
    let guide = rt_guide_at(pixel);
    if !guide.reflects {
        return vec4f();
    }
    let reflection = textureLoad(rt_reflections, pixel, 0);
    if rt_view.debug != 0 {
        return vec4f(reflection.rgb, 1);
    }
    let f0 = saturate(rt_sane(vec4f(rt_hooked_f0(pixel + rt_view.viewport_offset).f0, 0), 1e30).rgb);
    let cosine = dot(guide.normal, rt_to_eye(guide.position));
    let albedo = rt_albedo_from(rt_view_brdf_table, rt_view_sampler, f0, guide.roughness, cosine);
    return vec4f(reflection.rgb * reflection.a * albedo * rt_fog_before(guide.position).transmittance, 0);
}

@fragment
fn rt_composite_sample(@builtin(position) at: vec4f, @builtin(sample_index) sample: u32) -> @location(0) vec4f {
    return rt_composite_color(at.xy, sample);
}

// The host may have resolved its samples already.
@fragment
fn rt_composite(@builtin(position) at: vec4f) -> @location(0) vec4f {
    var sum = vec4f();
    for (var sample = 0u; sample < rt_view.samples; sample++) {
        sum += rt_composite_color(at.xy, sample);
    }
    return sum / f32(rt_view.samples);
}
