// Closest and any hits, over the tracer's `rt_traverse(ray, mask, flags)`. The flags are 0,
// `RT_FIRST_HIT` or `RT_CULL_BACKS`.

#import chosen/tracer
#import generated/hooks
#import generated/scene
#import scene/entry
#import scene/material
#import scene/surface
#import trace/ray

// After so many holes or translucent layers, a ray sees only opaque things.
const RT_MAX_LAYERS = 64u;
// Hits closer together than this share of their distance are coincident.
const RT_COINCIDENT = 2e-6;

fn rt_beyond(distance: f32) -> f32 {
    return distance * (1 + RT_COINCIDENT) + 1e-30;
}

fn rt_before(distance: f32) -> f32 {
    return distance * (1 - RT_COINCIDENT);
}

fn rt_is_solid(hit: RtHit) -> bool {
    return (rt_entries[hit.row].flags & RT_CUT_OUT) == 0 || rt_hooked_alpha(hit);
}

fn rt_is_hole(hit: RtHit) -> bool {
    return !RT_TRAVERSAL_TESTS_ALPHA && !rt_is_solid(hit);
}

fn rt_is_layered(hit: RtHit) -> bool {
    return (rt_entries[hit.row].flags & (RT_CUT_OUT | RT_TRANSLUCENT)) != 0;
}

fn rt_is_seen(hit: RtHit) -> bool {
    return hit.is_front != 0 || (rt_entries[hit.row].flags & RT_DOUBLE_SIDED) != 0;
}

// The nearest hit that is not the back of a single-sided material. If it `sees_backs`, one is passed
// only for a front that coincides with it, as in a mesh whose faces are all doubled.
//
// wgpu cannot exempt an instance from face culling. So from the first back on, one ray culls and
// another looks for what is double-sided.
fn rt_seen_hit(ray: RtRay, mask: u32, sees_backs: bool) -> RtHit {
    var rest = ray;
    var found = RT_MISS;
    for (var step = 0; step < 3; step++) {
        let hit = rt_traverse(rest, select(mask, mask & RT_DOUBLE_SIDED_MASK, step == 2), select(0, RT_CULL_BACKS, step == 1));
        if step == 0 {
            if hit.distance < 0 || rt_is_seen(hit) {
                return hit;
            }
            rest.near = max(ray.near, rt_before(hit.distance));
        }
        if hit.distance >= 0 && (step > 0 || sees_backs) {
            found = hit;
            rest.far = min(rt_beyond(hit.distance), ray.far);
        }
    }
    return found;
}

// The nearest surface that a reflection shows: no hole, and no back of a single-sided material.
fn rt_closest_hit(ray: RtRay) -> RtHit {
    return rt_next_hit(ray, false, RT_MAX_LAYERS, false);
}

// The same, among no more than `layers` holes. If it is `after_layer`, one lies at `ray.near`.
//
// A decal lies in the plane of its wall, so the wall is looked for from just before the layer.
fn rt_next_hit(ray: RtRay, after_layer: bool, layers: u32, sees_backs: bool) -> RtHit {
    var wall = RT_MISS;
    var far = ray.far;
    var passed = ray.near;
    var mask = select(RT_REFLECTION_RAY, RT_REFLECTION_RAY & RT_OPAQUE_MASK, after_layer);
    for (var layer = 0u; layer <= layers; layer++) {
        let is_opaque = (mask & ~RT_OPAQUE_MASK) == 0;
        var near = select(rt_beyond(passed), rt_before(passed), is_opaque);
        near = select(min(near, far), ray.near, mask == RT_REFLECTION_RAY);
        let hit = rt_seen_hit(RtRay(ray.origin, near, ray.direction, far, 0, 0), mask, sees_backs);
        if is_opaque {
            wall = hit;
            far = select(far, min(rt_beyond(hit.distance), far), hit.distance >= 0);
            mask = RT_REFLECTION_RAY & ~RT_OPAQUE_MASK;
        } else if hit.distance < 0 {
            break;
        } else if rt_is_hole(hit) {
            passed = hit.distance;
            mask = select(mask, mask & RT_OPAQUE_MASK, mask == RT_REFLECTION_RAY);
        } else {
            return hit;
        }
    }
    return wall;
}

// The host may rasterise a finer mesh than is traced, whose pixels then lie just under the coarse one.
// `normal` is that of the surface that the ray leaves.
fn rt_is_own_surface(surface: RtSurface, hit: RtHit, origin: vec3f, normal: vec3f) -> bool {
    let outward = surface.face_normal * select(-1.0, 1.0, hit.is_front != 0);
    return dot(outward, normal) > 0.5 && abs(dot(outward, origin - surface.position)) < surface.bulge;
}

// The share of light that gets along a ray.
fn rt_transmittance(ray: RtRay) -> vec3f {
    return rt_transmittance_from(vec3f(), ray, RT_SHADOW_RAY);
}

// The same for the things in `kind`, from a surface with this normal, or from none if it is zero.
fn rt_transmittance_from(normal: vec3f, ray: RtRay, kind: u32) -> vec3f {
    var rest = ray;
    var share = vec3f(1);
    // Any solid hit settles it, and failing that any opaque one. Only then are layers taken in order.
    var mask = kind;
    for (var layer = 0u; layer < RT_MAX_LAYERS; layer++) {
        let is_ordered = (mask & RT_OPAQUE_MASK) == 0;
        let hit = rt_traverse(rest, mask, select(RT_FIRST_HIT, 0, is_ordered));
        if hit.distance < 0 {
            if mask == kind || is_ordered {
                break;
            }
            mask = kind & ~RT_OPAQUE_MASK;
            continue;
        }
        let is_own = any(normal != vec3f()) && hit.is_front == 0 && rt_is_own_surface(rt_surface(hit, ray), hit, ray.origin, normal);
        let is_clear = is_own || rt_is_hole(hit);
        if !is_clear && (rt_entries[hit.row].flags & RT_TRANSLUCENT) == 0 {
            return vec3f();
        }
        if is_ordered && !is_clear {
            share *= rt_transparency_at(hit);
        }
        if is_ordered || is_own {
            rest.near = min(rt_beyond(hit.distance), ray.far);
        } else {
            mask &= RT_OPAQUE_MASK;
        }
    }
    return share;
}

// `rt_transparency`, without the rest of the surface.
fn rt_transparency_at(hit: RtHit) -> vec3f {
    let material = rt_material(rt_entries[hit.row].material_index);
    let color = rt_base_color(hit.row, rt_hit_vertex(hit), mat2x4f());
    var surface: RtSurface;
    surface.base_color = color.rgb;
    surface.alpha = select(1, saturate(color.a), (material.flags & RT_BLENDED) != 0);
    surface.metallic = material.metallic;
    surface.transmission = material.transmission;
    return rt_transparency(surface);
}

// Whether anything that casts a shadow lies along a ray.
fn rt_any_hit(ray: RtRay) -> bool {
    return any(rt_transmittance(ray) < vec3f(1));
}
