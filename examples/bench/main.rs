//! The benchmarks. `docs/performance.md` explains what each measures.

#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

#[path = "../host/mod.rs"]
mod host;
#[path = "../interior/room/mod.rs"]
mod room;
#[path = "../streaming_chunks/valley/mod.rs"]
mod valley;
#[path = "../gltf_viewer/viewer/mod.rs"]
#[expect(dead_code, reason = "only its world is used")]
mod viewer;

mod growth;
mod ingest;
mod measure;
mod operations;
mod rays;
mod reflections;
mod stream;
mod upkeep;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: &stats_alloc::StatsAlloc<std::alloc::System> = &stats_alloc::INSTRUMENTED_SYSTEM;

/// Measures wgpu-rt-reflections.
#[derive(Parser)]
struct Arguments {
    /// Print one JSON object a line, instead of a table
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    benchmark: Benchmark,
}

#[derive(clap::Subcommand)]
enum Benchmark {
    /// Keeping acceleration structures current, beside a plain wgpu loop
    Upkeep(upkeep::Arguments),
    /// Tracing after long churn and refits, beside a fresh build
    Wear(upkeep::wear::Arguments),
    /// A long flight with teleports, with and without a build budget
    Stream(stream::Arguments),
    /// Bare rays, with each tracer
    Rays(rays::Arguments),
    /// The GPU time of each reflection pass
    Reflections(reflections::Arguments),
    /// Each way in for geometry, small and large
    Ingest,
    /// Each public operation, at its usual size and ten times that
    Operations,
    /// Frames that should cost the same at 5,000 meshes and at 50,000
    Growth,
}

fn main() -> std::process::ExitCode {
    let Arguments { json, benchmark } = Arguments::parse();
    host::demo::main(|gpu| {
        let report = &mut measure::Report::new(json);
        let adapter = gpu.adapter.get_info();
        eprintln!("{}, {} {}", adapter.name, adapter.driver, adapter.driver_info);
        match benchmark {
            Benchmark::Upkeep(arguments) => upkeep::run(gpu, &arguments, report),
            Benchmark::Wear(arguments) => upkeep::wear::run(gpu, &arguments, report),
            Benchmark::Stream(arguments) => stream::run(gpu, &arguments, report),
            Benchmark::Rays(arguments) => rays::run(gpu, &arguments, report),
            Benchmark::Reflections(arguments) => reflections::run(gpu, &arguments, report),
            Benchmark::Growth => growth::run(gpu, report),
            Benchmark::Ingest => ingest::run(gpu, report),
            Benchmark::Operations => operations::run(gpu, report),
        }
    })
}
