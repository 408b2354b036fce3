//! The built-in sky and sun.

use std::f32::consts::{PI, TAU};

use anyhow::Result;
use glam::{FloatExt, Vec3, Vec3Swizzles, vec3};
use wgpu_rt_reflections::{Environment, Light};

use super::{shape::noise, stage::Stage};

fn radiance(direction: Vec3, to_sun: Vec3) -> Vec3 {
    let (height, sunward) = (direction.y.abs(), direction.dot(to_sun).max(-1.0) * 0.5 + 0.5);
    let horizon = vec3(0.52, 0.50, 0.66).lerp(vec3(1.35, 0.72, 0.36), sunward.powi(3));
    let glow = vec3(1.0, 0.62, 0.30) * (0.5 * sunward.powi(24) + 2.5 * sunward.powi(400));
    let clear = vec3(0.05, 0.15, 0.44).lerp(horizon, (-5.0 * height).exp()) + glow;
    if direction.y <= 0.0 {
        return clear.lerp(vec3(0.16, 0.15, 0.14), (height * 3.0).min(1.0));
    }
    let overhead = (direction.xz() / (height + 0.12) * 1.3).as_dvec2();
    let density = noise(7, overhead, 6);
    let cover = ((density - 0.02) * 2.2).clamp(0.0, 1.0) * (height * 9.0).min(1.0);
    let lit = vec3(0.95, 0.66, 0.62).lerp(vec3(1.7, 0.95, 0.5), sunward.powi(4)) + glow;
    clear.lerp(
        lit.lerp(vec3(0.33, 0.30, 0.42), (density * 1.3).clamp(0.0, 1.0)),
        cover * cover * 3.0.lerp(1.0, cover),
    )
}

/// An evening sky, and its sun.
pub fn add(stage: &mut Stage, to_sun: Vec3) -> Result<()> {
    let (size @ [width, height], to_sun) = ([1024, 512], to_sun.normalize());
    let pixel = |at: u32| {
        let (ring, y) = (((at / width) as f32 + 0.5) / height as f32 * PI).sin_cos();
        let (z, x) = ((((at % width) as f32 + 0.5) / width as f32 - 0.5) * TAU).sin_cos();
        radiance(vec3(ring * x, y, ring * z), to_sun).to_array()
    };
    let pixels: Vec<_> = (0..width * height).map(pixel).collect();
    stage.scene.set_environment(Environment::Equirectangular { size, pixels: &pixels })?;
    stage.add_light(Light::Directional {
        direction: (-to_sun).into(),
        irradiance: [4.6, 3.2, 2.0],
    })?;
    Ok(())
}
