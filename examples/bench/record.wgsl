// Hooks that list a frame's reflection rays, and the shadow rays of its sun.

struct Listed {
    origin: vec3f,
    near: f32,
    direction: vec3f,
    far: f32,
}

struct Lists {
    lengths: array<atomic<u32>, 8>,
    // The two lists, interleaved.
    rays: array<Listed>,
}

@group(3) @binding(0) var<storage, read_write> lists: Lists;

fn list(which: u32, origin: vec3f, direction: vec3f) {
    lists.rays[2 * atomicAdd(&lists.lengths[which], 1) + which] = Listed(origin, 0, direction, 1e30);
}

fn list_hit(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f {
    list(0, ray.origin, ray.direction);
    let sun = rt_sample_light(0, *surface, -ray.direction);
    if any(sun.radiance > vec3f()) {
        list(1, rt_lifted(*surface), sun.to_light);
    }
    surface.alpha = 1;
    surface.transmission = 0;
    return vec3f();
}

// The sky is also asked about ambient light, with a ray of no width.
fn list_miss(ray: RtRay, roughness: f32) -> vec3f {
    if ray.width > 0 {
        list(0, ray.origin, ray.direction);
    }
    return vec3f();
}
