// Follows a ray through translucent layers and further bounces.

#import chosen/indirect
#import chosen/lit_frame
#import generated/fog_hook
#import generated/hooks
#import generated/indirect
#import lighting/lobe
#import lighting/query
#import math
#import random
#import scene/brdf
#import scene/environment
#import scene/surface
#import scene/tables
#import trace/fog
#import trace/lights
#import trace/ray
#import trace/rays
#import trace/scattering

// With traced light, a metal's reflection is followed if it carries this share of the path's light:
// after a mirror, and after a lobe as rough as `RT_CAUSTIC_ROUGHNESS`. Each bounce asks for more.
const RT_METAL_THROUGHPUT = vec2f(RT_METAL_F0, 0.6);
// The most bounces that this gives a path of mirrors, and any other.
const RT_METAL_BOUNCES = vec2u(32, 3);
// For rays that belong to no view: metals this rough end in the ambient light.
const RT_HOST_ROUGHNESS_CUTOFF = 0.6;
// Below this roughness a lobe is too narrow for samples of lights to land in it.
const RT_MIN_LIT_ROUGHNESS = 0.045;
// A smoother lobe gives nearly the same ray each time.
const RT_NOISELESS_ROUGHNESS = 0.01;
// A ray sees no surface smoother than the lobe that it left, up to this roughness, so that lights
// can be sampled for that surface too. It blurs caustics (Kaplanyan and Dachsbacher, "Path Space
// Regularization for Holistic and Robust Light Transport", 2013).
const RT_CAUSTIC_ROUGHNESS = 0.3;
// A wide ray goes further, but not so far that a metal is no longer followed.
const RT_MAX_COVERING_ROUGHNESS = 0.55;
// A sky with no bright parts gives no fireflies, so a glossy lobe's ray blurs it by only this share of its spread.
const RT_EVEN_SKY_BLUR = 0.3;

struct RtPathStart {
    ray: RtRay,
    // Where the ray starts. Its normal tells that surface's own triangles from others.
    lobe: RtLobe,
    // How many reflection rays the path may have.
    bounces: u32,
    // Rougher hits reflect the ambient light instead of bouncing.
    roughness_cutoff: f32,
    seed: u32,
    // The frame to ask `rt_hit_motion` about.
    motion_frame: u32,
    query: RtCacheQuery,
    // Follows every bounce, diffuse ones too, and leaves the cache alone.
    is_reference: bool,
    // From the eye to where the ray starts.
    travelled: f32,
}

struct RtPath {
    // Along the ray.
    radiance: vec3f,
    // What a sample of the lights adds to the first lobe. `radiance` leaves that share out.
    direct: RtDirectLight,
    // To the first surface. Negative for the sky.
    distance: f32,
    // That surface's `rt_hit_motion`.
    motion: vec3f,
    // In widths of the ray, about the finest detail in what the glossy surfaces on its way reflect.
    footprint: f32,
    is_noisy: bool,
}

fn rt_miss(ray: RtRay, roughness: f32) -> vec3f {
    return rt_environment(ray.direction, roughness);
}

// Whether lights are sampled for a lobe, beside its own ray.
fn rt_samples_lights(lobe: RtLobe) -> bool {
    return abs(lobe.roughness) >= RT_MIN_LIT_ROUGHNESS && rt_has_bright_sources();
}

fn rt_sky_along(ray: RtRay, lobe: RtLobe) -> vec3f {
    // The roughness whose lobe is as wide as the ray. Where the sky is sampled too, both must see
    // the same one.
    let is_even = rt_tables.sky.is_bright == 0 && lobe.roughness > RT_NOISELESS_ROUGHNESS;
    var roughness = min(sqrt(select(1, RT_EVEN_SKY_BLUR, is_even) * ray.spread / 2), 0.5);
    var weight = 1.0;
    if rt_tables.sky.is_bright != 0 && rt_samples_lights(lobe) {
        roughness = 0;
        weight = rt_sky_weight(lobe, ray.direction);
    }
    return weight * rt_hooked_miss(ray, roughness);
}

// The roughness that spreads a highlight over `angle` radians, for a ray of a glossy lobe. A
// highlight that is narrower than the ray is found by chance, and sparkles.
fn rt_covering_roughness(lobe: RtLobe, angle: f32) -> f32 {
    return select(0, min(sqrt(angle), RT_MAX_COVERING_ROUGHNESS), lobe.roughness > RT_NOISELESS_ROUGHNESS);
}

// `lobe` is the one that the path has arrived by.
fn rt_follows_metal(lobe: RtLobe, throughput: vec3f, bounce: u32) -> bool {
    let roughness = abs(lobe.roughness);
    let least = mix(RT_METAL_THROUGHPUT.x, RT_METAL_THROUGHPUT.y, saturate(roughness / RT_CAUSTIC_ROUGHNESS));
    let bounces = select(RT_METAL_BOUNCES.x, RT_METAL_BOUNCES.y, roughness > RT_NOISELESS_ROUGHNESS);
    return RT_TRACES_INDIRECT != 0 && bounce < bounces && dot(throughput, vec3f(1.0 / 3)) > 1 - (1 - least) / f32(bounce);
}

