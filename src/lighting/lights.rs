//! Directional, point and spot lights.

use glam::{DVec3, Vec3};

use super::light_tree::{RtLight, RtLightNode, build_light_tree};
use crate::{
    LightId, MAX_COORDINATE, Result,
    error::{check_limit, check_numbers, ensure},
    plan::{index::LightIndex, registry::Registry},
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

/// The lights as the shaders read them.
#[derive(Debug)]
pub(crate) struct LightTables {
    /// Directional ones first, brightest first.
    pub lights: Vec<RtLight>,
    pub directional_count: u32,
    /// A tree over the rest.
    pub nodes: Vec<RtLightNode>,
}

#[derive(Debug)]
pub(crate) struct Lights {
    all: Registry<LightIndex, Stored>,
    limit: u32,
    pub(super) is_dirty: bool,
}

impl Lights {
    pub(super) fn new(limit: u32) -> Self {
        Self { all: Registry::new("light"), limit, is_dirty: false }
    }

    pub fn add(&mut self, light: Light, origin: DVec3) -> Result<LightId> {
        let stored = light.store(origin)?;
        check_limit("lights", u64::from(self.all.count()) + 1, self.limit)?;
        self.is_dirty = true;
        Ok(LightId(self.all.insert(stored)))
    }

    pub fn replace(&mut self, id: LightId, light: Light, origin: DVec3) -> Result<()> {
        let (index, stored) = (self.all.resolve(id.0)?, light.store(origin)?);
        self.is_dirty |= self.all[index] != stored;
        self.all[index] = stored;
        Ok(())
    }

    pub fn remove(&mut self, id: LightId) -> Result<()> {
        let index = self.all.revoke(id.0)?;
        self.all.release(index);
        self.is_dirty = true;
        Ok(())
    }

    pub(super) fn tables(&self, origin: DVec3) -> LightTables {
        let suns = self.all.values().filter(|light| light.position.is_none());
        let mut lights: Vec<_> = suns.map(|light| light.packed).collect();
        lights.sort_by(|a, b| b.intensity.element_sum().total_cmp(&a.intensity.element_sum()));
        let directional_count = lights.len();
        let relative = |light: &Stored| {
            Some(RtLight { position: (light.position? - origin).as_vec3(), ..light.packed })
        };
        lights.extend(self.all.values().filter_map(relative));
        let nodes = build_light_tree(&mut lights, directional_count);
        LightTables { lights, directional_count: directional_count as u32, nodes }
    }
}
