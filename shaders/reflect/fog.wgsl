// The built-in fog. A path's segments multiply to what the falloff gives for its whole length.

#import generated/fog
#import reflect/view
#import trace/fog
#import trace/ray

// Density falls by e for each `scale` above `base`, so its integral along a line has a closed form.
fn rt_height_fog_depth(ray: RtRay, distance: f32, base: f32, scale: f32) -> f32 {
    let climb = ray.direction.y * distance / scale;
    let at_lower_end = exp(min((base - ray.origin.y) / scale - min(climb, 0), 40));
    let mean = select((1 - exp(-abs(climb))) / abs(climb), 1 - abs(climb) / 2, abs(climb) < 1e-2);
    return distance * mean * at_lower_end;
}

fn rt_view_fog(ray: RtRay, distance: f32, travelled: f32) -> RtFog {
    let numbers = rt_view.fog_numbers;
    let falloff = rt_view.fog_falloff;
    var transmittance = 1.0;
    if falloff != 0 && (distance < RT_ENDLESS || rt_view.fog_covers_sky != 0) {
        if falloff == RT_LINEAR_FOG {
            let left = saturate((numbers.y - travelled - vec2f(0, distance)) / (numbers.y - numbers.x));
            transmittance = left.y / max(left.x, 1e-6);
        } else if falloff == RT_SQUARED_FOG {
            let depths = min(numbers.x * (travelled + vec2f(0, distance)), vec2f(1e3));
            transmittance = exp(depths.x * depths.x - depths.y * depths.y);
        } else if falloff == RT_HEIGHT_FOG {
            transmittance = exp(-min(numbers.x * rt_height_fog_depth(ray, distance, numbers.y, numbers.z), 1e3));
        } else {
            transmittance = exp(-min(numbers.x * distance, 1e3));
        }
    }
    return RtFog(vec3f(transmittance), rt_view.fog_radiance * (1 - transmittance));
}
