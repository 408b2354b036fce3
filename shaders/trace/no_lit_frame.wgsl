// For rays that belong to no view.

#import scene/surface
#import trace/ray

fn rt_lit_radiance(surface: RtSurface, hit: RtHit) -> vec4f {
    return vec4f();
}
