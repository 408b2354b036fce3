// Image-based lighting from the scene's sky.

#import generated/group
#import math
#import scene/brdf
#import scene/sampler
#import scene/tables
#import sky/panorama

@group(RT_GROUP) @binding(7) var rt_sky: texture_2d<f32>;
@group(RT_GROUP) @binding(8) var rt_brdf_table: texture_2d<f32>;

// What to multiply reflected radiance by: Fresnel and the BRDF, integrated over the lobe.
fn rt_specular_albedo(f0: vec3f, roughness: f32, cosine: f32) -> vec3f {
    return rt_albedo_from(rt_brdf_table, rt_sampler, f0, roughness, cosine);
}

// Rows grow away from a pole, so plain filtering would add to the energy of the first. A slight
// shift makes up for that. The sampler repeats, so each level is held half a texel from the poles.
fn rt_sky_level(uv: vec2f, level: f32) -> vec3f {
    let texel = 1 / max(floor(f32(textureDimensions(rt_sky).y) / exp2(ceil(level))), 1);
    let v = clamp(uv.y, texel / 2, 1 - texel / 2);
    let shift = texel * texel / 24 * (1 - 2 * v) / (v * (1 - v));
    return textureSampleLevel(rt_sky, rt_sampler, vec2f(uv.x, clamp(uv.y + shift, texel / 2, 1 - texel / 2)), level).rgb;
}

// The sky as a surface of some roughness reflects it; at 1, as a white diffuse one does.
fn rt_environment(direction: vec3f, roughness: f32) -> vec3f {
    let diffuse = smoothstep(0.5, 1, roughness);
    var radiance = vec3f();
    if diffuse < 1 {
        let size = vec2f(textureDimensions(rt_sky));
        let uv = rt_sky_uv(direction);
        // The level whose texels are as wide as the lobe.
        let texels = max(roughness * roughness * size.x / RT_PI, 1);
        let level = log2(texels);
        if min(uv.y, 1 - uv.y) * size.y > texels {
            radiance = rt_sky_level(uv, level);
        } else {
            radiance = mix(rt_sky_level(uv, floor(level)), rt_sky_level(uv, ceil(level)), fract(level));
        }
        radiance *= (1 - diffuse) * rt_tables.sky.scale;
    }
    if diffuse > 0 {
        let d = direction;
        let c = &rt_tables.sky.irradiance;
        let linear = c[0] + c[1] * d.y + c[2] * d.z + c[3] * d.x;
        let mixed = c[4] * d.x * d.y + c[5] * d.y * d.z + c[7] * d.x * d.z;
        let squares = c[6] * (3 * d.z * d.z - 1) + c[8] * (d.x * d.x - d.y * d.y);
        radiance += diffuse * max((linear + mixed + squares).rgb, vec3f());
    }
    return radiance;
}
