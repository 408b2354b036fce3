// GGX with separable Smith shadowing and Schlick's Fresnel.

#import math

const RT_DIELECTRIC_F0 = 0.04;
// GGX's least alpha for lights. A point light in a perfect mirror would be infinitely small and bright.
const RT_MIN_ALPHA = 2e-3;

fn rt_smith_g1(cosine: f32, alpha: f32) -> f32 {
    return 2 * cosine / (cosine + sqrt(mix(cosine * cosine, 1, alpha * alpha)));
}

// The specular BRDF times the light's cosine, without Fresnel.
fn rt_ggx(normal: vec3f, to_eye: vec3f, to_light: vec3f, roughness: f32) -> f32 {
    let alpha = max(roughness * roughness, RT_MIN_ALPHA);
    let halfway = rt_unit(to_eye + to_light);
    let sine = cross(normal, halfway);
    let spread = alpha / (dot(sine, sine) + pow(alpha * saturate(dot(normal, halfway)), 2) + 1e-12);
    let view = max(dot(normal, to_eye), 1e-4);
    let shadowing = rt_smith_g1(view, alpha) * rt_smith_g1(saturate(dot(normal, to_light)), alpha);
    return spread * spread / RT_PI * shadowing / (4 * view);
}

struct RtLobeSample {
    direction: vec3f,
    // The BRDF times the cosine over the density, without Fresnel.
    weight: f32,
}

// Samples visible normals as a spherical cap, after Dupuy and Benyoub, "Sampling Visible GGX
// Normals with Spherical Caps" (2023). Stretching about the normal needs no tangent frame.
fn rt_sample_ggx(normal: vec3f, to_eye: vec3f, roughness: f32, random: vec2f) -> RtLobeSample {
    let alpha = roughness * roughness;
    let cosine = dot(normal, to_eye);
    let stretched = normalize(mix(cosine * normal, to_eye, alpha));
    let rise = dot(stretched, normal);
    let z = (1 - random.y) * (1 + rise) - rise;
    let tangent = rt_tangent(normal);
    let angle = 2 * RT_PI * random.x;
    let around = cos(angle) * tangent + sin(angle) * cross(normal, tangent);
    let on_cap = sqrt(saturate(1 - z * z)) * around + z * normal + stretched;
    let facet = rt_unit(mix((z + rise) * normal, on_cap, alpha));
    let direction = reflect(-to_eye, facet);
    let light = dot(direction, normal);
    if light <= 0 {
        return RtLobeSample(reflect(direction, normal), 0);
    }
    return RtLobeSample(direction, rt_smith_g1(light, alpha));
}

// Turns a normal that faces away from the eye just far enough to face it.
fn rt_facing(normal: vec3f, to_eye: vec3f) -> vec3f {
    return normalize(normal + to_eye * max(1e-3 - dot(normal, to_eye), 0));
}

fn rt_albedo_from(table: texture_2d<f32>, filtering: sampler, f0: vec3f, roughness: f32, cosine: f32) -> vec3f {
    let size = vec2f(textureDimensions(table));
    let uv = (saturate(vec2f(sqrt(max(cosine, 0)), roughness)) * (size - 1) + 0.5) / size;
    let weights = textureSampleLevel(table, filtering, uv, 0);
    return f0 * weights.x + rt_f90(f0) * weights.y;
}

// An F0 below a dielectric's 4% means that the specular factor has dimmed grazing angles too.
fn rt_f90(f0: vec3f) -> f32 {
    return saturate(rt_max3(f0) / RT_DIELECTRIC_F0);
}

fn rt_fresnel(f0: vec3f, cosine: f32) -> vec3f {
    return mix(f0, vec3f(rt_f90(f0)), pow(saturate(1 - cosine), 5));
}

// The roughness that spreads the highlight of a light at this distance over a ray of this width. A
// narrower highlight is found by chance, and sparkles.
fn rt_highlight_roughness(width: f32, distance: f32) -> f32 {
    return min(sqrt(width / max(2 * distance, 1e-20)), 1);
}
