fn shade_in_fog(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f {
    let amount = fog_amount(surface.position);
    let radiance = fogged(rt_shade(surface, ray), ray.direction, amount);
    // The fog hides what the surface reflects, too.
    surface.base_color *= 1 - amount;
    surface.specular *= 1 - amount;
    return radiance;
}
