// The list of pixels that need a ray. It fills a texture of the view's size, row by row.

#import reflect/view

fn rt_ray_list_texel(index: u32) -> vec2u {
    return vec2u(index % u32(rt_view.size.x), index / u32(rt_view.size.x));
}

fn rt_pack_pixel(pixel: vec2i) -> u32 {
    return u32(pixel.x) | (u32(pixel.y) << 16);
}

fn rt_unpack_pixel(packed: u32) -> vec2i {
    return vec2i(vec2u(packed & 0xffff, packed >> 16));
}
