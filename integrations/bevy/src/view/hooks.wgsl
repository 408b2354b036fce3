// Bevy's G-buffer, ambient light, sky and fog, as the reflection passes ask for them.

struct Fog {
    color: vec3f,
    // 0 for no fog.
    opacity: f32,
    // For each unit of length past `start`.
    extinction: vec3f,
    start: f32,
    inscattering: vec3f,
    // Linear, exponential, or exponential squared.
    falloff: u32,
    // What the brightest sun adds to the colour, looking straight at it.
    glow: vec3f,
    glow_exponent: f32,
    to_sun: vec3f,
}

// All light is in the scene's units.
struct Look {
    cube_from_world: mat3x3f,
    ambient: vec3f,
    // A ray that hits nothing sees `sky_cube` at this intensity, plus the backdrop.
    sky_intensity: f32,
    backdrop: vec3f,
    // Of both cubes, as they light things. A skybox lights nothing.
    light_intensity: f32,
    // Bevy shows emission as it is, at any exposure.
    emission_scale: f32,
    fog: Fog,
}

@group(3) @binding(0) var<uniform> look: Look;
@group(3) @binding(1) var g_buffer: texture_2d<u32>;
@group(3) @binding(2) var sky_cube: texture_cube<f32>;
@group(3) @binding(3) var diffuse_cube: texture_cube<f32>;
@group(3) @binding(4) var cube_sampler: sampler;

// The share of its ambient light that Bevy has a white diffuse surface give back.
const AMBIENT_ALBEDO = 0.452;
const UNLIT = 1u << 24;
const NEVER_REFLECTS = 2.0;

// A coat is traced in place of what lies under it.
fn read_g_buffer(pixel: vec2i) -> RtPixel {
    let texel = textureLoad(g_buffer, pixel, 0);
    // It is empty where a forward material is drawn.
    if all(texel == vec4u()) || (texel.a & UNLIT) != 0 {
        return RtPixel(vec3f(), NEVER_REFLECTS, vec3f());
    }
    let square = vec2f(vec2u(texel.a, texel.a >> 12) & vec2u(4095)) * (2.0 / 4095) - 1;
    let z = 1 - abs(square.x) - abs(square.y);
    let normal = vec3f(square - sign(square) * saturate(-z), z);
    let color_roughness = unpack4x8unorm(texel.r);
    let finish = unpack4x8unorm(texel.b);
    let has_coat = extractBits(texel.b, 24, 4) != 0;
    let roughness = select(color_roughness.a, f32(texel.b >> 28) / 30, has_coat);
    return RtPixel(normal, roughness, mix(vec3f(0.16 * finish.r * finish.r), pow(color_roughness.rgb, vec3f(2.2)), finish.g));
}

fn blurred_sky(direction: vec3f, roughness: f32) -> vec3f {
    let level = roughness * f32(textureNumLevels(sky_cube) - 1);
    return textureSampleLevel(sky_cube, cube_sampler, look.cube_from_world * direction, level).rgb;
}

fn camera_sky(ray: RtRay, roughness: f32) -> vec3f {
    return blurred_sky(ray.direction, roughness) * look.sky_intensity + look.backdrop;
}

// Traced light takes the ambient light for a sky too.
fn scene_sky(ray: RtRay, roughness: f32) -> vec3f {
    return rt_environment(ray.direction, roughness) + max(look.backdrop, look.ambient);
}

fn bevys_ambient(surface: RtSurface, direction: vec3f, roughness: f32) -> vec3f {
    if roughness == 1 {
        let diffuse = textureSampleLevel(diffuse_cube, cube_sampler, look.cube_from_world * direction, 0).rgb;
        return diffuse * look.light_intensity + AMBIENT_ALBEDO * look.ambient;
    }
    return blurred_sky(direction, roughness) * look.light_intensity + look.ambient;
}

// The user word is 1 if the material culls fronts. Bevy judges those after any mirroring.
fn is_solid(hit: RtHit) -> bool {
    let entry = &rt_entries[hit.row];
    let is_culled = entry.user == 1 && (hit.is_front != 0) == (rt_handedness(entry.model) > 0);
    return !is_culled && rt_alpha_test(hit);
}

fn shade(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f {
    surface.emissive *= look.emission_scale;
    return rt_shade(surface, ray);
}

// How much of a thing at a distance from the eye the fog has taken the place of.
fn fog_share(distance: f32, density: vec3f) -> vec3f {
    let depth = min((distance - look.fog.start) * density, vec3f(100));
    let falloffs = array(saturate(depth), 1 - exp(-depth), 1 - exp(-depth * depth));
    return look.fog.opacity * falloffs[look.fog.falloff];
}

// Bevy leaves its sky clear.
fn distance_fog(ray: RtRay, distance: f32, travelled: f32) -> RtFog {
    let fog = look.fog;
    if fog.opacity == 0 || distance == RT_ENDLESS {
        return RtFog(vec3f(1), vec3f());
    }
    let color = fog.color + fog.glow * pow(max(dot(ray.direction, fog.to_sun), 1e-9), fog.glow_exponent);
    let added = fog_share(travelled + distance, fog.inscattering) - fog_share(travelled, fog.inscattering);
    let clear_before = max(1 - fog_share(travelled, fog.extinction), vec3f(1e-4));
    return RtFog((1 - fog_share(travelled + distance, fog.extinction)) / clear_before, color * added / clear_before);
}
