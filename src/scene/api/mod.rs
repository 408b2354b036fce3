//! The scene's public edits. Each checks its input and hands it to the store that it concerns.

mod draws;
mod geometry;
mod shading;
mod tracing;
