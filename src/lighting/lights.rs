//! Directional, point and spot lights.

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec3};

use super::light_tree::{LightTree, RtLightNode};
use crate::{
    LightId, MAX_COORDINATE, Result,
    error::{check_limit, check_numbers, ensure},
    gpu::Tracked,
    plan::{
        index::{Index, IndexSet, LightIndex},
        registry::Registry,
    },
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

/// `RtLight` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub(crate) struct RtLight {
    pub position: Vec3,
    /// Negative if it casts no shadows.
    pub range: f32,
    pub direction: Vec3,
    pub cone_scale: f32,
    pub intensity: Vec3,
    pub cone_offset: f32,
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

#[derive(Debug)]
pub(crate) struct Lights {
    all: Registry<LightIndex, Stored>,
    limit: u32,
    edited: IndexSet<LightIndex>,
    /// The directional lights as of the last refresh, brightest first.
    sun_indices: Vec<LightIndex>,
    pub suns: Tracked<RtLight>,
    /// Point and spot lights at their indices, and the tree over them.
    pub locals: Tracked<RtLight>,
    pub tree: LightTree,
}

impl Lights {
    pub(super) fn new(limit: u32) -> Self {
        Self {
            all: Registry::new("light"),
            limit,
            edited: IndexSet::default(),
            sun_indices: Vec::new(),
            suns: Tracked::default(),
            locals: Tracked::default(),
            tree: LightTree::default(),
        }
    }

    pub fn add(&mut self, light: Light, origin: DVec3) -> Result<LightId> {
        let stored = light.store(origin)?;
        check_limit("lights", u64::from(self.all.count()) + 1, self.limit)?;
        let key = self.all.insert(stored);
        self.edited.insert(key.index);
        Ok(LightId(key))
    }

    pub fn replace(&mut self, id: LightId, light: Light, origin: DVec3) -> Result<()> {
        let (index, mut stored) = (self.all.resolve(id.0)?, light.store(origin)?);
        stored.packed.range = stored.packed.range.copysign(self.all[index].packed.range);
        if self.all[index] != stored {
            self.all[index] = stored;
            self.edited.insert(index);
        }
        Ok(())
    }

    pub fn set_shadows(&mut self, id: LightId, casts_shadows: bool) -> Result<()> {
        let index = self.all.resolve(id.0)?;
        let range = &mut self.all[index].packed.range;
        if range.is_sign_positive() != casts_shadows {
            *range = -*range;
            self.edited.insert(index);
        }
        Ok(())
    }

    pub fn remove(&mut self, id: LightId) -> Result<()> {
        let index = self.all.revoke(id.0)?;
        self.all.release(index);
        self.edited.insert(index);
        Ok(())
    }

    pub(super) fn is_dirty(&self) -> bool {
        !self.edited.is_empty()
    }

    /// Brings the arrays and the tree up to date.
    pub(super) fn refresh(&mut self, origin: DVec3, has_origin_moved: bool) {
        let Self { all, edited, sun_indices, suns, locals, tree, .. } = self;
        if has_origin_moved {
            edited.extend(all.indices());
        }
        let is_sun = |&index: &LightIndex| all.get(index).is_some_and(|it| it.position.is_none());
        sun_indices.retain(|&index| !edited.contains(index));
        sun_indices.extend(edited.members().iter().copied().filter(is_sun));
        let brightness = |&index: &LightIndex| all[index].packed.intensity.element_sum();
        sun_indices.sort_by(|a, b| brightness(b).total_cmp(&brightness(a)));
        suns.assign(&sun_indices.iter().map(|&index| all[index].packed).collect::<Vec<_>>());

        tree.update(edited.members().iter().map(|&index| {
            let leaf = all.get(index).and_then(|&Stored { packed, position }| {
                let position = (position? - origin).as_vec3();
                *locals.edit(index.get()) = RtLight { position, ..packed };
                Some(RtLightNode::leaf(
                    [position; 2],
                    packed.intensity.element_sum(),
                    packed.range.abs(),
                ))
            });
            (index.get(), leaf)
        }));
        locals.truncate(all.end());
        edited.clear();
    }
}
