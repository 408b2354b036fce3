// How fast normals turn across the screen.

// How far the normal turns for each pixel along x and y, in radians. The neighbours are those to the
// left, to the right, above and below, and zero where nothing reflects. Of each pair the more
// similar counts, so that a crease is not taken for a curve.
fn rt_curvature(normal: vec3f, neighbours: mat4x3f) -> vec2f {
    return vec2f(
        min(distance(neighbours[0], normal), distance(neighbours[1], normal)),
        min(distance(neighbours[2], normal), distance(neighbours[3], normal)),
    );
}
