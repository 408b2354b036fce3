// Blurs across the lobe, and writes the view's output.

#import generated/pass
#import generated/view
#import math
#import reflect/blur
#import reflect/debug
#import reflect/guide
#import reflect/history_state
#import reflect/view

@group(RT_PASS_GROUP) @binding(16) var rt_half_blurred: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(17) var rt_state: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(18) var rt_output: texture_storage_2d<rgba16float, write>;

fn rt_unblurred(pixel: vec2i) -> vec4f {
    return rt_unpack_halves(rt_join_words(textureLoad(rt_half_blurred, pixel, 0)));
}

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_filter_across(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    if guide.reflects {
        var radiance = rt_blur(pixel, guide, true);
        if rt_view.debug != 0 {
            radiance = rt_debug_pixel(guide, radiance, rt_unpack_history_state(textureLoad(rt_state, pixel, 0).x).rays);
        }
        textureStore(rt_output, pixel, vec4f(radiance, rt_reflection_weight(guide.roughness)));
    } else if rt_in_view(pixel) {
        textureStore(rt_output, pixel, vec4f());
    }
}
