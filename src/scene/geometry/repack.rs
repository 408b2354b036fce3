//! Closing the holes of the pools, when they keep a mesh from fitting or a buffer from shrinking.
//!
//! Contents move down on the GPU. No static BLAS is built again for it.

use wgpu::{Buffer, BufferUsages};

use super::{Geometries, Stored, pool::VERTEX_WORDS};
use crate::{
    Result,
    gpu::{Command, Gpu, Pipeline, Pool, Source, Transfers, kernel},
    plan::ranges::{Run, Runs},
};

/// Words that are moved at once.
const RELAY_WORDS: u32 = 1 << 20;

pub(crate) fn source() -> Source {
    kernel::link(kernel::base_linker(), "upkeep/repack")
}

/// Words that move down together, and what is taken from each: for indices, how far their vertices move.
type Span = (Run, u32);

/// Where a pool's contents go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Destination {
    /// For an edit, any number of which may come before a frame frees anything.
    SameBuffer,
    /// For a frame. A [`RasterDraw`](super::RasterDraw) must stay good until the next edit.
    NewBuffer,
}

#[derive(Debug)]
pub(super) struct Repacker {
    pipeline: Pipeline,
    /// Words pass through this, so that no thread writes where another reads. Each frame drops it.
    relay: Option<Buffer>,
    /// How indices have moved since the last frame, and whether they are those of posed geometry.
    index_moves: Vec<(Runs, bool)>,
}

impl Repacker {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let [pipeline] = kernel::compile(gpu, &source(), ["rt_repack"])?;
        Ok(Self { pipeline, relay: None, index_moves: Vec::new() })
    }

    /// Once moved, the `spans` must leave no gap between them.
    fn run(
        &mut self,
        (pool, destination): (&mut Pool, Destination),
        mut spans: Vec<Span>,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let (source, used) = (pool.table.buffer.clone(), pool.ranges.used().into());
        if destination == Destination::NewBuffer {
            pool.table.replace(transfers, used)?;
        }
        spans.retain(|(run, _)| run.length > 0);
        spans.sort_unstable_by_key(|(run, _)| run.start);
        let target = |(run, _): &Span| run.start - run.shift..run.start - run.shift + run.length;
        let first = spans.iter().find(|(run, taken)| run.shift > 0 || *taken > 0);
        let Some((first, last)) = first.zip(spans.last()) else { return Ok(()) };
        let relay = self.relay.get_or_insert_with(|| {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
            transfers.gpu.buffer("rt pool relay", 4 * u64::from(RELAY_WORDS), usage)
        });
        for start in (target(first).start..target(last).end).step_by(RELAY_WORDS as usize) {
            let words = RELAY_WORDS.min(target(last).end - start);
            let job = |span: &Span| {
                let from = target(span).start.max(start);
                kernel::job(&[from - start, from + span.0.shift, span.1])
            };
            let rest = &spans[spans.partition_point(|span| target(span).end <= start)..];
            let within = rest.iter().take_while(|span| target(span).start < start + words);
            let jobs: Vec<_> = within.map(job).collect();
            let header = kernel::jobs_header(jobs.len(), words);
            let parameters = [bytemuck::bytes_of(&header), bytemuck::cast_slice(&jobs)];
            let buffers = [("rt_pool", &source), ("rt_packed", &*relay)];
            transfers.dispatch(&self.pipeline, ("rt_jobs", &parameters), &buffers, words)?;
            let (from, to) = (relay.clone(), pool.table.buffer.clone());
            let [to_offset, size] = [start, words].map(|words| 4 * u64::from(words));
            transfers.push(Command::Copy { from, from_offset: 0, to, to_offset, size });
        }
        Ok(())
    }
}

fn unchanged(runs: &Runs) -> Vec<Span> {
    runs.0.iter().map(|&run| (run, 0)).collect()
}

impl Geometries {
    /// Repacks the pools that waste memory. Returns how indices have moved since the last call, and
    /// whether they are those of posed geometry: the entry table must follow.
    pub fn close_holes(&mut self, transfers: &mut Transfers) -> Result<Vec<(Runs, bool)>> {
        if self.pool.vertices.is_wasteful() || self.pool.indices.is_wasteful() {
            self.repack_shared(Destination::NewBuffer, transfers)?;
        }
        if self.posed_pool.0.is_wasteful() {
            self.repack_posed(Destination::NewBuffer, transfers)?;
        }
        if self.skin_pool.is_wasteful() {
            self.repack_skins(Destination::NewBuffer, transfers)?;
        }
        self.repacker.relay = None;
        Ok(std::mem::take(&mut self.repacker.index_moves))
    }

    pub(super) fn repack_shared(
        &mut self,
        destination: Destination,
        transfers: &mut Transfers,
    ) -> Result<()> {
        // What is staged has absolute indices.
        self.flush_uploads(transfers)?;
        let (vertices, indices) = (&mut self.pool.vertices, &mut self.pool.indices);
        let (vertex_runs, index_runs) =
            (vertices.ranges.close_holes(), indices.ranges.close_holes());
        let mut spans = Vec::new();
        for Stored { geometry, .. } in self.all.values_mut().filter(|stored| stored.posed.is_none())
        {
            let sig = &mut geometry.slice.sig;
            let (shift, taken) =
                (index_runs.shift(sig.index_offset), vertex_runs.shift(sig.vertex_offset));
            spans.push((Run { start: sig.index_offset, length: sig.index_count, shift }, taken));
            sig.index_offset -= shift;
            sig.vertex_offset -= taken;
        }
        self.repacker.index_moves.push((index_runs, false));
        let vertex_spans = unchanged(&vertex_runs.scaled(VERTEX_WORDS));
        self.repacker.run((vertices, destination), vertex_spans, transfers)?;
        self.repacker.run((indices, destination), spans, transfers)
    }

    pub(super) fn repack_posed(
        &mut self,
        destination: Destination,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let (runs, mut spans) = (self.posed_pool.0.ranges.close_holes(), Vec::new());
        for Stored { geometry, .. } in self.all.values_mut().filter(|stored| stored.posed.is_some())
        {
            let range = super::pool::posed_range(&geometry.slice);
            let (sig, taken) = (&mut geometry.slice.sig, runs.shift(range.start));
            let [start, end, shift] = [range.start, range.end, taken].map(|at| at * VERTEX_WORDS);
            spans.push((Run { start, length: sig.index_offset - start, shift }, 0));
            spans.push((
                Run { start: sig.index_offset, length: end - sig.index_offset, shift },
                taken,
            ));
            sig.index_offset -= shift;
            sig.vertex_offset -= taken;
        }
        self.repacker.index_moves.push((runs.scaled(VERTEX_WORDS), true));
        self.repacker.run((&mut self.posed_pool.0, destination), spans, transfers)
    }

    pub(super) fn repack_skins(
        &mut self,
        destination: Destination,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let runs = self.skin_pool.ranges.close_holes();
        for skin in self.skins.values_mut() {
            let shift = runs.shift(skin.words.start);
            skin.words = skin.words.start - shift..skin.words.end - shift;
        }
        self.repacker.run((&mut self.skin_pool, destination), unchanged(&runs), transfers)
    }
}
