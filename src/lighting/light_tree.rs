//! A tree over local lights, so that a hit looks at a few of them however many there are.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

const LIGHTS_PER_LEAF: usize = 4;

/// `RtLight` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub(crate) struct RtLight {
    pub position: Vec3,
    pub range: f32,
    pub direction: Vec3,
    pub cone_scale: f32,
    pub intensity: Vec3,
    pub cone_offset: f32,
}

/// `RtLightNode` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct RtLightNode {
    pub low: Vec3,
    pub power: f32,
    pub high: Vec3,
    /// The longest range below.
    pub range: f32,
    /// The first light of a leaf; otherwise the first of two adjacent children.
    pub first: u32,
    /// The lights of a leaf; otherwise 0.
    pub count: u32,
    pub unused: [u32; 2],
}

/// Reorders `lights[first..]` by median splits, and returns their tree with the root first.
pub(crate) fn build_light_tree(lights: &mut [RtLight], first: usize) -> Vec<RtLightNode> {
    let mut nodes = Vec::new();
    let mut spans = std::collections::VecDeque::new();
    spans.extend((first < lights.len()).then_some(first..lights.len()));
    while let Some(span) = spans.pop_front() {
        let members = &mut lights[span.clone()];
        let mut node = RtLightNode { low: Vec3::MAX, high: Vec3::MIN, ..Default::default() };
        for light in &*members {
            node.low = node.low.min(light.position);
            node.high = node.high.max(light.position);
            node.range = node.range.max(light.range);
            node.power += light.intensity.element_sum();
        }
        if members.len() <= LIGHTS_PER_LEAF {
            (node.first, node.count) = (span.start as u32, members.len() as u32);
        } else {
            let (axis, half) = ((node.high - node.low).max_position(), members.len() / 2);
            members
                .select_nth_unstable_by(half, |a, b| a.position[axis].total_cmp(&b.position[axis]));
            node.first = (nodes.len() + spans.len() + 1) as u32;
            spans.extend([span.start..span.start + half, span.start + half..span.end]);
        }
        nodes.push(node);
    }
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_local_light_is_in_one_leaf_inside_all_its_ancestors() {
        fn below(nodes: &[RtLightNode], lights: &[RtLight], at: u32) -> Vec<u32> {
            let node = nodes[at as usize];
            let found: Vec<u32> = match node.count {
                0 => [0, 1].iter().flat_map(|k| below(nodes, lights, node.first + k)).collect(),
                count => (node.first..node.first + count).collect(),
            };
            let mut positions = found.iter().map(|&light| lights[light as usize].position);
            assert!(positions.all(|position| position.clamp(node.low, node.high) == position));
            assert_eq!(node.power, found.len() as f32);
            found
        }
        let position =
            |k: u32| Vec3::new((k * 37 % 101) as f32, (k % 7) as f32, (k * 11 % 53) as f32);
        let light = |k| RtLight { position: position(k), intensity: Vec3::X, ..Default::default() };
        let mut lights: Vec<_> = (0..100).map(light).collect();
        let nodes = build_light_tree(&mut lights, 2);
        assert!(below(&nodes, &lights, 0).into_iter().eq(2..100));
        assert!(build_light_tree(&mut lights, 100).is_empty());
    }
}
