//! What the tests share. Most of them look up from a floor at height 0, at things overhead.

mod canvas;
mod model;
mod oracle;
mod rig;
mod validation;

pub use anyhow::Result;
pub use canvas::{Canvas, Format, Image, Lens, Surface, difference, mean, rgb};
pub use glam::{Mat4, Vec3, Vec4, vec3};
pub use model::Model;
pub use oracle::{Oracle, Solid};
pub use rig::{Rig, each_pair, each_tracer, each_tracer_with, on_best, on_best_with, sky_lit};
pub use validation::{with_device, with_driver_tracing, with_features, with_gpu, with_plain_gpu};
pub use wgpu_rt_reflections::*;

pub use crate::host::shape::{Random, Shape, place};

/// The most bytes that a driver adds to a buffer, and that the allocator skips after a texture.
pub const PADDING: u64 = 256 + 1024;

/// The roof's triangles: a square from -1 to 1 in X and Z, facing down.
pub fn roof(height: f32) -> Shape {
    Shape::quad().placed(at(0.0, height, 0.0) * Mat4::from_rotation_x(std::f32::consts::PI))
}

pub fn at(x: f32, y: f32, z: f32) -> Mat4 {
    Mat4::from_translation(vec3(x, y, z))
}

/// Straight up from the floor, a little off `x` so as to miss the diagonal of a square.
pub fn up(x: f32) -> Ray {
    Ray::new([x + 0.013, 0.0, 0.027], Vec3::Y)
}

/// Emits `color` and reflects nothing.
pub fn glowing(color: Vec3) -> Material {
    let base_color = [0.0, 0.0, 0.0, 1.0];
    Material { base_color, emissive: color.into(), specular: 0.0, ..Default::default() }
}

/// Diffuse alone.
pub fn matte(color: Vec3) -> Material {
    Material { base_color: color.extend(1.0).into(), specular: 0.0, ..Default::default() }
}

pub fn texture(scene: &mut Scene, width: u32, texels: &[[u8; 4]]) -> Result<Map> {
    let (size, pixels) = ([width, texels.len() as u32 / width], texels.as_flattened());
    Ok(scene.add_texture(TextureData { size, pixels, srgb: false })?.into())
}

#[track_caller]
pub fn assert_near(found: Vec3, expected: Vec3, tolerance: f32) {
    assert!(found.abs_diff_eq(expected, tolerance), "found {found}, expected {expected}");
}

#[track_caller]
pub fn assert_refused(result: Result<impl std::fmt::Debug, impl std::fmt::Display>, cause: &str) {
    let message = result.expect_err(cause).to_string();
    assert!(message.contains(cause), "{message:?} does not name {cause:?}");
}
