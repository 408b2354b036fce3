// Writes each pixel's ray as it is.

#import generated/pass
#import generated/view
#import reflect/debug
#import reflect/guide
#import reflect/sample
#import reflect/view

@group(RT_PASS_GROUP) @binding(16) var rt_samples: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(17) var rt_output: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_output_raw(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    if rt_in_view(pixel) {
        let radiance = rt_unpack_raw_sample(textureLoad(rt_samples, pixel, 0)).rgb;
        let output = vec4f(rt_debug_pixel(guide, radiance, 1), rt_reflection_weight(guide.roughness));
        textureStore(rt_output, pixel, select(vec4f(), output, guide.reflects));
    }
}
