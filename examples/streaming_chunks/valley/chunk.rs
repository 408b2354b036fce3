//! One chunk of the valley: its land, and all that stands or floats on it.

use std::f32::consts::TAU;

use anyhow::Result;
use glam::{DVec2, DVec3, I64Vec2, Mat4, Quat, Vec2, Vec3, Vec3Swizzles, dvec2, dvec3, vec3};
use wgpu_rt_reflections::{
    ClusterId, DrawId, DrawObject, Level, Light, LightId, MeshId, Visibility,
};

use super::{
    CHUNK_SIDE,
    kit::{Kit, Part},
    terrain::Terrain,
};
use crate::host::{
    shape::{Random, place},
    stage::Stage,
};

/// Quads a side of the land's far level of detail, and the metres from which the scene takes that.
const FAR_QUADS: u32 = 12;
const FAR_DISTANCE: f32 = 130.0;

/// The same for the land itself, whose fine version is made only as the camera nears it.
fn quads(is_fine: bool) -> u32 {
    if is_fine { 46 } else { 22 }
}

pub struct Chunk {
    corner: DVec2,
    land: MeshId,
    is_fine: bool,
    draws: Vec<DrawId>,
    lights: Vec<LightId>,
    /// The lanterns on the water, and where each is moored.
    floats: Option<(ClusterId, Vec<DVec3>)>,
    /// Where its shrine's orb hovers.
    shrine: Option<DVec3>,
}

impl Chunk {
    pub fn load(
        stage: &mut Stage,
        terrain: &Terrain,
        kit: &Kit,
        cell: I64Vec2,
        is_fine: bool,
    ) -> Result<Self> {
        let (corner, mut random) = (cell.as_dvec2() * CHUNK_SIDE, Random::at(terrain.seed, cell));
        let shape = terrain.mesh(corner, quads(is_fine));
        let land = stage.add_shape(&shape)?;
        let far = stage.scene.add_mesh(terrain.mesh(corner, FAR_QUADS).data())?;
        stage.scene.set_levels(land, &[Level { mesh: far, distance: FAR_DISTANCE }])?;
        // The land keeps it from here on.
        stage.scene.remove_mesh(far)?;
        let mut chunk = Self {
            corner,
            land,
            is_fine,
            draws: Vec::new(),
            lights: Vec::new(),
            floats: None,
            shrine: None,
        };
        let (base, half) =
            (stage.relative(dvec3(corner.x, 0.0, corner.y)), CHUNK_SIDE as f32 / 2.0);
        chunk.add(stage, (land, kit.land), Mat4::from_translation(base))?;
        if shape.positions.iter().any(|at| at.y < 0.0) {
            chunk.add(stage, kit.water, place(base + vec3(half, 0.0, half), Vec3::splat(half)))?;
        }
        chunk.scatter(stage, terrain, kit, &mut random)?;

        // Shrines stand beside the flight path, on alternate sides.
        let z = corner.y + CHUNK_SIDE / 2.0;
        let x = terrain.river(z) + if cell.y.rem_euclid(4) == 1 { 14.0 } else { -14.0 };
        if cell.y % 2 != 0 && (x / CHUNK_SIDE).floor() as i64 == cell.x {
            chunk.build_shrine(stage, kit, dvec3(x, 0.0, z), &mut random)?;
        }
        Ok(chunk)
    }

    fn add(&mut self, stage: &mut Stage, (mesh, material): Part, model: Mat4) -> Result<DrawId> {
        let draw = stage.add_object(mesh, material, model)?.into();
        self.draws.push(draw);
        Ok(draw)
    }

    fn scatter(
        &mut self,
        stage: &mut Stage,
        terrain: &Terrain,
        kit: &Kit,
        random: &mut Random,
    ) -> Result<()> {
        let [mut pines, mut maples, mut boulders] = [const { Vec::new() }; 3];
        let mut moorings = Vec::new();
        for attempt in 0..56 {
            let at = self.corner + random.vector(0.0, CHUNK_SIDE as f32).xz().as_dvec2();
            let (height, grove) = (terrain.height(at), terrain.noise(4, at, 28.0, 2));
            let slope = (terrain.height(at + dvec2(1.0, 1.0)) - height).abs();
            let (group, size) = match height {
                ..-1.5 if attempt < 4 => {
                    moorings.push(dvec3(at.x, 0.0, at.y));
                    continue;
                }
                -0.7..0.6 => (&mut boulders, random.between(0.4, 1.5)),
                0.8..9.0 if grove < -0.15 => (&mut maples, random.between(0.9, 1.6)),
                0.8..27.0 if grove > -0.2 && slope < 1.1 => (&mut pines, random.between(0.9, 1.9)),
                _ => continue,
            };
            let (foot, turn) = (
                stage.relative(dvec3(at.x, height.into(), at.y)),
                Quat::from_rotation_y(random.between(0.0, TAU)),
            );
            group.push(Mat4::from_scale_rotation_translation(
                random.vector(0.85, 1.15) * size,
                turn,
                foot,
            ));
        }
        for ((mesh, material), transforms) in
            [(kit.pine, pines), (kit.maple, maples), (kit.boulder, boulders)]
        {
            self.draws.push(stage.add_cluster(mesh, material, transforms)?.into());
        }
        if !moorings.is_empty() {
            let floats = stage.add_cluster(
                kit.lantern.0,
                kit.lantern.1,
                vec![Mat4::IDENTITY; moorings.len()],
            )?;
            self.draws.push(floats.into());
            self.floats = Some((floats, moorings));
        }
        Ok(())
    }

