//! The built-in fog.

use glam::Vec3;

use crate::{
    Result,
    error::{check_numbers, ensure},
    gpu::Linker,
};

/// The host's fog, so that it lies along reflected paths too. For any other kind, use
/// [`Hooks::fog`](crate::Hooks::fog).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fog {
    /// What a thing that it hides looks like, before pre-exposure.
    pub radiance: [f32; 3],
    /// How it thickens.
    pub falloff: Falloff,
    /// Whether the host fogs its sky, as if that were infinitely far.
    pub covers_sky: bool,
}

/// The share of light that gets through a distance `d` of fog.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Falloff {
    /// All of it up to `start`, and falling evenly to none at `end`.
    Linear {
        /// A distance from the eye.
        start: f32,
        /// A greater one.
        end: f32,
    },
    /// `exp(-density * d)`.
    Exponential {
        /// For each unit of length.
        density: f32,
    },
    /// `exp(-(density * d)²)`.
    ExponentialSquared {
        /// For each unit of length.
        density: f32,
    },
    /// Exponential, with a density that falls along +Y.
    Height {
        /// At `base`.
        density: f32,
        /// A height, relative to the scene's origin.
        base: f32,
        /// The climb over which the density falls by a factor of e.
        scale: f32,
    },
}

const LINEAR: u32 = 1;
const EXPONENTIAL: u32 = 2;
const SQUARED: u32 = 3;
const HEIGHT: u32 = 4;

pub(super) fn link(linker: Linker) -> Linker {
    let codes = [("RT_LINEAR_FOG", LINEAR), ("RT_SQUARED_FOG", SQUARED), ("RT_HEIGHT_FOG", HEIGHT)];
    linker.constants("generated/fog", &codes)
}

impl Falloff {
    /// Its code and its numbers, for a shader whose heights are `rise` more than the host's.
    pub(super) fn pack(self, rise: f32) -> (u32, Vec3) {
        match self {
            Self::Linear { start, end } => (LINEAR, Vec3::new(start, end, 0.0)),
            Self::Exponential { density } => (EXPONENTIAL, Vec3::X * density),
            Self::ExponentialSquared { density } => (SQUARED, Vec3::X * density),
            Self::Height { density, base, scale } => {
                (HEIGHT, Vec3::new(density, base + rise, scale))
            }
        }
    }
}

impl Fog {
    pub(super) fn check(&self) -> Result<()> {
        check_numbers("fog radiance", 0, &self.radiance)?;
        check_numbers("fog falloff", 0, self.falloff.pack(0.0).1.as_ref())?;
        let (is_sound, rule) = match self.falloff {
            Falloff::Linear { start, end } => (start < end, "must start before it ends"),
            Falloff::Height { scale, .. } if scale <= 0.0 => (false, "needs a positive scale"),
            Falloff::Exponential { density }
            | Falloff::ExponentialSquared { density }
            | Falloff::Height { density, .. } => (density >= 0.0, "cannot have a negative density"),
        };
        ensure!(is_sound, "fog {rule}, but it is {:?}", self.falloff);
        Ok(())
    }
}
