// Samples the bright parts of the sky.

#import generated/group
#import math
#import random
#import sky/panorama

// Equally likely entries, which name a texel of a panorama of the same size and give its density per
// steradian. The third channel is the density of the entry's own texel.
@group(RT_GROUP) @binding(10) var rt_sky_table: texture_2d<f32>;

// A direction, and its density.
fn rt_sample_sky() -> vec4f {
    let size = textureDimensions(rt_sky_table);
    let index = min(u32(rt_random() * f32(size.x * size.y)), size.x * size.y - 1);
    let entry = textureLoad(rt_sky_table, vec2u(index % size.x, index / size.x), 0);
    let chosen = u32(entry.x);
    let edges = cos((f32(chosen / size.x) + vec2f(0, 1)) * RT_PI / f32(size.y));
    let y = mix(edges.x, edges.y, rt_random());
    let angle = 2 * RT_PI * ((f32(chosen % size.x) + rt_random()) / f32(size.x) - 0.5);
    let radius = sqrt(saturate(1 - y * y));
    return vec4f(radius * cos(angle), y, radius * sin(angle), entry.y);
}

fn rt_sky_density(direction: vec3f) -> f32 {
    let size = textureDimensions(rt_sky_table);
    return textureLoad(rt_sky_table, min(vec2u(rt_sky_uv(direction) * vec2f(size)), size - 1), 0).z;
}
