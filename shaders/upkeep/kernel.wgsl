#import generated/kernel

// A kernel's workgroups come in rows, since one row may hold only 65,535.
fn rt_thread(id: vec3u) -> u32 {
    return id.y * KERNEL_WIDTH * KERNEL_WIDTH + id.x;
}
