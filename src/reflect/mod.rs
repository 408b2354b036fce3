//! The passes: classify, trace, accumulate and filter, with state for each view.

mod binder;
mod camera;
mod caster;
mod composite;
mod inputs;
mod launch;
mod passes;
mod settings;
#[cfg(test)]
mod shader_tests;
mod targets;
mod timer;
mod uniforms;
mod view;

pub use caster::{Cast, Hit, Ray, RayCaster};
pub use composite::Composite;
pub use inputs::{F0, MotionVectors, NormalEncoding, Normals, Roughness, ViewInputs};
pub use passes::Reflections;
pub use settings::{DebugView, Quality, Settings};
pub use timer::Timings;
pub use view::View;
