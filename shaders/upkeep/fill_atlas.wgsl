// Copies every level of a texture into the atlas, one thread a texel. Sampling decodes any format.

#import generated/atlas
#import generated/kernel
#import math
#import scene/atlas_place
#import upkeep/kernel

struct RtAtlasJob {
    places: array<vec4u, RT_ATLAS_LEVELS>,
    index: u32,
}

@group(1) @binding(0) var<uniform> rt_atlas_job: RtAtlasJob;
@group(1) @binding(1) var rt_source: texture_2d<f32>;
@group(1) @binding(2) var rt_source_sampler: sampler;
@group(1) @binding(3) var rt_places_out: texture_storage_2d<rgba32uint, write>;
@group(1) @binding(4) var rt_bytes_out: texture_storage_2d_array<rgba8unorm, write>;
@group(1) @binding(5) var rt_floats_out: texture_storage_2d_array<rgba16float, write>;

fn rt_to_srgb(linear: vec3f) -> vec3f {
    return select(1.055 * pow(linear, vec3f(1 / 2.4)) - 0.055, 12.92 * linear, linear <= vec3f(0.0031308));
}

@compute @workgroup_size(KERNEL_WIDTH)
fn rt_fill_atlas(@builtin(global_invocation_id) id: vec3u) {
    var number = rt_thread(id);
    if number < RT_ATLAS_LEVELS {
        textureStore(rt_places_out, vec2u(number, rt_atlas_job.index), rt_atlas_job.places[number]);
    }
    for (var level = 0u; level < RT_ATLAS_LEVELS; level++) {
        let place = rt_unpack_place(rt_atlas_job.places[level]);
        if number < place.size.x * place.size.y {
            let texel = vec2u(number % place.size.x, number / place.size.x);
            // The view may begin at a smaller level than its texture.
            let skipped = round(log2(rt_max3(vec3f(vec2f(rt_unpack_place(rt_atlas_job.places[0]).size) / vec2f(textureDimensions(rt_source)), 1))));
            let color = textureSampleLevel(rt_source, rt_source_sampler, (vec2f(texel) + 0.5) / vec2f(place.size), f32(level) - skipped);
            if place.encoding == RT_ATLAS_FLOAT {
                textureStore(rt_floats_out, place.corner + texel, place.layer, rt_sane(color, 65504));
            } else {
                let encoded = select(color.rgb, rt_to_srgb(color.rgb), place.encoding == RT_ATLAS_SRGB);
                textureStore(rt_bytes_out, place.corner + texel, place.layer, vec4f(encoded, color.a));
            }
            return;
        }
        number -= place.size.x * place.size.y;
    }
}
