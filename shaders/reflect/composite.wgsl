// Adds the reflections to the host's image, under Fresnel and the BRDF integral.

@vertex
fn rt_cover_viewport(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

// Alpha is how much of the host's image to cover: none, except in a debug view.
fn rt_added(fragment: vec2f, sample: u32) -> vec4f {
    let pixel = rt_matched_pixel(vec2i(fragment) - rt_view.viewport_offset, sample);
    let guide = rt_guide_at(pixel);
    if !guide.reflects {
        return vec4f();
    }
    let reflection = textureLoad(rt_image, pixel, 0);
    if rt_view.debug != 0 {
        return vec4f(reflection.rgb, 1);
    }
    let f0 = saturate(rt_sane(vec4f(rt_hooked_pixel(pixel + rt_view.viewport_offset).f0, 0), 1e30).rgb);
    let cosine = dot(guide.normal, rt_to_eye(guide.position));
    let albedo = rt_albedo_from(rt_view_brdf_table, rt_view_sampler, f0, guide.roughness, cosine);
    return vec4f(reflection.rgb * reflection.a * albedo, 0);
}

@fragment
fn rt_composite_sample(@builtin(position) at: vec4f, @builtin(sample_index) sample: u32) -> @location(0) vec4f {
    return rt_added(at.xy, sample);
}

// The host may have resolved its samples already.
@fragment
fn rt_composite(@builtin(position) at: vec4f) -> @location(0) vec4f {
    var sum = vec4f();
    for (var sample = 0u; sample < rt_view.samples; sample++) {
        sum += rt_added(at.xy, sample);
    }
    return sum / f32(rt_view.samples);
}
