//! The pipelines, and the order in which a frame runs them.

use std::sync::OnceLock;

use wgpu::{BindGroupLayout, CommandEncoder, ShaderStages};

use super::{
    DebugView, NormalEncoding, View, ViewInputs,
    binder::InputBinder,
    camera::Camera,
    launch::{Launcher, Rays},
    targets::{self, Target, Target::*},
    view::ViewState,
};
use crate::{
    Hooks, Result, Scene,
    error::ensure,
    gpu::{Gpu, Wgsl, shader},
    scene::{ShaderOptions, forward},
};

/// The side of the filters' workgroups is `GROUP_SIDE`, and of the other passes' `TILE`.
const TILE: u32 = 16;
const GROUP_SIDE: u32 = 8;
const TRACE_TARGETS: &[Target] = &[Guide, Image, State, Queue, SamplesOut];

/// A compute pass over the view.
#[derive(Debug)]
struct Pass {
    name: &'static str,
    pipeline: wgpu::ComputePipeline,
    layout: BindGroupLayout,
    targets: &'static [Target],
}

/// The reflection passes, compiled for one kind of scene. One serves any number of views.
#[derive(Debug)]
pub struct Reflections {
    pub(super) gpu: Gpu,
    options: ShaderOptions,
    wgsl: String,
    pub(super) module: wgpu::ShaderModule,
    pub(super) inputs: InputBinder,
    scene_layout: BindGroupLayout,
    trace_layout: BindGroupLayout,
    trace_module: wgpu::ShaderModule,
    trace: Launcher,
    /// Compiled when a debug view first needs it.
    trace_hits: OnceLock<Launcher>,
    classify: Pass,
    close_queue: Pass,
    accumulate: Pass,
    filters: [Pass; 2],
    average: Pass,
    match_samples: Pass,
}

pub(super) fn source(options: &ShaderOptions, hooks: &Hooks) -> Result<Wgsl> {
    let mut wgsl = options.tracing_source(0, hooks)?;
    wgsl.constants(&[
        ("RT_TILE_SIDE", TILE),
        ("RT_GROUP_SIDE", GROUP_SIDE),
        ("RT_BIASED_XYZ", NormalEncoding::BiasedXyz as u32),
        ("RT_OCTAHEDRAL", NormalEncoding::Octahedral as u32),
        ("RT_BIASED_OCTAHEDRAL", NormalEncoding::BiasedOctahedral as u32),
        ("RT_DEBUG_HIT_DISTANCE", DebugView::HitDistance as u32),
        ("RT_DEBUG_NORMALS", DebugView::Normals as u32),
        ("RT_DEBUG_RAY_RATE", DebugView::RayRate as u32),
        ("RT_DEBUG_HISTORY", DebugView::History as u32),
    ]);
    wgsl.add(shader!("reflect/view"))
        .add(shader!("reflect/inputs"))
        .add(shader!("reflect/targets"));
    wgsl.add(shader!("reflect/lobe"))
        .add(shader!("reflect/classify"))
        .add(shader!("reflect/trace"));
    wgsl.add(shader!("reflect/reproject"))
        .add(shader!("reflect/accumulate"))
        .add(shader!("reflect/filter"));
    wgsl.add(shader!("reflect/average"))
        .add(shader!("reflect/edges"))
        .add(shader!("reflect/composite"));
    Launcher::add_source(&mut wgsl, options.tracer);
    forward(&mut wgsl, "pixel", "(pixel: vec2i) -> RtPixel", hooks.pixel, "rt_preset_pixel")?;
    Ok(wgsl)
}

impl Reflections {
    /// Compiles the passes for `scene`, and for any other that was made with the same descriptor.
    pub fn new(scene: &Scene) -> Result<Self> {
        Self::with_hooks(scene, &Hooks::default())
    }

