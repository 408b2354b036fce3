// Lights a pixel of Bevy's G-buffer as Bevy does, with traced light in place of its indirect light.

import bevy_pbr::{
    deferred::functions::pbr_input_from_deferred_gbuffer,
    prepass::utils::prepass_depth,
    render::{
        clustered_forward as clusters,
        mesh_view_bindings::{deferred_prepass_texture, view},
        pbr_ambient::ambient_light,
        pbr_functions,
        pbr_lighting,
        pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_UNLIT_BIT},
        view_transformations::position_world_to_view,
    },
};

@if(ENVIRONMENT_MAP) import bevy_pbr::light_probe::environment_map::environment_map_light;
@if(IRRADIANCE_VOLUME) import bevy_pbr::light_probe::irradiance_volume::irradiance_volume_light;
@if(SCREEN_SPACE_AMBIENT_OCCLUSION) import bevy_pbr::render::mesh_view_bindings::screen_space_ambient_occlusion_texture;
@if(SCREEN_SPACE_AMBIENT_OCCLUSION) import bevy_pbr::ssao::utils::ssao_multibounce;

@group(2) @binding(1) var reflections: texture_2d<f32>;
@group(2) @binding(2) var irradiance: texture_2d<f32>;
@group(2) @binding(3) var brdf_table: texture_2d<f32>;
@group(2) @binding(4) var table_sampler: sampler;

const PI = 3.14159265;
const COAT_F0 = vec3f(0.04);

// The exposed radiance of a white diffuse surface, and that along the base layer's lobe.
struct Surroundings {
    diffuse: vec3f,
    specular: vec3f,
}

fn specular_albedo(f0: vec3f, roughness: f32, cosine: f32) -> vec3f {
    let size = vec2f(textureDimensions(brdf_table));
    let weights = textureSampleLevel(brdf_table, table_sampler, (vec2f(sqrt(cosine), roughness) * (size - 1.0) + 0.5) / size, 0.0);
    return f0 * weights.r + saturate(25.0 * max(f0.r, max(f0.g, f0.b))) * weights.g;
}

// Bevy's functions give these when they are asked about a surface that gives all light back.
fn bevys_surroundings(surface: PbrInput, cosine: f32) -> Surroundings {
    let position = surface.world_position;
    let roughness = surface.material.perceptual_roughness;
    let cluster = clusters::view_fragment_cluster_index(surface.frag_coord.xy, position_world_to_view(position.xyz).z, surface.is_orthographic);
    var probes = clusters::unpack_clusterable_object_index_ranges(cluster);
    var found = Surroundings(vec3f(), vec3f());
    @if(ENVIRONMENT_MAP) {
        var white: pbr_lighting::LightingInput;
        let layer = &white.layers[pbr_lighting::LAYER_BASE];
        (*layer).N = surface.N;
        (*layer).R = reflect(-surface.V, surface.N);
        (*layer).perceptual_roughness = roughness;
        (*layer).roughness = pbr_lighting::perceptualRoughnessToRoughness(roughness);
        white.layers[pbr_lighting::LAYER_CLEARCOAT] = *layer;
        white.P = position.xyz;
        white.diffuse_color = vec3f(1.0);
        white.metallic = 1.0;
        white.F0_metallic = vec3f(1.0);
        white.F_ab = vec2f(1.0, 0.0);
        let light = environment_map_light(&white, &probes, false);
        found = Surroundings(light.diffuse, light.specular);
    }
    @if(IRRADIANCE_VOLUME) {
        found.diffuse = irradiance_volume_light(position.xyz, surface.N, &probes);
    }
    let diffuse = ambient_light(position, surface.N, surface.V, cosine, vec3f(1.0), vec3f(), roughness, vec3f(1.0));
    let both = ambient_light(position, surface.N, surface.V, cosine, vec3f(1.0), vec3f(1.0), 0.0, vec3f(1.0));
    return Surroundings(
        view.exposure * (found.diffuse + diffuse) * surface.diffuse_occlusion,
        view.exposure * (found.specular + both - diffuse) * surface.specular_occlusion,
    );
}

