// Stands in for cell_rays.wgsl where there is no cache.

#import trace/path

fn rt_cell_path_count() -> u32 {
    return 0;
}

fn rt_cell_path(index: u32) -> RtPathStart {
    return RtPathStart();
}

fn rt_store_cell_path(index: u32, path: RtPath) {}
