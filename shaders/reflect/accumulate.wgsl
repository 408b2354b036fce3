// Rebuilds each pixel from the rays around it, and blends that into its history.
//
// History is held to the spread of the rays around it (Salvi, "An Excursion in Temporal
// Supersampling", 2016). Where a bright thing is hit only now and then, that would lose its light,
// so the spread of recent frames counts too; but not where something moved, or it would trail.

// Pre-exposed luminance up to this is never a firefly.
const RT_FIREFLY_FLOOR = 8.0;

// Weighted sums over some rays.
struct RtSurvey {
    // Radiance, and the weight.
    sum: vec4f,
    // Squared radiance, and the rays that saw motion.
    squares: vec4f,
    // Reach, motion, and a weight that favours the rays whose course shows most.
    course: vec4f,
}

// What the 3×3 cells around a pixel found.
struct RtGathered {
    survey: RtSurvey,
    radiance: vec3f,
    // How many rays a pixel that is worth.
    rays: f32,
}

var<workgroup> rt_surveys: array<array<RtSurvey, RT_TILE>, RT_TILE>;

// How much the normal turns for each pixel. The calmer side counts, so that a crease is no curve.
fn rt_bend(pixel: vec2i, guide: RtGuide) -> f32 {
    var bend = 0.0;
    for (var axis = 0; axis < 2; axis++) {
        let step = vec2i(1 - axis, axis);
        let before = distance(rt_guide_at(pixel - step).normal, guide.normal);
        // Flat is by far the commonest.
        if before > bend {
            bend = max(bend, min(before, distance(rt_guide_at(pixel + step).normal, guide.normal)));
        }
    }
    return min(bend, 0.3);
}

// `widths` are those of the reconstruction kernel, along and across the lobe.
fn rt_gather(pixel: vec2i, centre: RtCentre, level: u32, along: vec2f, widths: vec2f) -> RtGathered {
    let to_kernel = mat2x2f(along / widths.x, vec2f(-along.y, along.x) / widths.y);
    var survey: RtSurvey;
    var lit_course = vec4f();
    var sum = vec4f();
    // The brightest ray's part in `sum`, and the two highest luminances.
    var brightest_part = vec3f();
    var highest = vec2f();
    for (var y = -1; y <= 1; y++) {
        for (var x = -1; x <= 1; x++) {
            let is_own = centre.guide.is_traced && x == 0 && y == 0;
            let at = select(rt_chosen_pixel((pixel >> rt_cell_shift(level)) + vec2i(x, y), level), pixel, is_own);
            let guide = rt_guide_at(at);
            let similarity = rt_similarity(centre, guide);
            if !guide.is_traced || similarity <= 0 {
                continue;
            }
            let sample = rt_sample_at(at);
            let weight = similarity * sample.weight;
            let luminance = rt_luminance(sample.radiance);
            survey.sum += weight * vec4f(sample.radiance, 1);
            survey.squares += vec4f(weight * sample.radiance * sample.radiance, f32(any(sample.motion != vec2f())));
            // Edges in a reflection belong to things, and seldom to the sky.
            let course = weight * select(1, 0.02, sample.reach == 1) * vec4f(sample.reach, sample.motion, 1);
            survey.course += course;
            lit_course += course * luminance;

            let offset = vec2f(at - pixel) * to_kernel;
            // The faint skirt fills a pixel that has neither a ray nor a past.
            let skirt = select(1e-3 / (1 + dot(offset, offset)), 0, centre.guide.is_traced);
            let part = weight * (exp(-0.5 * dot(offset, offset)) + skirt) * vec4f(sample.radiance, 1);
            sum += part;
            brightest_part = select(brightest_part, part.rgb, luminance > highest.x);
            highest = vec2f(max(highest.x, luminance), max(highest.y, min(highest.x, luminance)));
        }
    }
    survey.course = lit_course + survey.course * (rt_luminance(survey.sum.rgb) / max(survey.sum.a, 1e-20) + 1e-9);
    let excess = saturate(1 - max(RT_FIREFLY_FLOOR, 4 * highest.y) / max(highest.x, 1e-9));
    let radiance = max(sum.rgb - brightest_part * excess, vec3f()) / max(sum.a, 1e-30);
    let area = max(sqrt(2 * RT_PI) * widths, vec2f(1));
    return RtGathered(survey, radiance, sum.a * max(rt_ray_rate(level), 1) / (area.x * area.y));
}

