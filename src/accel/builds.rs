//! The command buffers that a frame hands to the host, and what became of them.

use std::sync::{Arc, Mutex, PoisonError};

use wgpu::CommandBuffer;

/// The commands that bring a scene up to date. They must run before anything traces it.
///
/// Submit or drop them before the next [`Scene::prepare`](crate::Scene::prepare). Dropping loses
/// nothing, since that call then submits the work itself; but drop the frame's traces with them.
#[derive(Debug)]
#[must_use = "the scene cannot be traced until these are submitted"]
pub struct Builds {
    queue: wgpu::Queue,
    submissions: Submissions,
    receipt: Option<Receipt>,
}

/// The command buffers of [`Builds`], for hosts that make their own call to `Queue::submit`.
#[derive(Debug)]
pub enum Submissions {
    /// These go ahead of the frame's own buffers, in the same submission or an earlier one.
    One(Vec<CommandBuffer>),
    /// Metal does not order a BLAS build before a TLAS build within one submission.
    Two {
        /// A submission of its own.
        first: CommandBuffer,
        /// As in [`Submissions::One`].
        then: Vec<CommandBuffer>,
    },
}

impl Builds {
    pub(super) fn new(queue: &wgpu::Queue, submissions: Submissions, receipt: Receipt) -> Self {
        Self { queue: queue.clone(), submissions, receipt: Some(receipt) }
    }

    pub(crate) fn none(queue: &wgpu::Queue) -> Self {
        Self { queue: queue.clone(), submissions: Submissions::One(Vec::new()), receipt: None }
    }

    pub(super) fn receipt(&self) -> Receipt {
        self.receipt.clone().unwrap_or_default()
    }

    /// Whether there is nothing to submit, as on a quiet frame.
    pub fn is_empty(&self) -> bool {
        self.receipt.is_none()
    }

    /// Submits these and then the frame's own buffers. Returns `None` if there was nothing at all.
    pub fn submit(
        self,
        frame: impl IntoIterator<Item = CommandBuffer>,
    ) -> Option<wgpu::SubmissionIndex> {
        let queue = self.queue.clone();
        let ours = match self.take() {
            Submissions::One(buffers) => buffers,
            Submissions::Two { first, then } => {
                queue.submit([first]);
                then
            }
        };
        let mut all = ours.into_iter().chain(frame).peekable();
        all.peek()?;
        queue.submit(all)
    }

    pub(super) fn take(self) -> Submissions {
        if let Some(receipt) = &self.receipt {
            receipt.set(Fate::Taken);
        }
        self.submissions
    }
}

/// What became of an encoder's commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fate {
    #[default]
    Held,
    Taken,
    Dropped,
}

/// Tells the [`Fate`] of an encoder's commands.
#[derive(Clone, Debug, Default)]
pub(crate) struct Receipt(Arc<Mutex<Fate>>);

impl Receipt {
    /// Watches `encoder`, and keeps `held` until its commands have run or been dropped.
    pub fn watch(encoder: &wgpu::CommandEncoder, held: impl Send + 'static) -> Self {
        /// wgpu drops a callback uncalled when its command buffer is dropped.
        struct Guard(Receipt, Fate);
        impl Drop for Guard {
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        let receipt = Self::default();
        let guard = Guard(receipt.clone(), Fate::Dropped);
        encoder.on_submitted_work_done(move || {
            let mut guard = guard;
            guard.1 = Fate::Taken;
            drop((guard, held));
        });
        receipt
    }

    pub fn fate(&self) -> Fate {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set(&self, fate: Fate) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = fate;
    }
}
