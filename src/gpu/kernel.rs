//! Kernels: compute shaders with one thread for each item, which upkeep runs ahead of the builds.

use super::{Gpu, Grid, Linker, Pipeline, SharedGroups, Source};
use crate::{MAX_COORDINATE, Result, plan::ranges::Runs};

/// Threads in a workgroup, and workgroups in a row of a dispatch.
pub(crate) const WIDTH: u32 = 128;

/// Adds the constants that every kernel may use.
pub(crate) fn link(linker: Linker, file: &str) -> Source {
    linker.constants("generated/kernel", &[("KERNEL_WIDTH", WIDTH)]).link(file)
}

/// The linker that every other one starts from.
pub(crate) fn base_linker() -> Linker {
    Linker::new().constants("generated/limits", &[("RT_MAX_COORDINATE", MAX_COORDINATE as u32)])
}

pub(crate) fn compile<const N: usize>(
    gpu: &Gpu,
    source: &Source,
    entry_points: [&'static str; N],
) -> Result<[Pipeline; N]> {
    gpu.checked(|| {
        let shader = source.compile(gpu, entry_points[0])?;
        Ok(entry_points.map(|name| Pipeline::compute(gpu, &shader, name, &SharedGroups::NONE, &[])))
    })
}

/// Enough for `threads` threads.
pub(crate) fn workgroups(threads: u32) -> u32 {
    threads.div_ceil(WIDTH)
}

/// At least this many workgroups.
pub(crate) fn grid(workgroups: u32) -> Grid {
    Grid::Direct([WIDTH.min(workgroups), workgroups.div_ceil(WIDTH)])
}

/// `RtJobs` in `jobs.wgsl`, up to its array.
pub(crate) fn jobs_header(jobs: usize, threads: u32) -> [u32; 4] {
    [jobs as u32, threads, 0, 0]
}

/// A job that is only its first few words.
pub(crate) fn job(words: &[u32]) -> [u32; 16] {
    std::array::from_fn(|at| words.get(at).copied().unwrap_or(0))
}

/// One job for each run: where it began, and how far it moved.
pub(crate) fn run_jobs(runs: &Runs) -> Vec<[u32; 16]> {
    runs.0.iter().map(|run| job(&[run.start, run.shift])).collect()
}
