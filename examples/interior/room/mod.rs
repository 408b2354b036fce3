//! The room, and what happens in it. Lengths are in metres.

mod furniture;

use std::f32::consts::TAU;

use anyhow::Result;
use glam::{Mat4, Quat, Vec3, vec3};
use wgpu_rt_reflections::{Material, MaterialId, ObjectId};

use self::furniture::{Builder, DOOR_HINGE, glowing};
use crate::host::{app::World, camera::Camera, demo::Steering, sky, stage::Stage};

/// Seconds, after which everything repeats.
const PERIOD: f64 = 16.0;
/// The times between which the lamps are on, and those between which the door opens and shuts.
const LAMPS_ON: [f32; 2] = [1.0, 10.0];
const DOOR_OPEN: [f32; 2] = [5.0, 15.0];
const LAMP_RADIANCE: Vec3 = vec3(36.0, 30.0, 22.0);

pub struct Room {
    lamps: MaterialId,
    door: ObjectId,
}

impl Room {
    pub fn new(stage: &mut Stage) -> Result<Self> {
        sky::add(stage, vec3(-1.0, 0.45, 0.35))?;
        stage.exposure = 2.5;
        let mut builder = Builder::new(stage)?;
        builder.shell()?;
        builder.furnish()?;
        Ok(Self { lamps: builder.lamps()?, door: builder.door()? })
    }
}

impl World for Room {
    const NAME: &str = "interior";
    const FRAMES: u32 = 240;

    fn update(&mut self, stage: &mut Stage, time: f64, steering: Steering) -> Result<Camera> {
        let time = (time % PERIOD) as f32;
        let shade = Material { base_color: [0.8, 0.75, 0.65, 1.0], ..glowing(Vec3::ZERO) };
        let are_on = (LAMPS_ON[0]..LAMPS_ON[1]).contains(&time);
        stage.replace_material(self.lamps, if are_on { glowing(LAMP_RADIANCE) } else { shade })?;

        let opened = ((time - DOOR_OPEN[0]).min(DOOR_OPEN[1] - time) / 2.0).clamp(0.0, 1.0);
        let swing = Quat::from_rotation_y(1.5 * opened * opened * (3.0 - 2.0 * opened));
        stage
            .set_transforms(self.door, vec![Mat4::from_rotation_translation(swing, DOOR_HINGE)])?;

        let sway = (time / PERIOD as f32 * TAU).sin();
        let turn = Quat::from_rotation_y(steering.turn.x) * Quat::from_rotation_x(steering.turn.y);
        let eye = vec3(-0.6 - 0.9 * sway, 1.45, 3.3 - steering.zoom.clamp(-0.3, 5.0));
        let ahead = turn * vec3(0.5 + 0.9 * sway, -0.75, -6.0);
        Ok(Camera::looking(eye, eye + ahead, 0.95, (Vec3::Y, 7.0)))
    }
}
