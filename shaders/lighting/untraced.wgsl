// Ambient light with no rays. It has the functions of traced.wgsl and direct.wgsl, doing nothing.

#import generated/hooks
#import generated/indirect
#import lighting/lobe
#import lighting/query
#import scene/surface
#import scene/tables
#import trace/ray

fn rt_ambient(surface: RtSurface, direction: vec3f, roughness: f32) -> vec3f {
    if RT_CONSTANT_AMBIENT != 0 {
        return rt_tables.header.ambient;
    }
    return rt_hooked_miss(rt_ray(surface.position, direction), roughness);
}

fn rt_view_ambient(surface: RtSurface, to_eye: vec3f, query: RtCacheQuery) -> vec3f {
    return rt_hooked_ambient(surface, surface.normal, 1);
}

fn rt_host_query(origin: vec3f) -> RtCacheQuery {
    return RtCacheQuery();
}

fn rt_begin_hit(surface: RtSurface, ray: RtRay, distance: f32, length: f32, query: RtCacheQuery) {}

fn rt_begin_unlit_hit() {}

fn rt_end_hit() {}

fn rt_has_bright_sources() -> bool {
    return false;
}

fn rt_has_bright_emitters() -> bool {
    return false;
}

fn rt_sample_direct(lobe: RtLobe, far: f32) -> RtDirectLight {
    return RtDirectLight();
}

fn rt_emission_weight(lobe: RtLobe, direction: vec3f, surface: RtSurface, distance: f32) -> f32 {
    return 1;
}

fn rt_sky_weight(lobe: RtLobe, direction: vec3f) -> f32 {
    return 1;
}
