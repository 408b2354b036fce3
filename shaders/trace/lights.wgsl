// Direct light at a hit, with two shadow rays at most.
//
// The brightest sun gets one. Every other light that is looked at adds its unshadowed share to a
// sum, and one of them, drawn in proportion, is traced for all. Local lights are found by descending
// a tree, after Conty Estevez and Kulla, "Importance Sampling of Many Lights with Adaptive Tree
// Splitting" (2018): into both children while a budget lasts, and by chance after that.

#import generated/hooks
#import math
#import random
#import scene/brdf
#import scene/light
#import scene/surface
#import scene/tables
#import trace/ray
#import trace/rays

// Local lights that one hit looks at.
const RT_LIGHT_BUDGET = 16u;
// Light is grazing below this cosine to a triangle.
const RT_GRAZING_COSINE = 0.2;

// Whether the radiance so far depends on a random choice.
var<private> rt_is_noisy: bool;
// Whether `rt_shade` has run. A hook that does without it has its own ambient light.
var<private> rt_wants_diffuse: bool;

fn rt_diffuse_color(surface: RtSurface) -> vec3f {
    return surface.base_color * (1 - surface.metallic) * (1 - surface.transmission);
}

// The share of the light from under a clear coat that it holds back.
fn rt_coat_reflectance(surface: RtSurface, to_eye: vec3f) -> f32 {
    return surface.clearcoat * rt_fresnel(vec3f(RT_DIELECTRIC_F0), dot(surface.coat_normal, to_eye)).x;
}

// The radiance towards the eye for each unit of irradiance from `to_light`.
fn rt_reflectance(surface: RtSurface, to_eye: vec3f, to_light: vec3f) -> vec3f {
    let cosine = dot(surface.normal, to_light);
    // A triangle of a smooth shape may face away from a light that the shape faces.
    if cosine <= 0 || (surface.rise <= 0 && dot(surface.face_normal, to_light) <= 0) {
        return vec3f();
    }
    let facet_cosine = dot(to_eye, rt_unit(to_eye + to_light));
    let specular = rt_fresnel(rt_f0(surface), facet_cosine) * rt_ggx(surface.normal, to_eye, to_light, surface.roughness);
    let entering = 1 - rt_max3(rt_fresnel(rt_dielectric_f0(surface), facet_cosine));
    var reflectance = rt_diffuse_color(surface) * entering * cosine / RT_PI + specular;
    if surface.clearcoat > 0 {
        let coat = rt_fresnel(vec3f(RT_DIELECTRIC_F0), facet_cosine) * rt_ggx(surface.coat_normal, to_eye, to_light, surface.clearcoat_roughness);
        reflectance = reflectance * (1 - rt_coat_reflectance(surface, to_eye)) + surface.clearcoat * coat;
    }
    return reflectance;
}

// Unshadowed radiance, and the shadow ray that decides it.
struct RtLightSample {
    radiance: vec3f,
    to_light: vec3f,
    // 0 for a light that casts no shadows.
    distance: f32,
}

fn rt_range_window(distance_squared: f32, range: f32) -> f32 {
    let share = distance_squared / (range * range);
    return saturate(1 - share * share);
}

fn rt_sample_light(index: u32, surface: RtSurface, to_eye: vec3f) -> RtLightSample {
    let light = rt_light(index);
    var sample = RtLightSample(light.intensity, -light.direction, 1e30);
    if index >= rt_tables.header.directional_count {
        let offset = light.position - surface.position;
        let squared = max(dot(offset, offset), 1e-20);
        sample.distance = sqrt(squared);
        sample.to_light = offset / sample.distance;
        let cone = saturate(dot(light.direction, -sample.to_light) * light.cone_scale + light.cone_offset);
        sample.radiance *= cone * cone * rt_range_window(squared, light.range) / squared;
    }
    sample.distance *= f32(light.range > 0);
    if any(sample.radiance > vec3f()) {
        sample.radiance *= rt_reflectance(surface, to_eye, sample.to_light);
    }
    return sample;
}

fn rt_update_reservoir(reservoir: ptr<function, RtLightSample>, sample: RtLightSample, weight: f32) {
    let before = rt_luminance(reservoir.radiance);
    let added = rt_luminance(sample.radiance) * weight;
    if added > 0 {
        rt_is_noisy |= before > 0;
        reservoir.radiance += sample.radiance * weight;
        if rt_random() * (before + added) <= added {
            reservoir.to_light = sample.to_light;
            reservoir.distance = sample.distance;
        }
    }
}

