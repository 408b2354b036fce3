// The part of a surface's BRDF that a ray was sampled from.

#import math
#import scene/brdf
#import trace/ray

// The roughness that stands for a diffuse lobe.
const RT_DIFFUSE = -1.0;

struct RtLobe {
    origin: vec3f,
    // Zero for a ray that leaves no surface.
    normal: vec3f,
    to_eye: vec3f,
    roughness: f32,
    // The highlight of a small emitter is spread over this width of the surface. 0 for a diffuse lobe.
    width: f32,
}

// The white BRDF times the cosine, and the density with which the lobe samples `direction`.
fn rt_evaluate_lobe(lobe: RtLobe, direction: vec3f) -> vec2f {
    let cosine = saturate(dot(lobe.normal, direction));
    if lobe.roughness < 0 {
        return vec2f(cosine / RT_PI);
    }
    let value = rt_ggx(lobe.normal, lobe.to_eye, direction, lobe.roughness);
    return vec2f(value, value / max(rt_smith_g1(cosine, lobe.roughness * lobe.roughness), 1e-6));
}

// In proportion to the cosine.
fn rt_sample_diffuse(normal: vec3f, random: vec2f) -> vec3f {
    let angle = 2 * RT_PI * random.x;
    let radius = sqrt(random.y);
    let tangent = rt_tangent(normal);
    return radius * (cos(angle) * tangent + sin(angle) * cross(normal, tangent)) + sqrt(1 - random.y) * normal;
}

// Veach's power heuristic: the weight of the sample that was taken with density `own`.
fn rt_mis_weight(own: f32, other: f32) -> f32 {
    let ratio = min(other / max(own, 1e-30), 1e15);
    return 1 / (1 + ratio * ratio);
}

// Light that a sample of the emitters or the sky found for a lobe.
struct RtDirectLight {
    // Times the lobe's BRDF and the cosine, without Fresnel.
    radiance: vec3f,
    direction: vec3f,
    // Of the emitter. Its distance is negative for the sky.
    hit: RtHit,
}
