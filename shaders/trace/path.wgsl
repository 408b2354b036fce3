// Follows a reflection ray through translucent layers and further bounces.

#import generated/hooks
#import math
#import random
#import scene/brdf
#import scene/environment
#import scene/surface
#import trace/lights
#import trace/ray
#import trace/rays

struct RtPathOptions {
    // The normal where the ray starts, or zero. It tells that surface's own triangles from others.
    normal: vec3f,
    // How many reflection rays the path may have.
    bounces: u32,
    // Rougher hits reflect the sky instead of bouncing.
    roughness_cutoff: f32,
    seed: u32,
    // The frame to ask `rt_hit_motion` about.
    motion_frame: u32,
}

struct RtPath {
    radiance: vec3f,
    // To the first surface. Negative for the sky.
    distance: f32,
    // That surface's `rt_hit_motion`.
    motion: vec3f,
    is_noisy: bool,
}

fn rt_miss(ray: RtRay, roughness: f32) -> vec3f {
    return rt_environment(ray.direction, roughness);
}

// The host may rasterise a finer mesh than is traced, whose pixels then lie just under the coarse one.
fn rt_is_own_surface(surface: RtSurface, hit: RtHit, origin: vec3f, normal: vec3f) -> bool {
    let outward = surface.face_normal * select(-1.0, 1.0, hit.is_front != 0);
    return dot(outward, normal) > 0.5 && abs(dot(outward, origin - surface.position)) < surface.bulge;
}

fn rt_trace_path(first: RtRay, options: RtPathOptions) -> RtPath {
    rt_random_state = options.seed;
    rt_is_noisy = false;
    var path = RtPath(vec3f(), -1, vec3f(), false);
    var ray = first;
    var throughput = vec3f(1);
    var bounce = 1u;
    for (var layer = 0u; layer < RT_MAX_LAYERS && any(throughput > vec3f(1e-4)); layer++) {
        let hit = rt_closest_hit(ray);
        if hit.distance < 0 {
            // The roughness whose lobe is as wide as the ray.
            path.radiance += throughput * rt_hooked_miss(ray, min(sqrt(ray.spread / 2), 0.5));
            break;
        }
        var surface = rt_surface(hit, ray);
        ray.near = min(rt_beyond(hit), ray.far);
        if path.distance < 0 {
            if rt_is_own_surface(surface, hit, ray.origin, options.normal) {
                continue;
            }
            path.distance = hit.distance;
            path.motion = rt_hit_motion(hit, options.motion_frame);
        }
        let shaded = rt_hooked_shade(&surface, ray);
        path.radiance += throughput * surface.alpha * shaded;

        let to_eye = -ray.direction;
        let normal = rt_facing(surface.normal, to_eye);
        let albedo = rt_specular_albedo(rt_f0(surface), surface.roughness, dot(normal, to_eye));
        let transparency = rt_transparency(surface);
        if bounce < options.bounces && surface.roughness < options.roughness_cutoff && all(transparency <= vec3f()) {
            let lobe = rt_sample_ggx(normal, to_eye, surface.roughness, vec2f(rt_random(), rt_random()));
            throughput *= rt_fresnel(rt_f0(surface), dot(to_eye, rt_unit(to_eye + lobe.direction))) * lobe.weight;
            rt_is_noisy |= surface.roughness > 0.01;
            let spread = ray.spread + surface.roughness * surface.roughness;
            ray = RtRay(rt_lifted(surface), 0, lobe.direction, first.far, ray.width + ray.spread * hit.distance, spread);
            bounce++;
        } else {
            let sky = rt_hooked_miss(rt_ray(surface.position, reflect(ray.direction, normal)), surface.roughness);
            path.radiance += throughput * surface.alpha * albedo * sky;
            // What the surface reflects does not pass through it as well.
            throughput *= transparency - (transparency - (1 - surface.alpha)) * albedo;
        }
    }
    path.is_noisy = rt_is_noisy;
    return path;
}

// The radiance that arrives along a ray.
fn rt_radiance(ray: RtRay) -> vec3f {
    let bits = bitcast<vec3u>(ray.origin);
    return rt_trace_path(ray, RtPathOptions(vec3f(), 1, 0, bits.x + 31 * bits.y + 977 * bits.z, 0)).radiance;
}
