//! When a TLAS may be refitted, and when it must be rebuilt.
//!
//! A refit keeps the tree that was built for the old positions, so tracing slows as instances
//! leave them. What counts is each one's distance from there, in its own diameters, and not the
//! length of its path: things that bob in place never force a rebuild.

use super::matrix::Sphere;

/// Squared diameters. One instance this far from where it was built stretches every node above it.
const TELEPORT_SQUARED: f32 = 4.0 * 4.0;
/// Squared diameters, as a mean over all instances. Up to here a trace is within a few percent.
const MEAN_SQUARED_LIMIT: f64 = 0.1;
/// Poses move geometry where the host cannot see, so they get a number of refits instead.
const POSED_REFITS: u32 = 64;

/// Moves beyond both this number and one for every `INSTANCES_PER_MOVE` take the host longer to judge
/// than a rebuild takes the GPU.
const MANY_MOVES: usize = 8192;
const INSTANCES_PER_MOVE: usize = 8;

/// Where one instance was at the last rebuild, and how far it has strayed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Anchor {
    bounds: Sphere,
    /// In squared diameters.
    drift: f32,
    /// Set lazily on the first move after a rebuild, so that a rebuild visits no instance.
    rebuild: u32,
}

/// The motion since the last rebuild.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Drift {
    rebuilds: u32,
    squared_sum: f64,
    has_teleport: bool,
    posed_refits: u32,
}

impl Drift {
    /// Whether so many `moves` might leave a refit the cheaper choice.
    pub fn is_worth_judging(moves: usize, instances: u32) -> bool {
        moves <= MANY_MOVES.max(instances as usize / INSTANCES_PER_MOVE)
    }

    /// Notes that an instance's bounds went from `before()` to `after`. Returns whether that was a
    /// teleport, after which no other move matters.
    #[inline]
    pub fn moved(
        &mut self,
        anchor: &mut Anchor,
        before: impl FnOnce() -> Sphere,
        after: Sphere,
    ) -> bool {
        if anchor.rebuild != self.rebuilds {
            *anchor = Anchor { bounds: before(), drift: 0.0, rebuild: self.rebuilds };
        }
        let Sphere { centre, radius_squared } = anchor.bounds;
        let growth = (after.radius_squared - radius_squared).max(0.0);
        let squared = after.centre.distance_squared(centre) + growth;
        let drift = (squared / (4.0 * radius_squared).max(1e-30)).min(TELEPORT_SQUARED);
        self.squared_sum += f64::from(drift - std::mem::replace(&mut anchor.drift, drift));
        self.has_teleport |= drift == TELEPORT_SQUARED;
        self.has_teleport
    }

    /// Notes a frame in which some BLAS changed shape.
    pub fn deformed(&mut self) {
        self.posed_refits += 1;
    }

    /// Whether things have moved too far for a refit.
    pub fn is_worn(&self, instances: u32) -> bool {
        self.has_teleport
            || self.posed_refits > POSED_REFITS
            || self.squared_sum > MEAN_SQUARED_LIMIT * f64::from(instances)
    }

    /// Notes a rebuild.
    pub fn reset(&mut self) {
        *self = Self { rebuilds: self.rebuilds.wrapping_add(1), ..Self::default() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Moves the first `movers` of 100 instances, one unit wide, along `path`. Says which steps rebuild.
    fn rebuilds(movers: usize, path: &[f32]) -> Vec<bool> {
        let (mut drift, mut anchors) = (Drift::default(), vec![Anchor::default(); movers]);
        drift.reset();
        let frame = |step: &[f32]| {
            for anchor in &mut anchors {
                let at = |x| Sphere { centre: glam::Vec3::X * x, radius_squared: 0.25 };
                drift.moved(anchor, || at(step[0]), at(step[1]));
            }
            drift.is_worn(100).then(|| drift.reset()).is_some()
        };
        path.windows(2).map(frame).collect()
    }

    #[test]
    fn bobbing_only_refits() {
        assert!(!rebuilds(100, &[0.0, 0.3].repeat(500)).contains(&true));
    }

    #[test]
    fn small_steps_add_up_to_a_rebuild_and_start_afresh() {
        assert_eq!(rebuilds(100, &[0.0, 0.2, 0.4, 0.6, 0.8]), [false, true, false, true]);
    }

    #[test]
    fn one_teleport_rebuilds() {
        assert_eq!(rebuilds(1, &[0.0, 2.0, 50.0, 51.0]), [false, true, false]);
    }
}
