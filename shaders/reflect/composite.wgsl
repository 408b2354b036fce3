// Adds the reflections to the host's image, under Fresnel and the BRDF integral.

@vertex
fn rt_cover_viewport(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

// Alpha is how much of the host's image to cover: none, except in a debug view.
@fragment
fn rt_composite(@builtin(position) fragment: vec4f) -> @location(0) vec4f {
    let pixel = vec2i(fragment.xy) - rt_view.viewport_offset;
    let guide = rt_guide_at(pixel);
    if !guide.reflects {
        discard;
    }
    let reflection = textureLoad(rt_image, pixel, 0);
    if rt_view.debug != 0 {
        return vec4f(reflection.rgb, 1);
    }
    let f0 = saturate(rt_sane(vec4f(rt_hooked_pixel(vec2i(fragment.xy)).f0, 0), 1e30).rgb);
    let cosine = dot(guide.normal, rt_to_eye(guide.position));
    let albedo = rt_albedo_from(rt_view_brdf_table, rt_view_sampler, f0, guide.roughness, cosine);
    return vec4f(reflection.rgb * reflection.a * albedo, 0);
}
