// Traces the cache's rays alone, where no view's launch holds them.

#import chosen/cell_rays
#import chosen/launch

fn rt_launch(index: u32) {
    rt_trace_cell_ray(index);
}