// Drivers inline it, and take far longer over two copies than over one. So call it in one place.
fn rt_trace_path(start: RtPathStart) -> RtPath {
    rt_random_state = start.seed;
    rt_is_noisy = false;
    let is_reference = RT_TRACES_INDIRECT != 0 && start.is_reference;
    var path = RtPath(vec3f(), RtDirectLight(), -1, vec3f(), 0, false);
    var ray = start.ray;
    var lobe = start.lobe;
    // A lobe's ray may point under its surface, where it counts for nothing.
    var throughput = vec3f(f32(dot(ray.direction, lobe.normal) >= 0));
    // What a sample of the lights for the newest lobe is multiplied by, until it has been taken.
    var lobe_throughput = vec3f(f32(rt_samples_lights(lobe)));
    var lobe_f0 = vec3f(1);
    var length = 0.0;
    var bounce = 1u;
    var after_layer = false;
    // What lights a diffuse surface is not seen by the eye, so it takes no fog and no lit frame.
    var is_seen = lobe.roughness >= 0;
    for (var layer = 0u; layer <= RT_MAX_LAYERS; layer++) {
        if RT_TRACES_INDIRECT != 0 && any(lobe_throughput > vec3f()) {
            var direct = rt_sample_direct(lobe, ray.far);
            if is_seen && any(direct.radiance > vec3f()) {
                let distance = select(direct.hit.distance, RT_ENDLESS, direct.hit.distance < 0);
                direct.radiance *= rt_hooked_fog(rt_ray(lobe.origin, direct.direction), distance, start.travelled + length).transmittance;
            }
            if bounce == 1 {
                path.direct = direct;
            } else {
                let facet_cosine = dot(lobe.to_eye, rt_unit(lobe.to_eye + direct.direction));
                path.radiance += lobe_throughput * rt_fresnel(lobe_f0, facet_cosine) * direct.radiance;
            }
            lobe_throughput = vec3f();
        }
        if all(throughput <= vec3f(1e-4)) {
            break;
        }
        // Backs cast shadows, so they stop diffuse light too, and are black to it.
        let layers = select(RT_MAX_LAYERS, 0, layer >= RT_MAX_LAYERS);
        let hit = rt_next_hit(ray, after_layer, layers, RT_TRACES_INDIRECT != 0 && lobe.roughness < 0);
        if is_seen {
            let distance = select(max(hit.distance - ray.near, 0), RT_ENDLESS, hit.distance < 0);
            let fog = rt_hooked_fog(rt_ray(ray.origin + ray.near * ray.direction, ray.direction), distance, start.travelled + length + ray.near);
            path.radiance += throughput * fog.radiance;
            throughput *= fog.transmittance;
        }
        if hit.distance < 0 {
            path.radiance += throughput * rt_sky_along(ray, lobe);
            break;
        }
        var surface = rt_surface(hit, ray);
        after_layer = rt_is_layered(hit);
        ray.near = min(select(rt_beyond(hit.distance), hit.distance, after_layer), ray.far);
        if path.distance < 0 {
            if rt_is_own_surface(surface, hit, lobe.origin, lobe.normal) {
                continue;
            }
            path.distance = hit.distance;
            path.motion = rt_hit_motion(hit, start.motion_frame);
        }
        if RT_TRACES_INDIRECT != 0 && lobe.roughness < 0 && !rt_is_seen(hit) {
            throughput *= rt_transparency(surface);
            continue;
        }
        if any(surface.emissive > vec3f()) && rt_samples_lights(lobe) {
            surface.emissive *= rt_emission_weight(lobe, ray.direction, surface, hit.distance);
        } else if is_seen {
            let lit = rt_lit_radiance(surface, hit);
            path.radiance += throughput * lit.rgb * lit.a;
            throughput *= 1 - lit.a;
            if lit.a == 1 {
                break;
            }
        }
        // A rougher lobe reflects less, which `gain` makes up for.
        var gain = 1.0;
        let width = ray.width + ray.spread * hit.distance;
        let curvature = surface.bulge / max(surface.triangle_area, 1e-30);
        let blurs_caustics = RT_TRACES_INDIRECT != 0 && !is_reference;
        let least_roughness = select(0, max(min(abs(lobe.roughness), RT_CAUSTIC_ROUGHNESS), rt_covering_roughness(lobe, curvature * width)), blurs_caustics);
        surface.clearcoat_roughness = max(surface.clearcoat_roughness, least_roughness);
        if surface.roughness < least_roughness {
            let cosine = abs(dot(surface.normal, ray.direction));
            gain = rt_specular_albedo(vec3f(1), surface.roughness, cosine).x / rt_specular_albedo(vec3f(1), least_roughness, cosine).x;
            surface.roughness = least_roughness;
        }
        if is_reference {
            rt_begin_unlit_hit();
        } else {
            rt_begin_hit(surface, ray, hit.distance, length + hit.distance, start.query);
        }
        rt_wants_diffuse = false;
        let shaded = rt_hooked_shade(&surface, ray);
        path.radiance += throughput * surface.alpha * shaded;

        let to_eye = -ray.direction;
        let under_coat = 1 - rt_coat_reflectance(surface, to_eye);
        var traced = RtLayer(rt_facing(surface.normal, to_eye), surface.roughness, rt_f0(surface), gain * under_coat);
        if surface.clearcoat > 0 {
            // One of the two layers can be followed, and the other reflects the ambient light.
            var other = RtLayer(rt_facing(surface.coat_normal, to_eye), surface.clearcoat_roughness, vec3f(RT_DIELECTRIC_F0), surface.clearcoat);
            if select(bounce < start.bounces, rt_random() < 0.5, is_reference) {
                let base = traced;
                traced = other;
                other = base;
            }
            if is_reference {
                traced.weight *= 2;
            } else {
                path.radiance += throughput * rt_ambient_reflection(surface, other, to_eye);
            }
        }
        // The rare rays of a lobe are wide, and would find a lamp near a mirror as fireflies.
        if blurs_caustics && rt_has_bright_emitters() {
            traced.roughness = max(traced.roughness, rt_covering_roughness(lobe, ray.spread));
        }
        let normal = traced.normal;
        let f0 = traced.f0;
        let albedo = rt_layer_albedo(traced, to_eye);
        let transparency = rt_transparency(surface);
        // What the surface reflects does not pass through it as well.
        var ways = RtScattering(vec3f(), vec3f(), transparency - (transparency - (1 - surface.alpha)) * albedo);
        let is_followed = bounce < start.bounces || rt_follows_metal(lobe, throughput * f0, bounce);
        if is_reference {
            let diffuse = surface.alpha * under_coat * rt_diffuse_color(surface) * f32(rt_wants_diffuse);
            ways = rt_choose_scattering(RtScattering(surface.alpha * albedo, diffuse, ways.passing), throughput);
            ways.specular *= surface.alpha * traced.weight;
        } else if is_followed && traced.roughness < start.roughness_cutoff && all(transparency <= vec3f()) {
            ways.specular = vec3f(traced.weight);
        } else {
            path.radiance += throughput * rt_ambient_reflection(surface, traced, to_eye);
        }

        let is_diffuse = any(ways.diffuse > vec3f());
        if is_diffuse || any(ways.specular > vec3f()) {
            let highlight_width = select(0, width, blurs_caustics && lobe.roughness > RT_NOISELESS_ROUGHNESS);
            lobe = RtLobe(rt_lifted(surface), normal, to_eye, select(traced.roughness, RT_DIFFUSE, is_diffuse), highlight_width);
            lobe_f0 = select(f0, vec3f(1), is_diffuse);
            throughput *= ways.specular + ways.diffuse;
            lobe_throughput = throughput * f32(rt_samples_lights(lobe));
            let random = vec2f(rt_random(), rt_random());
            var sample = rt_sample_ggx(normal, to_eye, traced.roughness, random);
            if is_diffuse {
                sample = RtLobeSample(rt_sample_diffuse(normal, random), 1);
            }
            throughput *= rt_fresnel(lobe_f0, dot(to_eye, rt_unit(to_eye + sample.direction))) * sample.weight;
            sample.direction = rt_above(sample.direction, surface.face_normal, 0);
            rt_is_noisy |= traced.roughness > RT_NOISELESS_ROUGHNESS || is_reference;
            let alpha = traced.roughness * traced.roughness;
            path.footprint += alpha / max(ray.spread + curvature * width, 1e-9);
            ray = RtRay(lobe.origin, 0, sample.direction, start.ray.far, width, ray.spread + alpha);
            length += hit.distance;
            after_layer = false;
            is_seen &= !is_diffuse;
            bounce++;
        } else if any(ways.passing > vec3f()) {
            throughput *= ways.passing;
        } else {
            break;
        }
    }
    rt_end_hit();
    path.is_noisy = rt_is_noisy;
    return path;
}

// The radiance that arrives along a ray.
fn rt_radiance(ray: RtRay) -> vec3f {
    let bits = bitcast<vec3u>(ray.origin) ^ bitcast<vec3u>(ray.direction);
    var start: RtPathStart;
    start.ray = ray;
    start.bounces = 1;
    start.roughness_cutoff = RT_HOST_ROUGHNESS_CUTOFF;
    start.seed = bits.x + 31 * bits.y + 977 * bits.z;
    start.query = rt_host_query(ray.origin);
    return rt_trace_path(start).radiance;
}
