// Traces and shades the listed pixels.

// A Kronecker lattice over x, y and time. The steps came from a random search for the least error,
// on integrands with edges, under Gaussian filters of up to 4 pixels and sums of 1 to 1,024 frames.
fn rt_lattice(cell: vec2i, time: u32) -> vec2f {
    let point = u32(cell.x) * vec2u(0xe8e89c7b, 0x88f8c831) + u32(cell.y) * vec2u(0x8e54005d, 0x58626c3d)
        + time * vec2u(0x1faad0c1, 0x4e2566a7);
    return (vec2f(point >> vec2u(9)) + 0.5) / 8388608;
}

// Steps off the surface by what the depth buffer, the rasteriser and the TLAS's floats can be out by.
fn rt_ray_origin(pixel: vec2i, depth: f32, position: vec3f, normal: vec3f) -> vec3f {
    let towards_eye = select(4.0, -4.0, rt_view.background_depth > 0.5);
    let nearer = rt_position(pixel, depth + towards_eye * rt_depth_error(depth));
    let magnitude = abs(rt_view.camera) + abs(position);
    let rounding = 4e-7 * dot(magnitude, abs(normal)) + 2e-6 * length(position);
    return rt_view.camera + (nearer + normal * (rounding + rt_pixel_width(position) / 64));
}

// The debug views of hits have a pipeline of their own, so that they cost the real one nothing.
override rt_shows_hits = false;

fn rt_debug_sample(ray: RtRay, eye_distance: f32) -> vec3f {
    let hit = rt_closest_hit(ray);
    if hit.distance < 0 {
        return vec3f();
    }
    if rt_view.debug == RT_DEBUG_HIT_DISTANCE {
        return vec3f(hit.distance / (hit.distance + eye_distance));
    }
    if rt_view.debug == RT_DEBUG_NORMALS {
        return rt_surface(hit, ray).normal * 0.5 + 0.5;
    }
    rt_random_state = hit.row;
    return vec3f(rt_random(), rt_random(), rt_random());
}

// The ray of a pixel, and what is needed to make a sample of what it finds.
struct RtStart {
    ray: RtRay,
    weight: f32,
    position: vec3f,
    normal: vec3f,
    // Twice the curvature, times the distance to the eye.
    bend: f32,
    is_mirror: bool,
}

fn rt_start(pixel: vec2i, which: u32) -> RtStart {
    let packed = textureLoad(rt_guide, pixel, 0).xy;
    let guide = rt_unpack_guide(packed, pixel, rt_view.relative_from_pixel);
    let detail = textureLoad(rt_image, pixel, 0);
    let normal = rt_from_octahedral(rt_guide_octahedral(packed) + detail.xy);
    let to_eye = rt_to_eye(guide.position);
    let is_mirror = rt_is_mirror(guide.roughness);

    var lobe = RtLobeSample(reflect(-to_eye, normal), 1);
    var spread = rt_view.pixel_angle * rt_view.eye.w + 2 * detail.z;
    if !is_mirror {
        let level = rt_ray_level(guide.roughness);
        let time = select(rt_view.frame, 2 * rt_view.frame + which, level == 0);
        lobe = rt_sample_ggx(normal, to_eye, detail.w, rt_lattice(pixel >> rt_cell_shift(level), time));
        // A ray is as wide as its share of the lobe, so that a rare one does not find a lamp in the
        // sky as a firefly (Křivánek and Colbert, "Real-time Shading with Filtered Importance
        // Sampling", 2008).
        let density = rt_ggx(normal, to_eye, lobe.direction, detail.w) / max(lobe.weight, 1e-3);
        spread = max(spread, sqrt(rt_view.ray_share / max(density, 0.1)));
    }
    let origin = rt_ray_origin(pixel, bitcast<f32>(packed.x), guide.position, normal);
    let ray = RtRay(origin, 0, lobe.direction, rt_view.max_distance, rt_pixel_width(guide.position), spread);
    return RtStart(ray, lobe.weight, guide.position, normal, 2 * detail.z / rt_view.pixel_angle, is_mirror);
}

// The image of a hit lies on the line of sight, nearer for a curved reflector as in a convex mirror.
fn rt_make_sample(start: RtStart, path: RtPath) -> RtSample {
    let eye_distance = rt_eye_distance(start.position);
    let nearness = select(0, eye_distance / max(path.distance, 1e-30), path.distance >= 0) + start.bend;
    var motion = vec2f();
    if any(path.motion != vec3f()) {
        let behind = eye_distance / nearness;
        let image = start.position - rt_to_eye(start.position) * behind;
        motion = rt_project(image + reflect(path.motion, start.normal) * behind / path.distance) - rt_project(image);
        // Rounding, as after a move of the origin, is not motion.
        motion = select(vec2f(), rt_sane(vec4f(motion, 0, 0), 1e6).xy, dot(motion, motion) > 4e-4);
    }
    let radiance = rt_sane(vec4f(path.radiance * rt_view.pre_exposure, 0), 3e38).rgb;
    return RtSample(radiance, start.weight, motion, 1 / (1 + nearness), start.is_mirror && !path.is_noisy);
}

fn rt_launch(index: u32) {
    if index >= rt_queue.length {
        return;
    }
    let listed = textureLoad(rt_state, rt_queue_texel(index), 0).x;
    let pixel = vec2i(vec2u(listed & 0xffff, listed >> 16));
    let rays = u32(max(rt_ray_rate(rt_ray_level(rt_guide_at(pixel).roughness)), 1));

    var merged: RtSample;
    for (var which = 0u; which < rays; which++) {
        let start = rt_start(pixel, which);
        var sample: RtSample;
        if rt_shows_hits {
            sample = RtSample(rt_debug_sample(start.ray, rt_eye_distance(start.position)), 1, vec2f(), 0, true);
        } else {
            let seed = listed * 0x9e3779b1u + (2 * rt_view.frame + which) * 0x85ebca6bu;
            let options = RtPathOptions(start.normal, rt_view.bounces, rt_view.roughness_cutoff, seed, rt_view.motion_frame);
            sample = rt_make_sample(start, rt_trace_path(start.ray, options));
        }
        if which > 0 {
            let total = merged.weight + sample.weight;
            let radiance = mix(merged.radiance, sample.radiance, sample.weight / max(total, 1e-9));
            // The nearer hit is the likelier to have left a mark.
            if merged.reach < sample.reach {
                sample = merged;
            }
            sample.radiance = radiance;
            sample.weight = total / 2;
        }
        merged = sample;
    }
    textureStore(rt_samples_out, pixel, vec4u(rt_pack_sample(merged), 0, 0));
}
