// The tracer for devices with ray-tracing pipelines. It only reports hits; the ray generation
// shader does everything else.

enable wgpu_ray_tracing_pipeline;
enable primitive_index;

#import generated/group
#import trace/driver_flags
#import trace/ray

@group(RT_GROUP) @binding(5) var rt_tlas: acceleration_structure;

// An any-hit shader in wgpu cannot reject a hit.
const RT_TRAVERSAL_TESTS_ALPHA = false;
const RT_FRONT_FACING_HIT = 0xfeu;

var<ray_payload> rt_payload: RtHit;
var<incoming_ray_payload> rt_incoming: RtHit;

fn rt_traverse(ray: RtRay, mask: u32, flags: u32) -> RtHit {
    // An invalid ray runs no shader at all.
    rt_payload = RT_MISS;
    let description = RayDesc(flags | RAY_FLAG_FORCE_OPAQUE, mask, ray.near, ray.far, ray.origin, ray.direction);
    traceRay(rt_tlas, description, &rt_payload);
    return rt_apply_winding(rt_payload);
}

@closest_hit @incoming_payload(rt_incoming)
fn rt_on_hit(
    @builtin(ray_t_current_max) distance: f32,
    @builtin(instance_custom_data) row: u32,
    @builtin(primitive_index) triangle: u32,
    @builtin(hit_kind) kind: u32,
    @builtin(hit_barycentrics) barycentrics: vec2f,
) {
    rt_incoming = RtHit(distance, row, triangle, u32(kind == RT_FRONT_FACING_HIT), barycentrics);
}

@miss @incoming_payload(rt_incoming)
fn rt_on_miss() {}
