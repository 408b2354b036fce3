//! What is kept for each view from one frame to the next.

use super::{
    Quality, Settings, Timings, ViewInputs,
    camera::Camera,
    targets::{SUM_BYTES, Targets},
    timer::Timer,
    uniforms::ViewUniforms,
};
use crate::{
    Result, Scene,
    accel::{Fate, Receipt},
    error::check_limit,
    gpu::Gpu,
    support::TIMESTAMPS,
};

/// One camera's output and history. Any number of views can share a scene.
///
/// Render a view at most once for each submission.
#[derive(Debug, Default)]
pub struct View {
    /// Free to change at any time.
    pub settings: Settings,
    pub(super) state: Option<ViewState>,
}

/// The circumstances of one rendering.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shot {
    pub number: u32,
    pub camera: Camera,
    pub pre_exposure: f32,
    scene: u64,
    pub scene_frame: u64,
    settings: Settings,
}

/// What depends on the view's size.
#[derive(Debug)]
pub(super) struct ViewState {
    pub targets: Targets,
    pub uniforms: wgpu::Buffer,
    pub timer: Option<Timer>,
    last: Option<(Shot, Receipt)>,
}

impl View {
    /// A view with no history. It takes its size from the inputs that it is rendered with.
    pub fn new(settings: Settings) -> Self {
        Self { settings, state: None }
    }

    /// The last rendering, as `Rgba16Float` of the viewport's size: pre-exposed radiance, and in
    /// alpha how much of the host's environment specular it replaces. Fresnel and the BRDF
    /// integral are left to the host or the [`Composite`](super::Composite).
    ///
    /// `None` until a viewport that is not empty has been rendered. A new size makes a new texture.
    pub fn output(&self) -> Option<&wgpu::TextureView> {
        Some(&self.state.as_ref()?.targets.image)
    }

    /// The latest frame that the GPU has finished with [`Settings::timed`] on.
    pub fn timings(&self) -> Option<Timings> {
        self.state.as_ref()?.timer.as_ref()?.latest()
    }

    /// The GPU memory that this view holds.
    pub fn bytes(&self) -> u64 {
        self.state.as_ref().map_or(0, |state| state.targets.bytes())
    }

    /// Fits the state to `inputs`, whose viewport must not be empty.
    pub(super) fn fit(&mut self, gpu: &Gpu, inputs: &ViewInputs) -> Result<&mut ViewState> {
        let [.., width, height] = inputs.rectangle();
        let (pixels, has_sums) =
            (u64::from(width) * u64::from(height), self.settings.quality == Quality::Reference);
        check_limit("pixels along a view's side", width.max(height).into(), u16::MAX)?;
        check_limit(
            "pixels in a view",
            pixels,
            if has_sums { gpu.max_buffer_bytes / SUM_BYTES } else { 1 << 26 },
        )?;
        let suits = |state: &ViewState| {
            state.targets.size == [width, height] && state.targets.sums.is_some() == has_sums
        };
        let state = match self.state.take().filter(suits) {
            Some(state) => state,
            None => gpu.checked(|| {
                let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
                let uniforms = gpu.buffer("rt view", size_of::<ViewUniforms>() as u64, usage);
                Ok(ViewState {
                    targets: Targets::new(gpu, [width, height], has_sums),
                    uniforms,
                    timer: None,
                    last: None,
                })
            })?,
        };
        let state = self.state.insert(state);
        let is_timed = self.settings.timed && gpu.features.contains(TIMESTAMPS);
        state.timer = is_timed.then(|| state.timer.take().unwrap_or_else(|| Timer::new(gpu)));
        Ok(state)
    }
}

impl ViewState {
    /// Moves on to a new frame, which `encoder` will hold.
    pub fn advance(
        &mut self,
        encoder: &wgpu::CommandEncoder,
        scene: &Scene,
        settings: Settings,
        inputs: &ViewInputs,
        camera: Camera,
    ) {
        let number = self.last.as_ref().map_or(0, |(shot, _)| shot.number.wrapping_add(1));
        let shot = Shot {
            number,
            camera,
            pre_exposure: inputs.pre_exposure,
            scene: scene.frame.scene,
            scene_frame: scene.frame.number,
            settings,
        };
        let continues = |(last, receipt): &&(Shot, Receipt)| {
            let is_still = camera.matches(&last.camera)
                && scene.frame.changed_in <= last.scene_frame
                && last.settings == settings;
            receipt.fate() != Fate::Dropped
                && last.scene == shot.scene
                && !inputs.camera_cut
                && !last.settings.debug.shows_hits()
                && (is_still || settings.quality != Quality::Reference)
        };
        let previous = self.last.as_ref().filter(continues).map(|(last, _)| last);
        let uniforms =
            ViewUniforms::new(inputs, &settings, &shot, previous, scene.frame.traced_origin);
        scene.gpu.queue.write_buffer(&self.uniforms, 0, bytemuck::bytes_of(&uniforms));
        self.targets.advance();
        self.last = Some((shot, Receipt::watch(encoder, ())));
    }
}
