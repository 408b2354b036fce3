//! Keeping retired structures alive until the GPU is done with them.
//!
//! wgpu cannot do this for us: a submission that only traces does not hold the TLAS's BLAS, and
//! native builds hold nothing. So time is cut into epochs, one for each frame with work. Commands
//! hold a lease on the epoch they were recorded in, an epoch owns what was retired at its end and
//! a lease on the next, and the last lease to go frees it.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

#[derive(Debug)]
#[expect(dead_code, reason = "held only to be dropped")]
pub(crate) enum Retired {
    Blas(wgpu::Blas),
    Tlas(wgpu::Tlas),
    Buffer(wgpu::Buffer),
}

/// Keeps alive everything that was live when it was taken.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lease(Arc<OnceLock<Ended>>);

#[derive(Debug, Default)]
struct Garbage {
    items: Vec<Retired>,
    bytes: u64,
    scratch_bytes: u64,
}

#[derive(Debug)]
struct Ended {
    garbage: Garbage,
    frame: u64,
    ledger: Arc<Ledger>,
    next: Option<Lease>,
}

#[derive(Debug, Default)]
struct Ledger {
    bytes: AtomicU64,
    scratch_bytes: AtomicU64,
    finished_frame: AtomicU64,
}

impl Drop for Ended {
    fn drop(&mut self) {
        self.garbage.items.clear();
        self.ledger.bytes.fetch_sub(self.garbage.bytes, Relaxed);
        self.ledger.scratch_bytes.fetch_sub(self.garbage.scratch_bytes, Relaxed);
        self.ledger.finished_frame.fetch_max(self.frame, Relaxed);
        // A loop, since a lease that was held for long heads a chain too deep to drop recursively.
        let mut next = self.next.take();
        while let Some(mut ended) = next.and_then(|lease| Arc::into_inner(lease.0)?.into_inner()) {
            next = ended.next.take();
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Retirement {
    current: Lease,
    garbage: Garbage,
    ledger: Arc<Ledger>,
}

impl Retirement {
    pub fn lease(&self) -> Lease {
        self.current.clone()
    }

    pub fn retire(&mut self, bytes: u64, item: Retired) {
        self.garbage.items.push(item);
        self.garbage.bytes += bytes;
        self.ledger.bytes.fetch_add(bytes, Relaxed);
    }

    /// Counts scratch that goes with this frame, such as wgpu's for safe builds.
    pub fn add_scratch(&mut self, bytes: u64) {
        self.garbage.scratch_bytes += bytes;
        self.ledger.scratch_bytes.fetch_add(bytes, Relaxed);
    }

    /// Whether anything was retired since the last epoch ended.
    pub fn has_garbage(&self) -> bool {
        !self.garbage.items.is_empty()
    }

    /// The bytes not yet released: of retired structures, and of scratch.
    pub fn bytes(&self) -> (u64, u64) {
        (self.ledger.bytes.load(Relaxed), self.ledger.scratch_bytes.load(Relaxed))
    }

    /// The last frame whose work the GPU is known to have finished.
    pub fn finished_frame(&self) -> u64 {
        self.ledger.finished_frame.load(Relaxed)
    }

    /// Returns a lease on the epoch that ends, for `frame`'s commands to hold.
    pub fn end_epoch(&mut self, frame: u64) -> Lease {
        let ended = std::mem::take(&mut self.current);
        ended.0.get_or_init(|| Ended {
            garbage: std::mem::take(&mut self.garbage),
            frame,
            ledger: self.ledger.clone(),
            next: Some(self.current.clone()),
        });
        ended
    }
}
