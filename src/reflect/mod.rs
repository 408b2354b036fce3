//! The reflection passes, with state for each view.

mod cache_work;
mod camera;
mod caster;
mod compiler;
mod composite;
mod fog;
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
pub use compiler::Compiler;
pub use composite::Composite;
pub use fog::{Falloff, Fog};
pub use inputs::{F0, LitFrame, MotionVectors, NormalEncoding, Normals, Roughness, ViewInputs};
pub use reflections::Reflections;
pub use settings::{DebugView, Quality, Settings};
pub use timer::Timings;
pub use view::View;
