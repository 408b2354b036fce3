// What fog does to one segment of a path.

#import trace/ray

// The length of a segment that ends in the sky.
const RT_ENDLESS = 1e18;

struct RtFog {
    // The share of the light from the far end that arrives.
    transmittance: vec3f,
    // What the fog adds on the way.
    radiance: vec3f,
}

fn rt_no_fog(ray: RtRay, distance: f32, travelled: f32) -> RtFog {
    return RtFog(vec3f(1), vec3f());
}
