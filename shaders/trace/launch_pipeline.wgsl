// Calls `rt_launch` once for each ray. Only within one row do neighbours in a list run side by
// side, so rows are as long as wgpu's default limits allow.
@ray_generation
fn rt_launch_rays(@builtin(ray_invocation_id) id: vec3u) {
    rt_launch(id.y * RT_LAUNCH_ROW + id.x);
}

fn rt_launch_size(rays: u32) -> vec3u {
    return vec3u(min(rays, RT_LAUNCH_ROW), (rays + RT_LAUNCH_ROW - 1) / RT_LAUNCH_ROW, 1);
}
