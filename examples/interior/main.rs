//! A room whose light comes through a window, from lamps that switch, and through a door that opens.

#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

#[path = "../host/mod.rs"]
mod host;
mod room;

use clap::Parser;

/// A room whose light comes through a window, from lamps that switch, and through a door that opens.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: host::options::Options,
}

fn main() -> std::process::ExitCode {
    let Arguments { options } = Arguments::parse();
    host::demo::main(|gpu| host::app::run(gpu, &options, room::Room::new))
}
