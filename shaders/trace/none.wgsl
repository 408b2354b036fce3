// A tracer that hits nothing, so that passes which do not trace can hold the host's whole source.

#import trace/ray

const RT_TRAVERSAL_TESTS_ALPHA = true;
const RT_FIRST_HIT = 1u;
const RT_CULL_BACKS = 2u;

fn rt_traverse(ray: RtRay, mask: u32, flags: u32) -> RtHit {
    return RT_MISS;
}
