//! Which deformed meshes catch up with their pose this frame, and how.

use super::index::GeometryIndex;

/// After this many refits a BLAS is due for the rebuild that restores its quality.
const REFITS_BETWEEN_REBUILDS: u32 = 240;
/// At most one in this many of a frame's meshes is rebuilt.
const REBUILD_SHARE: usize = 32;
/// This share of the mean distance is added to each, so that a mesh at the viewer's feet cannot
/// starve the others.
const DISTANCE_FLOOR: f32 = 1.0 / 8.0;

/// A BLAS that lags behind its vertices.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stale {
    pub geometry: GeometryIndex,
    pub distance: f32,
    pub frames_waited: u32,
    pub triangles: u32,
    pub scratch: u64,
    pub refits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Refresh {
    Refit,
    Rebuild,
}

/// Serves the nearest and stalest first, within `triangles` and `scratch` bytes.
///
/// The first is served even if it is larger than `triangles`, so that none waits for ever.
pub(super) fn plan_refreshes(
    mut stale: Vec<Stale>,
    triangles: u64,
    scratch: &mut u64,
) -> Vec<(GeometryIndex, Refresh)> {
    let floor =
        stale.iter().map(|mesh| mesh.distance).sum::<f32>() * DISTANCE_FLOOR / stale.len() as f32;
    let urgency = |mesh: &Stale| (mesh.frames_waited + 1) as f32 / (mesh.distance + floor + 1e-20);
    stale.sort_by(|a, b| urgency(b).total_cmp(&urgency(a)));

    let mut rebuilds = stale.len().div_ceil(REBUILD_SHARE);
    let mut spent = 0;
    let mut plan = Vec::with_capacity(stale.len());
    for mesh in stale {
        if mesh.scratch > *scratch || (spent > 0 && spent + u64::from(mesh.triangles) > triangles) {
            continue;
        }
        spent += u64::from(mesh.triangles);
        *scratch -= mesh.scratch;
        let rebuild = mesh.refits >= REFITS_BETWEEN_REBUILDS && rebuilds > 0;
        rebuilds -= usize::from(rebuild);
        plan.push((mesh.geometry, if rebuild { Refresh::Rebuild } else { Refresh::Refit }));
    }
    plan
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::index::Index;

    fn crowd(count: u32) -> Vec<Stale> {
        let mesh = |id| Stale {
            geometry: GeometryIndex::new(id),
            distance: id as f32,
            frames_waited: 0,
            triangles: 100,
            scratch: 0,
            refits: 0,
        };
        (0..count).map(mesh).collect()
    }

    #[test]
    fn rebuilds_reach_everyone_and_never_come_at_once() {
        let mut meshes = crowd(100);
        for _ in 0..1000 {
            let plan = plan_refreshes(meshes.clone(), u64::MAX, &mut 0);
            assert_eq!(plan.len(), 100);
            assert!(plan.iter().filter(|(_, how)| *how == Refresh::Rebuild).count() <= 4);
            for (id, how) in plan {
                let refits = &mut meshes[id.position()].refits;
                *refits = if how == Refresh::Refit { *refits + 1 } else { 0 };
                assert!(*refits <= REFITS_BETWEEN_REBUILDS + REBUILD_SHARE as u32);
            }
        }
    }

    #[test]
    fn a_budget_favours_the_near_and_starves_none() {
        let (mut meshes, mut served) = (crowd(10), [0; 10]);
        for _ in 0..200 {
            let plan = plan_refreshes(meshes.clone(), 250, &mut 0);
            assert_eq!(plan.len(), 2);
            meshes.iter_mut().for_each(|mesh| mesh.frames_waited += 1);
            for (id, _) in plan {
                meshes[id.position()].frames_waited = 0;
                served[id.position()] += 1;
            }
        }
        assert!(served[0] > 2 * served[9] && served[9] > 5, "{served:?}");
    }
}
