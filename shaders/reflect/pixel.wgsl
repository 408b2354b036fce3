// What a `pixel` hook returns.
struct RtPixel {
    // In world space. Zero derives it from depth.
    normal: vec3f,
    // Perceptual.
    roughness: f32,
    // Only the composite reads it.
    f0: vec3f,
}
