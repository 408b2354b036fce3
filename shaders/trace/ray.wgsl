// A ray, and what it hits.

#import generated/scene

struct RtRay {
    origin: vec3f,
    near: f32,
    // Of unit length.
    direction: vec3f,
    far: f32,
    // The ray's width at its origin, and how much that grows with distance. They pick mip levels.
    width: f32,
    spread: f32,
}

fn rt_ray(origin: vec3f, direction: vec3f) -> RtRay {
    return RtRay(origin, 0, direction, 1e30, 0, 0);
}

struct RtHit {
    // Negative for a miss.
    distance: f32,
    // The row of `rt_entries`.
    row: u32,
    triangle: u32,
    is_front: u32,
    barycentrics: vec2f,
}

const RT_MISS = RtHit(-1, 0, 0, 0, vec2f());

// Tracers report the front as counter-clockwise. This applies the scene's own convention.
fn rt_apply_winding(hit: RtHit) -> RtHit {
    return RtHit(hit.distance, hit.row, hit.triangle, hit.is_front ^ RT_FLIP_WINDING, hit.barycentrics);
}
