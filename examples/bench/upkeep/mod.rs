//! The cost of a frame's upkeep, for our builders and for a plain wgpu loop.

pub mod field;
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

const WORKLOADS: [&str; 7] =
    ["idle", "move_one", "move_1pct", "move_all", "churn_1pct", "sync", "skinned"];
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
    /// The host's own work before a frame, which is not timed.
    fn look_up(&mut self, _: &[Edit]) {}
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
        let (skinned, rigid): (Vec<_>, Vec<_>) =
            arguments.workloads.iter().partition(|&workload| workload == "skinned");
        for &instances in arguments.instances.iter().filter(|_| !rigid.is_empty()) {
            let mut field = Field::new(instances as usize);
            let heap = heap_bytes();
            let mut subject: Box<dyn Peer> = match builder {
                Some(builder) => Box::new(Ours::new(gpu, builder, &field)?),
                None => Box::new(Plain::new(gpu, &field)?),
            };
            for workload in rigid.iter().filter(|&&workload| workload != "sync") {
                Run { peer, workload, instances, frames }.measure(report, heap, || {
                    let edits = field.change(workload);
                    subject.look_up(&edits);
                    time(gpu, || subject.frame(&edits))
                })?;
                subject.check(&field)?;
            }
            drop(subject);
            gpu.wait()?;
            if let Some(builder) =
                builder.filter(|_| rigid.iter().any(|&workload| workload == "sync"))
            {
                let mut ours = Ours::empty(gpu, builder)?;
                let list = ours.draw_list(&field)?;
                Run { peer, workload: "sync", instances, frames }.measure(
                    report,
                    heap + size_of_val(&list[..]) as f64,
                    || time(gpu, || ours.sync(&list)),
                )?;
                ours.check(&field)?;
            }
        }
        if !skinned.is_empty() {
            let instances = if gpu.is_software() { 64 } else { 1024 };
            skinned::run(
                gpu,
                builder,
                &Run { peer, workload: "skinned", instances, frames },
                report,
            )?;
        }
    }
    Ok(())
}
