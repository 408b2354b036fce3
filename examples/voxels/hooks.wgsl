// What the crate calls in place of its own shading.

// The engine's G-buffer: a face and a tile.
@group(3) @binding(2) var blocks: texture_multisampled_2d<f32>;

fn shade_block(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f {
    let tile = u32(surface.second_uv.x);
    let radiance = lit(tile, atlas_texel(tile, surface.uv).rgb, surface.normal, surface.base_color.r);
    // The crate adds the sky's reflection, by these.
    let finish = block_finish(tile, surface.normal);
    surface.base_color = finish.f0;
    surface.metallic = 1;
    surface.roughness = finish.roughness;
    return radiance;
}

fn is_leaf(hit: RtHit) -> bool {
    let vertex = rt_hit_vertex(hit);
    return atlas_texel(u32(vertex.second_uv.x), vertex.uv).a > 0.5;
}

fn sky_along(ray: RtRay, roughness: f32) -> vec3f {
    // The sea is not in the scene.
    let sea = lit(WATER, atlas_texel(WATER, vec2f()).rgb, vec3f(0, 1, 0), 1) + 0.4 * sky(ray.direction);
    return select(sky(ray.direction), sea, ray.direction.y < 0);
}

fn block_finish(tile: u32, normal: vec3f) -> RtPixel {
    switch tile {
        case GOLD: { return RtPixel(normal, 0.12, vec3f(0.9, 0.6, 0.2)); }
        case OBSIDIAN: { return RtPixel(normal, 0.05, vec3f(0.2)); }
        case WATER: { return RtPixel(normal, 0, WATER_F0); }
        default: { return RtPixel(normal, 1, vec3f()); }
    }
}

fn read_block(pixel: vec2i) -> RtPixel {
    let texel = textureLoad(blocks, pixel, 0);
    let tile = u32(round(texel.g * 255));
    let water = normalize(vec3f(texel.b - 0.5, 20, texel.a - 0.5));
    return block_finish(tile, select(face_normal(u32(round(texel.r * 255))), water, tile == WATER));
}
