// Temporal anti-aliasing, after Karis, "High Quality Temporal Supersampling" (2014).

struct Constants {
    // Neither has jitter.
    previous_clip_from_clip: mat4x4f,
    view_from_clip: mat4x4f,
    clip_from_view: mat4x4f,
    // In pixels.
    jitter: vec2f,
    exposure: f32,
    // The share of the history in the result.
    feedback: f32,
}

@group(0) @binding(0) var<uniform> constants: Constants;
@group(0) @binding(1) var radiance: texture_2d<f32>;
@group(0) @binding(2) var depths: texture_depth_2d;
@group(0) @binding(3) var history: texture_2d<f32>;
@group(0) @binding(4) var bilinear: sampler;
@group(0) @binding(5) var hit_distances: texture_2d<f32>;

// The history is clamped to this many standard deviations of the pixels around it.
const CLAMP_WIDTH = 1.25;
// In pixels, the standard deviation of the kernel that takes the jitter out.
const KERNEL_WIDTH = 0.4;

// Colours are blended much as they will be shown, so that a highlight does not flicker.
fn compress(color: vec3f) -> vec3f {
    return color * constants.exposure / (1 + max(color.r, max(color.g, color.b)) * constants.exposure);
}

fn expand(color: vec3f) -> vec3f {
    return color / max(1 - max(color.r, max(color.g, color.b)), 1e-4) / constants.exposure;
}

// A bilinear tap, sharpened by as much as it has blurred.
fn history_at(uv: vec2f) -> vec3f {
    let size = vec2f(textureDimensions(history));
    let between = fract(uv * size - 0.5);
    let blur = between * (1 - between) / 2;
    let centre = history_tap(uv);
    let across = history_tap(uv - vec2f(1, 0) / size) + history_tap(uv + vec2f(1, 0) / size);
    let down = history_tap(uv - vec2f(0, 1) / size) + history_tap(uv + vec2f(0, 1) / size);
    return centre + blur.x * (2 * centre - across) + blur.y * (2 * centre - down);
}

fn history_tap(uv: vec2f) -> vec3f {
    return compress(textureSampleLevel(history, bilinear, uv, 0).rgb);
}

// Where the point that lies `behind` the surface at `uv` was.
fn previous_uv(uv: vec2f, depth: f32, behind: f32) -> vec2f {
    var clip = vec4f((2 * uv - 1) * vec2f(1, -1), depth, 1);
    if behind > 0 {
        let surface = constants.view_from_clip * clip;
        let position = surface.xyz / surface.w;
        let is_perspective = constants.clip_from_view[3].w == 0;
        clip = constants.clip_from_view * vec4f(position + behind * select(vec3f(0, 0, -1), normalize(position), is_perspective), 1);
    }
    let previous = constants.previous_clip_from_clip * clip;
    return previous.xy / previous.w * vec2f(0.5, -0.5) + 0.5;
}

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

@fragment
fn resolve(@builtin(position) at: vec4f) -> @location(0) vec4f {
    let size = vec2i(textureDimensions(radiance));
    var current = vec4f();
    var mean = vec3f();
    var squares = vec3f();
    var nearest = 0.0;
    for (var tap = 0; tap < 9; tap++) {
        let step = vec2i(tap % 3, tap / 3) - 1;
        let pixel = clamp(vec2i(at.xy) + step, vec2i(), size - 1);
        let color = compress(textureLoad(radiance, pixel, 0).rgb);
        let offset = (vec2f(step) - constants.jitter) / KERNEL_WIDTH;
        current += exp(-0.5 * dot(offset, offset)) * vec4f(color, 1);
        mean += color / 9;
        squares += color * color / 9;
        nearest = max(nearest, textureLoad(depths, pixel, 0));
    }
    let slack = CLAMP_WIDTH * sqrt(max(squares - mean * mean, vec3f()));

    // A pixel's detail moves either with its surface or with its reflection: whichever fits better.
    let uv = at.xy / vec2f(size);
    let behind = textureLoad(hit_distances, min(vec2u(at.xy), textureDimensions(hit_distances) - 1), 0).x;
    let fresh = current.rgb / current.a;
    var was = previous_uv(uv, nearest, 0);
    var before = history_at(was);
    if behind > 0 {
        let image_was = previous_uv(uv, textureLoad(depths, vec2i(at.xy), 0), behind);
        let image = history_at(image_was);
        if distance(image, fresh) < distance(before, fresh) {
            was = image_was;
            before = image;
        }
    }
    let feedback = select(0, constants.feedback, all(was == saturate(was)));
    return vec4f(expand(max(mix(fresh, clamp(before, mean - slack, mean + slack), feedback), vec3f())), 1);
}
