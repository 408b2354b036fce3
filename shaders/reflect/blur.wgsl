// One direction of the bilateral blur. The result is never fed back, so it shrinks as history grows.
//
// It fits a parabola to the taps, as a mean would flatten peaks and shift slopes at a surface's edge
// (Cleveland, "Robust Locally Weighted Regression and Smoothing Scatterplots", 1979).

#import random
#import reflect/guide
#import reflect/lobe

// Pixels of deviation. A narrower blur would change nothing, and a wider one is not worth its taps.
const RT_MIN_BLUR = 0.3;
const RT_MAX_BLUR = 20.0;
// A blur takes more taps than this only where they would lie more than so many pixels apart.
const RT_TAPS_A_SIDE = 5.0;
const RT_MAX_STRIDE = 4.5;
// Deviations that the taps are spread over, and out to which a last one is still taken.
const RT_TAP_SPAN = 2.2;
const RT_TAP_CUTOFF = 2.4;
// The regularisation of the slope and the curvature, for taps that lie to one side.
const RT_RIDGE = vec2f(0.1, 0.05);
// More of it, in squared pixels, for blurs so narrow that a parabola would follow their few taps.
const RT_NARROW_RIDGE = 0.5;
// A parabola undershoots beside a bright thing. It is held above the darkest tap, and above this share
// of the taps' mean.
const RT_MIN_FIT = 0.5;

// `rt_unblurred` gives a pixel's radiance, and the width that it may be blurred by.
fn rt_blur(pixel: vec2i, guide: RtGuide, is_across: bool) -> vec3f {
    let centre = rt_unblurred(pixel);
    if centre.a < RT_MIN_BLUR {
        return centre.rgb;
    }
    let shape = rt_lobe_shape(guide);
    let scale = select(1, shape.aspect, is_across);
    let width = min(centre.a * scale, RT_MAX_BLUR);
    let direction = select(shape.along, vec2f(-shape.along.y, shape.along.x), is_across);
    // At least a whole pixel on the longer axis, so that none is taken twice.
    let least_stride = 1 / max(abs(direction.x), abs(direction.y));
    let stride = clamp(RT_TAP_SPAN * width / RT_TAPS_A_SIDE, least_stride, RT_MAX_STRIDE);
    // Sparse taps would copy a bright spot into stripes. The second direction averages their dither out.
    let dither = select((rt_lattice(pixel, 0).x - 0.5) * (stride - least_stride), 0, is_across);
    let taps = i32(round(RT_TAP_CUTOFF * width / stride));
    let surface = rt_centre(guide, 0);

    var sums = mat3x3f(centre.rgb, vec3f(), vec3f());
    var total = 1.0;
    var moments = vec4f();
    var darkest = centre.rgb;
    for (var tap = -taps; tap <= taps; tap++) {
        let pixels = stride * f32(tap) + dither;
        let at = pixel + vec2i(round(direction * pixels));
        let similarity = rt_similarity(surface, rt_guide_at(at));
        if similarity > 0 && tap != 0 {
            let other = rt_unblurred(at);
            let x = pixels / width;
            // A tap spreads no farther than its own blur, so that contacts stay sharp.
            let offset = x * max(1, width / (other.a * scale + 1e-3));
            let weight = similarity * exp(-0.5 * offset * offset);
            let powers = weight * vec4f(x, x * x, x * x * x, x * x * x * x);
            sums += mat3x3f(weight * other.rgb, powers.x * other.rgb, powers.y * other.rgb);
            total += weight;
            moments += powers;
            darkest = min(darkest, other.rgb);
        }
    }
    // The first row of the inverse of the normal equations, up to a factor.
    let ridge = total * (RT_RIDGE + RT_NARROW_RIDGE / (width * width));
    let row = cross(moments.xyz + vec3f(0, ridge.x, 0), moments.yzw + vec3f(0, 0, ridge.y));
    let fit = sums * row / dot(row, vec3f(total, moments.xy));
    return max(max(fit, darkest), RT_MIN_FIT * sums[0] / total);
}
