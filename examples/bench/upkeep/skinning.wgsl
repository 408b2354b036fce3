// The plain loop's skinning: a row of workgroups for each character.

struct Influence {
    joints: vec4f,
    weights: vec4f,
}

@group(0) @binding(0) var<storage> rest: array<mat2x4f>;
@group(0) @binding(1) var<storage> influences: array<Influence>;
@group(0) @binding(2) var<storage> joints: array<array<mat4x4f, 32>>;
@group(0) @binding(3) var<storage, read_write> posed: array<mat2x4f>;

@compute @workgroup_size(128)
fn skin(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&rest) {
        var blend = mat4x4f();
        for (var at = 0; at < 4; at++) {
            blend += joints[id.y][u32(influences[id.x].joints[at])] * influences[id.x].weights[at];
        }
        posed[id.y * arrayLength(&rest) + id.x] = blend * rest[id.x];
    }
}
