//! The command buffers that a frame hands to the host.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wgpu::{CommandBuffer, SubmissionIndex};

use super::native;
use crate::gpu::Gpu;

/// The commands that bring a scene up to date. They must run before anything traces it.
///
/// Submit them before the next [`Scene::prepare`](crate::Scene::prepare). Dropping them, or the
/// scene, submits them too.
#[derive(Debug)]
#[must_use = "submit these with the frame's own command buffers, to save a submission"]
pub struct Builds {
    queue: wgpu::Queue,
    pending: Option<Arc<Pending>>,
}

/// The command buffers of [`Builds`], for hosts that make their own call to `Queue::submit`.
#[derive(Debug)]
pub enum Submissions {
    /// These go ahead of the frame's own buffers, in the same submission or an earlier one.
    One(Vec<CommandBuffer>),
    /// Metal does not order a BLAS build before a TLAS build, even across submissions.
    Two {
        /// A submission of its own, which must have finished before the rest begins.
        first: CommandBuffer,
        /// As in [`Submissions::One`].
        then: Vec<CommandBuffer>,
    },
}

impl Builds {
    pub(super) fn new(queue: &wgpu::Queue, pending: Option<Arc<Pending>>) -> Self {
        Self { queue: queue.clone(), pending }
    }

    pub(super) fn none(queue: &wgpu::Queue) -> Self {
        Self::new(queue, None)
    }

    /// Whether there is nothing to submit, as on a quiet frame.
    pub fn is_empty(&self) -> bool {
        self.pending.is_none()
    }

    /// Submits these and then the frame's own buffers. Returns `None` if there was nothing at all.
    pub fn submit(self, frame: impl IntoIterator<Item = CommandBuffer>) -> Option<SubmissionIndex> {
        // The host's iterator runs first, so that it cannot reach the scene half-way through.
        let frame: Vec<_> = frame.into_iter().collect();
        match &self.pending {
            Some(pending) => pending.submit(frame),
            None if frame.is_empty() => None,
            None => self.queue.submit(frame),
        }
    }

    pub(super) fn take(self) -> Submissions {
        let taken = self.pending.as_ref().and_then(|pending| pending.lock().take());
        taken.unwrap_or(Submissions::One(Vec::new()))
    }
}

impl Drop for Builds {
    fn drop(&mut self) {
        // A failed submission panics by default, and a second panic would abort. The next
        // `prepare` then submits the work.
        if let Some(pending) = self.pending.as_ref().filter(|_| !std::thread::panicking()) {
            pending.submit([]);
        }
    }
}

/// Command buffers that whoever comes first submits: the host, or the scene as it is dropped.
#[derive(Debug)]
pub(super) struct Pending {
    gpu: Gpu,
    submissions: Mutex<Option<Submissions>>,
}

impl Pending {
    pub fn new(gpu: &Gpu, submissions: Submissions) -> Arc<Self> {
        Arc::new(Self { gpu: gpu.clone(), submissions: Mutex::new(Some(submissions)) })
    }

    fn lock(&self) -> MutexGuard<'_, Option<Submissions>> {
        self.submissions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_held(&self) -> bool {
        self.lock().is_some()
    }

    pub fn submit(
        &self,
        frame: impl IntoIterator<Item = CommandBuffer>,
    ) -> Option<SubmissionIndex> {
        // Locked throughout, so that no other thread takes them for submitted too early.
        let mut submissions = self.lock();
        let mut frame = frame.into_iter().peekable();
        match submissions.take() {
            Some(Submissions::One(ours)) => self.gpu.queue.submit(ours.into_iter().chain(frame)),
            Some(Submissions::Two { first, then }) => {
                native::submit_in_order(&self.gpu, first, then.into_iter().chain(frame))
            }
            None => frame.peek().is_some().then(|| self.gpu.queue.submit(frame))?,
        }
    }
}
