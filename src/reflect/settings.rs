//! What a view can choose.

use crate::{Result, error::ensure, plan::named_choices};

/// How much to spend on glossy surfaces. Mirrors get one ray a pixel at every quality. Parses from
/// its lower-case name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quality {
    /// From a ray for every 2 glossy pixels to one for every 8.
    Low,
    /// From a ray for every glossy pixel to one for every 8.
    #[default]
    Medium,
    /// From two rays for every glossy pixel to one for every 2.
    High,
    /// One path a pixel, averaged with no filtering until the view or scene changes. With traced
    /// light it follows every bounce.
    Reference,
}

named_choices!(Quality { Low = "low", Medium = "medium", High = "high", Reference = "reference" });

impl Quality {
    /// The half-widths of a lobe, in pixels, from which it gets 1, 1/2, 1/4 and 1/8 rays a pixel.
    /// A narrower one gets two.
    fn level_lobes(self) -> [f32; 4] {
        const NEVER: f32 = f32::MAX;
        match self {
            Self::Low => [0.0, 0.0, 6.0, 16.0],
            Self::Medium => [0.0, 6.0, 24.0, 48.0],
            Self::High => [6.0, 64.0, NEVER, NEVER],
            Self::Reference => [0.0, NEVER, NEVER, NEVER],
        }
    }
}

/// What to show in place of the reflections. Parses from its lower-case, hyphenated name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DebugView {
    /// The reflections.
    #[default]
    Off,
    /// The distance to the hit, as a share of the whole way from the eye. The sky is black.
    HitDistance,
    /// The normal at the hit.
    Normals,
    /// A colour for each instance that is hit.
    Instance,
    /// Half the number of rays that each pixel had in this frame.
    RayRate,
    /// The length of the history, from red for none to green for 32 frames.
    History,
}

named_choices!(DebugView {
    Off = "off",
    HitDistance = "hit-distance",
    Normals = "normals",
    Instance = "instance",
    RayRate = "ray-rate",
    History = "history",
});

impl DebugView {
    pub(super) fn shows_hits(self) -> bool {
        matches!(self, Self::HitDistance | Self::Normals | Self::Instance)
    }
}

/// A view's settings. They can change on any frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How much to spend on glossy surfaces.
    pub quality: Quality,
    /// How many times a ray may be reflected, from 1 to 4. With traced light, metals reflect
    /// regardless. Default: 1.
    pub bounces: u32,
    /// Surfaces this rough get no reflections; those fade from three quarters of it. Default: 0.6.
    pub roughness_cutoff: f32,
    /// Beyond this, rays see the sky. Default: no limit.
    pub max_distance: f32,
    /// Whether to fill [`View::diffuse`](super::View::diffuse).
    pub diffuse: bool,
    /// Whether to fill [`View::hit_distance`](super::View::hit_distance).
    pub hit_distance: bool,
    /// For hosts with a denoiser of their own: every pixel that reflects gets one ray, whose light
    /// goes straight to the output. `quality` is then ignored.
    pub raw: bool,
    /// What to show in place of the reflections.
    pub debug: DebugView,
    /// Whether to measure [`View::timings`](super::View::timings), if the device has timestamps.
    pub timed: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            quality: Quality::Medium,
            bounces: 1,
            roughness_cutoff: 0.6,
            max_distance: f32::INFINITY,
            diffuse: false,
            hit_distance: false,
            raw: false,
            debug: DebugView::Off,
            timed: false,
        }
    }
}

impl Settings {
    /// Whether frames are summed, with paths that follow every bounce.
    pub(super) fn is_reference(&self) -> bool {
        self.quality == Quality::Reference && !self.raw
    }

    /// See [`Quality::level_lobes`].
    pub(super) fn level_lobes(&self) -> [f32; 4] {
        let traces_all = self.raw || self.debug.shows_hits();
        if traces_all { Quality::Reference } else { self.quality }.level_lobes()
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { bounces, roughness_cutoff, max_distance, .. } = *self;
        ensure!((1..=4).contains(&bounces), "bounces must be from 1 to 4, not {bounces}");
        ensure!(
            roughness_cutoff > 0.0 && roughness_cutoff <= 2.0,
            "the roughness cut-off must be above 0 and at most 2, not {roughness_cutoff}"
        );
        ensure!(max_distance > 0.0, "the greatest distance must be positive, not {max_distance}");
        Ok(())
    }
}
