// The host's own shading of glTF's material. It borrows the sky and the BRDF from the scene.

struct HostMaterial {
    base_color: vec4f,
    emissive_metallic: vec4f,
    // Roughness, specular, transmission and normal scale.
    finish: vec4f,
    // Cut-off, whether blended, whether there is a normal map, and whether unlit.
    alpha: vec4f,
    // Strength and roughness.
    coat: vec4f,
    specular_color: vec4f,
    // Two rows for each map: a row of the UV transform, and which set of UVs.
    maps: array<vec4f, 10>,
}

// As a uniform, it makes Mesa 22's lavapipe copy the shader for each draw, and leak the copies.
@group(1) @binding(0) var<storage> material: HostMaterial;
@group(1) @binding(1) var base_color_map: texture_2d<f32>;
@group(1) @binding(2) var base_color_sampler: sampler;
@group(1) @binding(3) var normal_map: texture_2d<f32>;
@group(1) @binding(4) var normal_sampler: sampler;
@group(1) @binding(5) var finish_map: texture_2d<f32>;
@group(1) @binding(6) var finish_sampler: sampler;
@group(1) @binding(7) var emissive_map: texture_2d<f32>;
@group(1) @binding(8) var emissive_sampler: sampler;
@group(1) @binding(9) var coat_map: texture_2d<f32>;
@group(1) @binding(10) var coat_sampler: sampler;
@group(2) @binding(0) var shadow_map: texture_depth_2d;
@group(2) @binding(1) var shadow_sampler: sampler_comparison;
@group(2) @binding(2) var traced_irradiance: texture_2d<f32>;
@group(2) @binding(3) var ambient_albedos: texture_2d<f32>;

struct Vertex {
    @location(0) position: vec3f,
    @location(1) tangent: vec4f,
    @location(2) normal: vec4f,
    @location(3) color: vec4f,
    @location(4) uv: vec2f,
    @location(5) second_uv: vec2f,
    @location(6) model_x: vec4f,
    @location(7) model_y: vec4f,
    @location(8) model_z: vec4f,
}

struct Fragment {
    // The pass for coats must find the same depth again.
    @builtin(position) @invariant clip: vec4f,
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) tangent: vec4f,
    @location(3) color: vec4f,
    @location(4) uvs: vec4f,
}

fn transform(vertex: Vertex, clip_from_world: mat4x4f) -> Fragment {
    let model = mat3x4f(vertex.model_x, vertex.model_y, vertex.model_z);
    let position = vec4f(vertex.position, 1) * model;
    let normals = rt_normal_matrix(model);
    let normal = vertex.normal.xyz * normals / (length(normals[0]) + length(normals[1]) + length(normals[2]));
    let tangent = vec4f(vec4f(vertex.tangent.xyz, 0) * model, vertex.tangent.w * rt_handedness(model));
    return Fragment(clip_from_world * vec4f(position, 1), position, normal, tangent, vertex.color, vec4f(vertex.uv, vertex.second_uv));
}

@vertex
fn from_camera(vertex: Vertex) -> Fragment {
    return transform(vertex, frame.clip_from_world);
}

@vertex
fn from_sun(vertex: Vertex) -> Fragment {
    return transform(vertex, frame.shadow_from_world);
}

fn map_uv(map: u32, uvs: vec4f) -> vec2f {
    let uv = vec3f(select(uvs.xy, uvs.zw, material.maps[2 * map].w != 0), 1);
    return vec2f(dot(material.maps[2 * map].xyz, uv), dot(material.maps[2 * map + 1].xyz, uv));
}

fn base_color(in: Fragment) -> vec4f {
    return material.base_color * in.color * textureSample(base_color_map, base_color_sampler, map_uv(0, in.uvs));
}

fn coat_strength(in: Fragment) -> f32 {
    return material.coat.x * textureSample(coat_map, coat_sampler, map_uv(4, in.uvs)).r;
}

fn unmapped_normal(in: Fragment, is_front: bool) -> vec3f {
    let face = cross(dpdy(in.position), dpdx(in.position));
    return rt_unit(select(in.normal * select(-1.0, 1.0, is_front), face, all(in.normal == vec3f())));
}

