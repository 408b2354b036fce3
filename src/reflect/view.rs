//! What is kept for each view from one frame to the next.

use std::sync::{Arc, OnceLock};

use glam::{DVec3, UVec2, Vec3};

use super::{
    Fog, Settings, Timings, ViewInputs,
    cache_work::{CacheVisit, CacheWork},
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
    pub(super) cache_visit: Option<CacheVisit>,
}

/// What one frame of a view was rendered with.
#[derive(Clone, Copy, Debug)]
pub(super) struct ViewFrame {
    pub number: u32,
    /// Of the viewport.
    pub corner: [u32; 2],
    pub size: [u32; 2],
    pub camera: Camera,
    pub pre_exposure: f32,
    pub fog: Option<Fog>,
    /// What the host's positions are relative to.
    pub origin: DVec3,
    pub scene: SceneFrame,
    pub settings: Settings,
}

/// A frame, and what the GPU needs of it.
#[derive(Debug)]
pub(super) struct Rendering {
    pub frame: ViewFrame,
    /// Each frame has its own, so that a view can be rendered twice in one submission.
    pub uniforms: wgpu::Buffer,
    /// For a fog hook in the composite.
    pub scene_group: Option<wgpu::BindGroup>,
    status: Arc<OnceLock<SubmissionStatus>>,
}

/// What depends on the view's device and size.
#[derive(Debug)]
pub(super) struct ViewState {
    pub device: wgpu::Device,
    pub targets: Targets,
    /// The targets that hold the history, until a frame has been rendered into their successors.
    pub outgrown: Option<Targets>,
    /// That of the host's depth texture.
    host_size: UVec2,
    pub timer: Option<Timer>,
    pub last: Option<Rendering>,
}

impl View {
    /// A view with no history. It takes its size from the inputs that it is rendered with.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Default::default() }
    }

    /// The last rendering, as `Rgba16Float`: pre-exposed radiance, and in
    /// alpha how much of the host's environment specular it replaces. Fresnel and the BRDF
    /// integral are left to the host or the [`Composite`](super::Composite).
    ///
    /// `None` until a viewport that is not empty has been rendered. The texture is of that
    /// viewport's size, and is made anew when the host's textures are resized. If only the viewport
    /// changes, it is kept while that fits, and the image lies in its top left corner.
    pub fn output(&self) -> Option<&wgpu::TextureView> {
        Some(&self.state.as_ref()?.targets.image)
    }

    /// With [`Settings::diffuse`] on: the pre-exposed irradiance of each pixel's surface, as
    /// `Rgba16Float` of the output's size. It is all the light that hits get besides that of
    /// [`Light`](crate::Light)s, so a diffuse surface shows its albedo times this over π. Alpha is 0
    /// on the background, and 1 elsewhere.
    pub fn diffuse(&self) -> Option<&wgpu::TextureView> {
        self.state.as_ref()?.targets.irradiance.as_ref()
    }

    /// With [`Settings::hit_distance`] on: how far behind each pixel's surface its reflection lies,
    /// as `R32Float` of the output's size. It is 65,504 for the sky, and 0 where nothing reflects.
    ///
    /// With [`Settings::raw`] that is the length of the pixel's ray. Otherwise it is a coarse mean,
    /// which allows for the reflector's curvature and is meant for reprojection.
    pub fn hit_distance(&self) -> Option<&wgpu::TextureView> {
        self.state.as_ref()?.targets.hit_distance.as_ref()
    }

    /// The latest frame that the GPU has finished with [`Settings::timed`] on.
    pub fn timings(&self) -> Option<Timings> {
        self.state.as_ref()?.timer.as_ref()?.latest()
    }

    /// The GPU memory that this view holds.
    pub fn bytes(&self) -> u64 {
        self.state.as_ref().map_or(0, |state| state.targets.bytes())
    }

    pub(super) fn cache_work(&self, visit: CacheVisit, inputs: &ViewInputs) -> CacheWork {
        let has_history = self.state.as_ref().and_then(ViewState::submitted).is_some();
        visit.work(self.cache_visit.filter(|_| has_history && !inputs.camera_cut))
    }

    /// Fits the state to the device and the inputs. An empty viewport has none.
    pub(super) fn fit(&mut self, gpu: &Gpu, inputs: &ViewInputs) -> Result<Option<&mut ViewState>> {
        let [.., width, height] = inputs.rectangle();
        let size = UVec2::new(width, height);
        if size.min_element() == 0 {
            self.state = None;
            return Ok(None);
        }
        let has_sums = self.settings.is_reference();
        let most = if has_sums { gpu.max_buffer_bytes / SUM_BYTES } else { MAX_PIXELS };
        let pixels = |size: UVec2| size.as_u64vec2().element_product();
        check_limit("pixels along a view's side", size.max_element().into(), u16::MAX)?;
        check_limit("pixels in a view", pixels(size), most)?;

        self.state.take_if(|state| state.device != gpu.device);
        let host_size = UVec2::new(inputs.depth.texture().width(), inputs.depth.texture().height());
        let allocation = self.state.as_ref().map(|state| state.allocation(size, host_size));
        let allocation = allocation.filter(|&found| pixels(found) <= most).unwrap_or(size).into();
        let allocate = || gpu.checked(|| Ok(Targets::new(gpu, allocation, has_sums)));
        let state = match &mut self.state {
            Some(state) => state,
            vacant => vacant.insert(ViewState {
                device: gpu.device.clone(),
                targets: allocate()?,
                outgrown: None,
                host_size,
                timer: None,
                last: None,
            }),
        };
        if (state.targets.size, state.targets.sums.is_some()) != (allocation, has_sums) {
            let outgrown = std::mem::replace(&mut state.targets, allocate()?);
            state.outgrown.get_or_insert(outgrown);
        }
        state.host_size = host_size;
        state.targets.fit_outputs(gpu, &self.settings)?;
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
            && (self.size, self.fog, self.settings) == (last.size, last.fog, last.settings);
        !(last.settings.debug.shows_hits() || last.settings.raw)
            && last.settings.is_reference() == self.settings.is_reference()
            && (is_still || !self.settings.is_reference())
    }
}

