//! The integral of single-scattering GGX over the hemisphere, split by Schlick's Fresnel.

use std::{f32::consts::TAU, sync::LazyLock};

use glam::{Vec2, Vec3};
use half::f16;

use crate::gpu::Gpu;

const SIDE: usize = 32;
const SAMPLES: usize = 256;

/// Across: the square root of the view's cosine. Down: roughness. Both reach 0 and 1 exactly.
static TABLE: LazyLock<Vec<[f16; 2]>> = LazyLock::new(|| {
    let points = points();
    let step = |at: usize| at as f32 / (SIDE - 1) as f32;
    let texel = |at| integrate(step(at % SIDE).powi(2).max(1e-3), step(at / SIDE), &points);
    (0..SIDE * SIDE).map(|at| texel(at).to_array().map(f16::from_f32)).collect()
});

/// A Fibonacci lattice, as a point on the unit circle and a height.
fn points() -> Vec<(Vec2, f32)> {
    let point = |k| {
        (Vec2::from_angle(TAU * (k as f32 * 0.618_034).fract()), (k as f32 + 0.5) / SAMPLES as f32)
    };
    (0..SAMPLES).map(point).collect()
}

/// The weights of F0 and of F90, by the sampling of `rt_sample_ggx` in `brdf.wgsl`.
fn integrate(cosine: f32, roughness: f32, points: &[(Vec2, f32)]) -> Vec2 {
    let alpha = roughness * roughness;
    let stretch = Vec3::new(alpha, alpha, 1.0);
    let view = Vec3::new((1.0 - cosine * cosine).sqrt(), 0.0, cosine);
    let stretched = (view * stretch).normalize();
    let sample = |&(around, height): &(Vec2, f32)| {
        let z = (1.0 - height) * (1.0 + stretched.z) - stretched.z;
        let normal = (((around * (1.0 - z * z).max(0.0).sqrt()).extend(z) + stretched) * stretch)
            .normalize();
        let light = (2.0 * view.dot(normal) * normal.z - view.z).max(1e-9);
        let smith_g1 =
            2.0 * light / (light + (alpha * alpha + (1.0 - alpha * alpha) * light * light).sqrt());
        let fresnel = (1.0 - view.dot(normal)).powi(5);
        Vec2::new(1.0 - fresnel, fresnel) * smith_g1
    };
    points.iter().map(sample).sum::<Vec2>() / points.len() as f32
}

pub(super) fn upload(gpu: &Gpu) -> wgpu::TextureView {
    let bytes: &[u8] = bytemuck::cast_slice(&TABLE);
    gpu.texture_with("rt BRDF table", [SIDE as u32; 2], wgpu::TextureFormat::Rg16Float, &[bytes])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_closed_forms() {
        let points = points();
        assert!(integrate(0.5, 0.0, &points).abs_diff_eq(Vec2::new(31.0, 1.0) / 32.0, 1e-5));
        // Head-on at roughness 1, GGX is a uniform hemisphere of normals, and the albedo is 1 - ln 2.
        assert!((integrate(1.0, 1.0, &points).element_sum() - (1.0 - 2f32.ln())).abs() < 1e-3);
    }
}
