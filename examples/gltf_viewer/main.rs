//! Shows a glTF file with ray-traced reflections.

#[path = "../host/mod.rs"]
mod host;
mod viewer;

use clap::Parser;

fn main() -> std::process::ExitCode {
    let arguments = viewer::Arguments::parse();
    host::run::main(|| arguments.run(&host::device::Gpu::new()?))
}
