//! Timing the passes on the GPU, without waiting for it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use wgpu::{BufferUsages, CommandEncoder, QUERY_SIZE};

use crate::gpu::Gpu;

/// One more than the most passes in a frame.
const MAX_TIMESTAMPS: u32 = 32;

/// The GPU time of each pass in one frame.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timings(Vec<(&'static str, Duration)>);

impl Timings {
    fn add(&mut self, pass: &'static str, time: Duration) {
        match self.0.iter_mut().find(|(name, _)| *name == pass) {
            Some((_, sum)) => *sum += time,
            None => self.0.push((pass, time)),
        }
    }

    /// The name and time of each pass, in the order in which they first ran. Which run depends on the
    /// settings and the inputs.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        self.0.iter().copied()
    }

    /// The time of one pass, such as `"trace"`, if it ran.
    pub fn get(&self, pass: &str) -> Option<Duration> {
        self.iter().find(|&(name, _)| name == pass).map(|(_, time)| time)
    }

    /// The sum of all passes.
    pub fn total(&self) -> Duration {
        self.iter().map(|(_, time)| time).sum()
    }
}

#[derive(Debug)]
pub(super) struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    latest: Arc<Mutex<Option<Timings>>>,
}

/// The passes of one frame that have been timed so far.
pub(super) struct Stopwatch<'a> {
    timer: &'a Timer,
    names: Vec<&'static str>,
}

impl Timer {
    pub fn new(gpu: &Gpu) -> Self {
        let (label, ty, count) = ("rt timings", wgpu::QueryType::Timestamp, MAX_TIMESTAMPS);
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        Self {
            queries: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some(label),
                ty,
                count,
            }),
            resolved: gpu.buffer(label, (count * QUERY_SIZE).into(), usage),
            latest: Arc::default(),
        }
    }

    pub fn latest(&self) -> Option<Timings> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn start(&self, encoder: &mut CommandEncoder) -> Stopwatch<'_> {
        encoder.write_timestamp(&self.queries, 0);
        Stopwatch { timer: self, names: Vec::new() }
    }
}

impl Stopwatch<'_> {
    /// Marks the end of a pass.
    pub fn lap(&mut self, encoder: &mut CommandEncoder, name: &'static str) {
        self.names.push(name);
        encoder.write_timestamp(&self.timer.queries, self.names.len() as u32);
    }

    pub fn finish(self, gpu: &Gpu, encoder: &mut CommandEncoder) {
        let Self { timer, names } = self;
        let count = names.len() as u32 + 1;
        let (size, usage) =
            ((count * QUERY_SIZE).into(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let readback = gpu.buffer("rt timings", size, usage);
        encoder.resolve_query_set(&timer.queries, 0..count, &timer.resolved, 0);
        encoder.copy_buffer_to_buffer(&timer.resolved, 0, &readback, 0, size);
        let (latest, period) = (timer.latest.clone(), f64::from(gpu.queue.get_timestamp_period()));
        encoder.map_buffer_on_submit(&readback.clone(), wgpu::MapMode::Read, .., move |_| {
            let Ok(bytes) = readback.get_mapped_range(..) else { return };
            let ticks: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
            let nanoseconds =
                ticks.windows(2).map(|pair| pair[1].saturating_sub(pair[0]) as f64 * period);
            let times = nanoseconds.map(|time| Duration::from_nanos(time as u64));
            let mut timings = Timings::default();
            names.into_iter().zip(times).for_each(|(name, time)| timings.add(name, time));
            *latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(timings);
        });
    }
}