// `traced` is the reflection of the top layer, and how much of that layer's it stands for.
fn indirect_light(surface: PbrInput, cosine: f32, around: Surroundings, traced: vec4f) -> vec3f {
    let material = surface.material;
    let color = material.base_color.rgb;
    let top = mix(around.specular, traced.rgb, traced.a);
    let dielectric = specular_albedo(pbr_functions::calculate_F0_dielectric(material.reflectance), material.perceptual_roughness, cosine);
    let metal = specular_albedo(color, material.perceptual_roughness, cosine);
    let coat = material.clearcoat * specular_albedo(COAT_F0, material.clearcoat_perceptual_roughness, cosine);
    let diffuse = color * (1.0 - material.metallic) * (1.0 - dielectric) * around.diffuse;
    let specular = mix(dielectric, metal, material.metallic) * select(top, around.specular, material.clearcoat > 0.0);
    return (1.0 - coat) * (diffuse + specular) + coat * top;
}

fn light(given: PbrInput, pixel: vec2i, traced: vec4f) -> vec4f {
    var surface = given;
    let cosine = clamp(dot(surface.N, surface.V), 1e-4, 1.0);
    @if(SCREEN_SPACE_AMBIENT_OCCLUSION) {
        let open = textureLoad(screen_space_ambient_occlusion_texture, pixel, 0).r;
        surface.diffuse_occlusion = min(surface.diffuse_occlusion, ssao_multibounce(open, surface.material.base_color.rgb));
        // Lagarde and de Rousiers, "Moving Frostbite to Physically Based Rendering" (2014).
        let alpha = pbr_lighting::perceptualRoughnessToRoughness(surface.material.perceptual_roughness);
        surface.specular_occlusion = saturate(open - 1.0 + pow(cosine + open, exp2(-1.0 - 16.0 * alpha)));
    }

    // How much of the indirect light is ours to add.
    var share = traced.a;
    var around = Surroundings(vec3f(), vec3f());
    @if(TRACED_LIGHT) {
        let arriving = load(irradiance, pixel);
        share = arriving.a;
        around = Surroundings(arriving.rgb / PI, arriving.rgb / PI);
    }
    @if(!TRACED_LIGHT)
    if share > 0.0 {
        around = bevys_surroundings(surface, cosine);
    }
    @if(TRACED_LIGHT)
    let ours = indirect_light(surface, cosine, around, traced);
    @if(!TRACED_LIGHT)
    let ours = indirect_light(surface, cosine, around, vec4f(traced.rgb, 1.0));

    surface.diffuse_occlusion *= 1.0 - share;
    surface.specular_occlusion *= 1.0 - share;
    return pbr_functions::apply_pbr_lighting(surface) + vec4f(share * ours, 0.0);
}

// An output that is missing is one clear texel.
fn load(output: texture_2d<f32>, pixel: vec2i) -> vec4f {
    return textureLoad(output, min(pixel, vec2i(textureDimensions(output)) - 1), 0);
}

@fragment
fn fragment(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let pixel = vec2i(at.xy - view.viewport.xy);
    // Bevy's pass covers the whole target, whose other parts may be another camera's.
    if any(vec2u(pixel) >= vec2u(view.viewport.zw)) {
        discard;
    }
    let texel = textureLoad(deferred_prepass_texture, vec2i(at.xy), 0);
    let surface = pbr_input_from_deferred_gbuffer(vec4f(at.xy, prepass_depth(at, 0u), 0.0), texel);
    let traced = load(reflections, pixel);
    var color = surface.material.base_color;
    if (surface.material.flags & STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u {
        color = light(surface, pixel, traced);
    }
    @if(DEBUG_VIEW) {
        color = select(color, vec4f(traced.rgb, 1.0), traced.a > 0.0);
    }
    return pbr_functions::main_pass_post_lighting_processing(surface, color);
}
