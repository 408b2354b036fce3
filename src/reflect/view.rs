//! What is kept for each view from one frame to the next.

use std::sync::{Arc, OnceLock};

use glam::Vec3;

use super::{
    Quality, Settings, Timings, ViewInputs,
    camera::Camera,
    targets::{SUM_BYTES, Targets},
    timer::Timer,
    uniforms::ViewUniforms,
};
use crate::{
    Result, Scene,
    error::check_limit,
    gpu::{Gpu, SubmissionStatus, on_outcome},
    scene::SceneFrame,
    support::TIMESTAMPS,
};

/// The most pixels in a view: what one launch can hold beside the cache's rays.
const MAX_PIXELS: u64 = 1 << 26;
/// The cache's cells that fill a view when they are at their largest. More would share its rays
/// too thinly.
const CELLS_IN_VIEW: f32 = 7000.0;
/// Smaller cells would lie between pixels, where nothing asks for them.
const MIN_CELL_PIXELS: f32 = 2.0;

/// One camera's output and history. Any number of views can share a scene.
#[derive(Debug, Default)]
pub struct View {
    /// Free to change at any time.
    pub settings: Settings,
    pub(super) state: Option<ViewState>,
    /// The scene that it last rendered, and the updates that its cache had had by then.
    pub(super) cache_updates: Option<(u64, u64)>,
}

/// What one frame of a view was rendered with.
#[derive(Clone, Copy, Debug)]
pub(super) struct ViewFrame {
    pub number: u32,
    pub size: [u32; 2],
    pub camera: Camera,
    pub pre_exposure: f32,
    pub scene: SceneFrame,
    pub settings: Settings,
}

/// A frame, and what the GPU needs of it.
#[derive(Debug)]
pub(super) struct Rendering {
    pub frame: ViewFrame,
    /// Each frame has its own, so that a view can be rendered twice in one submission.
    pub uniforms: wgpu::Buffer,
    status: Arc<OnceLock<SubmissionStatus>>,
}

/// What depends on the view's device and size.
#[derive(Debug)]
pub(super) struct ViewState {
    pub device: wgpu::Device,
    pub targets: Targets,
    pub timer: Option<Timer>,
    pub last: Option<Rendering>,
}

impl View {
    /// A view with no history. It takes its size from the inputs that it is rendered with.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Default::default() }
    }

    /// The last rendering, as `Rgba16Float` of the viewport's size: pre-exposed radiance, and in
    /// alpha how much of the host's environment specular it replaces. Fresnel and the BRDF
    /// integral are left to the host or the [`Composite`](super::Composite).
    ///
    /// `None` until a viewport that is not empty has been rendered. A new size makes a new texture.
    pub fn output(&self) -> Option<&wgpu::TextureView> {
        Some(&self.state.as_ref()?.targets.image)
    }

    /// With [`Settings::diffuse`] on: the pre-exposed irradiance of each pixel's surface, as
    /// `Rgba16Float` of the viewport's size. It is all the light that hits get besides that of
    /// [`Light`](crate::Light)s, so a diffuse surface shows its albedo times this over π. Alpha is 0
    /// on the background, and 1 elsewhere.
    pub fn diffuse(&self) -> Option<&wgpu::TextureView> {
        self.state.as_ref()?.targets.irradiance.as_ref()
    }

    /// The latest frame that the GPU has finished with [`Settings::timed`] on.
    pub fn timings(&self) -> Option<Timings> {
        self.state.as_ref()?.timer.as_ref()?.latest()
    }

    /// The GPU memory that this view holds.
    pub fn bytes(&self) -> u64 {
        self.state.as_ref().map_or(0, |state| state.targets.bytes())
    }

    /// Fits the state to the device and the inputs. An empty viewport has none.
    pub(super) fn fit(&mut self, gpu: &Gpu, inputs: &ViewInputs) -> Result<Option<&mut ViewState>> {
        let [.., width, height] = inputs.rectangle();
        let pixels = u64::from(width) * u64::from(height);
        if pixels == 0 {
            self.state = None;
            return Ok(None);
        }
        let has_sums = self.settings.quality == Quality::Reference;
        let most = if has_sums { gpu.max_buffer_bytes / SUM_BYTES } else { MAX_PIXELS };
        check_limit("pixels along a view's side", width.max(height).into(), u16::MAX)?;
        check_limit("pixels in a view", pixels, most)?;
        let suits = |ViewState { device, targets, .. }: &ViewState| {
            *device == gpu.device
                && targets.size == [width, height]
                && targets.sums.is_some() == has_sums
        };
        let state = match self.state.take().filter(suits) {
            Some(state) => state,
            None => {
                let targets = gpu.checked(|| Ok(Targets::new(gpu, [width, height], has_sums)))?;
                ViewState { device: gpu.device.clone(), targets, timer: None, last: None }
            }
        };
        let state = self.state.insert(state);
        if !self.settings.diffuse {
            state.targets.irradiance = None;
        } else if state.targets.irradiance.is_none() {
            state.targets.add_irradiance(gpu)?;
        }
        let is_timed = self.settings.timed && gpu.features.contains(TIMESTAMPS);
        state.timer = is_timed.then(|| state.timer.take().unwrap_or_else(|| Timer::new(gpu)));
        Ok(Some(state))
    }
}

impl ViewFrame {
    /// In the TLAS's space.
    pub fn traced_camera(&self) -> Vec3 {
        (self.camera.position - self.scene.traced_origin).as_vec3()
    }

    /// The most pixels across a fine cell of the cache. Their number does not grow with the view's.
    pub fn cell_pixels(&self) -> f32 {
        (self.size[0] as f32 * self.size[1] as f32 / CELLS_IN_VIEW).sqrt().max(MIN_CELL_PIXELS)
    }

    /// Whether this frame can use the history that `last` left.
    fn continues(&self, last: &Self) -> bool {
        let is_still = self.camera.matches(&last.camera)
            && self.scene.changed_in <= last.scene.number
            && self.settings == last.settings;
        last.scene.id == self.scene.id
            && !last.settings.debug.shows_hits()
            && (is_still || self.settings.quality != Quality::Reference)
    }
}

impl ViewState {
    pub fn next_frame(
        &self,
        scene: &Scene,
        settings: Settings,
        inputs: &ViewInputs,
    ) -> Result<Rendering> {
        let frame = ViewFrame {
            number: self.last.as_ref().map_or(0, |last| last.frame.number.wrapping_add(1)),
            size: self.targets.size,
            camera: Camera::new(inputs, scene.origin().into())?,
            pre_exposure: inputs.pre_exposure,
            scene: scene.frame(),
            settings,
        };
        let previous = (self.last.as_ref())
            .filter(|last| last.status.get() != Some(&SubmissionStatus::Dropped))
            .map(|last| &last.frame)
            .filter(|last| !inputs.camera_cut && frame.continues(last));
        let uniforms =
            scene.gpu().uniform_buffer("rt view", &ViewUniforms::new(inputs, &frame, previous));
        Ok(Rendering { frame, uniforms, status: Arc::default() })
    }

    /// Notes that `encoder` holds the passes of `rendering`.
    pub fn record(&mut self, rendering: Rendering, encoder: &wgpu::CommandEncoder) {
        let status = rendering.status.clone();
        on_outcome(encoder, move |outcome| _ = status.set(outcome));
        self.last = Some(rendering);
    }
}
