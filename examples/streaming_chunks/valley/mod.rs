//! The streaming world: which chunks are loaded, and where the camera flies.

mod chunk;
mod creatures;
mod kit;
mod terrain;

use std::collections::{BTreeMap, btree_map::Entry};

use anyhow::Result;
use glam::{DVec3, I64Vec2, Quat, Vec3, Vec3Swizzles, dvec3, i64vec2, vec3};

use self::{chunk::Chunk, creatures::Flock, kit::Kit, terrain::Terrain};
use crate::host::{app::World, camera::Camera, demo::Steering, sky, stage::Stage};

/// In metres.
const CHUNK_SIDE: f64 = 32.0;
/// In chunks: how far they are loaded, and how far they are finely tessellated.
const LOADED_RADIUS: f64 = 9.0;
const FINE_RADIUS: f64 = 3.0;
const SPEED: f64 = 11.0;
/// The origin follows the camera in steps of this length.
const ORIGIN_STEP: f64 = 64.0;

pub struct Valley {
    terrain: Terrain,
    kit: Kit,
    chunks: BTreeMap<[i64; 2], Chunk>,
    flock: Flock,
    /// Added to the distance flown.
    pub head_start: f64,
    last_eye: DVec3,
}

impl Valley {
    pub fn new(stage: &mut Stage, seed: u64) -> Result<Self> {
        sky::add(stage, vec3(-0.62, 0.42, 0.35))?;
        stage.fog_distance = ((LOADED_RADIUS - 0.75) * CHUNK_SIDE) as f32;
        Ok(Self {
            terrain: Terrain { seed },
            kit: Kit::new(stage)?,
            chunks: BTreeMap::new(),
            flock: Flock::new(stage, seed)?,
            head_start: 0.0,
            last_eye: DVec3::ZERO,
        })
    }

    fn stream(&mut self, stage: &mut Stage, eye: DVec3) -> Result<()> {
        let here = eye.xz() / CHUNK_SIDE;
        let distance = |cell: I64Vec2| (cell.as_dvec2() + 0.5).distance(here);
        for (_, chunk) in
            self.chunks.extract_if(.., |&cell, _| distance(cell.into()) > LOADED_RADIUS)
        {
            chunk.unload(stage)?;
        }
        let reach = -(LOADED_RADIUS as i64) - 1..=LOADED_RADIUS as i64 + 1;
        let around = reach
            .clone()
            .flat_map(|x| reach.clone().map(move |z| here.as_i64vec2() + i64vec2(x, z)));
        for cell in around.filter(|&cell| distance(cell) <= LOADED_RADIUS) {
            let is_fine = distance(cell) <= FINE_RADIUS;
            match self.chunks.entry(cell.into()) {
                Entry::Vacant(slot) => {
                    _ = slot.insert(Chunk::load(stage, &self.terrain, &self.kit, cell, is_fine)?)
                }
                Entry::Occupied(chunk) => {
                    chunk.into_mut().set_detail(stage, &self.terrain, is_fine)?
                }
            }
        }
        Ok(())
    }
}

impl World for Valley {
    const NAME: &str = "streaming_chunks";
    const FRAMES: u32 = 120;

    fn update(&mut self, stage: &mut Stage, time: f64, steering: Steering) -> Result<Camera> {
        let z = -(time * SPEED + self.head_start);
        let along = |ahead: f64, height| dvec3(self.terrain.river(z - ahead), height, z - ahead);
        let (eye, ahead) = (along(0.0, 3.6 + 0.5 * (time * 0.4).sin()), along(40.0, -0.2));
        let has_cut = std::mem::replace(&mut self.last_eye, eye).distance(eye) > CHUNK_SIDE;

        stage.set_origin((eye / ORIGIN_STEP).round() * ORIGIN_STEP)?;
        self.stream(stage, eye)?;
        self.flock.update(stage, &self.terrain, z, time)?;
        // The moving props have no handles: they are a plain list, made afresh each frame.
        let mut props = Vec::new();
        for chunk in self.chunks.values() {
            chunk.animate(stage, &self.kit, time, &mut props)?;
        }
        stage.sync(&props)?;

        let (eye, forward) = (stage.relative(eye), (ahead - eye).as_vec3());
        let pitch = Quat::from_axis_angle(forward.cross(Vec3::Y).normalize(), steering.turn.y);
        let forward = Quat::from_rotation_y(steering.turn.x) * pitch * forward;
        let vertical_fov = (0.8 * (-steering.zoom).exp2()).clamp(0.1, 1.8);
        let focus = (eye + forward.normalize() * 90.0, 130.0);
        Ok(Camera { has_cut, ..Camera::looking(eye, eye + forward, vertical_fov, focus) })
    }
}
