// What is known of a pixel's history besides its radiance.

struct RtHistoryState {
    // How many rays a pixel it is worth.
    rays: f32,
    // The standard deviation of recent samples.
    deviation: f32,
    // Normalised, as in `RtSample`.
    hit_distance: f32,
}

// A half float, a logarithm in sixths of a stop, and a byte.
fn rt_pack_history_state(state: RtHistoryState) -> u32 {
    let deviation = clamp(round(6 * log2(max(state.deviation, 1e-9))) + 156, 0, 255);
    return pack2x16float(vec2f(state.rays, 0)) | (u32(deviation) << 16) | (u32(round(state.hit_distance * 255)) << 24);
}

fn rt_unpack_history_state(packed: u32) -> RtHistoryState {
    let deviation = exp2((f32((packed >> 16) & 255) - 156) / 6);
    return RtHistoryState(unpack2x16float(packed).x, deviation, f32(packed >> 24) / 255);
}
