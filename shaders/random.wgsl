// Random numbers from 0 to 1.

var<private> rt_random_state: u32;

// O'Neill's PCG, with the RXS-M-XS output function.
fn rt_random() -> f32 {
    rt_random_state = rt_random_state * 747796405u + 2891336453u;
    let word = ((rt_random_state >> ((rt_random_state >> 28) + 4)) ^ rt_random_state) * 277803737u;
    return f32(((word >> 22) ^ word) >> 8) / 16777216;
}

// A Kronecker lattice over x, y and time. The steps came from a random search for the least error,
// on integrands with edges, under Gaussian filters of up to 4 pixels and sums of 1 to 1,024 frames.
fn rt_lattice(cell: vec2i, time: u32) -> vec2f {
    let point = u32(cell.x) * vec2u(0xe8e89c7b, 0x88f8c831) + u32(cell.y) * vec2u(0x8e54005d, 0x58626c3d)
        + time * vec2u(0x1faad0c1, 0x4e2566a7);
    return (vec2f(point >> vec2u(9)) + 0.5) / 8388608;
}

// Roberts's R2 sequence, begun at a point that `stream` picks.
fn rt_r2(index: u32, stream: u32) -> vec2f {
    let point = index * vec2u(0xc13fa9a9, 0x91e10da5) + stream * vec2u(0x2c1b3c6d, 0x297a2d39);
    return (vec2f(point >> vec2u(9)) + 0.5) / 8388608;
}
