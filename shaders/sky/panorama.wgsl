// Directions and areas in an equirectangular image.

#import math

fn rt_sky_uv(direction: vec3f) -> vec2f {
    let u = atan2(direction.z, select(direction.x, 1e-20, direction.x == 0)) / (2 * RT_PI) + 0.5;
    return vec2f(u, acos(clamp(direction.y, -1, 1)) / RT_PI);
}

// The sine of π times `v`, which is from 0 to 1. A GPU's own has no relative precision near 0.
fn rt_ring_radius(v: f32) -> f32 {
    let angle = RT_PI * min(v, 1 - v);
    return select(sin(angle), angle - angle * angle * angle / 6, angle < 0.1);
}

fn rt_sky_direction(uv: vec2f) -> vec3f {
    let angle = 2 * RT_PI * (uv.x - 0.5);
    let radius = rt_ring_radius(uv.y);
    return vec3f(radius * cos(angle), cos(RT_PI * uv.y), radius * sin(angle));
}

// The share of the sphere in `count` of an image's `rows`, from row `first` down.
fn rt_band_share(first: u32, count: u32, rows: u32) -> f32 {
    let middle = min(2 * first + count, 2 * (rows - first) - count);
    return rt_ring_radius(f32(middle) / f32(2 * rows)) * rt_ring_radius(f32(count) / f32(2 * rows));
}
