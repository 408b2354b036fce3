// Reference quality: the plain mean of each pixel's rays since the view or the scene last changed.

#import generated/pass
#import generated/view
#import math
#import reflect/debug
#import reflect/guide
#import reflect/history_state
#import reflect/lobe
#import reflect/sample
#import reflect/view

@group(RT_PASS_GROUP) @binding(16) var rt_samples: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(17) var<storage, read_write> rt_sums: array<vec4f>;
@group(RT_PASS_GROUP) @binding(18) var rt_output: texture_storage_2d<rgba16float, write>;
@group(RT_PASS_GROUP) @binding(19) var rt_state_out: texture_storage_2d<r32uint, write>;

@compute @workgroup_size(RT_TILE_SIDE, RT_TILE_SIDE)
fn rt_average(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    if !rt_in_view(pixel) {
        return;
    }
    let guide = rt_guide_at(pixel);
    let index = pixel.y * rt_view.size.x + pixel.x;
    var sum = vec4f();
    var output = vec4f();
    if guide.reflects {
        let sample = rt_unpack_sample(textureLoad(rt_samples, pixel, 0), rt_is_mirror(guide.roughness));
        sum = sample.weight * vec4f(sample.radiance, 1);
        if rt_view.history_frames > 0 {
            sum += rt_sums[index] * vec4f(vec3f(rt_view.exposure_change), 1);
        }
        let radiance = rt_debug_pixel(guide, rt_round_to_half(sum.rgb / sum.a), sum.a);
        output = vec4f(radiance, rt_reflection_weight(guide.roughness));
        textureStore(rt_state_out, pixel, vec4u(rt_pack_history_state(RtHistoryState(0, 0, sample.hit_distance))));
    }
    rt_sums[index] = sum;
    textureStore(rt_output, pixel, output);
}
