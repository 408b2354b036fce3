//! A tree over sources of light, so that a shader looks at a few of them however many there are.
//!
//! A change touches only the path above its leaf. The tree is rebuilt once changes have worn it,
//! which keeps their mean cost logarithmic.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use crate::gpu::Tracked;

/// A source can change this many times, on average, before a rebuild. Coming or going counts as all.
const CHANGES_PER_BUILD: usize = 32;
/// A source that would lie deeper than this has the tree rebuilt.
const MAX_DEPTH: usize = 40;
const ROOT: u32 = 0;

/// `RtLightNode` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub(crate) struct RtLightNode {
    pub low: Vec3,
    pub power: f32,
    pub high: Vec3,
    /// The highest of its leaves: a light's range, or an emitter's luminance.
    pub range: f32,
    /// A leaf's source; otherwise the first of two adjacent children, which is odd.
    pub first: u32,
    /// The leaves below. A leaf counts itself.
    pub count: u32,
    pub parent: u32,
    pub unused: u32,
}

impl RtLightNode {
    pub fn leaf([low, high]: [Vec3; 2], power: f32, range: f32) -> Self {
        Self { low, high, power, range, count: 1, ..Default::default() }
    }

    /// Keeps its own links.
    fn joined(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            power: self.power + other.power,
            range: self.range.max(other.range),
            count: self.count + other.count,
            ..self
        }
    }

    fn cost(&self) -> f32 {
        self.low.distance(self.high) * self.count as f32
    }
}

#[derive(Debug, Default)]
pub(crate) struct LightTree {
    pub nodes: Tracked<RtLightNode>,
    /// For each source: one more than the index of its leaf, or 0.
    pub leaves: Tracked<u32>,
    count: u32,
    free_pairs: Vec<u32>,
    /// Whether a node is behind those below it.
    is_stale: Vec<bool>,
    wear: usize,
}

impl LightTree {
    pub fn count(&self) -> u32 {
        self.count
    }

    #[inline]
    pub fn contains(&self, source: u32) -> bool {
        self.leaf(source).is_some()
    }

    /// Gives each source its new leaf, or none. No source may come twice.
    pub fn update(&mut self, changes: impl IntoIterator<Item = (u32, Option<RtLightNode>)>) {
        let mut arrivals = Vec::new();
        for (source, new) in changes {
            match (self.leaf(source), new.map(|leaf| RtLightNode { first: source, ..leaf })) {
                (Some(index), Some(leaf)) => {
                    self.place(index, leaf);
                    self.mark_above(index);
                    self.wear += 1;
                }
                (Some(index), None) => self.remove(index),
                (None, new) => arrivals.extend(new),
            }
        }
        self.wear += arrivals.len() * CHANGES_PER_BUILD;
        let is_worn = self.wear > self.count as usize * CHANGES_PER_BUILD;
        while !is_worn && arrivals.last().is_some_and(|&leaf| self.insert(leaf)) {
            arrivals.pop();
        }
        if is_worn || !arrivals.is_empty() {
            self.rebuild(arrivals);
        } else if self.count > 0 {
            self.refit(ROOT);
        }
    }

    #[inline]
    fn leaf(&self, source: u32) -> Option<u32> {
        self.leaves.get(source as usize)?.checked_sub(1)
    }

    fn node(&self, index: u32) -> RtLightNode {
        self.nodes[index as usize]
    }

    /// Puts a subtree at `index`, under the parent that is there.
    fn place(&mut self, index: u32, node: RtLightNode) {
        let slot = self.nodes.edit(index);
        *slot = RtLightNode { parent: slot.parent, ..node };
        self.is_stale.resize(self.nodes.len(), false);
        if node.count > 1 {
            (node.first..node.first + 2).for_each(|child| self.nodes.edit(child).parent = index);
        } else if self.leaf(node.first) != Some(index) {
            *self.leaves.edit(node.first) = index + 1;
        }
    }

    fn mark_above(&mut self, mut index: u32) {
        while index != ROOT {
            index = self.node(index).parent;
            if std::mem::replace(&mut self.is_stale[index as usize], true) {
                break;
            }
        }
    }

    /// Its sibling takes the place of their parent.
    fn remove(&mut self, index: u32) {
        let RtLightNode { first: source, parent, .. } = self.node(index);
        *self.leaves.edit(source) = 0;
        self.count -= 1;
        self.wear += CHANGES_PER_BUILD;
        if index != ROOT {
            let pair = self.node(parent).first;
            let sibling = 2 * pair + 1 - index;
            self.is_stale[parent as usize] = std::mem::take(&mut self.is_stale[sibling as usize]);
            self.place(parent, self.node(sibling));
            self.mark_above(parent);
            self.free_pairs.push(pair);
        }
    }

    /// Pairs it with the leaf that it adds least to, unless that lies too deep.
    fn insert(&mut self, leaf: RtLightNode) -> bool {
        let growth = |index| self.node(index).joined(leaf).cost() - self.node(index).cost();
        let descend = |&index: &u32| {
            let RtLightNode { first, count, .. } = self.node(index);
            (count > 1).then(|| first + u32::from(growth(first + 1) < growth(first)))
        };
        let mut path = std::iter::successors(Some(ROOT), descend).take(MAX_DEPTH);
        let Some(index) = path.find(|&index| self.node(index).count == 1) else { return false };
        let (old, pair) = (self.node(index), self.free_pairs.pop());
        let pair = pair.unwrap_or(self.nodes.len() as u32);
        self.place(pair, old);
        self.place(pair + 1, leaf);
        self.place(index, RtLightNode { first: pair, ..old.joined(leaf) });
        self.mark_above(index);
        self.count += 1;
        true
    }

