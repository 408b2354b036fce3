// The traversal's stack, for any stage.

#import generated/bvh

var<private> rt_stack: array<u32, 2 * RT_BVH_MAX_HEIGHT>;

fn rt_stack_index(depth: u32) -> u32 {
    return depth;
}
