// Samples glowing triangles.
//
// A tree over the glowing instances is descended by how much each side could give the lobe (Conty
// Estevez and Kulla, "Importance Sampling of Many Lights with Adaptive Tree Splitting", 2018). The
// triangles are read as they are traced, so they may be posed, decoded or the host's.

#import generated/scene
#import geometry/vertex
#import lighting/cache
#import lighting/lobe
#import math
#import random
#import scene/brdf
#import scene/entry
#import scene/light
#import scene/material
#import scene/surface
#import scene/tables
#import scene/textures
#import trace/ray
#import trace/rays

// Only emitters this many times as bright as what the views see, or as the sky, are sampled. A dimmer
// one gives little of the light, and a ray that finds it by chance is no firefly.
const RT_BRIGHT_EMITTER = 16.0;
// Points on an instance that are resampled into one (Talbot et al., "Importance Resampling for
// Global Illumination", 2005). As a rule half of them face away.
const RT_EMITTER_CANDIDATES = 4u;
// How much denser that makes the samples that matter. Only the weights of MIS depend on it.
const RT_RESAMPLING_GAIN = 2.0;
// An emitter is small if its area is under this many squares of a lobe's `width`.
const RT_SMALL_EMITTER = 16.0;

fn rt_emitter_node(index: u32) -> RtLightNode {
    return rt_load_light_node(rt_tables.header.emitter_nodes, index);
}

// The `range` of an emitter's node is the highest luminance below it.
fn rt_is_bright(node: RtLightNode) -> bool {
    return node.range > RT_BRIGHT_EMITTER * min(rt_cache.typical_luminance, rt_luminance(rt_tables.sky.irradiance[0].rgb));
}

fn rt_has_bright_emitters() -> bool {
    return rt_tables.header.emitter_count > 0 && rt_is_bright(rt_emitter_node(0));
}

// Roughly the radiance that a node's emitters add to a lobe. The lobe is widened by the angle
// that they span.
fn rt_emitter_importance(index: u32, lobe: RtLobe) -> f32 {
    let node = rt_emitter_node(index);
    let half_size = (node.high - node.low) / 2;
    let offset = node.low + half_size - lobe.origin;
    let radius_squared = dot(half_size, half_size);
    let distance_squared = dot(offset, offset) + 0.25 * radius_squared + 1e-20;
    let height = dot(offset, lobe.normal) + dot(half_size, abs(lobe.normal));
    var density = saturate(height * inverseSqrt(distance_squared)) / RT_PI;
    if lobe.roughness >= 0 && height > 0 {
        let halfway = lobe.to_eye + offset * inverseSqrt(distance_squared);
        let length_squared = dot(halfway, halfway) + 1e-4;
        let sine = cross(lobe.normal, halfway);
        let alpha = lobe.roughness * lobe.roughness;
        let width = min(alpha * alpha + (0.5 * radius_squared / length_squared + 0.25 * lobe.width * lobe.width) / distance_squared, 1);
        let falloff = dot(sine, sine) / length_squared * (1 - width) + width;
        density = width / (RT_PI * falloff * falloff * 2 * sqrt(length_squared));
    }
    return select(0, node.power * density / distance_squared, rt_is_bright(node));
}

struct RtEmitterChoice {
    row: u32,
    // 0 if nothing can light the lobe.
    probability: f32,
    importance: f32,
}

fn rt_choose_emitter(lobe: RtLobe) -> RtEmitterChoice {
    var index = 0u;
    var probability = 1.0;
    var chosen = 0.0;
    while rt_emitter_node(index).count > 1 {
        let first = rt_emitter_node(index).first;
        let importance = vec2f(rt_emitter_importance(first, lobe), rt_emitter_importance(first + 1, lobe));
        let total = importance.x + importance.y;
        if !(total > 0) {
            return RtEmitterChoice();
        }
        let takes_first = rt_random() * total < importance.x;
        index = first + u32(!takes_first);
        chosen = select(importance.y, importance.x, takes_first);
        probability *= chosen / total;
    }
    if index == 0 {
        chosen = rt_emitter_importance(0, lobe);
    }
    return RtEmitterChoice(rt_emitter_node(index).first, select(0, probability, chosen > 0), chosen);
}

