// Dispatched only so that wgpu sees what is bound.
@compute @workgroup_size(1)
fn rt_nothing() {}