// Widens a pixel's survey to 5×5 cells with those of its diagonal neighbours in the tile.
fn rt_wide_survey(pixel: vec2i, local: vec2i, centre: RtCentre, level: u32) -> RtSurvey {
    var wide = rt_surveys[local.y][local.x];
    for (var corner = 0; corner < 4; corner++) {
        let step = (2 * vec2i(corner & 1, corner >> 1) - 1) << rt_cell_shift(level);
        let other = clamp(local + step, vec2i(), vec2i(RT_TILE - 1));
        let similarity = rt_similarity(centre, rt_guide_at(pixel + other - local));
        let survey = rt_surveys[other.y][other.x];
        wide.sum += similarity * survey.sum;
        wide.squares += similarity * survey.squares;
        wide.course += similarity * survey.course;
    }
    return wide;
}

@compute @workgroup_size(RT_TILE, RT_TILE)
fn rt_accumulate(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
    let pixel = vec2i(id.xy);
    let guide = rt_guide_at(pixel);
    var is_noisy = guide.reflects;
    if guide.is_traced {
        let own = rt_sample_at(pixel);
        if own.is_exact {
            textureStore(rt_image_out, pixel, vec4f(own.radiance, 0));
            textureStore(rt_state_out, pixel, vec4u(rt_pack_state(RtState(1, 0, own.reach))));
            is_noisy = false;
        }
    }

    let level = rt_ray_level(guide.roughness);
    let rate = rt_ray_rate(level);
    let lobe = select(rt_lobe_pixels(guide.roughness), 0, rt_is_mirror(guide.roughness));
    var centre: RtCentre;
    var shape: RtLobeShape;
    var fresh: RtGathered;
    if is_noisy {
        centre = rt_centre(guide, rt_bend(pixel, guide));
        shape = rt_lobe_shape(guide);
        // What is gathered stays in the history, so it is blurred less than a long history should be.
        // The reach that this pixel had last frame is near enough, and owes nothing to these rays.
        let last_reach = rt_unpack_state(textureLoad(rt_previous_state, pixel, 0).x).reach;
        let lasting = 0.7 * rt_blur_width(lobe * select(0.3, last_reach, rt_view.history_frames > 0), shape, 32 * rate);
        let widths = clamp(lasting * vec2f(1, shape.narrowness), vec2f(0.1), vec2f(0.7 * inverseSqrt(min(rate, 1))));
        fresh = rt_gather(pixel, centre, level, shape.along, widths);
    }
    rt_surveys[local.y][local.x] = fresh.survey;
    workgroupBarrier();
    if !is_noisy {
        return;
    }

    let survey = rt_wide_survey(pixel, vec2i(local.xy), centre, level);
    let mean = survey.sum.rgb / max(survey.sum.a, 1e-20);
    let deviation = sqrt(max(survey.squares.rgb / max(survey.sum.a, 1e-20) - mean * mean, vec3f()));
    let course = survey.course.xyz / max(survey.course.w, 1e-36);
    var history: RtHistory;
    if rt_view.history_frames > 0 {
        history = rt_reproject(pixel, centre, course.x, course.yz, lobe * course.x * shape.narrowness, rate);
    }

    let remembered = 0.8 * history.state.deviation;
    let slack = deviation + 0.7 * remembered + 0.01 * mean;
    let held = clamp(history.radiance, mean - slack, mean + slack);
    // History that had to be held is worth less.
    let error = distance(held, history.radiance) / (length(held) + length(history.radiance) + 1e-9);
    let rays = history.state.rays / (1 + 4 * error * history.state.rays / rate) + fresh.rays;
    let radiance = mix(held, fresh.radiance, fresh.rays / max(rays, 1e-30));

    let reach = mix(course.x, history.state.reach, 0.8 * history.validity);
    let spread = select(max(max(deviation.r, deviation.g), max(deviation.b, remembered)), 0, survey.squares.a > 0);
    textureStore(rt_image_out, pixel, vec4f(rt_rounded(radiance), rt_blur_width(lobe * reach, shape, max(rays, rate))));
    textureStore(rt_state_out, pixel, vec4u(rt_pack_state(RtState(rays, spread, reach))));
}
