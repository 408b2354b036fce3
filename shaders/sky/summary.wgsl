// What shaders know of the sky besides its textures.

struct RtSkySummary {
    // Coefficients of 1, y, z, x, xy, yz, 3z² - 1, xz and x² - y² that give a white diffuse surface's
    // radiance from its normal.
    irradiance: array<vec4f, 9>,
    // What the sky's texture is multiplied by. A power of two.
    scale: f32,
    // Whether it has parts that are worth sampling.
    is_bright: u32,
}
