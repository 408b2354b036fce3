// Blurs along the lobe, and keeps the unblurred image as the next frame's history.

#import generated/pass
#import generated/view
#import math
#import reflect/blur
#import reflect/guide
#import reflect/view

@group(RT_PASS_GROUP) @binding(16) var rt_accumulated: texture_2d<f32>;
@group(RT_PASS_GROUP) @binding(17) var rt_history_out: texture_storage_2d<rgba16float, write>;
// Four half floats, in a texture of integers that is free by now.
@group(RT_PASS_GROUP) @binding(18) var rt_half_blurred_out: texture_storage_2d<rgba16uint, write>;

fn rt_unblurred(pixel: vec2i) -> vec4f {
    return textureLoad(rt_accumulated, pixel, 0);
}

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_filter_along(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    if guide.reflects {
        let centre = rt_unblurred(pixel);
        let blurred = rt_round_to_half(rt_blur(pixel, guide, false));
        let halves = rt_pack_halves(vec4f(blurred, centre.a));
        textureStore(rt_history_out, pixel, centre);
        textureStore(rt_half_blurred_out, pixel, rt_split_words(halves));
    } else if rt_in_view(pixel) {
        textureStore(rt_history_out, pixel, vec4f());
    }
}
