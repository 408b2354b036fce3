//! How a tree lies in memory, which follows from the number of its leaves alone.
//!
//! `shaders/bvh/layout.wgsl` describes nodes and leaves, and `job.wgsl` the levels.

use bytemuck::{Pod, Zeroable};

use crate::gpu::Linker;

/// The size of a node, and of an instance. Trees are allocated in these.
pub(super) const BLOCK_BYTES: u64 = 64;
/// An address counts a `vec4u`.
pub(super) const ADDRESSES_PER_BLOCK: u32 = 4;
/// No tree takes more than this for each triangle, and once more.
pub(super) const MAX_TRIANGLE_BYTES: u64 = 76;
/// Slots that one workgroup takes.
pub(super) const CHUNK: u32 = 256;
/// The most clusters that a chunk passes to the next level.
const CLUSTERS: u32 = 32;
/// Enough for the triangles that 4 GiB can hold.
pub(super) const LEVELS: usize = 7;
/// Nodes from a root to a leaf. The traversal's stack has a place for each, in two trees.
const MAX_HEIGHT: u32 = 22;
/// What pairing clusters off in order can add to their height: in the root's level, and in any other.
const BALANCED_HEIGHTS: [u32; 2] = [5, 2];

/// Adds the constants that building and traversing need.
pub(crate) fn link(linker: Linker) -> Linker {
    linker.constants(
        "generated/bvh",
        &[
            ("RT_BVH_CHUNK", CHUNK),
            ("RT_BVH_CLUSTERS", CLUSTERS),
            ("RT_BVH_LEVELS", LEVELS as u32),
            ("RT_BVH_MAX_HEIGHT", MAX_HEIGHT),
        ],
    )
}

/// `RtTree` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub(crate) struct Tree {
    pub nodes: u32,
    pub leaves: u32,
}

/// `RtLevel` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct Level {
    pub first_chunk: u32,
    pub slots: u32,
    pub first_node: u32,
    pub max_height: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Leaves {
    Triangles(u32),
    Instances(u32),
}

impl Leaves {
    pub fn count(self) -> u32 {
        let (Self::Triangles(count) | Self::Instances(count)) = self;
        count
    }

    /// From the lowest up. Each `first_chunk` is left at 0.
    pub fn levels(self) -> [Level; LEVELS] {
        let above = |&slots: &u32| {
            (slots > CHUNK).then(|| slots / CHUNK * CLUSTERS + (slots % CHUNK).min(CLUSTERS))
        };
        let mut levels = [Level::default(); LEVELS];
        for (level, slots) in
            levels.iter_mut().zip(std::iter::successors(Some(self.count()), above))
        {
            level.slots = slots;
        }
        let (mut first_node, mut max_height) = (1, MAX_HEIGHT);
        for level in levels.iter_mut().rev().filter(|level| level.slots > 0) {
            (level.first_node, level.max_height) = (first_node, max_height);
            max_height -= BALANCED_HEIGHTS[usize::from(first_node > 1)];
            first_node += level.slots.div_ceil(2);
        }
        levels
    }

    /// The addresses before the leaves' start, and after it.
    fn split(self) -> [u32; 2] {
        let nodes = self.levels().iter().map(|level| level.slots.div_ceil(2)).sum::<u32>().max(1);
        let [before, after] = match self {
            Self::Triangles(count) => [2 * count.div_ceil(8), 2 * count],
            Self::Instances(count) => [0, count * ADDRESSES_PER_BLOCK],
        };
        [nodes * ADDRESSES_PER_BLOCK + before, after]
    }

    pub fn blocks(self) -> u32 {
        self.split().iter().sum::<u32>().div_ceil(ADDRESSES_PER_BLOCK)
    }

    /// Where it is if its blocks begin at `start`, which is never 0.
    pub fn tree_at(self, start: u32) -> Tree {
        Tree {
            nodes: (start - 1) * ADDRESSES_PER_BLOCK,
            leaves: start * ADDRESSES_PER_BLOCK + self.split()[0],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trees_keep_to_their_bound_and_room_for_more_instances_holds_fewer() {
        for count in (0..20_000).chain((1..400).map(|at| at * 149_993)) {
            let bytes = u64::from(Leaves::Triangles(count).blocks()) * BLOCK_BYTES;
            assert!(bytes <= MAX_TRIANGLE_BYTES * (u64::from(count) + 1), "{count}");
            let nodes = |count| Leaves::Instances(count).split()[0];
            assert!(nodes(count) <= nodes(count + 1), "{count}");
            let levels = Leaves::Triangles(count).levels();
            assert!(count == 0 || levels[0].max_height >= BALANCED_HEIGHTS[1]);
            assert!(levels[LEVELS - 1].slots <= CHUNK);
        }
    }
}
