//! Shows a glTF file with ray-traced reflections.

#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

#[path = "../host/mod.rs"]
mod host;
mod viewer;

use clap::Parser;

fn main() -> std::process::ExitCode {
    let arguments = viewer::Arguments::parse();
    host::demo::main(|gpu| arguments.run(gpu))
}
