#import generated/launch

// The arguments of an indirect launch, as `Launcher::grid` gives those of a direct one.
fn rt_launch_size(rays: u32) -> vec3u {
    let groups = (rays + RT_LAUNCH_GROUP - 1) / RT_LAUNCH_GROUP;
    return vec3u(min(groups, RT_LAUNCH_ROW), (groups + RT_LAUNCH_ROW - 1) / RT_LAUNCH_ROW, 1);
}
