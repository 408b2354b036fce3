//! Shrinking static BLAS in the background: a batch is measured in one frame, and replaced by
//! compacted copies once the GPU has finished that.

use std::collections::VecDeque;

use super::{
    frame::{BlasSerial, FramePlan},
    index::GeometryIndex,
    inputs::{CompactionSupport, SizeQueries},
    memory::Ledger,
    residency::Residency,
};
use crate::Result;

/// Triangles. A smaller BLAS saves less than its size query costs.
const MIN_TRIANGLES: u32 = 1024;
/// The most BLAS in a batch, which bounds the copying in one frame.
pub(crate) const BATCH_SIZE: usize = 32;
/// Frames that a batch waits to fill, since each costs a TLAS rebuild.
const GATHERING_FRAMES: u64 = 8;
/// A driver whose copies keep more than this share of the bytes is not worth compacting for.
const MAX_KEPT_SHARE: f64 = 0.98;

/// Whether static BLAS are compacted after they are built. On Metal none is, and the
/// software builder has no use for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compaction {
    /// With the native builder, those of 1,024 triangles or more, unless the driver turns out to
    /// save nothing by it.
    #[default]
    Auto,
    /// All of them.
    Always,
    /// None.
    Never,
}

#[derive(Clone, Copy, Debug)]
struct Queued {
    geometry: GeometryIndex,
    blas: BlasSerial,
    built_in: u64,
}

impl Queued {
    /// Its size, unless it has been retired since.
    fn bytes(&self, residency: &Residency) -> Option<u64> {
        Some(residency.blas(self.geometry).filter(|blas| blas.serial == self.blas)?.sizes.structure)
    }
}

#[derive(Debug, Default)]
pub(super) struct Compactor {
    policy: Compaction,
    waiting: VecDeque<Queued>,
    measuring: Vec<Queued>,
    measured_in: u64,
}

impl Compactor {
    pub fn new(wanted: Compaction, support: CompactionSupport) -> Self {
        let policy = match (support, wanted) {
            (CompactionSupport::Full, _) | (CompactionSupport::OnRequest, Compaction::Always) => {
                wanted
            }
            _ => Compaction::Never,
        };
        Self { policy, ..Default::default() }
    }

    pub fn wants(&self, triangles: u32) -> bool {
        self.policy == Compaction::Always
            || (self.policy == Compaction::Auto && triangles >= MIN_TRIANGLES)
    }

    pub fn enqueue(&mut self, geometry: GeometryIndex, blas: BlasSerial, built_in: u64) {
        if self.policy != Compaction::Never {
            self.waiting.push_back(Queued { geometry, blas, built_in });
        }
    }

    pub fn pending(&self) -> usize {
        self.waiting.len() + self.measuring.len()
    }

    /// Takes the current batch one stage on. Its copies take at most `room` bytes.
    pub fn plan(
        &mut self,
        finished_frame: u64,
        room: u64,
        sizes: &dyn SizeQueries,
        (residency, ledger): (&mut Residency, &mut Ledger),
        plan: &mut FramePlan,
    ) -> Result<()> {
        if self.measuring.is_empty() {
            self.start_batch(residency, plan);
        } else if self.measured_in <= finished_frame {
            let mut room = room;
            for (geometry, before, after) in self.finish_batch(residency, sizes)? {
                // Without room for the copy, it stays as it is.
                let Some(left) = room.checked_sub(after) else { continue };
                let serial = residency.next_serial();
                let blas = residency.blas_mut(geometry).expect("the batch holds live BLAS");
                (room, blas.serial, blas.sizes.structure) = (left, serial, after);
                ledger.blas = ledger.blas + after - before;
                ledger.retire(plan.frame, before);
                plan.compact.push((geometry, after));
            }
        }
        Ok(())
    }

    fn start_batch(&mut self, residency: &Residency, plan: &mut FramePlan) {
        let is_gathering = self
            .waiting
            .front()
            .is_some_and(|oldest| plan.frame < oldest.built_in + GATHERING_FRAMES);
        if is_gathering && self.waiting.len() < BATCH_SIZE {
            return;
        }
        while self.measuring.len() < BATCH_SIZE
            && let Some(queued) = self.waiting.pop_front_if(|queued| queued.built_in < plan.frame)
        {
            self.measuring.extend(queued.bytes(residency).map(|_| queued));
        }
        plan.measure = self.measuring.iter().map(|queued| queued.geometry).collect();
        self.measured_in = plan.frame;
    }

    /// The BLAS that are worth copying, with their sizes before and after.
    fn finish_batch(
        &mut self,
        residency: &Residency,
        sizes: &dyn SizeQueries,
    ) -> Result<Vec<(GeometryIndex, u64, u64)>> {
        let mut batch = Vec::new();
        for (position, queued) in self.measuring.drain(..).enumerate() {
            if let Some(before) = queued.bytes(residency) {
                batch.push((
                    queued.geometry,
                    before,
                    sizes.compacted_size(position, queued.geometry)?,
                ));
            }
        }
        let (before, after) =
            batch.iter().fold((0, 0), |sum, blas| (sum.0 + blas.1, sum.1 + blas.2));
        if self.policy == Compaction::Auto && after as f64 > MAX_KEPT_SHARE * before as f64 {
            log::info!("compaction saves nothing on this driver, so it is turned off");
            *self = Self { policy: Compaction::Never, ..Default::default() };
            batch.clear();
        }
        Ok(batch)
    }
}
