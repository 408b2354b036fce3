// Reads the `rt_bvh` that the importer declares.

#import bvh/layout

fn rt_bvh_floats(address: u32) -> vec4f {
    return bitcast<vec4f>(rt_bvh[address]);
}

fn rt_triangle_corners(tree: RtTree, leaf: u32) -> mat3x3f {
    let a = rt_bvh_floats(rt_triangle_address(tree, leaf));
    let b = rt_bvh_floats(rt_triangle_address(tree, leaf) + 1);
    let last = rt_last_coordinate(tree, leaf);
    return mat3x3f(a.xyz, b.xyz, vec3f(a.w, b.w, bitcast<f32>(rt_bvh[last.x][last.y])));
}
