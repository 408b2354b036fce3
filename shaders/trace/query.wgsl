// The tracer for devices with ray queries.

enable wgpu_ray_query;

#import generated/group
#import generated/scene
#import trace/driver_flags
#import trace/ray
#import trace/rays

@group(RT_GROUP) @binding(5) var rt_tlas: acceleration_structure;

const RT_TRAVERSAL_TESTS_ALPHA = RT_MARKS_CUT_OUTS != 0;

fn rt_hit_from(found: RayIntersection) -> RtHit {
    return RtHit(found.t, found.instance_custom_data, found.primitive_index, u32(found.front_face), found.barycentrics);
}

fn rt_traverse(ray: RtRay, mask: u32, flags: u32) -> RtHit {
    // Metal ignores the culling flags, so every hit is then offered as a candidate.
    let culls = flags == RT_CULL_BACKS;
    var query: ray_query;
    rayQueryInitialize(&query, rt_tlas, RayDesc(select(flags, RAY_FLAG_FORCE_NO_OPAQUE, culls), mask, ray.near, ray.far, ray.origin, ray.direction));
    while rayQueryProceed(&query) {
        let hit = rt_apply_winding(rt_hit_from(rayQueryGetCandidateIntersection(&query)));
        if (!culls || hit.is_front != 0) && rt_is_solid(hit) {
            rayQueryConfirmIntersection(&query);
        }
    }
    let found = rayQueryGetCommittedIntersection(&query);
    if found.kind == RAY_QUERY_INTERSECTION_NONE {
        return RT_MISS;
    }
    return rt_apply_winding(rt_hit_from(found));
}
