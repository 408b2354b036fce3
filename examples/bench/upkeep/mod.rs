//! The cost of a frame's upkeep, for our builders and for a plain wgpu loop.

pub mod field;
mod gpu_driven;
mod level;
pub mod ours;
mod plain;
mod skinned;
pub mod wear;

use anyhow::Result;
use wgpu_rt_reflections::Builder;

use self::{
    field::{Edit, Field},
    ours::Ours,
    plain::Plain,
};
use crate::{
    host::device::Gpu,
    measure::{Report, Samples, Time, heap_bytes, row, time},
};

const WORKLOADS: [&str; 12] = [
    "idle",
    "move_one",
    "move_1pct",
    "move_all",
    "move_all_bulk",
    "move_all_gpu",
    "churn_1pct",
    "drive",
    "sync",
    "sync_shuffled",
    "level",
    "skinned",
];
const PEERS: [&str; 4] = ["native", "software", "portable", "plain-wgpu"];
const WARM_UP_FRAMES: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_delimiter = ',', default_values_t = [10_000, 100_000], value_parser = clap::value_parser!(u32).range(100..))]
    instances: Vec<u32>,
    #[arg(long, value_delimiter = ',', default_values = WORKLOADS, value_parser = WORKLOADS)]
    workloads: Vec<String>,
    #[arg(long, value_delimiter = ',', default_values = PEERS, value_parser = PEERS)]
    peers: Vec<String>,
    /// Timed frames [default: 301, or 21 on a software adapter and for the slower peers]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
}

/// Something that keeps a TLAS of the field current.
trait Peer {
    /// Applies the edits, and submits what they need.
    fn frame(&mut self, edits: &[Edit]) -> Result<()>;
    /// Fails unless rays find the field as it is.
    fn check(&self, field: &Field) -> Result<()>;
}

/// One line of the report.
struct Run<'a> {
    peer: &'a str,
    workload: &'a str,
    instances: u32,
    frames: usize,
}

impl Run<'_> {
    /// Times `frame` on each of the field's changes.
    fn follow<P: Peer>(
        &self,
        gpu: &Gpu,
        (mut field, heap_before): (Field, f64),
        mut peer: P,
        frame: impl Fn(&mut P, &[Edit]) -> Result<()>,
        report: &mut Report,
    ) -> Result<()> {
        self.measure(report, heap_before, || {
            let edits = field.change(self.workload);
            time(gpu, || frame(&mut peer, &edits))
        })?;
        peer.check(&field)
    }

    fn measure(
        &self,
        report: &mut Report,
        heap_before: f64,
        mut frame: impl FnMut() -> Result<Time>,
    ) -> Result<()> {
        let times =
            (0..WARM_UP_FRAMES + self.frames).map(|_| frame()).collect::<Result<Vec<_>>>()?;
        let samples =
            |part: fn(&Time) -> f64| Samples::of(times[WARM_UP_FRAMES..].iter().map(part));
        let (host, total) = (samples(|time| time.host_ms), samples(|time| time.total_ms));
        row!(
            report,
            peer = self.peer,
            workload = self.workload,
            instances = self.instances,
            host_ms = host.median(),
            total_ms = total.median(),
            host_mean_ms = host.mean(),
            total_mean_ms = total.mean(),
            host_p99_ms = host.quantile(0.99),
            total_p99_ms = total.quantile(0.99),
            allocations = samples(|time| time.allocations as f64).median() as u64,
            heap_bytes_each = ((heap_bytes() - heap_before) / f64::from(self.instances)) as u64,
        );
        Ok(())
    }
}

pub fn run(gpu: &Gpu, arguments: &Arguments, report: &mut Report) -> Result<()> {
    let has_driver_tracing = gpu.tracers().len() > 1;
    for peer in arguments.peers.iter().filter(|&peer| has_driver_tracing || peer == "software") {
        let builder = peer.parse::<Builder>().ok();
        let is_quick =
            matches!(builder, Some(Builder::Native | Builder::Software)) && !gpu.is_software();
        let frames = arguments.frames.unwrap_or(if is_quick { 301 } else { 21 }) as usize;
        for workload in &arguments.workloads {
            let run = |instances| Run { peer, workload, instances, frames };
            match (workload.as_str(), builder) {
                ("skinned", _) => {
                    let characters = if gpu.is_software() { 64 } else { 1024 };
                    skinned::run(gpu, builder, &run(characters), report)?;
                }
                ("level", Some(builder)) => level::run(gpu, builder, report)?,
                _ => {
                    for &instances in &arguments.instances {
                        run_field(gpu, builder, &run(instances), report)?;
                        gpu.wait()?;
                    }
                }
            }
        }
    }
    Ok(())
}

/// With no builder, this is the plain loop. It skips a workload that the peer has no way to run.
fn run_field(gpu: &Gpu, builder: Option<Builder>, run: &Run, report: &mut Report) -> Result<()> {
    let mut field = Field::new(run.instances as usize);
    let heap = heap_bytes();
    match (run.workload, builder) {
        ("move_all_gpu", Some(Builder::Portable))
        | ("move_all_gpu" | "move_all_bulk" | "sync" | "sync_shuffled" | "level", None) => Ok(()),
        ("move_all_gpu", Some(builder)) => gpu_driven::run(gpu, builder, run, report),
        ("sync" | "sync_shuffled", Some(builder)) => {
            let mut ours = Ours::empty(gpu, builder)?;
            let mut list = ours.draw_list(&field)?;
            run.measure(report, heap + size_of_val(&list[..]) as f64, || {
                for at in (0..list.len()).filter(|_| run.workload == "sync_shuffled") {
                    list.swap(at, field.random.below(at + 1));
                }
                time(gpu, || ours.sync(&list))
            })?;
            ours.check(&field)
        }
        ("move_all_bulk", Some(builder)) => {
            let ours = Ours::new(gpu, builder, &field)?;
            run.follow(gpu, (field, heap), ours, Ours::move_in_bulk, report)
        }
        (_, Some(builder)) => {
            let ours = Ours::new(gpu, builder, &field)?;
            run.follow(gpu, (field, heap), ours, Ours::frame, report)
        }
        (_, None) => {
            let plain = Plain::new(gpu, &field)?;
            run.follow(gpu, (field, heap), plain, Plain::frame, report)
        }
    }
}
