// Traces a list of the host's rays.

#import chosen/launch
#import generated/cast
#import generated/scene
#import math
#import scene/entry
#import scene/material
#import scene/surface
#import trace/ray
#import trace/rays

struct RtCastRay {
    origin: vec3f,
    near: f32,
    direction: vec3f,
    far: f32,
}

struct RtCastHit {
    distance: f32,
    user: u32,
    triangle: u32,
    is_front: u32,
    normal: vec3f,
    transmittance: f32,
    base_color: vec4f,
    barycentrics: vec3f,
    row: u32,
}

@group(1) @binding(0) var<storage> rt_cast_rays: array<RtCastRay>;
@group(1) @binding(1) var<storage, read_write> rt_cast_hits: array<RtCastHit>;

fn rt_launch(index: u32) {
    if index >= arrayLength(&rt_cast_rays) {
        return;
    }
    let given = rt_cast_rays[index];
    let ray = RtRay(given.origin, given.near, rt_unit(given.direction), given.far, 0, 0);
    var answer: RtCastHit;
    answer.distance = -1;
    if all(ray.direction == vec3f()) {
        answer.transmittance = 1;
    } else if RT_CAST == RT_CAST_SHADOW {
        answer.transmittance = rt_luminance(rt_transmittance(ray));
    } else {
        let hit = rt_closest_hit(ray);
        if hit.distance >= 0 {
            let weights = vec3f(1 - hit.barycentrics.x - hit.barycentrics.y, hit.barycentrics);
            answer = RtCastHit(hit.distance, rt_entries[hit.row].user, hit.triangle, hit.is_front, vec3f(), 0, vec4f(), weights, hit.row);
            if RT_CAST == RT_CAST_SURFACE {
                let surface = rt_surface(hit, ray);
                answer.normal = surface.normal;
                let is_unlit = (rt_material(rt_entries[hit.row].material_index).flags & RT_UNLIT) != 0;
                answer.base_color = vec4f(select(surface.base_color, surface.emissive, is_unlit), surface.alpha);
            }
        }
    }
    rt_cast_hits[index] = answer;
}
