//! A flock of skinned birds that keeps ahead of the camera.

use anyhow::Result;
use glam::{Mat4, Quat, Vec3, Vec4, dvec3, vec2, vec3};
use wgpu_rt_reflections::{
    Influences, Material, Matrix, ObjectId, Pose, SkinData, SkinnedDrawObject,
};

use super::terrain::Terrain;
use crate::host::{
    shape::{Random, Shape},
    stage::Stage,
};

/// A chain of joints runs from wing tip to wing tip, with the body in the middle.
const JOINTS_A_WING: i32 = 3;
const SPAN: f32 = 1.2;
const BONE: f32 = SPAN / (JOINTS_A_WING + 1) as f32;

pub struct Flock(Vec<(ObjectId, Vec3)>);

/// It flies towards -Z.
fn bird() -> Shape {
    let wings = Shape::grid([24, 3], |uv| {
        let out = (2.0 * uv.x - 1.0).abs();
        let chord = 0.42 * (1.0 - out.powi(3)) + 0.01;
        vec3((2.0 * uv.x - 1.0) * SPAN, 0.0, out * (0.75 * out - 0.45) + chord * (uv.y - 0.4))
    });
    let body = Shape::lathe([8, 10], |v| {
        vec2(
            0.15 * (v * v * std::f32::consts::PI).sin().abs() + 0.09 * (1.0 - 4.0 * v).max(0.0),
            1.25 * v - 0.7,
        )
    });
    let bird = wings.with(body.placed(Mat4::from_rotation_x(-std::f32::consts::FRAC_PI_2)));
    bird.painted(|at, _| {
        Vec3::splat(0.9)
            .lerp(vec3(0.7, 0.08, 0.04), (4.0 * at.x.abs() / SPAN - 2.8).clamp(0.0, 1.0))
    })
}

fn flap(phase: f32) -> Vec<Matrix> {
    let joint = |number: i32| {
        let side = number.signum() as f32;
        (1..=number.abs()).fold(Mat4::IDENTITY, |parent, bone| {
            let hinge = Vec3::X * side * BONE * (bone as f32 - 0.7);
            let bend = Quat::from_rotation_z(side * 0.36 * (phase - 0.7 * bone as f32).sin());
            parent * Mat4::from_rotation_translation(bend, hinge - bend * hinge)
        })
    };
    (-JOINTS_A_WING..=JOINTS_A_WING).map(|number| joint(number).into()).collect()
}

impl Flock {
    pub fn new(stage: &mut Stage, seed: u64) -> Result<Self> {
        let shape = bird();
        let influence = |at: &Vec3| {
            let along =
                (at.x / BONE + JOINTS_A_WING as f32).clamp(0.0, 2.0 * JOINTS_A_WING as f32 - 1e-3);
            (
                [along as u16, along as u16 + 1, 0, 0],
                Vec4::new(1.0 - along.fract(), along.fract(), 0.0, 0.0),
            )
        };
        let (joints, weights): (Vec<_>, Vec<_>) = shape.positions.iter().map(influence).unzip();
        let influences = [Influences { joints: (&joints).into(), weights: (&weights).into() }];
        let mesh = stage.scene.add_mesh(shape.data())?;
        let data = SkinData {
            joint_count: 2 * JOINTS_A_WING as u32 + 1,
            influences: &influences,
            ..Default::default()
        };
        let skin = stage.scene.add_skin(mesh, data)?;
        let feathers = stage.add_material(Material {
            roughness: 0.8,
            double_sided: true,
            ..Default::default()
        })?;

        let mut random = Random(seed);
        let bird = |_| {
            Ok((
                stage.add_skinned(SkinnedDrawObject::new(skin, feathers, Mat4::IDENTITY))?,
                random.vector(-1.0, 1.0),
            ))
        };
        Ok(Self((0..9).map(bird).collect::<Result<_>>()?))
    }

    pub fn update(
        &self,
        stage: &mut Stage,
        terrain: &Terrain,
        camera_z: f64,
        time: f64,
    ) -> Result<()> {
        for &(bird, station) in &self.0 {
            let (station, sway) =
                (station.as_dvec3(), (0.6 * time + 9.0 * f64::from(station.x)).sin());
            let z = camera_z - 21.0 - 10.0 * station.z;
            let position = dvec3(
                terrain.river(z) + 6.0 * station.x + sway,
                2.6 + 1.6 * station.y + 0.3 * sway,
                z,
            );
            let heading = (terrain.river(z + 0.5) - terrain.river(z - 0.5)).atan() as f32;
            let attitude = Quat::from_rotation_y(heading)
                * Quat::from_rotation_z(-0.25 * sway as f32)
                * Quat::from_rotation_x(0.2);
            stage.set_transforms(
                bird,
                vec![Mat4::from_rotation_translation(attitude, stage.relative(position))],
            )?;
            let phase = (5.5 * time + 20.0 * station.z) % std::f64::consts::TAU;
            stage
                .scene
                .set_pose(bird, Pose { joints: &flap(phase as f32), ..Default::default() })?;
        }
        Ok(())
    }
}
