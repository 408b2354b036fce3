//! Shrinking static BLAS in the background, one batch at a time.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Accel, Blases, Retired, blas::Blas};
use crate::Result;

/// Below this a BLAS saves less than its size query costs.
const LEAST_TRIANGLES: u32 = 1024;
const BATCH_SIZE: usize = 32;
/// A batch waits this long to fill, since each costs an allocator report and a TLAS rebuild.
const GATHERING_FRAMES: u64 = 8;

/// Whether static BLAS are compacted after they are built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compaction {
    /// Those of 1,024 triangles or more, unless the driver turns out to save nothing by it.
    #[default]
    Auto,
    /// All of them.
    Always,
    /// None.
    Never,
}

/// Names a BLAS without keeping it alive.
#[derive(Clone, Copy, Debug)]
struct Ticket {
    id: u32,
    built_in: u64,
}

impl Ticket {
    fn blas<'a>(&self, blases: &'a Blases) -> Option<&'a Blas> {
        blases.get(self.id).filter(|blas| blas.created_in == self.built_in)
    }
}

#[derive(Debug)]
pub(crate) struct Compactor {
    policy: Compaction,
    waiting: VecDeque<Ticket>,
    /// Waiting for wgpu to read back their compacted sizes.
    sizing: Vec<Ticket>,
    /// Copies, with their sizes, that are traced only after the GPU has finished `copied_in`.
    copying: Vec<(Ticket, wgpu::Blas, u64)>,
    copied_in: u64,
}

/// What a frame's step did.
#[derive(Debug, Default)]
pub(crate) struct CompactionStep {
    /// Geometry whose BLAS has a new address.
    pub swapped: Vec<u32>,
    /// Copies wait in the queue for the next submission.
    pub needs_submission: bool,
}

impl Compactor {
    pub fn new(policy: Compaction) -> Self {
        Self {
            policy,
            waiting: VecDeque::new(),
            sizing: Vec::new(),
            copying: Vec::new(),
            copied_in: 0,
        }
    }

    pub fn wants(&self, triangles: u32) -> bool {
        self.policy == Compaction::Always
            || (self.policy == Compaction::Auto && triangles >= LEAST_TRIANGLES)
    }

    pub fn enqueue(&mut self, id: u32, built_in: u64) {
        self.waiting.push_back(Ticket { id, built_in });
    }

    pub fn pending(&self) -> usize {
        self.waiting.len() + self.sizing.len() + self.copying.len()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.copying.iter().map(|&(.., bytes)| bytes).sum()
    }
}

impl Accel {
    /// Takes the current batch one stage on, making copies of at most `room` bytes.
    pub fn compact(&mut self, frame: u64, room: u64) -> Result<CompactionStep> {
        let mut step = CompactionStep::default();
        let finished = self.retirement.finished_frame();
        if !self.compactor.copying.is_empty() {
            if self.compactor.copied_in <= finished {
                step.swapped = self.swap_copies()?;
            }
        } else if !self.compactor.sizing.is_empty() {
            step.needs_submission = self.copy_batch(frame, room);
        } else {
            self.start_batch(frame, finished);
        }
        Ok(step)
    }

    fn start_batch(&mut self, frame: u64, finished: u64) {
        let Compactor { waiting, sizing, .. } = &mut self.compactor;
        let gathering =
            waiting.front().is_some_and(|oldest| frame < oldest.built_in + GATHERING_FRAMES);
        if gathering && waiting.len() < BATCH_SIZE {
            return;
        }
        while sizing.len() < BATCH_SIZE
            && let Some(ticket) = waiting.pop_front_if(|ticket| ticket.built_in <= finished)
        {
            if let Some(blas) = ticket.blas(&self.blases) {
                blas.raw.prepare_compaction_async(|_| {});
                sizing.push(ticket);
            }
        }
    }

    fn copy_batch(&mut self, frame: u64, mut room: u64) -> bool {
        let Compactor { sizing, copying, copied_in, .. } = &mut self.compactor;
        let live = |ticket: &Ticket| Some((*ticket, ticket.blas(&self.blases)?));
        if !sizing.iter().filter_map(live).all(|(_, blas)| blas.raw.ready_for_compaction()) {
            return false;
        }
        for (ticket, blas) in sizing.drain(..).filter_map(|ticket| live(&ticket)) {
            // Without room for the copy, it stays as it is.
            if let Some(left) = room.checked_sub(blas.sizes.structure) {
                room = left;
                copying.push((
                    ticket,
                    self.gpu.queue.compact_blas(&blas.raw),
                    blas.sizes.structure,
                ));
            }
        }
        *copied_in = frame;
        !copying.is_empty()
    }

    fn swap_copies(&mut self) -> Result<Vec<u32>> {
        // The only way to learn a compacted size. Without it, the old size stands as a bound.
        let report = self.gpu.device.generate_allocator_report();
        let allocations = report.iter().flat_map(|report| &report.allocations);
        let sizes: FxHashMap<&str, u64> = allocations
            .filter_map(|found| Some((found.name.strip_suffix(" (compacted)")?, found.size)))
            .collect();

        let (mut swapped, mut before, mut after) = (Vec::new(), 0, 0);
        for (ticket, copy, bound) in self.compactor.copying.drain(..) {
            let Some(blas) = ticket.blas(&self.blases) else {
                self.retirement.retire(bound, Retired::Blas(copy));
                continue;
            };
            let measured =
                sizes.get(Blas::label(blas.generation).as_str()).map(|&size| size.min(bound));
            before += measured.map_or(0, |_| bound);
            after += measured.unwrap_or(0);
            self.blases.swap(ticket.id, copy, measured.unwrap_or(bound), &mut self.retirement)?;
            swapped.push(ticket.id);
        }
        if self.compactor.policy == Compaction::Auto && after > before - before / 50 {
            log::info!("compaction saves nothing on this driver, so it is turned off");
            self.compactor = Compactor::new(Compaction::Never);
        }
        Ok(swapped)
    }
}
