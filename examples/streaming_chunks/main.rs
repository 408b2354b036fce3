//! A flight down an endless valley, whose chunks stream in and out.

#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

#[path = "../host/mod.rs"]
mod host;
mod valley;

use clap::Parser;

/// A flight down an endless valley, whose chunks stream in and out.
#[derive(Parser)]
struct Arguments {
    /// Gives another world
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    options: host::options::Options,
}

fn main() -> std::process::ExitCode {
    let Arguments { seed, options } = Arguments::parse();
    host::demo::main(|gpu| host::app::run(gpu, &options, |stage| valley::Valley::new(stage, seed)))
}
