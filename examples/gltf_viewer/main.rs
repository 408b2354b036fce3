//! Shows a glTF file with ray-traced reflections.

#[path = "../host/mod.rs"]
mod host;
mod viewer;

use clap::Parser;

fn main() -> std::process::ExitCode {
    let arguments = viewer::Arguments::parse();
    host::demo::main(|gpu| arguments.run(gpu))
}
