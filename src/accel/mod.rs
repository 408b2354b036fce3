//! Carries out frame plans, through one of the back ends behind [`Backend`].
//!
//! A frame's work is first recorded as data and then encoded, so that it can be encoded again if
//! the host drops its command buffers.

mod backend;
mod blases;
mod builds;
pub(crate) mod entry_table;
pub(crate) mod gather;
mod native;
mod portable;
mod tlas;

use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError, Weak,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use backend::{Backend, Frame, Recording};
pub(crate) use backend::{GeometryBuffers, MeshBuffers, SceneData};
use builds::Pending;
pub use builds::{Builds, Submissions};
use entry_table::EntryTable;

use crate::{
    Builder, Error, Result,
    gpu::{Gpu, Named, SubmissionStatus, Transfers, on_outcome},
    plan::{
        frame::FramePlan,
        inputs::{Capabilities, SizeQueries},
    },
};

/// A frame that has been encoded. The GPU's finishing it frees the recording, and all that it holds.
#[derive(Debug)]
struct InFlight {
    recording: Mutex<Option<Recording>>,
    was_dropped: AtomicBool,
}

impl InFlight {
    fn recording(&self) -> MutexGuard<'_, Option<Recording>> {
        self.recording.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
pub(crate) struct Accel {
    gpu: Gpu,
    backend: Box<dyn Backend>,
    pub entries: EntryTable,
    /// The last frame that had any work, and its command buffers, until the next frame begins.
    last: Option<Arc<InFlight>>,
    pending: Weak<Pending>,
    finished_frame: Arc<AtomicU64>,
    /// False once a frame has failed part of the way through.
    is_intact: bool,
}

impl Accel {
    /// With `checks_input`, the shared buffers are the host's, and may hold anything.
    pub fn new(gpu: &Gpu, builder: Builder, checks_input: bool) -> Result<Self> {
        let backend: Box<dyn Backend> = match builder {
            Builder::Native => Box::new(native::Native::new(gpu, checks_input)?),
            _ => Box::new(portable::Portable::new(gpu, checks_input)?),
        };
        Ok(Self {
            gpu: gpu.clone(),
            backend,
            entries: EntryTable::new(gpu)?,
            last: None,
            pending: Weak::new(),
            finished_frame: Arc::default(),
            is_intact: true,
        })
    }

    pub fn capabilities(&self) -> Capabilities {
        self.backend.capabilities()
    }

    pub fn sizes(&self) -> &dyn SizeQueries {
        &*self.backend
    }

    /// What rays traverse. `None` until a plan has been carried out.
    pub fn binding(&self) -> Option<Named<'_>> {
        self.backend.binding()
    }

    /// The last frame whose work the GPU is known to have finished.
    pub fn finished_frame(&self) -> u64 {
        self.finished_frame.load(Relaxed)
    }

    /// Lets wgpu notice what the GPU has finished, for hosts that neither submit nor poll.
    pub fn poll(&self) -> Result<()> {
        let status = self.gpu.device.poll(wgpu::PollType::Poll);
        status.map(drop).map_err(|error| Error::Gpu(error.to_string()))
    }

    /// Makes sure that the last frame's work has been submitted, which every plan takes for granted.
    pub fn settle(&mut self) -> Result<()> {
        if self.pending.upgrade().is_some_and(|pending| pending.is_held()) {
            return Err(Error::BuildsHeld);
        }
        let dropped = self.last.take().filter(|last| last.was_dropped.load(Relaxed));
        if let Some(recording) = dropped.and_then(|last| last.recording().take()) {
            self.is_intact = false;
            let builds = self.encode(recording, self.gpu.encoder("rt upkeep, replayed"))?;
            self.gpu.checked(|| Ok(builds.submit([])))?;
            self.is_intact = true;
        }
        Ok(())
    }

    /// Carries out `plan`, after whatever `transfers` holds. Call it within [`Gpu::checked`].
    pub fn record(
        &mut self,
        plan: &FramePlan,
        scene: &dyn SceneData,
        transfers: &mut Transfers,
    ) -> Result<()> {
        self.is_intact = false;
        self.backend.record(Frame { plan, scene, entries: &mut self.entries, transfers })
    }

    /// Encodes all of `transfers`, and what has been recorded if its plan `has_work`.
    pub fn finish(
        &mut self,
        frame: u64,
        has_work: bool,
        transfers: &mut Transfers,
    ) -> Result<Builds> {
        if !has_work && transfers.is_empty() {
            self.is_intact = true;
            return Ok(Builds::none(&self.gpu.queue));
        }
        let encoder = self.gpu.encoder("rt upkeep");
        let recording = Recording {
            frame,
            transfers: transfers.take(&encoder),
            ..self.backend.take_recording()
        };
        let builds = self.encode(recording, encoder)?;
        self.is_intact = true;
        Ok(builds)
    }

    fn encode(&mut self, recording: Recording, encoder: wgpu::CommandEncoder) -> Result<Builds> {
        let (frame, finished_frame) = (recording.frame, self.finished_frame.clone());
        let last = &*self.last.insert(Arc::new(InFlight {
            recording: Mutex::new(Some(recording)),
            was_dropped: false.into(),
        }));
        let submissions = self.gpu.checked(|| {
            let encoders = self
                .backend
                .encode(last.recording().as_mut().expect("it was just put there"), encoder)?;
            let last = last.clone();
            on_outcome(&encoders.last, move |status| match status {
                SubmissionStatus::Finished => {
                    last.recording().take();
                    finished_frame.fetch_max(frame, Relaxed);
                }
                SubmissionStatus::Dropped => last.was_dropped.store(true, Relaxed),
            });
            Ok(encoders.finish())
        })?;
        let pending = Pending::new(&self.gpu, submissions);
        self.pending = Arc::downgrade(&pending);
        Ok(Builds::new(&self.gpu.queue, Some(pending)))
    }
}

impl Drop for Accel {
    /// Bind groups can outlive the scene, so what they reach is brought up to date and kept.
    fn drop(&mut self) {
        let closed = self.gpu.clone().checked(|| {
            if let Some(pending) = self.pending.upgrade() {
                pending.submit([]);
            }
            let is_intact = self.is_intact && self.settle().is_ok();
            let failed =
                self.last.as_ref().filter(|_| !is_intact).and_then(|last| last.recording().take());
            let closed = self.backend.close(is_intact, failed.as_ref());
            self.gpu.queue.on_submitted_work_done(move || drop(failed));
            closed
        });
        if let Err(error) = closed {
            log::debug!("a scene could not be closed: {error}");
        }
    }
}
