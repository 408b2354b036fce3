//! The meshes and materials that every chunk shares.

use std::f32::consts::TAU;

use anyhow::Result;
use glam::{FloatExt, Mat4, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use wgpu_rt_reflections::{Material, MaterialId, MeshId};

use crate::host::{
    shape::{Shape, noise, place},
    stage::Stage,
};

/// A mesh with the material that it always has.
pub type Part = (MeshId, MaterialId);

pub struct Kit {
    pub land: MaterialId,
    pub water: Part,
    pub pine: Part,
    pub maple: Part,
    pub boulder: Part,
    pub plaza: Part,
    pub pillar: Part,
    pub ring: Part,
    pub orb: Part,
    pub crystal: Part,
    pub post: Part,
    pub lantern: Part,
}

fn trunk(height: f32) -> Shape {
    Shape::lathe([4, 1], |v| vec2(0.2 - 0.08 * v, height * v - 0.5))
        .painted(|_, _| vec3(0.09, 0.05, 0.03))
}

fn pine() -> Shape {
    (0..4).map(|tier| tier as f32).fold(trunk(2.0), |tree, tier| {
        let (radius, foot) = (1.5 - 0.3 * tier, 0.9 + 1.15 * tier);
        let cone = Shape::lathe([7, 1], |v| vec2(radius * (1.0 - v), foot + 2.1 * v))
            .placed(Mat4::from_rotation_y(tier));
        tree.with(cone.painted(|at, _| {
            vec3(0.008, 0.035, 0.016).lerp(vec3(0.05, 0.13, 0.035), (at.y - foot) / 2.0)
        }))
    })
}

fn lump(seed: u64, rings: u32) -> Shape {
    let mut lump = Shape::sphere(rings);
    lump.positions
        .iter_mut()
        .for_each(|at| *at *= 1.0 + 0.35 * noise(seed, (at.xz() * 1.7 + at.y * 2.3).as_dvec2(), 1));
    // Without normals it is faceted.
    Shape { normals: vec![Vec3::ZERO; lump.normals.len()], ..lump }
}

fn maple() -> Shape {
    let crowns =
        [(vec3(0.0, 3.6, 0.0), 1.5), (vec3(1.0, 2.6, 0.4), 1.1), (vec3(-0.8, 2.7, -0.5), 1.2)];
    (0..).zip(crowns).fold(trunk(3.0), |tree, (seed, (centre, radius))| {
        let mut crown = lump(seed, 4);
        crown.positions.iter_mut().for_each(|at| *at = centre + *at * radius);
        tree.with(crown.painted(|at, _| {
            vec3(0.38, 0.035, 0.01).lerp(vec3(0.75, 0.3, 0.02), (at.y - 1.5) / 3.5)
        }))
    })
}

/// A cylinder with a flat top, of radius and height 1.
fn drum(sides: u32) -> Shape {
    Shape::lathe([sides, 1], |v| vec2(1.0, v))
        .with(Shape::lathe([sides, 1], |v| vec2(1.0 - v, 1.0)))
}

impl Kit {
    pub fn new(stage: &mut Stage) -> Result<Self> {
        let finish = |color: Vec3, metallic, roughness| Material {
            base_color: color.extend(1.0).into(),
            metallic,
            roughness,
            ..Default::default()
        };
        let land = stage.add_material(Material {
            specular: 0.2,
            double_sided: true,
            ..finish(Vec3::ONE, 0.0, 0.9)
        })?;
        let mut part = |shape: Shape, material: Option<Material>| {
            anyhow::Ok((
                stage.add_shape(&shape)?,
                material.map_or(Ok(land), |material| stage.add_material(material))?,
            ))
        };
        let glow = |emissive| Some(Material { emissive, ..finish(Vec3::ZERO, 0.0, 0.8) });
        let torus = Shape::lathe([64, 12], |v| Vec2::X + Vec2::from_angle(v * TAU) * 0.075);
        let spindle =
            Shape::lathe([6, 2], |v| vec2(0.4 - (v - 0.5).abs() * 0.8, (-1.0).lerp(1.0, v)));
        let paper =
            Shape::lathe([8, 4], |v| vec2(0.26 * (v * TAU / 2.0).sin().max(0.0).sqrt(), 0.55 * v));
        Ok(Self {
            land,
            water: part(Shape::quad(), Some(finish(vec3(0.16, 0.3, 0.34), 0.8, 0.055)))?,
            pine: part(pine(), None)?,
            maple: part(maple(), None)?,
            boulder: part(lump(9, 4).painted(|_, _| vec3(0.2, 0.185, 0.18)), None)?,
            plaza: part(drum(48), Some(finish(vec3(0.12, 0.1, 0.11), 0.6, 0.22)))?,
            pillar: part(
                Shape::cube().placed(place(Vec3::Y * 0.5, Vec3::splat(0.5))),
                Some(finish(vec3(0.8, 0.74, 0.66), 0.0, 0.16)),
            )?,
            ring: part(
                torus.placed(Mat4::from_rotation_x(TAU / 4.0)),
                Some(finish(vec3(1.0, 0.72, 0.3), 1.0, 0.18)),
            )?,
            orb: part(Shape::sphere(24), Some(finish(Vec3::splat(0.95), 1.0, 0.0)))?,
            crystal: part(
                Shape { normals: Vec::new(), ..spindle },
                Some(Material {
                    emissive: [0.1, 1.3, 1.7],
                    ..finish(vec3(0.1, 0.7, 0.9), 0.0, 0.3)
                }),
            )?,
            post: part(drum(6).painted(|_, _| Vec3::splat(0.02)), None)?,
            lantern: part(paper, glow([5.0, 1.5, 0.25]))?,
        })
    }
}
