//! The shape and colour of the land. The water lies at height 0.

use glam::{DVec2, FloatExt, Vec3, Vec3Swizzles, vec3};

use super::CHUNK_SIDE;
use crate::host::shape::{Shape, noise};

pub struct Terrain {
    pub seed: u64,
}

fn ramp(from: f32, to: f32, at: f32) -> f32 {
    let t = f32::inverse_lerp(from, to, at).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

impl Terrain {
    pub fn noise(&self, layer: u64, at: DVec2, wavelength: f64, octaves: u64) -> f32 {
        noise(self.seed.wrapping_mul(1000).wrapping_add(10 * layer), at / wavelength, octaves)
    }

    /// The X of the middle of the valley.
    pub fn river(&self, z: f64) -> f64 {
        let phase = (self.seed % 1000) as f64;
        38.0 * (z / 95.0 + phase).sin() + 9.0 * (z / 41.0 + 2.0 * phase).sin()
    }

    pub fn height(&self, at: DVec2) -> f32 {
        let aside = (at.x - self.river(at.y)).abs() as f32;
        let inland = aside - 31.0 - 24.0 * self.noise(0, at, 60.0, 3);
        let ridges = 1.0 - self.noise(1, at, 85.0, 5).abs();
        let shore = 2.5 * (inland / 9.0).tanh() + 1.1 * self.noise(2, at, 11.0, 3);
        let land = shore + ramp(0.0, 105.0, inland) * (10.0 + 52.0 * ridges * ridges);
        // The flight path stays over water.
        (-2.0).lerp(land, ramp(6.0, 14.0, aside))
    }

    fn color(&self, at: DVec2, height: f32, normal: Vec3) -> Vec3 {
        let patch = self.noise(3, at, 14.0, 3);
        let grass = vec3(0.06, 0.13, 0.025).lerp(vec3(0.24, 0.22, 0.04), ramp(-0.3, 0.6, patch));
        let ground = vec3(0.36, 0.29, 0.19).lerp(grass, ramp(0.3, 1.1, height));
        let rock = vec3(0.2, 0.175, 0.17) * (1.0 + 0.5 * patch);
        let bare = ground
            .lerp(rock, ramp(0.82, 0.68, normal.y).max(ramp(22.0, 32.0, height + 8.0 * patch)));
        bare.lerp(
            vec3(0.85, 0.86, 0.92),
            ramp(38.0, 43.0, height + 9.0 * patch) * ramp(0.45, 0.65, normal.y),
        )
    }

    /// The chunk at `corner`, relative to it, with so many `quads` a side. A skirt hides the cracks
    /// between levels of detail.
    pub fn mesh(&self, corner: DVec2, quads: u32) -> Shape {
        let shape = Shape::grid([quads + 2; 2], |uv| {
            let stretched = (uv * (quads + 2) as f32 - 1.0) / quads as f32;
            let inside = stretched.clamp(glam::Vec2::splat(-0.004), glam::Vec2::splat(1.004));
            let at = inside * CHUNK_SIDE as f32;
            vec3(
                at.x,
                self.height(corner + at.as_dvec2()) - 20.0 * inside.distance(stretched),
                at.y,
            )
        });
        shape.painted(|at, normal| self.color(corner + at.xz().as_dvec2(), at.y, normal))
    }
}
