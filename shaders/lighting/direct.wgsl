// Light from glowing meshes and the sky, by multiple importance sampling of them and of a lobe.

#import generated/hooks
#import generated/scene
#import lighting/cache
#import lighting/emitters
#import lighting/lobe
#import lighting/sky_sampling
#import math
#import random
#import scene/surface
#import scene/tables
#import trace/ray
#import trace/rays

// A glossy lobe plays Russian roulette with light that is dimmer than this share of what the views
// see, which saves many of its shadow rays.
const RT_NEGLIGIBLE_LIGHT = 0.03;

fn rt_has_bright_sources() -> bool {
    return rt_tables.sky.is_bright != 0 || rt_has_bright_emitters();
}

// The share of the samples that go to the sky, and not to emitters.
fn rt_sky_share() -> f32 {
    return f32(rt_tables.sky.is_bright) * select(1, 0.5, rt_has_bright_emitters());
}

// One sample, with one shadow ray at most.
fn rt_sample_direct(lobe: RtLobe, far: f32) -> RtDirectLight {
    let sky_share = rt_sky_share();
    let threshold = select(0, RT_NEGLIGIBLE_LIGHT * rt_cache.typical_luminance, lobe.roughness >= 0);
    var light = RtDirectLight(vec3f(), lobe.normal, RT_MISS);
    var reach = far;
    if rt_random() < sky_share {
        let sample = rt_sample_sky();
        let value = rt_evaluate_lobe(lobe, sample.xyz);
        let density = sky_share * sample.w;
        light.direction = sample.xyz;
        light.radiance = rt_hooked_miss(rt_ray(lobe.origin, sample.xyz), 0) * (value.x / density * rt_mis_weight(density, value.y));
    } else {
        let choice = rt_choose_emitter(lobe);
        let probability = (1 - sky_share) * choice.probability;
        let survival = saturate(choice.importance / max(probability * threshold, 1e-37));
        if probability > 0 && rt_random() < survival {
            let point = rt_sample_emitter_point(choice.row, lobe);
            if point.weight > 0 && point.hit.distance < far {
                let weight = rt_mis_weight(probability * point.density, rt_evaluate_lobe(lobe, point.direction).y);
                light = RtDirectLight(rt_emission(point.hit) * (point.weight * weight / (probability * survival)), point.direction, point.hit);
                // Short of the emitter by more than its coordinates can be out by.
                reach = max(0.999 * point.hit.distance - 4e-6 * rt_max3(abs(lobe.origin)), 0);
            }
        }
    }
    let survival = saturate(rt_luminance(light.radiance) / max(threshold, 1e-37));
    if rt_random() < survival {
        // It must be stopped by the same things as the lobe's own ray.
        light.radiance *= rt_transmittance_from(lobe.normal, RtRay(lobe.origin, 0, light.direction, reach, 0, 0), RT_REFLECTION_RAY) / survival;
    } else {
        light.radiance = vec3f();
    }
    return light;
}

// The share of a surface's emission that is left to the lobe's own ray.
fn rt_emission_weight(lobe: RtLobe, direction: vec3f, surface: RtSurface, distance: f32) -> f32 {
    let probability = (1 - rt_sky_share()) * rt_emitter_probability(surface.row, lobe);
    let projected_area = surface.triangle_area * abs(dot(surface.face_normal, direction));
    let sampled = rt_evaluate_lobe(lobe, direction);
    var weight = rt_mis_weight(sampled.y, probability * rt_triangle_density(surface.row, projected_area, distance));
    if lobe.width > 0 && probability > 0 {
        weight *= rt_evaluate_lobe(rt_covering_lobe(lobe, surface.row, projected_area, distance), direction).x / max(sampled.x, 1e-30);
    }
    return weight;
}

// The same for the sky.
fn rt_sky_weight(lobe: RtLobe, direction: vec3f) -> f32 {
    return rt_mis_weight(rt_evaluate_lobe(lobe, direction).y, rt_sky_share() * rt_sky_density(direction));
}