// The chance that `rt_choose_emitter` gives this row.
fn rt_emitter_probability(row: u32, lobe: RtLobe) -> f32 {
    let leaf = rt_tables.words[rt_tables.header.emitter_leaves + row / 4][row % 4];
    if row >= rt_tables.header.emitter_row_end || leaf == 0 {
        return 0;
    }
    var index = leaf - 1;
    var probability = f32(index != 0 || rt_emitter_importance(0, lobe) > 0);
    while index != 0 {
        // Children come in pairs that begin at odd indices.
        let own = rt_emitter_importance(index, lobe);
        probability *= own / max(own + rt_emitter_importance(((index - 1) ^ 1) + 1, lobe), 1e-37);
        index = rt_emitter_node(index).parent;
    }
    return probability;
}

// Per steradian, for a point on a triangle of a row that has been chosen.
fn rt_triangle_density(row: u32, projected_area: f32, distance: f32) -> f32 {
    let triangles = f32(rt_entries[row].index_count / 3);
    return RT_RESAMPLING_GAIN * distance * distance / max(triangles * projected_area, 1e-30);
}

// `lobe`, made rough enough to spread a small emitter's highlight over `lobe.width`. A large emitter
// leaves it as it is, since samples of one would seldom land in the widened lobe.
fn rt_covering_lobe(lobe: RtLobe, row: u32, projected_area: f32, distance: f32) -> RtLobe {
    var covering = lobe;
    if abs(projected_area) * f32(rt_entries[row].index_count / 3) < RT_SMALL_EMITTER * lobe.width * lobe.width {
        covering.roughness = max(lobe.roughness, rt_highlight_roughness(lobe.width, distance));
    }
    return covering;
}

struct RtEmitterPoint {
    hit: RtHit,
    direction: vec3f,
    // What to multiply its radiance by.
    weight: f32,
    density: f32,
}

fn rt_sample_emitter_point(row: u32, lobe: RtLobe) -> RtEmitterPoint {
    let entry = &rt_entries[row];
    let triangles = entry.index_count / 3;
    let winding = rt_handedness(entry.model) * select(1.0, -1.0, RT_FLIP_WINDING != 0);
    var chosen: RtEmitterPoint;
    var total = 0.0;
    let start = rt_random();
    for (var candidate = 0u; candidate < RT_EMITTER_CANDIDATES; candidate++) {
        let triangle = min(u32((f32(candidate) + start) / f32(RT_EMITTER_CANDIDATES) * f32(triangles)), triangles - 1);
        let square = vec2f(rt_random(), rt_random());
        var hit = RtHit(0, row, triangle, 1, select(square, 1 - square, square.x + square.y > 1));
        let corner = rt_corner(hit, 0).position;
        let edges = mat2x3f(rt_corner(hit, 1).position - corner, rt_corner(hit, 2).position - corner);
        let offset = vec4f(corner + edges * hit.barycentrics, 1) * entry.model - lobe.origin;
        hit.distance = length(offset);
        let direction = offset / max(hit.distance, 1e-30);
        let area = cross(vec4f(edges[0], 0) * entry.model, vec4f(edges[1], 0) * entry.model) * (0.5 * winding);
        let facing = -dot(area, direction);
        let projected_area = select(facing, abs(facing), (entry.flags & RT_DOUBLE_SIDED) != 0);
        let weight = rt_evaluate_lobe(rt_covering_lobe(lobe, row, projected_area, hit.distance), direction).x * projected_area / max(hit.distance * hit.distance, 1e-30);
        if weight > 0 {
            total += weight;
            if rt_random() * total <= weight {
                chosen = RtEmitterPoint(hit, direction, 0, rt_triangle_density(row, projected_area, hit.distance));
            }
        }
    }
    chosen.weight = total * f32(triangles) / f32(RT_EMITTER_CANDIDATES);
    return chosen;
}

// At the finest level of its maps.
fn rt_emission(hit: RtHit) -> vec3f {
    let entry = &rt_entries[hit.row];
    let material = rt_material(entry.material_index);
    var radiance = material.emissive * f32(rt_is_solid(hit));
    if entry.emissive_index != RT_WHITE_TEXTURE || (material.flags & RT_BLENDED) != 0 {
        let vertex = rt_hit_vertex(hit);
        let uvs = vec4f(vertex.uv, vertex.second_uv);
        radiance *= rt_sample_map(entry.emissive_index, entry.material_index, RT_EMISSIVE_MAP, uvs, mat2x4f(), vec4f(1)).rgb;
        if (material.flags & RT_BLENDED) != 0 {
            radiance *= saturate(rt_base_color(hit.row, vertex, mat2x4f()).a);
        }
    }
    return radiance;
}
