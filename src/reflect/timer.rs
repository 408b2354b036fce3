//! Timing the passes on the GPU, without waiting for it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use wgpu::BufferUsages;

use crate::gpu::Gpu;

const MARKS: u32 = 5;
const BYTES: u64 = MARKS as u64 * 8;

/// The GPU time of each pass in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timings {
    /// Reading the surfaces and listing the rays.
    pub classify: Duration,
    /// Tracing and shading.
    pub trace: Duration,
    /// Reconstruction and temporal accumulation.
    pub accumulate: Duration,
    /// Spatial filtering.
    pub filter: Duration,
}

impl Timings {
    /// All four.
    pub fn total(&self) -> Duration {
        self.classify + self.trace + self.accumulate + self.filter
    }
}

#[derive(Debug)]
pub(super) struct Timer {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    latest: Arc<Mutex<Option<Timings>>>,
}

impl Timer {
    pub fn new(gpu: &Gpu) -> Self {
        let descriptor = wgpu::QuerySetDescriptor {
            label: Some("rt timings"),
            ty: wgpu::QueryType::Timestamp,
            count: MARKS,
        };
        Self {
            queries: gpu.device.create_query_set(&descriptor),
            resolved: gpu.buffer(
                "rt timings",
                BYTES,
                BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            ),
            latest: Arc::default(),
        }
    }

    pub fn latest(&self) -> Option<Timings> {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Marks the start of pass number `index`.
    pub fn mark(&self, encoder: &mut wgpu::CommandEncoder, index: u32) {
        encoder.write_timestamp(&self.queries, index);
    }

    pub fn finish(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.mark(encoder, MARKS - 1);
        let readback =
            gpu.buffer("rt timings", BYTES, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.resolve_query_set(&self.queries, 0..MARKS, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &readback, 0, BYTES);
        let (latest, period) = (self.latest.clone(), f64::from(gpu.queue.get_timestamp_period()));
        encoder.map_buffer_on_submit(&readback.clone(), wgpu::MapMode::Read, .., move |_| {
            let Ok(bytes) = readback.get_mapped_range(..) else { return };
            let ticks: [u64; MARKS as usize] = bytemuck::pod_read_unaligned(&bytes);
            let pass = |at: usize| {
                Duration::from_nanos(
                    (ticks[at + 1].saturating_sub(ticks[at]) as f64 * period) as u64,
                )
            };
            let [classify, trace, accumulate, filter] = std::array::from_fn(pass);
            *latest.lock().unwrap_or_else(PoisonError::into_inner) =
                Some(Timings { classify, trace, accumulate, filter });
        });
    }
}
