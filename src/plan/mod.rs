//! Decisions as plain data. Nothing here touches a GPU, and the scene calls these very functions.

mod admission;
mod arrivals;
pub(crate) mod budget;
mod cadence;
pub(crate) mod changes;
mod choice;
pub(crate) mod compaction;
mod draw;
mod drift;
mod entry;
pub(crate) mod frame;
pub(crate) mod handle;
pub(crate) mod index;
pub(crate) mod inputs;
pub(crate) mod levels;
pub(crate) mod matrix;
pub(crate) mod memory;
mod mode;
mod native_transform;
mod placement;
pub(crate) mod planner;
#[cfg(test)]
mod planner_tests;
pub(crate) mod ranges;
mod ranking;
pub(crate) mod registry;
mod residency;
mod slots;
mod topology;
pub(crate) mod viewers;

pub use draw::{DrawObject, InstancedCluster, SkinnedDrawObject, Transforms, Visibility};
pub use entry::{
    GeomSlice, PosedSlice, ResolvedMaterial, RtGeomEntry, cluster_geom_entry, geom_entry,
    skinned_geom_entry, skinned_index_buffer_bytes,
};
pub use matrix::{Matrix, Model, models_dirty};
pub(crate) use mode::named_choices;
pub use mode::{RtDynamicMode, UnknownName};
pub use native_transform::{dxr_transform, metal_transform, vulkan_transform};
pub use topology::{DrawSlot, GeomSig, TopologyPlan, Verdict, plan_topology_refresh};
