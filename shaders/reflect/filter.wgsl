// Blurs what noise is left, along the lobe and then across it. The result is never fed back, so
// the blur shrinks as history grows.

const RT_WIDEST_BLUR = 8.0;
const RT_TAPS_A_SIDE = 5.0;

// Radiance, and the width that it may be blurred by. The first pass finds them in `floats` and the
// second in `words`; as a pass may not even name what it writes, each passes a bystander for the other.
fn rt_unfiltered(floats: texture_2d<f32>, words: texture_2d<u32>, pixel: vec2i, is_across: bool) -> vec4f {
    if is_across {
        let packed = textureLoad(words, pixel, 0);
        return vec4f(unpack2x16float(packed.x), unpack2x16float(packed.y));
    }
    return textureLoad(floats, pixel, 0);
}

fn rt_blur(floats: texture_2d<f32>, words: texture_2d<u32>, pixel: vec2i, guide: RtGuide, is_across: bool) -> vec3f {
    let centre = rt_unfiltered(floats, words, pixel, is_across);
    if centre.a < 0.3 {
        return centre.rgb;
    }
    let shape = rt_lobe_shape(guide);
    let scale = select(1, shape.narrowness, is_across);
    let width = min(centre.a * scale, RT_WIDEST_BLUR);
    let direction = select(shape.along, vec2f(-shape.along.y, shape.along.x), is_across);
    // At least a whole pixel on the longer axis, so that none is taken twice.
    let stride = max(2.2 * width / RT_TAPS_A_SIDE, 1 / max(abs(direction.x), abs(direction.y)));
    let taps = i32(min(round(2.4 * width / stride), RT_TAPS_A_SIDE));
    let surface = rt_centre(guide, 0);

    var sum = vec4f(centre.rgb, 1);
    for (var tap = -taps; tap <= taps; tap++) {
        let at = pixel + vec2i(round(direction * stride * f32(tap)));
        let similarity = rt_similarity(surface, rt_guide_at(at));
        if similarity > 0 && tap != 0 {
            let other = rt_unfiltered(floats, words, at, is_across);
            // What is sharp where it is, as at a contact, does not bleed into its surroundings.
            let offset = stride * f32(tap) / min(width, 2 * other.a * scale + 1e-3);
            sum += similarity * exp(-0.5 * offset * offset) * vec4f(other.rgb, 1);
        }
    }
    return sum.rgb / sum.a;
}

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_filter_along(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    if guide.reflects {
        let centre = textureLoad(rt_image, pixel, 0);
        let blurred = rt_rounded(rt_blur(rt_image, rt_guide, pixel, guide, false));
        textureStore(rt_history_out, pixel, centre);
        textureStore(rt_samples_out, pixel, vec4u(pack2x16float(blurred.rg), pack2x16float(vec2f(blurred.b, centre.a)), 0, 0));
    } else if rt_in_view(pixel) {
        textureStore(rt_history_out, pixel, vec4f());
    }
}

// `rays` is how many a pixel the history is worth.
fn rt_debug_pixel(guide: RtGuide, radiance: vec3f, rays: f32) -> vec3f {
    let rate = rt_ray_rate(rt_ray_level(guide.roughness));
    switch rt_view.debug {
        case RT_DEBUG_RAY_RATE: { return vec3f(select(0, max(rate, 1) / 2, guide.is_traced)); }
        case RT_DEBUG_HISTORY: { return mix(vec3f(1, 0, 0), vec3f(0, 1, 0), saturate(rays / rate / 32)); }
        default: { return radiance; }
    }
}

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_filter_across(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    if guide.reflects {
        var radiance = rt_blur(rt_history, rt_samples, pixel, guide, true);
        if rt_view.debug != 0 {
            radiance = rt_debug_pixel(guide, radiance, rt_unpack_state(textureLoad(rt_state, pixel, 0).x).rays);
        }
        textureStore(rt_image_out, pixel, vec4f(radiance, rt_weight(guide.roughness)));
    } else if rt_in_view(pixel) {
        textureStore(rt_image_out, pixel, vec4f());
    }
}
