// Calls `rt_launch` once for each ray. Workgroups come in rows, since one may hold only 65,535.
@compute @workgroup_size(RT_LAUNCH_GROUP)
fn rt_launch_rays(@builtin(global_invocation_id) id: vec3u) {
    rt_launch(id.y * RT_LAUNCH_ROW * RT_LAUNCH_GROUP + id.x);
}

fn rt_launch_size(rays: u32) -> vec3u {
    let groups = (rays + RT_LAUNCH_GROUP - 1) / RT_LAUNCH_GROUP;
    return vec3u(RT_LAUNCH_ROW, (groups + RT_LAUNCH_ROW - 1) / RT_LAUNCH_ROW, 1);
}
