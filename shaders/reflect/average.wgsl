// Reference quality: the plain mean of each pixel's rays since the view or the scene last changed.
@compute @workgroup_size(RT_TILE, RT_TILE)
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
        let sample = rt_sample_at(pixel);
        sum = sample.weight * vec4f(sample.radiance, 1);
        if rt_view.history_frames > 0 {
            sum += rt_sums[index] * vec4f(vec3f(rt_view.exposure_change), 1);
        }
        output = vec4f(rt_debug_pixel(guide, rt_rounded(sum.rgb / sum.a), sum.a), rt_weight(guide.roughness));
    }
    rt_sums[index] = sum;
    textureStore(rt_image_out, pixel, output);
}
