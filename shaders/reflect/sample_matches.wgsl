// For each sample of a multisampled pixel, four bits name the pixel whose reflection it shows: one
// of the 3×3 around it, or none.

const RT_OWN_PIXEL = 4u;
const RT_NO_PIXEL = 15u;

fn rt_neighbour(pixel: vec2i, index: u32) -> vec2i {
    return pixel + vec2i(vec2u(index % 3, index / 3)) - 1;
}
