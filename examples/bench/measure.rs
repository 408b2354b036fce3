//! Clocks, statistics and the report.

use std::{cell::Cell, time::Instant};

use anyhow::Result;
use serde_json::Value;
use wgpu::BufferUsages;
use wgpu_rt_reflections::{Cast, Hit, Ray, RayCaster, Scene};

use crate::{ALLOCATOR, host::device::Gpu};

#[derive(Clone, Copy, Debug)]
pub struct Time {
    /// This thread's CPU time: a software driver can block a submit until earlier work has run.
    pub host_ms: f64,
    /// Wall time until the device is idle.
    pub total_ms: f64,
    pub allocations: usize,
}

pub fn time(gpu: &Gpu, work: impl FnOnce() -> Result<()>) -> Result<Time> {
    keep_clock_up(gpu)?;
    let (allocations, wall, cpu) =
        (ALLOCATOR.stats().allocations, Instant::now(), cpu_time::ThreadTime::now());
    work()?;
    let (host, allocations) = (cpu.elapsed(), ALLOCATOR.stats().allocations - allocations);
    gpu.wait()?;
    Ok(Time {
        host_ms: host.as_secs_f64() * 1e3,
        total_ms: wall.elapsed().as_secs_f64() * 1e3,
        allocations,
    })
}

/// Repeats `work` until a GPU that has been idle is back at its full clock.
pub fn warm_up<T>(gpu: &Gpu, mut work: impl FnMut() -> Result<T>) -> Result<()> {
    let start = Instant::now();
    while start.elapsed().as_millis() < 400 {
        work()?;
        gpu.wait()?;
    }
    Ok(())
}

/// Loads a GPU every half second. Upkeep alone leaves it so idle that its driver lowers its clock,
/// which a host's rendering would prevent.
fn keep_clock_up(gpu: &Gpu) -> Result<()> {
    thread_local!(static LAST_LOAD: Cell<Option<Instant>> = const { Cell::new(None) });
    if gpu.is_software() || LAST_LOAD.get().is_some_and(|last| last.elapsed().as_millis() < 500) {
        return Ok(());
    }
    let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("load"),
        layout: None,
        module: &gpu.shader(include_str!("load.wgsl")),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let result = gpu.buffer(&[0u32], BufferUsages::STORAGE);
    let group = gpu.group(&pipeline.get_bind_group_layout(0), [result.as_entire_binding()]);
    warm_up(gpu, || {
        let mut encoder = gpu.encoder();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(16384, 1, 1);
        drop(pass);
        Ok(gpu.queue.submit([encoder.finish()]))
    })?;
    LAST_LOAD.set(Some(Instant::now()));
    Ok(())
}

/// Live bytes on Rust's heap, wgpu's included.
pub fn heap_bytes() -> f64 {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated as f64 - stats.bytes_deallocated as f64
}

pub fn mebibytes(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

pub struct Samples(Vec<f64>);

impl Samples {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self(values)
    }

    pub fn quantile(&self, share: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * share).round() as usize]
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }
}

/// A list of rays on the GPU.
pub struct Rays {
    rays: wgpu::Buffer,
    hits: wgpu::Buffer,
}

impl Rays {
    pub fn new(gpu: &Gpu, rays: &[Ray]) -> Self {
        let hits = vec![0u8; rays.len() * size_of::<Hit>()];
        Self {
            rays: gpu.buffer(rays, BufferUsages::STORAGE),
            hits: gpu.buffer(&hits, BufferUsages::STORAGE | BufferUsages::COPY_SRC),
        }
    }

    /// Milliseconds for one cast, from the median of batches that hide the cost of a submission.
    pub fn time(&self, gpu: &Gpu, scene: &Scene, cast: Cast) -> Result<f64> {
        let (caster, batch) =
            (RayCaster::new(scene, cast)?, if gpu.is_software() { 1 } else { 16 });
        warm_up(gpu, || self.cast(gpu, scene, &caster, batch))?;
        let times = (0..5).map(|_| {
            Ok(time(gpu, || self.cast(gpu, scene, &caster, batch))?.total_ms / f64::from(batch))
        });
        Ok(Samples::of(times.collect::<Result<Vec<_>>>()?).median())
    }

    pub fn hits(&self, gpu: &Gpu, scene: &Scene, cast: Cast) -> Result<Vec<Hit>> {
        self.cast(gpu, scene, &RayCaster::new(scene, cast)?, 1)?;
        gpu.read_buffer(&self.hits)
    }

    fn cast(&self, gpu: &Gpu, scene: &Scene, caster: &RayCaster, times: u32) -> Result<()> {
        let mut encoder = gpu.encoder();
        (0..times).try_for_each(|_| {
            caster.cast(&mut encoder, scene, self.rays.slice(..), self.hits.slice(..))
        })?;
        gpu.queue.submit([encoder.finish()]);
        Ok(())
    }
}

/// Prints rows as they come.
pub struct Report {
    is_json: bool,
    columns: Vec<&'static str>,
}

impl Report {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, columns: Vec::new() }
    }

    pub fn print(&mut self, row: &[(&'static str, Value)]) {
        let number = |value: &Value| {
            value.as_f64().filter(|_| value.is_f64()).map(|number| format!("{number:.4}"))
        };
        if self.is_json {
            let fields = row.iter().map(|(name, value)| {
                format!("{name:?}:{}", number(value).unwrap_or(value.to_string()))
            });
            return println!("{{{}}}", fields.collect::<Vec<_>>().join(","));
        }
        let line = |cells: Vec<String>| {
            let width = |at: usize| row[at].0.len().max(if row[at].1.is_string() { 18 } else { 9 });
            println!(
                "{}",
                cells
                    .iter()
                    .enumerate()
                    .map(|(at, cell)| format!("{cell:>0$}", width(at) + 1))
                    .collect::<String>()
            );
        };
        let columns: Vec<_> = row.iter().map(|&(name, _)| name).collect();
        if std::mem::replace(&mut self.columns, columns) != self.columns {
            println!();
            line(self.columns.iter().map(ToString::to_string).collect());
        }
        line(
            row.iter()
                .map(|(_, value)| {
                    number(value).or(value.as_str().map(Into::into)).unwrap_or(value.to_string())
                })
                .collect(),
        );
    }
}

/// Prints one row of `name = value` pairs.
macro_rules! row {
    ($report:expr, $($name:ident = $value:expr),+ $(,)?) => {
        $report.print(&[$((stringify!($name), serde_json::json!($value))),+])
    };
}
pub(crate) use row;