    fn refit(&mut self, index: u32) -> RtLightNode {
        if std::mem::take(&mut self.is_stale[index as usize]) {
            let RtLightNode { first, parent, .. } = self.node(index);
            let joined = self.refit(first).joined(self.refit(first + 1));
            *self.nodes.edit(index) = RtLightNode { first, parent, ..joined };
        }
        self.node(index)
    }

    fn rebuild(&mut self, mut leaves: Vec<RtLightNode>) {
        let is_live = |&(index, node): &(u32, &RtLightNode)| {
            node.count == 1 && self.leaf(node.first) == Some(index)
        };
        leaves.extend((0..).zip(&*self.nodes).filter(is_live).map(|(_, leaf)| leaf));
        self.leaves.truncate(leaves.iter().map(|leaf| leaf.first + 1).max().unwrap_or(0));
        self.nodes.truncate(0);
        self.free_pairs.clear();
        self.is_stale.clear();
        (self.count, self.wear) = (leaves.len() as u32, 0);
        if !leaves.is_empty() {
            self.nodes.edit(ROOT);
            self.build(ROOT, &mut leaves);
        }
    }

    /// Splits at the median of the longest axis.
    fn build(&mut self, index: u32, leaves: &mut [RtLightNode]) {
        let mut node = leaves[1..].iter().copied().fold(leaves[0], RtLightNode::joined);
        if node.count > 1 {
            node.first = self.nodes.len() as u32;
        }
        self.place(index, node);
        if node.count > 1 {
            let (axis, half) = ((node.high - node.low).max_position(), leaves.len() / 2);
            let centre = |leaf: &RtLightNode| leaf.low[axis] + leaf.high[axis];
            leaves.select_nth_unstable_by(half, |a, b| centre(a).total_cmp(&centre(b)));
            self.build(node.first, &mut leaves[..half]);
            self.build(node.first + 1, &mut leaves[half..]);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;
    use crate::gpu::TrackedBytes;

    fn at(x: u32) -> RtLightNode {
        RtLightNode::leaf([Vec3::new(x as f32, (x * 37 % 11) as f32, 0.0); 2], 1.0, 1.0)
    }

    /// Checks a subtree, and returns its sources with their places and depths.
    fn walk(tree: &LightTree, index: u32, depth: usize) -> Vec<(u32, Vec3, usize)> {
        let node = tree.node(index);
        if node.count == 1 {
            assert_eq!(tree.leaf(node.first), Some(index));
            return vec![(node.first, node.low, depth)];
        }
        let [a, b] = [0, 1].map(|child| tree.node(node.first + child));
        assert_eq!((a.parent, b.parent, node.first % 2), (index, index, 1));
        assert_eq!(node, RtLightNode { first: node.first, parent: node.parent, ..a.joined(b) });
        (0..2).flat_map(|child| walk(tree, node.first + child, depth + 1)).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_history_leaves_each_source_in_one_leaf(
            frames in prop::collection::vec(prop::collection::btree_map(0..40u32, prop::option::of(0..100u32), 0..8), 1..40),
        ) {
            let (mut tree, mut expected) = (LightTree::default(), BTreeMap::new());
            for changes in frames {
                tree.update(changes.iter().map(|(&source, x)| (source, x.map(at))));
                expected.extend(changes);
                expected.retain(|_, x| x.is_some());
                let mut found = if tree.count() > 0 { walk(&tree, ROOT, 0) } else { Vec::new() };
                found.sort_by_key(|leaf| leaf.0);
                let wanted = expected.iter().map(|(&source, x)| (source, at(x.unwrap()).low));
                prop_assert!(found.iter().map(|leaf| (leaf.0, leaf.1)).eq(wanted));
                prop_assert!((0..40).all(|source| tree.contains(source) == expected.contains_key(&source)));
            }
        }
    }

    #[test]
    fn one_change_uploads_one_path() {
        let mut tree = LightTree::default();
        tree.update((0..10_000).map(|source| (source, Some(at(source)))));
        let whole = tree.nodes.bytes().len();
        assert_eq!(tree.nodes.take_changes().first(), Some(&(0..whole)));
        for change in [(7, Some(at(9000))), (8, None), (10_000, Some(at(5)))] {
            tree.update([change]);
            let uploaded: usize = tree.nodes.take_changes().iter().map(|range| range.len()).sum();
            assert!((1..whole / 50).contains(&uploaded), "{uploaded} of {whole}");
        }
    }

    #[test]
    fn a_street_that_grows_at_one_end_stays_shallow() {
        let mut tree = LightTree::default();
        (0..2000).for_each(|source| tree.update([(source, Some(at(source * source)))]));
        assert!(walk(&tree, ROOT, 0).iter().all(|leaf| leaf.2 <= MAX_DEPTH));
    }
}
