//! Keeps the tree of glowing instances in step with the TLAS.

use super::draws::SceneView;
use crate::{
    Visibility,
    lighting::light_tree::{LightTree, RtLightNode},
    plan::{
        frame::FramePlan,
        index::{Index, IndexSet, Row},
        inputs::DrawList,
        planner::Planner,
    },
};

/// Applies a plan, and changes of emission, to `tree`. Returns whether that changed anything.
///
/// Instances past `limit`, and those that only the GPU can place, are left out. They give the same light, with more noise.
pub(super) fn update(
    tree: &mut LightTree,
    limit: u32,
    scene: &SceneView,
    planner: &Planner,
    plan: &FramePlan,
) -> bool {
    let materials = &scene.assets.materials;
    let glow = |row| materials.glow(scene.draws.parameters(row).material);
    let is_listed = |row: &Row| tree.contains(row.get());
    let mut rows = IndexSet::default();
    if tree.count() > 0 {
        rows.extend(plan.moves.iter().chain(&plan.departures).copied().filter(is_listed));
    }
    let written = plan.writes.iter().map(|write| write.row);
    rows.extend(written.filter(|row| is_listed(row) || glow(*row) > 0.0));
    let relit = materials.relit.members().iter().filter_map(|&index| materials.all.get(index));
    rows.extend(relit.flat_map(|material| material.users.rows()));

    let leaf = |row| {
        let instance = planner.instance(row).filter(|_| !scene.is_placed_on_gpu(row))?;
        let (bounds, area) = scene.geometry(instance.geometry).bounds.placed(scene.model(row));
        let corners = [bounds.centre - bounds.half_size, bounds.centre + bounds.half_size];
        let power = (glow(row) * area).min(MAX_POWER);
        let is_seen = instance.visibility != Visibility::ShadowsOnly;
        (is_seen && power > 0.0).then(|| RtLightNode::leaf(corners, power, glow(row)))
    };
    let mut room = limit - tree.count();
    let mut fits =
        |row: &Row| is_listed(row) || room.checked_sub(1).map(|left| room = left).is_some();
    let changes: Vec<_> =
        rows.members().iter().map(|row| (row.get(), leaf(*row).filter(|_| fits(row)))).collect();
    tree.update(changes);
    !rows.is_empty()
}

/// Sums of powers must stay finite.
const MAX_POWER: f32 = 1e24;
