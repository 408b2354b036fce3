//! The reflection passes, with state for each view.

mod cache_work;
mod camera;
mod caster;
mod composite;
mod inputs;
mod launcher;
mod passes;
mod reflections;
mod settings;
#[cfg(test)]
mod shader_tests;
mod shared_bindings;
mod targets;
mod timer;
mod uniforms;
mod view;

pub use caster::{Cast, Hit, Ray, RayCaster};
pub use composite::Composite;
pub use inputs::{F0, MotionVectors, NormalEncoding, Normals, Roughness, ViewInputs};
pub use reflections::Reflections;
pub use settings::{DebugView, Quality, Settings};
pub use timer::Timings;
pub use view::View;
