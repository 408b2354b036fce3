//! The command buffers that a frame hands to the host.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, atomic::AtomicBool};

use wgpu::{CommandBuffer, SubmissionIndex};

use super::backend::Recording;
use crate::{
    Error,
    gpu::{Gpu, version},
};

/// The commands that bring a scene up to date. They must run before anything traces it.
///
/// Submit them before the next [`Scene::prepare`](crate::Scene::prepare). Dropping them, or the
/// scene, submits them too.
#[derive(Debug)]
#[must_use = "submit these ahead of the frame's own command buffers"]
pub struct Builds {
    queue: wgpu::Queue,
    pending: Option<Arc<Pending>>,
}

/// The command buffers of [`Builds`], from [`Builds::into_submissions`].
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

    /// Submits these, and then the frame's own buffers. Returns `None` if there was nothing at all.
    ///
    /// These get a submission of their own, since wgpu drops a whole one for any invalid buffer.
    /// If it rejects these, the scene's next `prepare` says why.
    pub fn submit(self, frame: impl IntoIterator<Item = CommandBuffer>) -> Option<SubmissionIndex> {
        let ours = self.pending.as_ref().and_then(|pending| pending.submit());
        let mut frame = frame.into_iter().peekable();
        if frame.peek().is_some() { version::submit(&self.queue, frame) } else { ours }
    }

    /// Takes its turn in the list of command buffers that a render graph has yet to submit: after
    /// those that write geometry or textures, and before those that trace. The graph makes the
    /// frame's call to `Queue::submit`, and must do so before the next `prepare`. If wgpu rejects
    /// that submission, for any buffer in it, make a new scene: this one has lost a frame's edits.
    ///
    /// A driver's builds are undefined behaviour if they run out of turn, so they are never handed
    /// over. On a frame that has any, the list so far is submitted with them, and left empty.
    pub fn append_to(self, buffers: &mut Vec<CommandBuffer>) {
        let Some(pending) = &self.pending else { return };
        if pending.is_checked {
            let Submissions::One(ours) = self.take() else {
                unreachable!("only Metal's builds come in two")
            };
            buffers.extend(ours);
        } else if !buffers.is_empty() {
            self.queue.submit(buffers.drain(..));
        }
    }

    pub(super) fn take(self) -> Submissions {
        let taken = self.pending.as_ref().and_then(|pending| pending.state().submissions.take());
        taken.unwrap_or(Submissions::One(Vec::new()))
    }
}

impl Drop for Builds {
    fn drop(&mut self) {
        self.pending.iter().for_each(|pending| _ = pending.submit());
    }
}

/// A frame that has been encoded. Whoever comes first submits it: the host, or the scene as it is
/// dropped.
#[derive(Debug)]
pub(super) struct Pending {
    gpu: Gpu,
    /// Whether it has only copies and compute shaders, which wgpu keeps safe in any order.
    is_checked: bool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
pub(super) struct State {
    /// Until they are submitted or handed over.
    pub submissions: Option<Submissions>,
    /// Until the submission is known to have been accepted. The commands hold it too.
    pub frame: Option<Arc<InFlight>>,
    pub rejection: Option<Error>,
}

#[derive(Debug)]
pub(super) struct InFlight {
    pub recording: Mutex<Recording>,
    /// The host dropped the command buffers that it was handed.
    pub was_dropped: AtomicBool,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pending {
    pub fn new(gpu: &Gpu, frame: Arc<InFlight>, is_checked: bool) -> Arc<Self> {
        Arc::new(Self {
            gpu: gpu.clone(),
            is_checked,
            state: Mutex::new(State { frame: Some(frame), ..Default::default() }),
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn submit(&self) -> Option<SubmissionIndex> {
        // Locked throughout, so that no other thread takes them for submitted too early.
        let mut state = self.state();
        let submissions = state.submissions.take()?;
        let submitted = self.gpu.checked(|| {
            Ok(match submissions {
                Submissions::One(buffers) => version::submit(&self.gpu.queue, buffers),
                #[cfg(target_family = "wasm")]
                Submissions::Two { .. } => unreachable!("only Metal's builds come in two"),
                #[cfg(not(target_family = "wasm"))]
                Submissions::Two { first, then } => {
                    super::native::submit_in_order(&self.gpu, first, then.into_iter())
                }
            })
        });
        match &submitted {
            Ok(_) => state.frame = None,
            Err(error) => state.rejection = Some(error.clone()),
        }
        submitted.ok().flatten()
    }
}
