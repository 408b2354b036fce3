// This fog depends on where a thing is, so a segment has the ratio of what gets through at its ends.
// The sky is the colour of the fog, and has none.
fn fog_along(ray: RtRay, distance: f32, travelled: f32) -> RtFog {
    let clear = 1 - vec2f(fog_amount(ray.origin), fog_amount(ray.origin + distance * ray.direction));
    let amount = select(0, 1 - saturate(clear.y / max(clear.x, 1e-4)), distance < RT_ENDLESS);
    return RtFog(vec3f(1 - amount), fogged(vec3f(), ray.direction, amount));
}
