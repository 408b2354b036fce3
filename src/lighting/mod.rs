//! What lights a hit: lights and the sky.

mod brdf_table;
mod environment;
pub(crate) mod light_tree;
mod lights;

pub use environment::Environment;
pub(crate) use environment::Irradiance;
use environment::Sky;
use glam::DVec3;
pub use lights::Light;
pub(crate) use lights::LightTables;
use lights::Lights;

use crate::{Result, gpu::Gpu};

#[derive(Debug)]
pub(crate) struct Lighting {
    pub lights: Lights,
    pub sky: Sky,
    pub brdf_table: wgpu::TextureView,
    sky_changed: bool,
    /// The origin that the last tables were relative to.
    origin: DVec3,
}

impl Lighting {
    /// No lights, under a black sky.
    pub fn new(gpu: &Gpu, light_limit: u32) -> Result<Self> {
        Ok(Self {
            lights: Lights::new(light_limit),
            sky: Sky::new(gpu, Environment::Uniform([0.0; 3]))?,
            brdf_table: brdf_table::upload(gpu),
            sky_changed: true,
            origin: DVec3::ZERO,
        })
    }

    pub fn set_environment(&mut self, gpu: &Gpu, environment: Environment) -> Result<()> {
        (self.sky, self.sky_changed) = (Sky::new(gpu, environment)?, true);
        Ok(())
    }

    /// Whether the last tables are out of date.
    pub fn is_dirty(&self, origin: DVec3) -> bool {
        self.sky_changed || self.lights.is_dirty || origin != self.origin
    }

    pub fn tables(&mut self, origin: DVec3) -> LightTables {
        (self.sky_changed, self.lights.is_dirty, self.origin) = (false, false, origin);
        self.lights.tables(origin)
    }
}
