// The manual's code names wgpu as a user's crate does, which this one can do only for version 31.
#![cfg_attr(any(feature = "wgpu-31", not(doctest)), doc = include_str!("../README.md"))]
#![deny(unsafe_code, missing_docs)]
#![cfg_attr(
    target_family = "wasm",
    allow(dead_code, unused_variables, reason = "drivers need more")
)]

#[cfg(feature = "wgpu-30")]
extern crate naga30 as naga;
#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

mod accel;
mod error;
mod gpu;
mod lighting;
pub mod plan;
mod reflect;
mod scene;
mod support;

pub use accel::{Builds, GpuTransforms, MatrixLayout, Submissions};
pub use error::{Error, Lack, Result};
pub use lighting::{Environment, Indirect, Light, SkyTexture};
pub use plan::{
    DrawObject, GeomSig, InstancedCluster, Matrix, RtDynamicMode, RtGeomEntry, SkinnedDrawObject,
    TopologyPlan, Visibility,
    budget::Budget,
    cluster_geom_entry,
    compaction::Compaction,
    geom_entry,
    handle::{ClusterId, DrawId, LightId, MaterialId, MeshId, ObjectId, SkinId, TextureId},
    matrix::MAX_COORDINATE,
    memory::AccelMemory,
    models_dirty, plan_topology_refresh,
    planner::Totals,
    skinned_geom_entry, skinned_index_buffer_bytes,
};
pub use reflect::*;
pub use scene::*;
pub use support::{Builder, Requirements, Tracer};

#[cfg(all(doctest, feature = "wgpu-31"))]
#[doc = include_str!("../docs/guide.md")]
struct Guide;

#[cfg(all(doctest, feature = "wgpu-31"))]
#[doc = include_str!("../docs/lighting.md")]
struct Lighting;

#[cfg(all(doctest, feature = "wgpu-31"))]
#[doc = include_str!("../docs/wgsl.md")]
struct Wgsl;

#[cfg(all(doctest, feature = "wgpu-31"))]
#[doc = include_str!("../docs/scene.md")]
struct SceneManual;

#[cfg(doctest)]
#[doc = include_str!("../docs/threads.md")]
struct Threads;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
