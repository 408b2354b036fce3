// The traversal's stack, for our own launches. Unlike a private array, it need not be cleared.

#import generated/bvh
#import generated/launch
#import trace/launch_compute

var<workgroup> rt_stack: array<u32, 2 * RT_BVH_MAX_HEIGHT * RT_LAUNCH_GROUP>;

fn rt_stack_index(depth: u32) -> u32 {
    return depth * RT_LAUNCH_GROUP + rt_lane;
}
