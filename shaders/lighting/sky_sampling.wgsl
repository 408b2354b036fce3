// Samples the bright parts of the sky, with Walker's alias method.

#import generated/group
#import math
#import random
#import scene/environment

// For each texel of a panorama: the chance of keeping it, its alias, and the density of each per
// steradian.
@group(RT_GROUP) @binding(10) var rt_sky_table: texture_2d<f32>;

// A direction, and its density.
fn rt_sample_sky() -> vec4f {
    let size = textureDimensions(rt_sky_table);
    let index = min(u32(rt_random() * f32(size.x * size.y)), size.x * size.y - 1);
    let entry = textureLoad(rt_sky_table, vec2u(index % size.x, index / size.x), 0);
    let is_kept = rt_random() < entry.x;
    let chosen = select(u32(entry.y), index, is_kept);
    let edges = cos((f32(chosen / size.x) + vec2f(0, 1)) * RT_PI / f32(size.y));
    let y = mix(edges.x, edges.y, rt_random());
    let angle = 2 * RT_PI * ((f32(chosen % size.x) + rt_random()) / f32(size.x) - 0.5);
    let radius = sqrt(saturate(1 - y * y));
    return vec4f(radius * cos(angle), y, radius * sin(angle), select(entry.w, entry.z, is_kept));
}

fn rt_sky_density(direction: vec3f) -> f32 {
    let size = textureDimensions(rt_sky_table);
    return textureLoad(rt_sky_table, min(vec2u(rt_sky_uv(direction) * vec2f(size)), size - 1), 0).z;
}
