// Rebuilds each pixel from the rays around it, and blends that into its history.
//
// History is held to the spread of the rays around it (Salvi, "An Excursion in Temporal
// Supersampling", 2016). Where a bright thing is hit only now and then, that would lose its light,
// so the spread of recent frames counts too; but not where something moved, or it would trail.

// What the 5×5 cells around a pixel found.
struct RtSurvey {
    mean: vec3f,
    deviation: vec3f,
    reach: f32,
    motion: vec2f,
    saw_motion: bool,
    // No ray counts for more luminance than this.
    ceiling: f32,
}

// Pre-exposed luminance up to this is never a firefly.
const RT_FIREFLY_FLOOR = 8.0;

// How much the normal turns for each pixel. The calmer side counts, so that a crease is no curve.
fn rt_bend(pixel: vec2i, guide: RtGuide) -> f32 {
    var bend = 0.0;
    for (var axis = 0; axis < 2; axis++) {
        let step = vec2i(1 - axis, axis);
        let sides = vec2f(distance(rt_guide_at(pixel - step).normal, guide.normal), distance(rt_guide_at(pixel + step).normal, guide.normal));
        bend = max(bend, min(min(sides.x, sides.y), 0.3));
    }
    return bend;
}

// The traced pixel that stands for the cell at `offset` from `pixel`'s.
fn rt_neighbour(pixel: vec2i, centre: RtCentre, level: u32, offset: vec2i) -> vec2i {
    let chosen = rt_chosen_pixel((pixel >> rt_cell_shift(level)) + offset, level);
    return select(chosen, pixel, centre.guide.is_traced && all(offset == vec2i()));
}

fn rt_survey(pixel: vec2i, centre: RtCentre, level: u32) -> RtSurvey {
    var sum = vec4f();
    var squares = vec3f();
    var brightest = vec2f();
    // Reach, motion and weight: summed plainly, and in proportion to luminance.
    var plain = vec4f();
    var bright = vec4f();
    var saw_motion = false;
    for (var y = -2; y <= 2; y++) {
        for (var x = -2; x <= 2; x++) {
            let at = rt_neighbour(pixel, centre, level, vec2i(x, y));
            let guide = rt_guide_at(at);
            let similarity = rt_similarity(centre, guide);
            if guide.is_traced && similarity > 0 {
                let sample = rt_sample_at(at);
                let weight = similarity * sample.weight * exp2(-0.2 * f32(x * x + y * y));
                let luminance = rt_luminance(sample.radiance);
                sum += weight * vec4f(sample.radiance, 1);
                squares += weight * sample.radiance * sample.radiance;
                brightest = vec2f(max(brightest.x, luminance), max(brightest.y, min(brightest.x, luminance)));
                // Edges in a reflection belong to things, and seldom to the sky.
                let course = weight * select(1, 0.02, sample.reach == 1) * vec4f(sample.reach, sample.motion, 1);
                plain += course;
                bright += course * luminance;
                saw_motion |= any(sample.motion != vec2f());
            }
        }
    }
    let mean = sum.rgb / max(sum.a, 1e-20);
    let deviation = sqrt(max(squares / max(sum.a, 1e-20) - mean * mean, vec3f()));
    var course = bright + plain * (rt_luminance(mean) + 1e-9);
    course /= max(course.w, 1e-36);
    return RtSurvey(mean, deviation, course.x, course.yz, saw_motion, max(RT_FIREFLY_FLOOR, 4 * brightest.y));
}

