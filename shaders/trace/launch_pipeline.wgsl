// Calls `rt_launch` once for each ray. One row, so that neighbours in a list run side by side.
@ray_generation
fn rt_launch_rays(@builtin(ray_invocation_id) id: vec3u) {
    rt_launch(id.x);
}

fn rt_launch_size(rays: u32) -> vec3u {
    return vec3u(rays, 1, 1);
}
