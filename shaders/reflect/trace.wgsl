// Traces and shades the listed pixels.

#import chosen/cell_rays
#import chosen/launch
#import generated/cell_rays
#import generated/pass
#import generated/view
#import lighting/lobe
#import math
#import random
#import reflect/depth_normal
#import reflect/guide
#import reflect/lobe
#import reflect/ray_list
#import reflect/sample
#import reflect/surface_point
#import reflect/view
#import scene/brdf
#import scene/environment
#import scene/surface
#import trace/path
#import trace/ray
#import trace/rays

struct RtRayCount {
    launch_size: vec3u,
    rays: u32,
}

@group(RT_PASS_GROUP) @binding(16) var<uniform> rt_ray_count: RtRayCount;
@group(RT_PASS_GROUP) @binding(17) var rt_ray_list: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(18) var rt_detail: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(19) var rt_samples_out: texture_storage_2d<rgba16uint, write>;

// Per steradian. It keeps a ray from the far tail of a lobe narrower than the whole sky.
const RT_MIN_DENSITY = 0.1;
// A ray rises off its face by at least this share of the eye's elevation. A rasteriser rounds
// vertices, so a face that is derived from depth is slightly tilted, and a flatter ray could dive under it.
const RT_MIN_ELEVATION = 0.03;
// Pixels. Less than this is rounding, as after a move of the origin.
const RT_MIN_MOTION = 0.02;

// The debug views of hits have a pipeline of their own, so that they cost the real one nothing.
override rt_shows_hits = false;
// So has reference quality.
override rt_is_reference = false;

fn rt_debug_hit(ray: RtRay, eye_distance: f32) -> vec3f {
    let hit = rt_closest_hit(ray);
    if hit.distance < 0 {
        return vec3f();
    }
    if rt_view.debug == RT_DEBUG_HIT_DISTANCE {
        return vec3f(hit.distance / (hit.distance + eye_distance));
    }
    if rt_view.debug == RT_DEBUG_NORMALS {
        return rt_surface(hit, ray).normal * 0.5 + 0.5;
    }
    rt_random_state = hit.row;
    return vec3f(rt_random(), rt_random(), rt_random());
}

// The ray of a pixel, and the surface that it leaves.
struct RtReflectionRay {
    ray: RtRay,
    weight: f32,
    position: vec3f,
    lobe: RtLobe,
    // The distance to the eye over the reflector's focal length. 0 for a flat one.
    optical_power: f32,
    is_mirror: bool,
}

// `which` counts the pixel's rays in this frame.
fn rt_reflection_ray(pixel: vec2i, which: u32) -> RtReflectionRay {
    let packed = rt_join_words(textureLoad(rt_guide, pixel, 0));
    let guide = rt_unpack_guide(packed, pixel, rt_view.relative_from_pixel);
    let detail = textureLoad(rt_detail, pixel, 0);
    let normal = rt_from_octahedral(rt_guide_octahedral(packed) + detail.xy);
    let curvature = detail.z;
    let roughness = detail.w;
    let to_eye = rt_to_eye(guide.position);
    let is_mirror = rt_is_mirror(guide.roughness);

    var lobe = RtLobeSample(reflect(-to_eye, normal), 1);
    var spread = rt_view.pixel_angle * rt_view.eye.w + 2 * curvature;
    if !is_mirror {
        let level = rt_ray_level(guide.roughness);
        let time = select(rt_view.frame, 2 * rt_view.frame + which, level == 0);
        lobe = rt_sample_ggx(normal, to_eye, roughness, rt_lattice(pixel >> rt_cell_shift(level), time));
        // A ray is as wide as its share of the lobe, so that a rare one does not find a lamp in the
        // sky as a firefly (Křivánek and Colbert, "Real-time Shading with Filtered Importance
        // Sampling", 2008).
        let density = rt_ggx(normal, to_eye, lobe.direction, roughness) / max(lobe.weight, 1e-3);
        spread = max(spread, sqrt(rt_view.ray_share / max(density, RT_MIN_DENSITY)));
    }
    let depth = bitcast<f32>(packed.x);
    let face_normal = rt_face_normal(pixel, depth, to_eye, normal);
    lobe.direction = rt_above(lobe.direction, face_normal, RT_MIN_ELEVATION * dot(to_eye, face_normal));
    let origin = rt_ray_origin(pixel, depth, guide.position, face_normal);
    let ray = RtRay(origin, 0, lobe.direction, rt_view.max_distance, rt_pixel_width(guide.position), spread);
    let source = RtLobe(origin, normal, to_eye, select(roughness, 0, is_mirror), 0);
    return RtReflectionRay(ray, lobe.weight, guide.position, source, 2 * curvature / rt_view.pixel_angle, is_mirror);
}

