//! Carries out frame plans, through one of the back ends behind [`Backend`].
//!
//! A frame's work is first recorded as data and then encoded, so that it can be encoded again if
//! the host drops its command buffers.

mod backend;
mod builds;
pub(crate) mod entry_table;
pub(crate) mod gather;
pub(crate) mod gpu_moves;
pub(crate) mod software;

// A browser has no acceleration structures, and no wgpu-hal.
cfg_select! {
    target_family = "wasm" => {
        mod native {
            mod handover;
        }
    }
    _ => {
        mod blases;
        mod driver;
        mod native;
        mod portable;
        mod tlas;
    }
}

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use backend::{Backend, Frame, Recording};
pub(crate) use backend::{Capacity, GeometryBuffers, MeshBuffers, SceneData};
pub use builds::{Builds, Submissions};
use builds::{InFlight, Pending, lock};
use entry_table::EntryTable;
pub use gpu_moves::{GpuTransforms, MatrixLayout};

use crate::{
    Builder, Compaction, Error, Result,
    gpu::{Gpu, Named, SubmissionStatus, Transfers, on_outcome},
    plan::{
        frame::FramePlan,
        inputs::{Capabilities, SizeQueries},
    },
};

#[derive(Clone, Copy, Debug)]
#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "some are for a driver's builders"))]
pub(crate) struct AccelSettings {
    pub builder: Builder,
    /// Whether the shared buffers are the host's, and may hold anything.
    pub checks_input: bool,
    pub memory_cap: Option<u64>,
    pub compaction: Compaction,
}

#[derive(Debug)]
pub(crate) struct Accel {
    gpu: Gpu,
    backend: Box<dyn Backend>,
    is_software: bool,
    pub entries: EntryTable,
    /// The last frame that had any work, until the next one begins.
    last: Option<Arc<Pending>>,
    finished_frame: Arc<AtomicU64>,
    /// False once a frame has failed part of the way through.
    is_intact: bool,
}

impl Accel {
    pub fn new(gpu: &Gpu, settings: AccelSettings) -> Result<Self> {
        let builder = settings.builder;
        let backend: Box<dyn Backend> = match builder {
            #[cfg(not(target_family = "wasm"))]
            Builder::Native => Box::new(native::Native::new(gpu, settings)?),
            #[cfg(not(target_family = "wasm"))]
            Builder::Portable => Box::new(portable::Portable::new(gpu, settings.checks_input)?),
            _ => Box::new(software::Software::new(gpu, settings.memory_cap)?),
        };
        Ok(Self {
            gpu: gpu.clone(),
            backend,
            is_software: builder == Builder::Software,
            entries: EntryTable::new(gpu)?,
            last: None,
            finished_frame: Arc::default(),
            is_intact: true,
        })
    }

    pub fn capabilities(&self) -> Capabilities {
        self.backend.capabilities()
    }

    pub fn capacity(&self) -> Capacity {
        let capacity = self.backend.capacity();
        Capacity { instances: capacity.instances.min(self.entries.limit()), ..capacity }
    }

    pub fn sizes(&self) -> &dyn SizeQueries {
        &*self.backend
    }

    /// What rays traverse. `None` until a plan has been carried out.
    pub fn binding(&self) -> Option<Named<'_>> {
        self.backend.binding()
    }

    /// That, if it is a buffer.
    pub fn buffer(&self) -> Option<wgpu::Buffer> {
        match self.binding()? {
            (_, wgpu::BindingResource::Buffer(binding)) => Some(binding.buffer.clone()),
            _ => None,
        }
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
        let Some(last) = self.last.clone() else { return Ok(()) };
        let state = last.state();
        if state.submissions.is_some() {
            return Err(Error::BuildsHeld);
        }
        self.is_intact = false;
        state.rejection.clone().map_or(Ok(()), Err)?;
        if let Some(frame) = state.frame.as_ref().filter(|frame| frame.was_dropped.load(Relaxed)) {
            let recording = std::mem::take(&mut *lock(&frame.recording));
            self.encode(recording, self.gpu.encoder("rt upkeep, replayed"))?.submit([]);
            return self.settle();
        }
        (self.last, self.is_intact) = (None, true);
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
        let mut recording = self.backend.take_recording();
        (recording.frame, recording.transfers) = (frame, transfers.take(&encoder));
        let builds = self.encode(recording, encoder)?;
        self.is_intact = true;
        Ok(builds)
    }

    fn encode(&mut self, recording: Recording, encoder: wgpu::CommandEncoder) -> Result<Builds> {
        let (number, finished_frame) = (recording.frame, self.finished_frame.clone());
        let frame =
            Arc::new(InFlight { recording: Mutex::new(recording), was_dropped: false.into() });
        let pending = self.last.insert(Pending::new(&self.gpu, frame.clone(), self.is_software));
        let submissions = self.gpu.checked(|| {
            let encoders = self.backend.encode(&mut lock(&frame.recording), encoder)?;
            on_outcome(&encoders.last, move |status| {
                frame.was_dropped.store(status == SubmissionStatus::Dropped, Relaxed);
                drop(frame);
                if status == SubmissionStatus::Finished {
                    finished_frame.fetch_max(number, Relaxed);
                }
            });
            Ok(encoders.finish())
        })?;
        pending.state().submissions = Some(submissions);
        Ok(Builds::new(&self.gpu.queue, Some(pending.clone())))
    }
}

impl Drop for Accel {
    /// Bind groups can outlive the scene, so what they reach is brought up to date and kept.
    fn drop(&mut self) {
        self.last.iter().for_each(|last| _ = last.submit());
        let is_intact = self.is_intact && self.settle().is_ok();
        let failed = self.last.as_ref().and_then(|last| last.state().frame.take());
        let closed = self.gpu.checked(|| {
            let recording = failed.as_ref().map(|frame| lock(&frame.recording));
            self.backend.close(is_intact, recording.as_deref())
        });
        if let Err(error) = closed {
            log::debug!("a scene could not be closed: {error}");
        }
        self.gpu.queue.on_submitted_work_done(move || drop(failed));
    }
}
