// The software tracer's trees. All lie in one array of `vec4u`, which addresses count.
//
// A node is four of them. It has up to four children, whose boxes are rounded outwards to a grid of
// 255 steps over its own, after Ylitie, Karras and Laine, "Efficient Incoherent Ray Traversal on
// GPUs Through Compressed Wide BVHs" (2017):
//
//     0: the grid's origin,                    and its step in X
//     1: a byte of each child's low X, Y and Z, and its step in Y
//     2: the same for their high corners,       and its step in Z
//     3: the children
//
// A child is a node's number, `RT_LEAF` with a leaf's number, or `RT_NO_CHILD`. Numbers count within
// a tree, so a tree can be moved. Address 0 holds the `RtTree` of the instances, or zeros.

const RT_NO_CHILD = 0u;
const RT_ROOT = 1u;
const RT_LEAF = 0x80000000u;
// Of an instance, above the bits of its mask: it has cut-outs.
const RT_HAS_HOLES = 0x100u;

struct RtTree {
    // Where node 0 would be.
    nodes: u32,
    leaves: u32,
}

fn rt_node_address(tree: RtTree, node: u32) -> u32 {
    return tree.nodes + 4 * node;
}

// Three rows of the inverse of the model's linear part, each followed by a coordinate of the
// model's own translation. Then the row of the entry table, the mask, and the mesh's `RtTree`.
fn rt_instance_address(tree: RtTree, leaf: u32) -> u32 {
    return tree.leaves + 4 * leaf;
}

// Two corners, each followed by a coordinate of the third.
fn rt_triangle_address(tree: RtTree, leaf: u32) -> u32 {
    return tree.leaves + 2 * leaf;
}

// The address and the component of the third corner's Z. These run backwards from the leaves' start.
fn rt_last_coordinate(tree: RtTree, leaf: u32) -> vec2u {
    return vec2u(tree.leaves - 1 - leaf / 4, leaf % 4);
}
