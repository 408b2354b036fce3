//! When a TLAS may be refitted, and when it must be rebuilt.
//!
//! A refit keeps the tree that was built for the old positions, so tracing slows as instances
//! leave them. What counts is each one's distance from there, in its own diameters, and not the
//! length of its path: things that bob in place never force a rebuild.

use super::matrix::Sphere;

/// One instance this many diameters from its place stretches every node above it.
const TELEPORT: f32 = 4.0;
/// The most for the mean of the squared distances.
const MEAN_SQUARED_LIMIT: f64 = 0.1;
/// Poses move geometry where the host cannot see, so they get a number of refits instead.
const POSED_REFITS: u32 = 64;

/// What a frame does to the TLAS, in order of cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TlasWork {
    #[default]
    None,
    Refit,
    Rebuild,
}

/// Where one instance was at a rebuild.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Anchor {
    bounds: Sphere,
    squared_drift: f32,
    /// Set lazily on the first move after a rebuild, so that a rebuild visits no instance.
    rebuild: u32,
}

/// The motion since the last rebuild.
#[derive(Debug, Default)]
pub(crate) struct Drift {
    rebuilds: u32,
    squared_sum: f64,
    posed_refits: u32,
    work: TlasWork,
}

impl Drift {
    #[inline]
    pub fn moved(&mut self, anchor: &mut Anchor, from: impl FnOnce() -> Sphere, to: Sphere) {
        if anchor.rebuild != self.rebuilds {
            *anchor = Anchor { bounds: from(), squared_drift: 0.0, rebuild: self.rebuilds };
        }
        let Sphere { centre, radius_squared } = anchor.bounds;
        let growth = (to.radius_squared - radius_squared).max(0.0);
        let squared = (to.centre.distance_squared(centre) + growth)
            / (4.0 * radius_squared + f32::MIN_POSITIVE);
        self.squared_sum += f64::from(squared - anchor.squared_drift);
        anchor.squared_drift = squared;
        self.require(if squared < TELEPORT * TELEPORT {
            TlasWork::Refit
        } else {
            TlasWork::Rebuild
        });
    }

    /// Notes a frame in which some BLAS changed shape.
    pub fn posed(&mut self) {
        self.posed_refits += 1;
        let worn = self.posed_refits > POSED_REFITS;
        self.require(if worn { TlasWork::Rebuild } else { TlasWork::Refit });
    }

    #[inline]
    pub fn require(&mut self, work: TlasWork) {
        self.work = self.work.max(work);
    }

    /// Ends a frame.
    pub fn decide(&mut self, instances: u32) -> TlasWork {
        if self.squared_sum > MEAN_SQUARED_LIMIT * f64::from(instances) {
            self.work = TlasWork::Rebuild;
        }
        let work = std::mem::take(&mut self.work);
        if work == TlasWork::Rebuild {
            *self = Self { rebuilds: self.rebuilds.wrapping_add(1), ..Self::default() };
        }
        work
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::{TlasWork::*, *};

    /// Moves the first `movers` of 100 instances, one unit wide, along `path`.
    fn play(movers: usize, path: &[f32]) -> Vec<TlasWork> {
        let at = |x| Sphere { centre: Vec3::X * x, radius_squared: 0.25 };
        let (mut drift, mut anchors) = (Drift::default(), vec![Anchor::default(); movers]);
        drift.require(Rebuild);
        drift.decide(100);
        let frame = |step: &[f32]| {
            anchors.iter_mut().for_each(|anchor| drift.moved(anchor, || at(step[0]), at(step[1])));
            drift.decide(100)
        };
        path.windows(2).map(frame).collect()
    }

    #[test]
    fn stillness_costs_nothing_and_bobbing_only_refits() {
        assert_eq!(play(0, &[0.0, 0.0]), [None]);
        assert!(play(100, &[0.0, 0.3].repeat(500)).iter().all(|&work| work == Refit));
    }

    #[test]
    fn small_steps_add_up_to_a_rebuild_and_start_afresh() {
        assert_eq!(play(100, &[0.0, 0.2, 0.4, 0.6, 0.8]), [Refit, Rebuild, Refit, Rebuild]);
    }

    #[test]
    fn one_teleport_rebuilds() {
        assert_eq!(play(1, &[0.0, 2.0, 50.0, 51.0]), [Refit, Rebuild, Refit]);
    }
}