    /// As [`Reflections::new`], with the host's own WGSL.
    ///
    /// # Errors
    /// [`Error::Shader`](crate::Error::Shader) for a mistake in it, and
    /// [`Error::Invalid`](crate::Error::Invalid) if it does not match its layout.
    pub fn with_hooks(scene: &Scene, hooks: &Hooks) -> Result<Self> {
        let (gpu, options) = (&scene.gpu, scene.shader_options());
        let wgsl = source(&options, hooks)?;
        gpu.checked(|| {
            let parsed = wgsl.parse()?;
            let module = gpu.shader_module("rt passes", Launcher::remove_from(parsed.clone()));
            let trace_module = gpu.shader_module("rt trace", parsed);
            let inputs = InputBinder::new(scene, hooks.layout);
            let pass = |name, targets| {
                let layout = targets::layout(gpu, name, ShaderStages::COMPUTE, targets);
                let pipeline =
                    gpu.compute_pipeline(&module, name, &inputs.layouts(None, &layout), &[]);
                Pass { name, pipeline, layout, targets }
            };
            let scene_layout = scene.bind_group_layout().clone();
            let trace_layout = targets::layout(
                gpu,
                "rt trace",
                scene.shader_stages() - ShaderStages::FRAGMENT,
                TRACE_TARGETS,
            );
            Ok(Self {
                gpu: gpu.clone(),
                options,
                wgsl: wgsl.text(),
                trace: Launcher::new(
                    gpu,
                    options.tracer,
                    &trace_module,
                    &inputs.layouts(Some(&scene_layout), &trace_layout),
                    &[],
                ),
                trace_hits: OnceLock::new(),
                classify: pass("rt_classify", &[GuideOut, ImageOut, StateOut, QueueOut]),
                close_queue: pass("rt_close_queue", &[QueueOut]),
                accumulate: pass(
                    "rt_accumulate",
                    &[Guide, PreviousGuide, Samples, History, PreviousState, ImageOut, StateOut],
                ),
                filters: [
                    pass("rt_filter_along", &[Guide, Image, HistoryOut, SamplesOut]),
                    pass("rt_filter_across", &[Guide, Samples, History, State, ImageOut]),
                ],
                average: pass("rt_average", &[Guide, Samples, Sums, ImageOut]),
                match_samples: pass("rt_match_samples", &[SamplesOut]),
                scene_layout,
                trace_layout,
                trace_module,
                module,
                inputs,
            })
        })
    }

    /// The assembled source of every pass, hooks included.
    pub fn wgsl(&self) -> &str {
        &self.wgsl
    }

    /// Records the passes that fill [`View::output`]. Call it after [`Scene::prepare`], and after
    /// the host has drawn the inputs. An empty viewport records nothing.
    pub fn render(
        &self,
        encoder: &mut CommandEncoder,
        scene: &Scene,
        view: &mut View,
        inputs: &ViewInputs,
    ) -> Result<()> {
        let (gpu, settings) = (&self.gpu, view.settings);
        let is_ours = scene.shader_options() == self.options && scene.gpu.device == gpu.device;
        ensure!(
            is_ours,
            "these `Reflections` were compiled for a scene with another device or descriptor"
        );
        let scene_group = scene.bind_group(encoder)?;
        settings.check()?;
        inputs.check()?;
        let [.., width, height] = inputs.rectangle();
        if width == 0 || height == 0 {
            view.state = None;
            return Ok(());
        }
        let camera = Camera::new(inputs, scene.origin().into())?;
        let state = view.fit(gpu, inputs)?;
        let (view_group, hook_group) = self.inputs.groups(gpu, state, inputs, true)?;
        let trace = match settings.debug.shows_hits() {
            true => self.trace_hits.get_or_init(|| {
                let layouts = self.inputs.layouts(Some(&self.scene_layout), &self.trace_layout);
                Launcher::new(
                    gpu,
                    self.options.tracer,
                    &self.trace_module,
                    &layouts,
                    &[("rt_shows_hits", 1.0)],
                )
            }),
            false => &self.trace,
        };
        state.advance(encoder, scene, settings, inputs, camera);

        let ViewState { targets, timer, .. } = &*state;
        let mark = |encoder: &mut _, pass| timer.iter().for_each(|timer| timer.mark(encoder, pass));
        let run = |encoder: &mut CommandEncoder,
                   Pass { name, pipeline, layout, targets: used }: &Pass,
                   side: u32| {
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: Some(name),
                timestamp_writes: None,
            });
            pass.set_pipeline(pipeline);
            pass.set_bind_group(1, &view_group, &[]);
            pass.set_bind_group(2, &targets.group(gpu, layout, used), &[]);
            pass.set_bind_group(3, hook_group, &[]);
            pass.dispatch_workgroups(width.div_ceil(side), height.div_ceil(side), 1);
        };
        mark(encoder, 0);
        encoder.clear_buffer(&targets.queue, 0, None);
        run(encoder, &self.classify, TILE);
        run(encoder, &self.close_queue, u32::MAX);
        mark(encoder, 1);
        let trace_group = targets.group(gpu, &self.trace_layout, TRACE_TARGETS);
        trace.launch(
            encoder,
            &[Some(scene_group), Some(&view_group), Some(&trace_group), hook_group],
            Rays::Indirect(&targets.queue),
        );
        mark(encoder, 2);
        let (temporal, spatial) = if targets.sums.is_some() {
            (&self.average, &[][..])
        } else {
            (&self.accumulate, &self.filters[..])
        };
        run(encoder, temporal, TILE);
        mark(encoder, 3);
        spatial.iter().for_each(|pass| run(encoder, pass, GROUP_SIDE));
        if inputs.depth.texture().sample_count() > 1 {
            run(encoder, &self.match_samples, GROUP_SIDE);
        }
        timer.iter().for_each(|timer| timer.finish(gpu, encoder));
        Ok(())
    }
}
