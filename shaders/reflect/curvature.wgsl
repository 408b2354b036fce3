// Screen-space curvature, for passes whose workgroup is a tile.

#import generated/view

const RT_TILE = i32(RT_TILE_SIDE);

var<workgroup> rt_tile_normals: array<array<vec3f, RT_TILE>, RT_TILE>;

// How far the normal turns for each pixel along x and y, in radians. Of a pixel's two neighbours the
// more similar counts, so that a crease is not taken for a curve.
//
// The whole workgroup must call it, with a zero normal where nothing reflects. It is a barrier.
fn rt_curvature(local: vec2i, normal: vec3f) -> vec2f {
    rt_tile_normals[local.y][local.x] = normal;
    workgroupBarrier();
    if all(normal == vec3f()) {
        return vec2f();
    }
    // At the tile's edge, the inner neighbour serves for both.
    let before = select(local - 1, local + 1, local == vec2i());
    let after = select(local + 1, local - 1, local == vec2i(RT_TILE - 1));
    return vec2f(
        min(distance(rt_tile_normals[local.y][before.x], normal), distance(rt_tile_normals[local.y][after.x], normal)),
        min(distance(rt_tile_normals[before.y][local.x], normal), distance(rt_tile_normals[after.y][local.x], normal)),
    );
}
