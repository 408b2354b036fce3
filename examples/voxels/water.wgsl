// Water that traces its own reflection, on a device with ray queries.
@fragment
fn traced_water(in: Fragment) -> @location(0) vec4f {
    let normal = ripple(in.position);
    let to_eye = normalize(frame.eye - in.position);
    let onward = reflect(-to_eye, normal);
    let reflected = rt_radiance(rt_ray(in.position, vec3f(onward.x, abs(onward.y), onward.z)));
    let deep = lit(WATER, atlas_texel(WATER, vec2f()).rgb, vec3f(0, 1, 0), 1);
    return vec4f(deep + reflected * rt_specular_albedo(WATER_F0, 0, dot(normal, to_eye)), 1);
}
