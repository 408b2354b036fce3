// Image-based lighting from the scene's sky.

#import generated/group
#import math
#import scene/brdf
#import scene/sampler
#import scene/tables

@group(RT_GROUP) @binding(7) var rt_sky: texture_2d<f32>;
@group(RT_GROUP) @binding(8) var rt_brdf_table: texture_2d<f32>;

// What to multiply reflected radiance by: Fresnel and the BRDF, integrated over the lobe.
fn rt_specular_albedo(f0: vec3f, roughness: f32, cosine: f32) -> vec3f {
    return rt_albedo_from(rt_brdf_table, rt_sampler, f0, roughness, cosine);
}

// The sky as a surface of some roughness reflects it; at 1, as a white diffuse one does.
fn rt_environment(direction: vec3f, roughness: f32) -> vec3f {
    let diffuse = smoothstep(0.5, 1, roughness);
    var radiance = vec3f();
    if diffuse < 1 {
        let size = vec2f(textureDimensions(rt_sky));
        // The level whose texels are as wide as the lobe.
        let texels = max(roughness * roughness * size.x / RT_PI, 1);
        let margin = min(texels / size.y, 0.5);
        let u = atan2(direction.z, select(direction.x, 1e-20, direction.x == 0)) / (2 * RT_PI) + 0.5;
        let v = clamp(acos(clamp(direction.y, -1, 1)) / RT_PI, margin, 1 - margin);
        radiance += (1 - diffuse) * textureSampleLevel(rt_sky, rt_sampler, vec2f(u, v), log2(texels)).rgb;
    }
    if diffuse > 0 {
        let d = direction;
        let c = &rt_tables.header.irradiance;
        let linear = c[0] + c[1] * d.y + c[2] * d.z + c[3] * d.x;
        let mixed = c[4] * d.x * d.y + c[5] * d.y * d.z + c[7] * d.x * d.z;
        let squares = c[6] * (3 * d.z * d.z - 1) + c[8] * (d.x * d.x - d.y * d.y);
        radiance += diffuse * max((linear + mixed + squares).rgb, vec3f());
    }
    return radiance;
}
