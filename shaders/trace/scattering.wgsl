// What a hit does with the light that reaches it from other surfaces.

#import generated/hooks
#import math
#import random
#import scene/environment
#import scene/surface

// A reference path plays Russian roulette once its throughput is below this.
const RT_ROULETTE_THROUGHPUT = 0.25;

// A specular lobe: a surface's own, or its clear coat's.
struct RtLayer {
    normal: vec3f,
    roughness: f32,
    f0: vec3f,
    weight: f32,
}

fn rt_layer_albedo(layer: RtLayer, to_eye: vec3f) -> vec3f {
    return layer.weight * rt_specular_albedo(layer.f0, layer.roughness, dot(layer.normal, to_eye));
}

// For a layer whose reflection is not followed.
fn rt_ambient_reflection(surface: RtSurface, layer: RtLayer, to_eye: vec3f) -> vec3f {
    return surface.alpha * rt_layer_albedo(layer, to_eye) * rt_hooked_ambient(surface, reflect(-to_eye, layer.normal), layer.roughness);
}

// The ways on from a hit, and the share of the light that each would carry.
struct RtScattering {
    specular: vec3f,
    diffuse: vec3f,
    passing: vec3f,
}

// Keeps one of the ways, at random, and has it carry what all of them would.
fn rt_choose_scattering(ways: RtScattering, throughput: vec3f) -> RtScattering {
    let shares = vec3f(rt_max3(ways.specular), rt_max3(ways.diffuse), rt_max3(ways.passing));
    let total = max(dot(shares, vec3f(1)), RT_ROULETTE_THROUGHPUT / rt_max3(throughput));
    let pick = rt_random() * total;
    var kept: RtScattering;
    if pick < shares.x {
        kept.specular = vec3f(total / shares.x);
    } else if pick < shares.x + shares.y {
        kept.diffuse = ways.diffuse * total / shares.y;
    } else if pick < dot(shares, vec3f(1)) {
        kept.passing = ways.passing * total / shares.z;
    }
    return kept;
}
