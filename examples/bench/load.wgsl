// Arithmetic that only keeps a GPU busy.

@group(0) @binding(0) var<storage, read_write> result: atomic<u32>;

@compute @workgroup_size(256)
fn load(@builtin(global_invocation_id) id: vec3u) {
    var state = id.x;
    for (var step = 0; step < 2048; step++) {
        state = (state ^ (state >> 15)) * 0x2c1b3c6d;
    }
    atomicMax(&result, state);
}
