// For shaders that have no cache to update.

fn rt_trace_cell_ray(index: u32) {}
