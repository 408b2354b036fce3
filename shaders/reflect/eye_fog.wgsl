// The fog between the eye and what it sees.

#import generated/fog_hook
#import reflect/view
#import trace/fog
#import trace/ray

// `position` is relative to the camera.
fn rt_fog_before(position: vec3f) -> RtFog {
    let to_eye = rt_to_eye(position);
    let distance = rt_sight_length(position);
    return rt_hooked_fog(rt_ray(rt_view.camera + position + to_eye * distance, -to_eye), distance, 0);
}
