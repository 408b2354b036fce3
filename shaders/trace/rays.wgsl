// Closest and any hits, over the tracer's `rt_traverse(ray, mask, flags)`. The flags are 0,
// `RT_FIRST_HIT` or `RT_CULL_BACKS`.

#import chosen/tracer
#import generated/hooks
#import generated/scene
#import scene/entry
#import scene/material
#import scene/surface
#import trace/ray

// A ray stops after passing this many holes, back faces or translucent layers.
const RT_MAX_LAYERS = 64u;
// Hits closer together than this share of their distance are coincident.
const RT_COINCIDENT = 2e-6;

fn rt_beyond(hit: RtHit) -> f32 {
    return hit.distance * (1 + RT_COINCIDENT) + 1e-30;
}

fn rt_is_solid(hit: RtHit) -> bool {
    return (rt_entries[hit.row].flags & RT_CUT_OUT) == 0 || rt_hooked_alpha(hit);
}

fn rt_is_hole(hit: RtHit) -> bool {
    return !RT_TRAVERSAL_TESTS_ALPHA && !rt_is_solid(hit);
}

fn rt_is_seen(hit: RtHit) -> bool {
    return hit.is_front != 0 || (rt_entries[hit.row].flags & RT_DOUBLE_SIDED) != 0;
}

// The nearest surface that a reflection shows: no hole, and no back of a single-sided material.
fn rt_closest_hit(ray: RtRay) -> RtHit {
    return rt_nearest_hit(ray, false);
}

// The same, unless it `sees_backs`.
//
// wgpu cannot exempt an instance from face culling, so backs are passed by tracing again. Meshes
// often hold a front face coincident with a back one, so that distance is searched with culling.
fn rt_nearest_hit(ray: RtRay, sees_backs: bool) -> RtHit {
    var rest = ray;
    var flags = 0u;
    for (var layer = 0u; layer < 2 * RT_MAX_LAYERS; layer++) {
        let hit = rt_traverse(rest, RT_REFLECTION_RAY, flags);
        if hit.distance < 0 && flags == 0 {
            break;
        }
        let is_seen = hit.distance >= 0 && (sees_backs || rt_is_seen(hit));
        if is_seen && !rt_is_hole(hit) {
            return hit;
        }
        if flags == 0 && !is_seen {
            rest.near = max(rest.near, hit.distance * (1 - RT_COINCIDENT));
            rest.far = min(rt_beyond(hit), ray.far);
            flags = RT_CULL_BACKS;
        } else {
            rest.near = select(rest.far, min(rt_beyond(hit), ray.far), flags == 0);
            rest.far = ray.far;
            flags = 0;
        }
    }
    return RT_MISS;
}

// The share of light that gets along a ray.
fn rt_transmittance(ray: RtRay) -> vec3f {
    var rest = ray;
    var share = vec3f(1);
    // Any solid hit settles it. Only if the first is not one are the layers taken in order.
    var flags = RT_FIRST_HIT;
    for (var layer = 0u; layer < RT_MAX_LAYERS; layer++) {
        let hit = rt_traverse(rest, RT_SHADOW_RAY, flags);
        if hit.distance < 0 {
            return share;
        }
        let is_hole = rt_is_hole(hit);
        if !is_hole && (rt_entries[hit.row].flags & RT_TRANSLUCENT) == 0 {
            break;
        }
        if flags == 0 {
            if !is_hole {
                share *= rt_transparency_at(hit);
            }
            rest.near = min(rt_beyond(hit), ray.far);
        }
        flags = 0;
    }
    return vec3f();
}

// `rt_transparency`, without the rest of the surface.
fn rt_transparency_at(hit: RtHit) -> vec3f {
    let material = rt_material(rt_entries[hit.row].material_index);
    let color = rt_base_color(hit.row, rt_hit_vertex(hit), vec2f());
    var surface: RtSurface;
    surface.base_color = color.rgb;
    surface.alpha = select(1, saturate(color.a), material.is_blended != 0);
    surface.metallic = material.metallic;
    surface.transmission = material.transmission;
    return rt_transparency(surface);
}

// Whether anything that casts a shadow lies along a ray.
fn rt_any_hit(ray: RtRay) -> bool {
    return any(rt_transmittance(ray) < vec3f(1));
}
