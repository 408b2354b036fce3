// Traces the cache's rays alone, where no view's launch holds them.

#import chosen/cell_rays
#import trace/path
#import chosen/launch

fn rt_launch(index: u32) {
    if index < rt_cell_path_count() {
        rt_store_cell_path(index, rt_trace_path(rt_cell_path(index)));
    }
}