// This frame's estimate, and how many rays a pixel it is worth. `widths` are along and across the lobe.
fn rt_gather(pixel: vec2i, centre: RtCentre, level: u32, along: vec2f, widths: vec2f, ceiling: f32) -> vec4f {
    var sum = vec4f();
    for (var y = -1; y <= 1; y++) {
        for (var x = -1; x <= 1; x++) {
            let at = rt_neighbour(pixel, centre, level, vec2i(x, y));
            let guide = rt_guide_at(at);
            let similarity = rt_similarity(centre, guide);
            if guide.is_traced && similarity > 0 {
                let sample = rt_sample_at(at);
                let offset = vec2f(at - pixel) * mat2x2f(along, vec2f(-along.y, along.x)) / widths;
                let squared = dot(offset, offset);
                // The faint skirt fills a pixel that has neither a ray nor a past.
                let kernel = exp(-0.5 * squared) + select(1e-3 / (1 + squared), 0, centre.guide.is_traced);
                let dimming = min(ceiling / max(rt_luminance(sample.radiance), 1e-9), 1);
                sum += similarity * sample.weight * kernel * vec4f(sample.radiance * dimming, 1);
            }
        }
    }
    let area = max(sqrt(2 * RT_PI) * widths, vec2f(1));
    return vec4f(sum.rgb / max(sum.a, 1e-30), sum.a * max(rt_ray_rate(level), 1) / (area.x * area.y));
}

@compute @workgroup_size(RT_GROUP_SIDE, RT_GROUP_SIDE)
fn rt_accumulate(@builtin(global_invocation_id) id: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    if !guide.reflects {
        return;
    }
    let is_mirror = rt_is_mirror(guide.roughness);
    if guide.is_traced && rt_sample_at(pixel).is_exact {
        textureStore(rt_image_out, pixel, vec4f(rt_sample_at(pixel).radiance, 0));
        textureStore(rt_state_out, pixel, vec4u(rt_pack_state(RtState(1, 0, rt_sample_at(pixel).reach))));
        return;
    }

    let level = rt_ray_level(guide.roughness);
    let rate = rt_ray_rate(level);
    let centre = rt_centre(guide, rt_bend(pixel, guide));
    let lobe = select(rt_lobe_pixels(guide.roughness), 0, is_mirror);
    let shape = rt_lobe_shape(guide);
    let survey = rt_survey(pixel, centre, level);
    var history: RtHistory;
    if rt_view.history_frames > 0 {
        history = rt_reproject(pixel, centre, survey.reach, survey.motion, lobe * survey.reach * shape.narrowness, rate);
    }
    let reach = mix(survey.reach, history.state.reach, 0.8 * history.validity);

    let remembered = 0.8 * history.state.deviation;
    let slack = RT_SLACK * survey.deviation + RT_MEMORY * remembered + 0.01 * survey.mean;
    let held = clamp(history.radiance, survey.mean - slack, survey.mean + slack);
    let error = distance(held, history.radiance) / (length(held) + length(history.radiance) + 1e-9);
    let past_rays = history.state.rays / (1 + 4 * error * history.state.rays / rate);

    // What is gathered stays in the history, so it is blurred no more than a long history should be.
    let cell = vec2f(vec2u(1) << rt_cell_shift(level));
    let lasting = RT_GATHER * rt_blur_width(lobe * reach, shape, 32 * rate);
    let widths = clamp(lasting * vec2f(1, shape.narrowness), vec2f(0.1), vec2f(0.7 * sqrt(cell.x * cell.y)));
    let fresh = rt_gather(pixel, centre, level, shape.along, widths, survey.ceiling);

    let rays = past_rays + fresh.a;
    let radiance = mix(held, fresh.rgb, fresh.a / max(rays, 1e-30));
    let deviation = max(max(survey.deviation.r, survey.deviation.g), max(survey.deviation.b, remembered));
    let state = RtState(rays, select(min(deviation, survey.ceiling), 0, survey.saw_motion), reach);
    textureStore(rt_image_out, pixel, vec4f(rt_rounded(radiance), rt_blur_width(lobe * reach, shape, max(rays, rate))));
    textureStore(rt_state_out, pixel, vec4u(rt_pack_state(state)));
}

const RT_SLACK = 1.0;
const RT_MEMORY = 0.7;
const RT_GATHER = 0.7;
