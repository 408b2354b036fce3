#import generated/launch

// Calls `rt_launch` once for each ray, from a ray-tracing pipeline.
@ray_generation
fn rt_launch_rays(@builtin(ray_invocation_id) id: vec3u) {
    rt_launch(id.y * RT_LAUNCH_ROW + id.x);
}
