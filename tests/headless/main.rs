//! Headless tests of the public API, on whatever adapter can trace rays.

#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

#[path = "../../examples/host/mod.rs"]
mod host;
#[path = "../../examples/interior/room/mod.rs"]
mod room;
mod support;
#[path = "../../examples/streaming_chunks/valley/mod.rs"]
mod valley;
#[path = "../../examples/gltf_viewer/viewer/mod.rs"]
mod viewer;

mod browser;
mod bulk;
mod conventions;
mod denoising;
mod flight;
mod fog;
mod geometry;
mod gltf_files;
mod histories;
mod hooks;
mod indirect;
mod levels;
mod lifetimes;
mod limits;
mod lit;
mod lit_frame;
mod mirrors;
mod misuse;
mod reference;
mod shading;
mod skies;
mod skinning;
mod sources;
mod steadiness;
mod streaming;
mod surfaces;
mod textures;
mod threads;
mod traversal;
