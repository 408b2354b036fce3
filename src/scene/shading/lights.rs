//! Directional, point and spot lights.

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};
use wgpu::BufferUsages;

use super::{
    brdf_table,
    environment::{self, Irradiance},
};
use crate::{
    LightId, MAX_COORDINATE, Result, Scene,
    error::{check_limit, check_numbers, ensure},
    gpu::{Gpu, Table, Transfers},
    plan::light_tree::{RtLight, RtLightNode, build_light_tree},
    scene::Registry,
};

/// A light that shades hits and casts shadows, in the units of `KHR_lights_punctual`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Light {
    /// A sun. The brightest gets a shadow ray at every hit; all other lights share a second one.
    Directional {
        /// The way that its light travels.
        direction: [f32; 3],
        /// On a surface that faces it.
        irradiance: [f32; 3],
    },
    /// Shines all round.
    Point {
        /// Relative to the scene's origin.
        position: [f32; 3],
        /// The irradiance at a distance of 1.
        intensity: [f32; 3],
        /// Where it has faded to nothing. It may be infinite, but many lights are less noisy with one.
        range: f32,
    },
    /// Shines in a cone.
    Spot {
        /// Relative to the scene's origin.
        position: [f32; 3],
        /// The cone's axis.
        direction: [f32; 3],
        /// The irradiance at a distance of 1.
        intensity: [f32; 3],
        /// Where it has faded to nothing.
        range: f32,
        /// The angles from the axis, in radians, at which it starts and ends fading.
        cone: [f32; 2],
    },
}

#[derive(Debug, PartialEq)]
struct Stored {
    packed: RtLight,
    /// In the world. A directional light has none.
    position: Option<DVec3>,
}

impl Light {
    fn store(self, origin: DVec3) -> Result<Stored> {
        let (position, direction, intensity, range, cone) = match self {
            Self::Directional { direction, irradiance } => {
                (None, direction, irradiance, f32::INFINITY, None)
            }
            Self::Point { position, intensity, range } => {
                (Some(position), [1.0; 3], intensity, range, None)
            }
            Self::Spot { position, direction, intensity, range, cone } => {
                (Some(position), direction, intensity, range, Some(cone))
            }
        };
        check_numbers("light position", 0, &position.unwrap_or_default())?;
        check_numbers("light direction", 0, &direction)?;
        check_numbers("light intensity", 0, &intensity)?;
        check_numbers("light cone", 0, &cone.unwrap_or_default())?;
        ensure!(range > 0.0, "a light's range must be positive, not {range}");
        let direction = Vec3::from(direction).normalize_or_zero();
        ensure!(direction != Vec3::ZERO, "a light's direction must not be zero");
        let (cone_scale, cone_offset) = cone.map_or((0.0, 1.0), |[inner, outer]| {
            let scale = 1.0 / (inner.cos() - outer.cos()).max(1e-3);
            (scale, -outer.cos() * scale)
        });
        let (intensity, range) = (Vec3::from(intensity).max(Vec3::ZERO), range.min(MAX_COORDINATE));
        Ok(Stored {
            packed: RtLight {
                position: Vec3::ZERO,
                range,
                direction,
                cone_scale,
                intensity,
                cone_offset,
            },
            position: position.map(|position| origin + Vec3::from(position).as_dvec3()),
        })
    }
}

/// The start of `RtLighting` in WGSL. The lights follow it, directional ones first.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct LightingHeader {
    pub irradiance: Irradiance,
    pub directional_count: u32,
    pub local_count: u32,
    pub padding: [u32; 10],
}

const HEADER_LIGHTS: u64 = (size_of::<LightingHeader>() / size_of::<RtLight>()) as u64;

#[derive(Debug)]
pub(in crate::scene) struct Lighting {
    lights: Registry<Stored>,
    light_table: Table,
    node_table: Table,
    pub sky: wgpu::TextureView,
    pub(super) irradiance: Irradiance,
    pub brdf_table: wgpu::TextureView,
    pub is_dirty: bool,
}

impl Lighting {
    pub fn new(gpu: &Gpu) -> Self {
        let (sky, irradiance) = environment::upload(gpu, [1, 1], &[[0.0; 3]]);
        Self {
            lights: Registry::new("light"),
            light_table: Table::new(gpu, "lights", size_of::<RtLight>(), BufferUsages::empty()),
            node_table: Table::new(
                gpu,
                "light tree nodes",
                size_of::<RtLightNode>(),
                BufferUsages::empty(),
            ),
            sky,
            irradiance,
            brdf_table: brdf_table::upload(gpu),
            is_dirty: true,
        }
    }

    pub fn tables(&self) -> [&Table; 2] {
        [&self.light_table, &self.node_table]
    }

    pub fn flush(&mut self, transfers: &mut Transfers, origin: DVec3) -> Result<()> {
        if !std::mem::take(&mut self.is_dirty) {
            return Ok(());
        }
        let suns = self.lights.values().filter(|light| light.position.is_none());
        let mut lights: Vec<_> = suns.map(|light| light.packed).collect();
        lights.sort_by(|a, b| b.intensity.element_sum().total_cmp(&a.intensity.element_sum()));
        let directional_count = lights.len() as u32;
        let place = |light: &Stored| {
            Some(RtLight { position: (light.position? - origin).as_vec3(), ..light.packed })
        };
        lights.extend(self.lights.values().filter_map(place));
        let nodes = build_light_tree(&mut lights, directional_count as usize);

        let local_count = lights.len() as u32 - directional_count;
        let header = LightingHeader {
            irradiance: self.irradiance,
            directional_count,
            local_count,
            padding: [0; 10],
        };
        self.light_table.fit(transfers, HEADER_LIGHTS + lights.len() as u64)?;
        self.node_table.fit(transfers, nodes.len() as u64)?;
        transfers.write(
            &self.light_table.buffer,
            0,
            &[bytemuck::bytes_of(&header), bytemuck::cast_slice(&lights)],
        )?;
        self.node_table.write(transfers, 0, &nodes)
    }
}

impl Scene {
    /// Adds a light.
    pub fn add_light(&mut self, light: Light) -> Result<LightId> {
        let Lighting { lights, light_table, is_dirty, .. } = &mut self.lighting;
        let stored = light.store(self.origin)?;
        check_limit(
            "lights",
            u64::from(lights.count()) + 1,
            u64::from(light_table.limit) - HEADER_LIGHTS,
        )?;
        *is_dirty = true;
        Ok(LightId(lights.insert(stored)))
    }

    /// Moves or changes a light.
    pub fn replace_light(&mut self, id: LightId, light: Light) -> Result<()> {
        let (index, stored) = (self.lighting.lights.resolve(id.0)?, light.store(self.origin)?);
        self.lighting.is_dirty |= self.lighting.lights[index] != stored;
        self.lighting.lights[index] = stored;
        Ok(())
    }

    /// Removes a light.
    pub fn remove_light(&mut self, id: LightId) -> Result<()> {
        let index = self.lighting.lights.revoke(id.0)?;
        self.lighting.lights.release(index);
        self.lighting.is_dirty = true;
        Ok(())
    }
}