impl ViewState {
    /// The size that the targets should have for a viewport.
    fn allocation(&self, size: UVec2, host_size: UVec2) -> UVec2 {
        let allocated = UVec2::from(self.targets.size);
        if host_size != self.host_size {
            size
        } else if size.cmple(allocated).all() {
            allocated
        } else {
            // The resolution is dynamic, and may well grow further.
            host_size.min(2 * size)
        }
    }

    /// The last frame, unless the host dropped its commands.
    fn submitted(&self) -> Option<&ViewFrame> {
        let is_kept = |last: &&Rendering| last.status.get() != Some(&SubmissionStatus::Dropped);
        self.last.as_ref().filter(is_kept).map(|last| &last.frame)
    }

    pub fn next_frame(
        &self,
        scene: &Scene,
        settings: Settings,
        inputs: &ViewInputs,
    ) -> Result<Rendering> {
        let [x, y, width, height] = inputs.rectangle();
        let frame = ViewFrame {
            number: self.last.as_ref().map_or(0, |last| last.frame.number.wrapping_add(1)),
            corner: [x, y],
            size: [width, height],
            camera: Camera::new(inputs, scene.origin().into())?,
            pre_exposure: inputs.pre_exposure,
            fog: inputs.fog,
            origin: scene.origin().into(),
            scene: scene.frame(),
            settings,
        };
        let previous =
            self.submitted().filter(|last| !inputs.camera_cut && last.scene.id == frame.scene.id);
        let has_lost_sums = settings.is_reference() && self.outgrown.is_some();
        let has_history = !has_lost_sums && previous.is_some_and(|last| frame.continues(last));
        let uniforms = ViewUniforms::new(inputs, &frame, previous, has_history);
        let uniforms = scene.gpu().uniform_buffer("rt view", &uniforms);
        Ok(Rendering { frame, uniforms, scene_group: None, status: Arc::default() })
    }

    /// Notes that `encoder` holds the passes of `rendering`.
    pub fn record(&mut self, rendering: Rendering, encoder: &wgpu::CommandEncoder) {
        let status = rendering.status.clone();
        on_outcome(encoder, move |outcome| _ = status.set(outcome));
        self.last = Some(rendering);
        self.outgrown = None;
    }
}
