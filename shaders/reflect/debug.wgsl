// The debug views of the denoiser's state.

#import generated/view
#import reflect/guide
#import reflect/lobe
#import reflect/view

// `rays` is how many a pixel the history is worth.
fn rt_debug_pixel(guide: RtGuide, radiance: vec3f, rays: f32) -> vec3f {
    let rate = rt_ray_rate(rt_ray_level(guide.roughness));
    switch rt_view.debug {
        case RT_DEBUG_RAY_RATE: { return vec3f(select(0, max(rate, 1) / 2, guide.is_traced)); }
        case RT_DEBUG_HISTORY: { return mix(vec3f(1, 0, 0), vec3f(0, 1, 0), saturate(rays / rate / 32)); }
        default: { return radiance; }
    }
}