fn rt_node_importance(node: RtLightNode, surface: RtSurface) -> f32 {
    let half_size = (node.high - node.low) / 2;
    let offset = node.low + half_size - surface.position;
    let gap = max(abs(offset) - half_size, vec3f());
    let is_above = dot(offset, surface.normal) + dot(half_size, abs(surface.normal)) > 0;
    let squared = dot(gap, gap) + 0.1 * dot(half_size, half_size) + 1e-20;
    return select(0, node.power * rt_range_window(dot(gap, gap), node.range) / squared, is_above);
}

// `width` is that of the ray.
fn rt_sample_local_lights(reservoir: ptr<function, RtLightSample>, surface: RtSurface, to_eye: vec3f, width: f32) {
    // Branches yet to be taken, as node and budget. They are split off only at weight 1, and the
    // larger share waits, so four places are enough.
    var waiting = vec4u(RT_LIGHT_BUDGET, 0, 0, 0);
    while waiting.x != 0 {
        var node = rt_light_node(waiting.x >> 5);
        var budget = waiting.x & 31;
        var weight = 1.0;
        waiting = vec4u(waiting.yzw, 0);
        while weight > 0 && node.count > 1 {
            let children = array(rt_light_node(node.first), rt_light_node(node.first + 1));
            let importance = vec2f(rt_node_importance(children[0], surface), rt_node_importance(children[1], surface));
            let share = importance.x / max(importance.x + importance.y, 1e-37);
            var takes_first = importance.x > 0;
            budget = min(budget, node.count);
            if any(importance <= vec2f()) {
                weight = select(0, weight, any(importance > vec2f()));
            } else if budget > 1 {
                let least = budget - min(budget - 1, children[1].count);
                let first = clamp(u32(round(share * f32(budget))), least, min(budget - 1, children[0].count));
                takes_first = 2 * first <= budget;
                waiting = vec4u(((node.first + u32(takes_first)) << 5) | max(first, budget - first), waiting.xyz);
                budget = min(first, budget - first);
            } else {
                takes_first = rt_random() < share;
                weight /= select(1 - share, share, takes_first);
                rt_is_noisy = true;
            }
            if takes_first {
                node = children[0];
            } else {
                node = children[1];
            }
        }
        if weight > 0 {
            let covering = rt_highlight_roughness(width, distance(node.low, surface.position));
            var widened = surface;
            widened.roughness = max(surface.roughness, covering);
            widened.clearcoat_roughness = max(surface.clearcoat_roughness, covering);
            rt_update_reservoir(reservoir, rt_sample_light(rt_tables.header.directional_count + node.first, widened, to_eye), weight);
        }
    }
}

// Emission, ambient light on the diffuse part, and shadowed direct light.
fn rt_shade(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f {
    let to_eye = -ray.direction;
    var radiance = surface.emissive + rt_diffuse_color(*surface) * rt_hooked_ambient(*surface, surface.normal, 1);
    radiance *= 1 - rt_coat_reflectance(*surface, to_eye);
    rt_wants_diffuse = true;
    var sun: RtLightSample;
    var others: RtLightSample;
    for (var index = 0u; index < rt_tables.header.directional_count; index++) {
        let sample = rt_sample_light(index, *surface, to_eye);
        if index == 0 {
            sun = sample;
        } else {
            rt_update_reservoir(&others, sample, 1);
        }
    }
    if rt_tables.header.local_count > 0 {
        rt_sample_local_lights(&others, *surface, to_eye, ray.width + ray.spread * distance(ray.origin, surface.position));
    }

    // One loop, so that rays which need only one of the two trace it side by side.
    loop {
        if all(sun.radiance <= vec3f()) {
            sun = others;
            others.radiance = vec3f();
        }
        if !any(sun.radiance > vec3f()) {
            break;
        }
        // Grazing light is seen from the smooth shape, which its own facets do not shadow (Hanika,
        // "Hacking the Shadow Terminator", 2021).
        let rise = surface.rise * saturate(1 - dot(surface.face_normal, sun.to_light) / RT_GRAZING_COSINE);
        let origin = rt_lifted(*surface) + rise * surface.face_normal;
        if sun.distance > 0 {
            sun.radiance *= rt_transmittance(RtRay(origin, 0, sun.to_light, sun.distance * 0.999, 0, 0));
        }
        radiance += sun.radiance;
        sun.radiance = vec3f();
    }
    return radiance;
}
