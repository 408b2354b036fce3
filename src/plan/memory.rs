//! The account of acceleration-structure memory, and the placing of scratch.

use std::collections::VecDeque;

use super::{
    frame::{FramePlan, ScratchOffset, TlasWork},
    inputs::{BlasKind, Sizes},
};

/// The cap leaves room for the TLAS's scratch in this many frames at once.
pub(super) const FRAMES_IN_FLIGHT: u64 = 3;
/// Kept scratch is replaced when it is this many times larger than a frame needs.
const MAX_SCRATCH_EXCESS: u64 = 64;

/// Bytes of acceleration-structure memory, by kind, as the driver sizes them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccelMemory {
    /// Every BLAS.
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

/// Bytes left under the memory cap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room {
    /// At this moment.
    pub now: u64,
    /// Once the GPU has finished the frames in flight.
    pub eventually: u64,
}

impl Room {
    /// Halved, so that freed bytes can be added to it.
    pub const UNLIMITED: Self = Self { now: u64::MAX / 2, eventually: u64::MAX / 2 };
}

/// Bytes that come free when the GPU has finished `frame`.
#[derive(Clone, Copy, Debug, Default)]
struct InFlight {
    frame: u64,
    retired: u64,
    scratch: u64,
}

#[derive(Debug)]
pub(super) struct Ledger {
    pub cap: Option<u64>,
    pub blas: u64,
    pub tlas: Sizes,
    /// The most scratch that bringing one posed BLAS up to date needs.
    pub posed_scratch: u64,
    kept_scratch: u64,
    in_flight: VecDeque<InFlight>,
}

impl Ledger {
    pub fn new(cap: Option<u64>, tlas: Sizes) -> Self {
        Self { cap, blas: 0, tlas, posed_scratch: 0, kept_scratch: 0, in_flight: VecDeque::new() }
    }

    pub fn memory(&self) -> AccelMemory {
        AccelMemory {
            blas: self.blas,
            tlas: self.tlas.structure,
            scratch: self.kept_scratch
                + self.in_flight.iter().map(|held| held.scratch).sum::<u64>(),
            awaiting_release: self.in_flight.iter().map(|held| held.retired).sum(),
        }
    }

    pub fn has_in_flight(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub fn release_up_to(&mut self, finished_frame: u64) {
        while self.in_flight.pop_front_if(|held| held.frame <= finished_frame).is_some() {}
    }

    /// Counts bytes that `frame` stops using.
    pub fn retire(&mut self, frame: u64, bytes: u64) {
        self.in_flight(frame).retired += bytes;
    }

    fn in_flight(&mut self, frame: u64) -> &mut InFlight {
        if self.in_flight.back().is_none_or(|last| last.frame != frame) {
            self.in_flight.push_back(InFlight { frame, ..Default::default() });
        }
        self.in_flight.back_mut().expect("it was just pushed")
    }

    /// What does not come free by waiting, with the scratch that upkeep needs to go on.
    pub fn lasting_bytes(&self) -> u64 {
        self.blas
            + self.tlas.structure
            + FRAMES_IN_FLIGHT * self.tlas.max_scratch()
            + self.posed_scratch
    }

    /// The room for a frame beside its TLAS build, or `None` if even that does not fit.
    pub fn room(&self) -> Option<Room> {
        let Some(cap) = self.cap else { return Some(Room::UNLIMITED) };
        let now = cap.checked_sub(self.memory().total() + self.tlas.max_scratch())?;
        Some(Room { now, eventually: cap.saturating_sub(self.lasting_bytes()) })
    }

    /// Sizes the plan's scratch buffers, and gives each build its place in one.
    pub fn place_scratch(&mut self, plan: &mut FramePlan, keeps_scratch: bool, has_posed: bool) {
        let tlas = if plan.tlas_work == TlasWork::None { 0 } else { self.tlas.max_scratch() };
        if keeps_scratch && tlas > 0 {
            // Poses come back on each frame. Under a cap, their scratch would crowd out builds.
            let posed = plan.builds.iter().filter(|build| build.kind == BlasKind::Posed);
            let suitable = if has_posed && self.cap.is_none() {
                let needed = posed.map(|build| build.sizes.max_scratch()).sum::<u64>().max(tlas);
                needed..=MAX_SCRATCH_EXCESS * needed
            } else {
                tlas..=tlas
            };
            if !suitable.contains(&self.kept_scratch) {
                let old = std::mem::replace(&mut self.kept_scratch, *suitable.start());
                self.retire(plan.frame, old);
            }
        }

        let (mut kept, mut transient, mut staging) = (0, 0, 0);
        for build in &mut plan.builds {
            let bytes = build.scratch_bytes();
            staging += build.sizes.staging;
            if kept + bytes <= self.kept_scratch {
                build.scratch = ScratchOffset::Kept(kept);
                kept += bytes;
            } else {
                build.scratch = ScratchOffset::Transient(transient);
                transient += bytes;
            }
        }
        plan.scratch.kept = self.kept_scratch;
        plan.scratch.transient = if keeps_scratch { transient } else { transient.max(tlas) };
        if plan.scratch.transient + staging > 0 {
            self.in_flight(plan.frame).scratch += plan.scratch.transient + staging;
        }
    }
}
