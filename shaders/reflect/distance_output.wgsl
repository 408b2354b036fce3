// Writes how far behind each pixel's surface its reflection lies.

#import generated/pass
#import generated/view
#import reflect/guide
#import reflect/history_state
#import reflect/sample
#import reflect/view

@group(RT_PASS_GROUP) @binding(16) var rt_samples: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(17) var rt_state: texture_2d<u32>;
@group(RT_PASS_GROUP) @binding(18) var rt_distance_out: texture_storage_2d<r32float, write>;

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_output_distance(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    var distance = 0.0;
    if guide.reflects && rt_view.is_raw != 0 {
        distance = rt_unpack_raw_sample(textureLoad(rt_samples, pixel, 0)).a;
    } else if guide.reflects {
        let share = rt_unpack_history_state(textureLoad(rt_state, pixel, 0).x).hit_distance;
        distance = min(rt_eye_distance(guide.position) * share / max(1 - share, 1e-30), RT_SKY_DISTANCE);
    }
    if rt_in_view(pixel) {
        textureStore(rt_distance_out, pixel, vec4f(distance));
    }
}
