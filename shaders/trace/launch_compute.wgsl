#import generated/launch

// Calls `rt_launch` once for each ray, from a compute shader.
@compute @workgroup_size(RT_LAUNCH_GROUP)
fn rt_launch_rays(@builtin(global_invocation_id) id: vec3u) {
    rt_launch(id.y * RT_LAUNCH_ROW * RT_LAUNCH_GROUP + id.x);
}
