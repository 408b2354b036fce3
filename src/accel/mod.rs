//! Carries out a plan: builds, refits, compacts and retires acceleration structures.
//!
//! A frame's work is collected as data in a [`Recording`], and encoded at the end.

mod blas;
mod builds;
mod compaction;
mod native;
mod recording;
mod retirement;
mod tlas;

use std::ops::RangeInclusive;

pub(crate) use blas::{BlasJob, BlasKind, Blases, GeometryInput};
pub use builds::{Builds, Submissions};
pub(crate) use builds::{Fate, Receipt};
pub use compaction::Compaction;
use compaction::Compactor;
pub(crate) use native::Sizes;
pub(crate) use recording::Recording;
use retirement::{Retired, Retirement};
pub(crate) use tlas::{Instance, Tlas};

use crate::{
    Builder, Error, Result,
    gpu::{Gpu, Transfers},
    plan::drift::TlasWork,
};

/// Bytes of acceleration-structure memory, by kind, as the driver sizes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccelMemory {
    /// Every BLAS, with copies that compaction has under way.
    pub blas: u64,
    /// The TLAS and its instance buffers.
    pub tlas: u64,
    /// Scratch that is kept, and scratch of builds that the GPU has not finished.
    pub scratch: u64,
    /// Retired structures that frames in flight may still use.
    pub awaiting_release: u64,
}

impl AccelMemory {
    /// What the memory cap limits.
    pub fn total(&self) -> u64 {
        self.blas + self.tlas + self.scratch + self.awaiting_release
    }
}

#[derive(Debug)]
pub(crate) struct Accel {
    gpu: Gpu,
    pub blases: Blases,
    pub tlas: Tlas,
    pub retirement: Retirement,
    pub compactor: Compactor,
    /// The native builder's scratch. `None` until it is first needed, and for the portable builder.
    scratch: Option<wgpu::Buffer>,
    is_native: bool,
    /// The last frame with any work, until it is known not to have been dropped.
    unsettled: Option<(Recording, Receipt)>,
}

impl Accel {
    pub fn new(gpu: &Gpu, builder: Builder, compaction: Compaction) -> Result<Self> {
        let is_native = builder == Builder::Native;
        Ok(Self {
            gpu: gpu.clone(),
            blases: Blases::new(gpu, is_native),
            tlas: Tlas::new(gpu, is_native)?,
            retirement: Retirement::default(),
            compactor: Compactor::new(compaction),
            scratch: None,
            is_native,
            unsettled: None,
        })
    }

    pub fn memory(&self) -> AccelMemory {
        let (retired, scratch) = self.retirement.bytes();
        AccelMemory {
            blas: self.blases.bytes() + self.compactor.bytes(),
            tlas: self.tlas.bytes(),
            scratch: scratch + self.kept_scratch(),
            awaiting_release: retired,
        }
    }

    pub fn kept_scratch(&self) -> u64 {
        self.scratch.as_ref().map_or(0, wgpu::Buffer::size)
    }

    /// Opens a frame. If the host dropped the last one, submits its work after all, so that
    /// nothing else need know of it.
    pub fn settle(&mut self) -> Result<()> {
        if self.unsettled.as_ref().is_some_and(|(_, receipt)| receipt.fate() == Fate::Held) {
            return Err(Error::BuildsHeld);
        }
        if let Some((recording, receipt)) = self.unsettled.take()
            && receipt.fate() == Fate::Dropped
        {
            let gpu = self.gpu.clone();
            gpu.checked(|| {
                self.encode(&recording, gpu.encoder("rt upkeep, replayed"))?.submit([]);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Lets wgpu notice what the GPU has finished, for hosts that neither submit nor poll.
    pub fn poll(&self) -> Result<()> {
        let status = self.gpu.device.poll(wgpu::PollType::Poll);
        status.map(drop).map_err(|error| Error::Gpu(error.to_string()))
    }

    /// Closes a frame. With `keeps_refit_scratch`, later frames reuse what its refits need.
    pub fn finish(
        &mut self,
        mut recording: Recording,
        transfers: &mut Transfers,
        keeps_refit_scratch: bool,
    ) -> Result<Builds> {
        let [mut passing, refits] = [&recording.builds, &recording.refits]
            .map(|jobs| jobs.iter().map(|job| job.scratch).sum::<u64>());
        let tlas = self.tlas.scratch_bytes();
        if recording.tlas != TlasWork::None && self.is_native {
            let needed = refits.max(tlas);
            self.keep_scratch(if keeps_refit_scratch {
                needed..=64 * needed
            } else {
                tlas..=tlas
            })?;
            recording.scratch = self.scratch.clone();
            if needed > self.kept_scratch() {
                recording.scratch = Some(native::create_scratch(&self.gpu, needed)?);
                passing += needed;
            }
        } else if recording.tlas != TlasWork::None {
            passing = passing.max(tlas);
        }
        self.retirement.add_scratch(passing);

        let encoder = self.gpu.encoder("rt upkeep");
        recording.transfers = transfers.take(&encoder);
        recording.lease = Some(self.retirement.end_epoch(recording.frame));
        let builds = self.encode(&recording, encoder)?;
        self.unsettled = Some((recording, builds.receipt()));
        Ok(builds)
    }

    fn keep_scratch(&mut self, sizes: RangeInclusive<u64>) -> Result<()> {
        if !sizes.contains(&self.kept_scratch()) {
            let scratch = native::create_scratch(&self.gpu, *sizes.start())?;
            if let Some(old) = self.scratch.replace(scratch) {
                self.retirement.retire(old.size(), Retired::Buffer(old));
            }
        }
        Ok(())
    }
}

impl Drop for Accel {
    /// wgpu does not know what a trace in flight needs, so everything waits for the queue.
    fn drop(&mut self) {
        self.blases.retire_all(&mut self.retirement);
        let lease = self.retirement.end_epoch(0);
        self.gpu.queue.on_submitted_work_done(move || drop(lease));
    }
}
