//! The plugin in whole apps, on whatever adapter there is.
//!
//! An app takes long to compile its shaders, so each test takes one through many steps.

mod mirror;
mod reference;
mod rig;
mod set_ups;
mod world;
