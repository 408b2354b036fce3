// Sums over a workgroup, so that it adds to each of the cache's own sums once.

var<workgroup> rt_group_sums: array<atomic<u32>, 4>;

// The whole workgroup must call it.
fn rt_clear_group_sums(index: u32) {
    if index < 4 {
        atomicStore(&rt_group_sums[index], 0u);
    }
    workgroupBarrier();
}
