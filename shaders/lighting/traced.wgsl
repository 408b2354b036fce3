// Ambient light from the cache.

#import lighting/cache
#import lighting/direct
#import lighting/fine_cells
#import lighting/query
#import scene/brdf
#import scene/environment
#import scene/surface
#import trace/lights
#import trace/ray

// Radians. The size of cells for rays that belong to no view, as the viewer sees them.
const RT_HOST_CELL_ANGLE = 0.02;
// A coarse cell is about this share of the length of the rays that end in it.
const RT_COARSE_SHARE = 0.25;

// The light at the hit that a path is shading.
var<private> rt_cached_radiance: vec3f;
var<private> rt_has_cached_radiance: bool;

fn rt_host_query(origin: vec3f) -> RtCacheQuery {
    return RtCacheQuery(RT_HOST_CELL_ANGLE * distance(origin, rt_cache.viewer), RT_HOST_CELL_ANGLE, 1, 0, vec3f());
}

fn rt_hit_radiance(surface: RtSurface, direction: vec3f, width: f32, renewal: f32) -> vec3f {
    return rt_fine_radiance(rt_lifted(surface), surface.face_normal, surface.normal, direction, width, renewal);
}

// A ray that is shorter than its cell could read light from beyond a wall. The light where it
// began is then the better guess, as it is for a cell that has yet to be lit.
fn rt_coarse_radiance(surface: RtSurface, direction: vec3f, length: f32, query: RtCacheQuery) -> vec3f {
    let level = u32(rt_cache_level(max(query.size, RT_COARSE_SHARE * length)));
    if length < rt_cache_size(level) {
        return query.own_radiance;
    }
    let site = rt_coarse_site(surface.position, surface.face_normal, direction, level);
    // Each cell gives less life than it has, so that those which only light each other die out.
    if query.lifetime > 1 {
        rt_cache_request(site, rt_lifted(surface), surface.face_normal, query.lifetime - 1);
    }
    let found = rt_cache_read(rt_site_address(site));
    return select(query.own_radiance, found.rgb, found.a > 0);
}

// Looks up what `rt_ambient` gives until `rt_end_hit`. `length` is that of the whole path.
fn rt_begin_hit(surface: RtSurface, ray: RtRay, distance: f32, length: f32, query: RtCacheQuery) {
    if query.lifetime > 0 {
        // A surface that gave back more than it got would make the light grow without bound.
        let albedo = rt_diffuse_color(surface) + rt_specular_albedo(rt_f0(surface), surface.roughness, -dot(surface.normal, ray.direction));
        rt_cached_radiance = rt_coarse_radiance(surface, ray.direction, distance, query) / max(albedo + RT_DIELECTRIC_F0 * surface.clearcoat, vec3f(1));
    } else {
        let width = max(query.size + query.spread * length, ray.width + ray.spread * distance);
        rt_cached_radiance = rt_hit_radiance(surface, ray.direction, width * rt_cell_scale(rt_f0(surface)), query.renewal);
    }
    rt_has_cached_radiance = true;
}

// For a hit from which the path goes on to find all light itself.
fn rt_begin_unlit_hit() {
    rt_cached_radiance = vec3f();
    rt_has_cached_radiance = true;
}

fn rt_end_hit() {
    rt_has_cached_radiance = false;
}

// The cache knows no directions, so a rough reflection gets the diffuse light.
fn rt_ambient(surface: RtSurface, direction: vec3f, roughness: f32) -> vec3f {
    if rt_has_cached_radiance {
        return rt_cached_radiance;
    }
    return rt_hit_radiance(surface, surface.face_normal, rt_host_query(surface.position).size, 1);
}

// What `rt_ambient` would give for the diffuse light of a point that a view sees.
fn rt_view_ambient(surface: RtSurface, to_eye: vec3f, query: RtCacheQuery) -> vec3f {
    return rt_hit_radiance(surface, -to_eye, query.size, query.renewal);
}