// The output leaves this to the composite.
fn rt_lobe_albedo(lobe: RtLobe) -> f32 {
    return rt_specular_albedo(vec3f(1), lobe.roughness, dot(lobe.normal, lobe.to_eye)).x;
}

// The virtual image of a hit lies on the line of sight, at the distance that the mirror equation gives.
fn rt_make_sample(start: RtReflectionRay, traced: RtPath) -> RtSample {
    var path = traced;
    if any(path.direct.radiance > vec3f()) {
        let direct = path.direct.radiance / rt_lobe_albedo(start.lobe);
        if rt_luminance(direct) > rt_luminance(path.radiance) {
            path.distance = path.direct.hit.distance;
            path.motion = vec3f();
            if path.distance > 0 {
                path.motion = rt_hit_motion(path.direct.hit, rt_view.motion_frame);
            }
        }
        path.radiance += direct;
    }
    let eye_distance = rt_eye_distance(start.position);
    let vergence = select(0, eye_distance / max(path.distance, 1e-30), path.distance >= 0) + start.optical_power;
    var motion = vec2f();
    if any(path.motion != vec3f()) {
        let behind = eye_distance / vergence;
        let image = start.position - rt_to_eye(start.position) * behind;
        motion = rt_project(image + reflect(path.motion, start.lobe.normal) * behind / path.distance) - rt_project(image);
        motion = select(vec2f(), rt_sane(vec4f(motion, 0, 0), 1e6).xy, dot(motion, motion) > RT_MIN_MOTION * RT_MIN_MOTION);
    }
    let radiance = rt_sane(vec4f(path.radiance * rt_view.pre_exposure, 0), 3e38).rgb;
    return RtSample(radiance, start.weight, motion, 1 / (1 + vergence), path.footprint, start.is_mirror && !path.is_noisy);
}

// The distance and motion are those of the nearer hit, whose image has the sharper detail.
fn rt_merge_samples(first: RtSample, second: RtSample) -> RtSample {
    var merged = second;
    if first.hit_distance < second.hit_distance {
        merged = first;
    }
    let total = first.weight + second.weight;
    merged.radiance = mix(first.radiance, second.radiance, second.weight / max(total, 1e-9));
    merged.weight = total / 2;
    return merged;
}

fn rt_pixel_path(listed: u32, which: u32, reflection: RtReflectionRay) -> RtPathStart {
    let seed = listed * 0x9e3779b1u + (2 * rt_view.frame + which) * 0x85ebca6bu;
    let query = rt_view_query(reflection.position);
    return RtPathStart(reflection.ray, reflection.lobe, rt_view.bounces, rt_view.roughness_cutoff, seed, rt_view.motion_frame, query, rt_is_reference, rt_sight_length(reflection.position));
}

// The cache's rays go first. They are few and slow, so alone they would leave the GPU mostly idle.
fn rt_launch(index: u32) {
    let is_cell = index < RT_CELL_RAYS;
    var listed = 0u;
    var paths = 0u;
    if is_cell {
        paths = u32(index < rt_cell_path_count());
    } else if index - RT_CELL_RAYS < rt_ray_count.rays {
        listed = textureLoad(rt_ray_list, rt_ray_list_texel(index - RT_CELL_RAYS), 0).x;
        paths = u32(max(rt_ray_rate(rt_ray_level(rt_guide_at(rt_unpack_pixel(listed)).roughness)), 1));
    }
    let pixel = rt_unpack_pixel(listed);
    var merged: RtSample;
    for (var which = 0u; which < paths; which++) {
        var reflection: RtReflectionRay;
        var start: RtPathStart;
        if is_cell {
            start = rt_cell_path(index);
        } else {
            reflection = rt_reflection_ray(pixel, which);
            start = rt_pixel_path(listed, which, reflection);
        }
        var sample: RtSample;
        var path: RtPath;
        if rt_shows_hits && !is_cell {
            sample = RtSample(rt_debug_hit(start.ray, rt_eye_distance(reflection.position)), 1, vec2f(), 0, 0, true);
        } else {
            path = rt_trace_path(start);
            if is_cell {
                rt_store_cell_path(index, path);
                return;
            }
            sample = rt_make_sample(reflection, path);
        }
        if rt_view.is_raw != 0 {
            let weight = select(sample.weight / rt_lobe_albedo(reflection.lobe), 1, reflection.is_mirror || rt_shows_hits);
            textureStore(rt_samples_out, pixel, rt_pack_raw_sample(weight * sample.radiance, path.distance));
            return;
        }
        if which > 0 {
            sample = rt_merge_samples(merged, sample);
        }
        merged = sample;
        textureStore(rt_samples_out, pixel, rt_pack_sample(merged, reflection.is_mirror));
    }
}
