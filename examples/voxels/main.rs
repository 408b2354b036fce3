//! A voxel engine that keeps its own ways: packed vertices, an atlas, reversed depth, MSAA and its
//! own shading. Its water traces rays from a fragment shader, where the device can.

#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

mod engine;
#[path = "../host/mod.rs"]
mod host;
mod world;

use clap::Parser;
use host::demo::{self, Output};
use wgpu_rt_reflections::Tracer;

/// A voxel engine with ray-traced water and polished blocks.
#[derive(Parser)]
struct Arguments {
    /// auto, query or pipeline
    #[arg(long, default_value_t)]
    tracer: Tracer,
    #[command(flatten)]
    output: Output,
}

fn main() -> std::process::ExitCode {
    let Arguments { tracer, output } = Arguments::parse();
    demo::main(|gpu| output.show(gpu, &mut engine::Engine::new(gpu, tracer, output.size(gpu)?)?))
}
