//! The compiled passes, and the order in which a frame runs them.

use wgpu::CommandEncoder;

use super::{
    Quality, View, ViewInputs,
    launcher::Launcher,
    passes::{
        self, Accumulate, Average, Classify, Filter, MatchSamples, Pass, PassCompiler, PassContext,
        Trace,
    },
    shared_bindings::{SharedBindings, depth_aspect},
};
use crate::{Hooks, Result, Scene, error::ensure, gpu::Command, scene::ShaderOptions};

/// The reflection passes, compiled for one kind of scene. One serves any number of views.
#[derive(Debug)]
pub struct Reflections {
    options: ShaderOptions,
    pub(super) compiler: PassCompiler,
    pub(super) shared: SharedBindings,
    pub(super) brdf_table: wgpu::TextureView,
    classify: Classify,
    trace: Trace,
    accumulate: Accumulate,
    filter: Filter,
    average: Average,
    match_samples: MatchSamples,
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
        let (gpu, options) = (scene.gpu(), scene.shader_options());
        let [tracing, screen_space] = passes::linkers(&options, hooks)?;
        let compiler = PassCompiler {
            gpu: gpu.clone(),
            tracing,
            screen_space,
            launcher: Launcher::new(options.tracer),
            scene_layout: scene.bind_group_layout().clone(),
            hook_layout: hooks.layout.cloned(),
        };
        gpu.checked(|| {
            Ok(Self {
                options,
                shared: SharedBindings::new(gpu, hooks.layout),
                brdf_table: scene.brdf_table().clone(),
                trace: Trace::new(&compiler)?,
                classify: Classify::new(&compiler)?,
                accumulate: Accumulate::new(&compiler)?,
                filter: Filter::new(&compiler)?,
                average: Average::new(&compiler)?,
                match_samples: MatchSamples::new(&compiler)?,
                compiler,
            })
        })
    }

    /// The assembled source of the trace pass, which ends with the hooks.
    pub fn wgsl(&self) -> &str {
        &self.trace.wgsl
    }

    /// Records the passes that fill [`View::output`]. Call it after [`Scene::prepare`], and after
    /// the host has drawn the inputs. An empty viewport records nothing, and nor does an error.
    pub fn render(
        &self,
        encoder: &mut CommandEncoder,
        scene: &Scene,
        view: &mut View,
        inputs: &ViewInputs,
    ) -> Result<()> {
        let (gpu, settings) = (&self.compiler.gpu, view.settings);
        ensure!(
            scene.shader_options() == self.options && scene.gpu().device == gpu.device,
            "these `Reflections` were compiled for a scene with another device or descriptor"
        );
        let (scene_group, hook_group) =
            (scene.bind_group(encoder)?, self.shared.hook_group(inputs)?);
        settings.check()?;
        inputs.check()?;
        let Some(state) = view.fit(gpu, inputs)? else { return Ok(()) };

        let passes = self.passes(settings.quality, inputs);
        let (frame, commands) = gpu.checked(|| {
            let frame = state.next_frame(scene, settings, inputs)?;
            let (depth, targets) = (depth_aspect(inputs.depth), &state.targets);
            let inputs = ViewInputs { depth: &depth, ..*inputs };
            let shared = self.shared.resources(&inputs, &frame.uniforms, targets, &frame.frame);
            let context =
                PassContext { gpu, frame: &frame.frame, targets, shared, scene_group, hook_group };
            let commands: Vec<_> = passes.iter().map(|pass| pass.commands(&context)).collect();
            Ok((frame, commands))
        })?;

        let mut timing = state.timer.as_ref().map(|timer| timer.start(encoder));
        for (pass, commands) in passes.iter().zip(&commands) {
            Command::encode_all(commands, pass.name(), encoder);
            timing.iter_mut().for_each(|timing| timing.lap(encoder, pass.name()));
        }
        timing.into_iter().for_each(|timing| timing.finish(gpu, encoder));
        state.record(frame, encoder);
        Ok(())
    }

    fn passes(&self, quality: Quality, inputs: &ViewInputs) -> Vec<&dyn Pass> {
        let mut passes: Vec<&dyn Pass> = match quality {
            Quality::Reference => vec![&self.classify, &self.trace, &self.average],
            _ => vec![&self.classify, &self.trace, &self.accumulate, &self.filter],
        };
        if inputs.depth.texture().sample_count() > 1 {
            passes.push(&self.match_samples);
        }
        passes
    }
}