fn shading_normal(in: Fragment, is_front: bool) -> vec3f {
    let side = select(-1.0, 1.0, is_front);
    let edges = mat2x3f(dpdx(in.position), dpdy(in.position));
    let uv = select(in.uvs.xy, in.uvs.zw, material.maps[2].w != 0);
    let uv_edges = mat2x2f(dpdx(uv), dpdy(uv));
    let tilt = 2 * textureSample(normal_map, normal_sampler, map_uv(1, in.uvs)).xyz - 1;
    var normal = unmapped_normal(in, is_front) * side;
    if material.alpha.z != 0 {
        var tangents = rt_uv_frame(edges, uv_edges, normal);
        if any(in.tangent.xyz != vec3f()) && any(in.normal != vec3f()) {
            let tangent = normalize(in.tangent.xyz);
            tangents = mat2x3f(tangent, cross(normal, tangent) * sign(in.tangent.w));
        }
        normal = normalize(tangents * (tilt.xy * material.finish.w) + normal * max(tilt.z, 1e-2));
    }
    return normal * side;
}

fn sunlight(position: vec3f, normal: vec3f) -> f32 {
    let at = (frame.shadow_from_world * vec4f(position + normal * 2.5 * frame.shadow_texel, 1)).xyz;
    let uv = at.xy * vec2f(0.5, -0.5) + 0.5;
    var lit = 0.0;
    for (var tap = 0; tap < 4; tap++) {
        let offset = (vec2f(vec2i(tap & 1, tap >> 1)) - 0.5) / vec2f(textureDimensions(shadow_map));
        lit += textureSampleCompareLevel(shadow_map, shadow_sampler, uv + offset, at.z) / 4;
    }
    return mix(lit, 1, smoothstep(0.95, 1, max(abs(at.x), abs(at.y))));
}

// The radiance of a white diffuse surface, and 1 where there is a surface.
fn traced_light(pixel: vec2f) -> vec4f {
    return textureLoad(traced_irradiance, min(vec2u(pixel), textureDimensions(traced_irradiance) - 1), 0) / vec4f(vec3f(RT_PI), 1);
}

fn to_eye_from(position: vec3f) -> vec3f {
    return normalize(frame.eye.xyz - position * frame.eye.w);
}

// What to multiply the host's own environment specular by. It fades out as the reflections fade in.
fn untraced_specular(f0: vec3f, roughness: f32, cosine: f32, is_traced: bool) -> vec3f {
    var kept = 1.0;
    if is_traced && frame.roughness_cutoff > 0 {
        kept = smoothstep(0.75 * frame.roughness_cutoff, frame.roughness_cutoff, roughness);
    }
    return kept * rt_specular_albedo(f0, roughness, cosine);
}

struct Shaded {
    @location(0) radiance: vec4f,
    @location(1) normal_roughness: vec4f,
    @location(2) f0: vec4f,
    // The share of the traced indirect light that reaches the eye.
    @location(3) ambient_albedo: vec4f,
}

