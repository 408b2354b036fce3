// Takes a hit's colour from the host's lit frame, where that shows the same surface.

#import generated/pass
#import math
#import reflect/depth_normal
#import reflect/eye_fog
#import reflect/guide
#import reflect/inputs
#import reflect/view
#import scene/brdf
#import scene/surface
#import trace/ray

@group(RT_PASS_GROUP) @binding(31) var rt_lit_frame: texture_2d<f32>;

// Each pair is where the frame's weight starts to rise, and where it is whole.
// The distance from the viewport's edge, as a share of its height:
const RT_EDGE_FADE = vec2f(0, 0.08);
// Roughness, since what a shiny surface shows depends on where it is seen from:
const RT_GLOSS_FADE = vec2f(0.25, 0.5);
// F0, which for a metal is all that it shows:
const RT_METAL_FADE = vec2f(0.4, 0.1);
// The cosine to the eye, as a grazing surface has few pixels:
const RT_GRAZING_FADE = vec2f(0.05, 0.15);
// The cosine between the hit's triangle and the depth buffer's:
const RT_NORMAL_FADE = vec2f(0.6, 0.85);
// The distance between the two, in pixel widths:
const RT_DEPTH_FADE = vec2f(1, 0.5);
// What the fog lets through:
const RT_FOG_FADE = vec2f(0.1, 0.3);

fn rt_fade(range: vec2f, value: f32) -> f32 {
    return saturate((value - range.x) / (range.y - range.x));
}

fn rt_matteness(surface: RtSurface) -> f32 {
    let f0 = rt_f0(surface);
    let base = mix(1, rt_fade(RT_GLOSS_FADE, surface.roughness), rt_f90(f0));
    let coat = mix(1, rt_fade(RT_GLOSS_FADE, surface.clearcoat_roughness), surface.clearcoat);
    return base * coat * rt_fade(RT_METAL_FADE, rt_max3(f0));
}

fn rt_edge_weight(at: vec2f, size: vec2i) -> f32 {
    let margins = min(at + 0.5, vec2f(size) - 0.5 - at);
    return rt_fade(RT_EDGE_FADE, min(margins.x, margins.y) / f32(size.y));
}

// How surely a pixel and its depth lie on the surface, which is at `position` in their frame.
fn rt_nearness(surface: RtSurface, position: vec3f, pixel: vec3f, relative_from_pixel: mat4x4f) -> f32 {
    if pixel.z == rt_view.background_depth {
        return 0;
    }
    let seen = rt_perspective_divide(relative_from_pixel * vec4f(pixel, 1));
    return rt_fade(RT_DEPTH_FADE, (abs(dot(seen - position, surface.face_normal)) - surface.bulge) / rt_pixel_width(position));
}

// The radiance that leaves a hit, and how much of our own shading it replaces.
fn rt_lit_radiance(surface: RtSurface, hit: RtHit) -> vec4f {
    if rt_view.has_lit_frame == 0 || any(rt_transparency(surface) > vec3f()) {
        return vec4f();
    }
    let position = surface.position - rt_view.camera;
    let to_eye = rt_to_eye(position);
    let clip = rt_view.pixel_from_relative * vec4f(position, 1);
    let is_previous = rt_view.is_lit_frame_previous != 0;
    var lit_position = position;
    var lit_clip = clip;
    if is_previous {
        lit_position += rt_hit_motion(hit, rt_view.motion_frame);
        lit_clip = rt_view.previous_pixel_from_relative * vec4f(lit_position, 1);
    }
    if min(clip.w, lit_clip.w) <= 0 {
        return vec4f();
    }
    let at = clip.xy / clip.w;
    let lit_at = lit_clip.xy / lit_clip.w;
    let lit_size = select(rt_view.size, rt_view.previous_size, is_previous);
    var weight = min(rt_edge_weight(at, rt_view.size), rt_edge_weight(lit_at, lit_size));
    weight *= rt_matteness(surface) * rt_fade(RT_GRAZING_FADE, dot(surface.face_normal, to_eye));
    if weight <= 0 {
        return vec4f();
    }

    // A bilinear filter over the pixels whose depth lies on the surface.
    let shift = vec2i(round(at - lit_at));
    var sum = vec4f();
    var best = vec3f();
    var agreement = 0.0;
    for (var tap = 0; tap < 4; tap++) {
        let texel = clamp(vec2i(floor(lit_at)) + vec2i(tap & 1, tap >> 1), vec2i(), lit_size - 1);
        let depth = rt_host_depth(texel + shift);
        var nearness = rt_nearness(surface, position, vec3f(vec2f(texel + shift), depth), rt_view.relative_from_pixel);
        if is_previous {
            let before = bitcast<f32>(rt_join_words(textureLoad(rt_previous_guide, texel, 0)).x);
            nearness *= rt_nearness(surface, lit_position, vec3f(vec2f(texel), before), rt_view.relative_from_previous_pixel);
        }
        let shares = saturate(1 - abs(lit_at - vec2f(texel)));
        let share = nearness * max(shares.x * shares.y, 1e-3);
        let color = rt_sane(textureLoad(rt_lit_frame, texel + rt_view.viewport_offset, 0), 1e30).rgb;
        sum += vec4f(color, 1) * share;
        best = select(best, vec3f(vec2f(texel + shift), share), share > best.z);
        agreement = max(agreement, nearness);
    }
    if !(agreement > 0) {
        return vec4f();
    }
    let pixel = vec2i(best.xy);
    weight *= agreement * rt_fade(RT_NORMAL_FADE, dot(rt_normal_from_depth(pixel, rt_host_depth(pixel), to_eye), surface.face_normal));
    // The last frame holds our own output. What the host draws as a mirror would feed it back whole.
    let guide = rt_guide_at(pixel);
    weight *= select(1, rt_fade(RT_GLOSS_FADE, guide.roughness), is_previous && guide.reflects);

    let fog = rt_fog_before(position);
    weight *= rt_fade(RT_FOG_FADE, -rt_max3(-fog.transmittance));
    let exposure = rt_view.pre_exposure / select(1, rt_view.exposure_change, is_previous);
    let radiance = (sum.rgb / (sum.a * exposure) - fog.radiance) / max(fog.transmittance, vec3f(RT_FOG_FADE.x));
    return vec4f(max(radiance, vec3f()), weight);
}
