//! Closing the holes of the pools, when they keep a mesh from fitting or a buffer from shrinking.
//!
//! Contents move down on the GPU. No static BLAS is built again for it.

use super::{
    Geometries, Stored,
    pool::VERTEX_WORDS,
    relay::{self, Move, Relay},
};
use crate::{
    Result,
    gpu::{Pool, Transfers},
    plan::ranges::{Run, Runs},
};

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

/// Once moved, the `spans` must leave no gap between them.
fn repack(
    (pool, destination): (&mut Pool, Destination),
    mut spans: Vec<Span>,
    relay: &mut Relay,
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
    for start in (target(first).start..target(last).end).step_by(relay::WORDS as usize) {
        let end = start.saturating_add(relay::WORDS);
        let rest = &spans[spans.partition_point(|span| target(span).end <= start)..];
        let within = rest.iter().take_while(|span| target(span).start < end);
        let moves = within.map(|span @ &(run, taken)| {
            let part = target(span).start.max(start)..target(span).end.min(end);
            let length = part.end - part.start;
            Move { from: part.start + run.shift, to: part.start - start, length, taken }
        });
        relay.gather([&source, &pool.table.buffer], start, moves, transfers)?;
    }
    Ok(())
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
        self.relay.release();
        Ok(std::mem::take(&mut self.index_moves))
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
        self.index_moves.push((index_runs, false));
        let vertex_spans = unchanged(&vertex_runs.scaled(VERTEX_WORDS));
        repack((vertices, destination), vertex_spans, &mut self.relay, transfers)?;
        repack((indices, destination), spans, &mut self.relay, transfers)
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
        self.index_moves.push((runs.scaled(VERTEX_WORDS), true));
        repack((&mut self.posed_pool.0, destination), spans, &mut self.relay, transfers)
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
        repack((&mut self.skin_pool, destination), unchanged(&runs), &mut self.relay, transfers)
    }
}