// `is_traced` says whether the reflection pass will see this surface.
fn shade(in: Fragment, is_front: bool, is_traced: bool) -> Shaded {
    let color = base_color(in);
    let finish = textureSample(finish_map, finish_sampler, map_uv(2, in.uvs));
    let emissive = material.emissive_metallic.rgb * textureSample(emissive_map, emissive_sampler, map_uv(3, in.uvs)).rgb;
    let normal = shading_normal(in, is_front);
    let coat = coat_strength(in);
    let coat_normal = unmapped_normal(in, is_front);
    if color.a < material.alpha.x {
        discard;
    }
    let metallic = material.emissive_metallic.a * finish.b;
    let roughness = material.finish.x * finish.g;
    let diffuse = color.rgb * (1 - metallic) * (1 - material.finish.z);
    let dielectric_f0 = saturate(0.04 * material.specular_color.rgb) * material.finish.y;
    let f0 = mix(dielectric_f0, color.rgb, metallic);
    let to_eye = to_eye_from(in.position);
    let under_coat = 1 - coat * rt_fresnel(vec3f(0.04), dot(coat_normal, to_eye)).x;

    var radiance = under_coat * emissive;
    for (var index = 0u; index < frame.light_count; index++) {
        let light = frame.lights[index];
        var to_light = -light.direction_scale.xyz;
        var irradiance = light.intensity_offset.rgb;
        if light.position_range.w > 0 {
            let offset = light.position_range.xyz - in.position;
            let cone = saturate(dot(to_light, normalize(offset)) * light.direction_scale.w + light.intensity_offset.w);
            irradiance *= cone * cone * saturate(1 - pow(length(offset) / light.position_range.w, 4)) / dot(offset, offset);
            to_light = normalize(offset);
        } else if index == 0 {
            irradiance *= sunlight(in.position, normal);
        }
        if any(irradiance > vec3f()) && dot(normal, to_light) > 0 {
            let facet_cosine = dot(to_eye, rt_unit(to_eye + to_light));
            let reflected = rt_fresnel(dielectric_f0, facet_cosine);
            let entering = 1 - max(reflected.r, max(reflected.g, reflected.b));
            let specular = rt_fresnel(f0, facet_cosine) * rt_ggx(normal, to_eye, to_light, roughness);
            radiance += irradiance * under_coat * (diffuse * entering * dot(normal, to_light) / RT_PI + specular);
            radiance += irradiance * coat * rt_fresnel(vec3f(0.04), facet_cosine) * rt_ggx(coat_normal, to_eye, to_light, material.coat.y);
        }
    }

    let specular = under_coat * untraced_specular(f0, roughness, dot(normal, to_eye), is_traced);
    let coat_specular = coat * untraced_specular(vec3f(0.04), material.coat.y, dot(coat_normal, to_eye), is_traced);
    let ambient_albedo = under_coat * diffuse + specular + coat_specular;
    // A translucent surface borrows the traced light of what is behind it.
    let behind = select(traced_light(in.clip.xy), vec4f(), is_traced);
    if frame.has_traced_light == 0 || (!is_traced && behind.a == 0) {
        radiance += under_coat * diffuse * rt_environment(normal, 1) + specular * rt_environment(reflect(-to_eye, normal), roughness);
        radiance += coat_specular * rt_environment(reflect(-to_eye, coat_normal), material.coat.y);
    } else {
        radiance += ambient_albedo * behind.rgb;
    }
    let fog = fog_amount(in.position);
    let alpha = select(1, saturate(color.a), material.alpha.y != 0);
    let is_unlit = material.alpha.w != 0;
    let seen = min(fogged(select(radiance, color.rgb, is_unlit), -to_eye, fog), vec3f(6e4)) * alpha;
    if is_unlit {
        return Shaded(vec4f(seen, 1), vec4f(normal, 1), vec4f(), vec4f());
    }
    return Shaded(vec4f(seen, 1), vec4f(normal, roughness), vec4f(f0 * under_coat, 1), vec4f(ambient_albedo * (1 - fog), 1));
}

@fragment
fn opaque(in: Fragment, @builtin(front_facing) is_front: bool) -> Shaded {
    return shade(in, is_front, true);
}

struct Coat {
    @location(0) normal_roughness: vec4f,
    @location(1) f0: vec4f,
}

@fragment
fn coat(in: Fragment, @builtin(front_facing) is_front: bool) -> Coat {
    let strength = coat_strength(in);
    let normal = unmapped_normal(in, is_front);
    if base_color(in).a < material.alpha.x || strength <= 0 {
        discard;
    }
    return Coat(vec4f(normal, material.coat.y), vec4f(0.04 * strength));
}

@fragment
fn no_coat() -> Coat {
    return Coat(vec4f(0, 0, 1, 1e4), vec4f());
}

@fragment
fn shadow(in: Fragment) {
    if base_color(in).a < material.alpha.x {
        discard;
    }
}

// Translucent surfaces take two draws: one multiplies what is behind them, and one adds their light.
@fragment
fn tint(in: Fragment) -> @location(0) vec4f {
    let color = base_color(in);
    let metallic = material.emissive_metallic.a * textureSample(finish_map, finish_sampler, map_uv(2, in.uvs)).b;
    let alpha = select(step(material.alpha.x, color.a), saturate(color.a), material.alpha.y != 0);
    return vec4f(1 - alpha + alpha * material.finish.z * (1 - metallic) * color.rgb, 1);
}

@fragment
fn glow(in: Fragment, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    return shade(in, is_front, false).radiance;
}

struct Backdrop {
    @builtin(position) clip: vec4f,
    @location(0) at: vec2f,
}

@vertex
fn backdrop(@builtin(vertex_index) corner: u32) -> Backdrop {
    let at = vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1;
    return Backdrop(vec4f(at, 0, 1), at);
}

@fragment
fn ambient(in: Backdrop) -> @location(0) vec4f {
    return textureLoad(ambient_albedos, vec2u(in.clip.xy), 0) * traced_light(in.clip.xy);
}

@fragment
fn sky(in: Backdrop) -> @location(0) vec4f {
    let far = frame.world_from_clip * vec4f(in.at, 0, 1);
    return vec4f(rt_environment(normalize(select(-frame.eye.xyz, far.xyz, frame.eye.w != 0)), 0), 1);
}