    fn build_shrine(
        &mut self,
        stage: &mut Stage,
        kit: &Kit,
        world: DVec3,
        random: &mut Random,
    ) -> Result<()> {
        let centre = stage.relative(world);
        self.add(stage, kit.plaza, place(centre - Vec3::Y * 0.6, vec3(7.5, 1.0, 7.5)))?;
        let facing = Mat4::from_rotation_y(random.between(-0.5, 0.5));
        self.add(stage, kit.ring, place(centre + Vec3::Y * 4.6, Vec3::splat(4.2)) * facing)?;
        for corner in 0..6 {
            let angle = corner as f32 * TAU / 6.0;
            let foot = centre + Vec2::from_angle(angle).extend(0.0).xzy() * 6.5;
            if corner % 3 == 0 {
                self.add(stage, kit.pillar, place(foot, vec3(0.9, random.between(6.0, 9.0), 0.9)))?;
                continue;
            }
            self.add(stage, kit.post, place(foot, vec3(0.07, 2.6, 0.07)))?;
            let shade =
                self.add(stage, kit.lantern, place(foot + Vec3::Y * 2.5, Vec3::splat(1.3)))?;
            // The light is inside it.
            stage.scene.set_visibility(shade, Visibility::ReflectionsOnly)?;
            let position = (foot + Vec3::Y * 2.9).into();
            self.lights.push(stage.add_light(Light::Point {
                position,
                intensity: [9.0, 4.0, 1.2],
                range: 10.0,
            })?);
        }
        self.shrine = Some(world + DVec3::Y * 4.6);
        Ok(())
    }

    /// The old mesh goes on reflecting until the new one's BLAS is built.
    pub fn set_detail(
        &mut self,
        stage: &mut Stage,
        terrain: &Terrain,
        is_fine: bool,
    ) -> Result<()> {
        if std::mem::replace(&mut self.is_fine, is_fine) != is_fine {
            stage
                .scene
                .replace_mesh(self.land, terrain.mesh(self.corner, quads(is_fine)).data())?;
        }
        Ok(())
    }

    pub fn animate(
        &self,
        stage: &mut Stage,
        kit: &Kit,
        time: f64,
        props: &mut Vec<DrawObject>,
    ) -> Result<()> {
        if let Some((cluster, moorings)) = &self.floats {
            let drift = |&mooring: &DVec3| {
                let (sin, cos) = (time * 0.5 + mooring.x).sin_cos();
                Mat4::from_translation(stage.relative(
                    mooring + dvec3(0.6 * cos, 0.04 * (5.0 * sin).sin() - 0.05, 0.6 * sin),
                ))
            };
            stage.set_transforms(*cluster, moorings.iter().map(drift).collect())?;
        }
        if let Some(shrine) = self.shrine {
            let phase = ((time + shrine.z) % (10.0 * std::f64::consts::TAU)) as f32;
            let centre = stage.relative(shrine) + Vec3::Y * 0.35 * phase.sin();
            props.push(DrawObject::new(kit.orb.0, kit.orb.1, place(centre, Vec3::splat(1.8))));
            props.extend((0..5).map(|crystal| {
                let turn = Mat4::from_rotation_y(0.7 * phase + crystal as f32 * TAU / 5.0);
                let model = Mat4::from_translation(centre)
                    * Mat4::from_rotation_z(0.3)
                    * turn
                    * place(Vec3::X * 2.9, Vec3::splat(0.6));
                DrawObject::new(kit.crystal.0, kit.crystal.1, model)
            }));
        }
        Ok(())
    }

    pub fn unload(self, stage: &mut Stage) -> Result<()> {
        self.draws.into_iter().try_for_each(|draw| stage.remove(draw))?;
        self.lights.into_iter().try_for_each(|light| stage.remove_light(light))?;
        stage.remove_mesh(self.land)
    }
}
