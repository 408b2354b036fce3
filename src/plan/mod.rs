//! Decisions as plain data. Nothing here touches a GPU, and the scene calls these very functions.

pub(crate) mod budget;
pub(crate) mod cadence;
mod draw;
pub(crate) mod drift;
pub(crate) mod entry;
pub(crate) mod handle;
pub(crate) mod light_tree;
pub(crate) mod matrix;
mod mode;
mod native_transform;
pub(crate) mod ranges;
pub(crate) mod slots;
mod topology;

pub use draw::{DrawObject, InstancedCluster, SkinnedDrawObject, Visibility};
pub use entry::{
    GeomSlice, PosedSlice, ResolvedMaterial, RtGeomEntry, cluster_geom_entry, geom_entry,
    skinned_geom_entry, skinned_index_buffer_bytes,
};
pub use matrix::{Matrix, Model, models_dirty};
pub(crate) use mode::named_choices;
pub use mode::{RtDynamicMode, UnknownName};
pub use native_transform::{dxr_transform, metal_transform, vulkan_transform};
pub use topology::{DrawSlot, GeomSig, TopologyPlan, Verdict, plan_topology_refresh};
