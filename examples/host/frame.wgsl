// The host's constants for a frame, and its fog, which the reflections get through a hook.

struct HostLight {
    // The range is 0 for a directional light.
    position_range: vec4f,
    direction_scale: vec4f,
    intensity_offset: vec4f,
}

struct Frame {
    clip_from_world: mat4x4f,
    world_from_clip: mat4x4f,
    shadow_from_world: mat4x4f,
    // A point, or a direction for an orthographic camera.
    eye: vec4f,
    fog_density: f32,
    // 0 with reflections off.
    roughness_cutoff: f32,
    // 0 if the first light is not a sun.
    shadow_texel: f32,
    light_count: u32,
    lights: array<HostLight, 16>,
    // Whether the view has a diffuse output, to use in place of the sky's light.
    has_traced_light: u32,
}

@group(3) @binding(0) var<uniform> frame: Frame;

fn fog_amount(position: vec3f) -> f32 {
    let share = saturate(distance(position.xz, frame.eye.xz) * frame.fog_density);
    return 0.2 * share + 0.8 * smoothstep(0.62, 1, share);
}

fn fogged(radiance: vec3f, direction: vec3f, amount: f32) -> vec3f {
    if amount <= 0 {
        return radiance;
    }
    let skyward = normalize(vec3f(direction.x, max(direction.y, 0.01), direction.z));
    return mix(radiance, rt_environment(skyward, 0.3 * (1 - amount)), amount);
}
