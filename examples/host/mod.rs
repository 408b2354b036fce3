//! The small forward renderer that the examples share. It stands for the host application, and
//! uses only the crate's public API.

#![allow(dead_code, reason = "each example uses its own part")]

pub mod app;
pub mod camera;
mod coat;
pub mod demo;
pub mod device;
pub mod options;
pub mod player;
mod raster;
pub mod readback;
pub mod renderer;
pub mod shape;
pub mod sky;
pub mod stage;
pub mod taa;
mod tonemap;
mod window;
