//! The compiled passes, and the order in which a frame runs them.

use wgpu::{BindGroup, CommandEncoder};

use super::{
    Compiler, Settings, View, ViewInputs,
    cache_work::{CacheVisit, CacheWork},
    launcher::Launcher,
    passes::{
        Accumulate, Average, Classify, Diffuse, Filter, HitDistance, Linkers, MatchSamples, Pass,
        PassCompiler, PassContext, Raw, Trace, TraceCells, UpdateCache,
    },
    shared_bindings::{SharedBindings, depth_aspect},
};
use crate::{
    Hooks, Result, Scene,
    error::ensure,
    gpu::{Command, SharedGroups},
    lighting::cache::Cache,
    scene::ShaderOptions,
};

/// Updates of the cache on the frame of a camera cut. Each adds a bounce.
const WARM_UP_UPDATES: usize = 3;

/// The reflection passes, compiled for one kind of scene. One serves any number of views.
#[derive(Debug)]
pub struct Reflections {
    options: ShaderOptions,
    pub(super) has_fog_hook: bool,
    pub(super) compiler: PassCompiler,
    pub(super) shared: SharedBindings,
    pub(super) brdf_table: wgpu::TextureView,
    classify: Classify,
    trace: Trace,
    accumulate: Accumulate,
    filter: Filter,
    average: Average,
    raw: Raw,
    hit_distance: HitDistance,
    match_samples: MatchSamples,
    diffuse: Diffuse,
    /// For traced light.
    update_cache: Option<UpdateCache>,
}

impl Compiler {
    /// As [`Reflections::with_hooks`].
    pub fn reflections(&self, hooks: &Hooks) -> Result<Reflections> {
        let (gpu, options) = (&self.gpu, self.options);
        let compiler = PassCompiler {
            gpu: gpu.clone(),
            linkers: Linkers::new(&options, hooks)?,
            launcher: Launcher::new(options.tracer),
            scene_layout: self.scene_layout.clone(),
            hook_layout: hooks.layout.cloned(),
        };
        gpu.checked(|| {
            Ok(Reflections {
                options,
                has_fog_hook: hooks.fog.is_some(),
                shared: SharedBindings::new(gpu, hooks.layout),
                brdf_table: self.brdf_table.clone(),
                trace: Trace::new(&compiler)?,
                classify: Classify::new(&compiler)?,
                accumulate: Accumulate::new(&compiler)?,
                filter: Filter::new(&compiler)?,
                average: Average::new(&compiler)?,
                raw: Raw::new(&compiler)?,
                hit_distance: HitDistance::new(&compiler)?,
                match_samples: MatchSamples::new(&compiler)?,
                diffuse: Diffuse::new(&compiler)?,
                update_cache: options
                    .traces_indirect(hooks)
                    .then(|| UpdateCache::new(&compiler))
                    .transpose()?,
                compiler,
            })
        })
    }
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
        Compiler::new(scene).reflections(hooks)
    }

    /// Compiles what would wait for its first use: [`Quality::Reference`](super::Quality::Reference),
    /// the debug views of hits, and [`Reflections::update_light`]. Frames can go on meanwhile.
    pub fn compile_variants(&self) -> Result<()> {
        self.compiler.gpu.checked(|| {
            self.trace.compile_variants();
            self.update_cache.iter().try_for_each(|update| update.trace(&self.compiler).map(drop))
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
        let (scene_group, hook_group) = self.groups(encoder, scene, inputs.hook_bindings)?;
        settings.check()?;
        inputs.check()?;
        let cache = scene.cache().filter(|_| self.update_cache.is_some());
        let visit = |cache: &Cache| CacheVisit::new(scene.frame(), cache);
        let work = cache.map_or(CacheWork::None, |cache| view.cache_work(visit(cache), inputs));
        let Some(state) = view.fit(gpu, inputs)? else { return Ok(()) };

        let trace_cells = TraceCells(&self.trace);
        let passes = self.passes(&settings, inputs, work, &trace_cells);
        let (frame, commands) = gpu.checked(|| {
            let mut frame = state.next_frame(scene, settings, inputs)?;
            frame.scene_group = self.has_fog_hook.then(|| scene_group.clone());
            let (depth, targets) = (depth_aspect(inputs.depth), &state.targets);
            let inputs = ViewInputs { depth: &depth, ..*inputs };
            let shared = self.shared.resources(&inputs, &frame.uniforms, targets, &frame.frame);
            let context = PassContext {
                gpu,
                frame: &frame.frame,
                targets,
                previous_targets: state.outgrown.as_ref().unwrap_or(targets),
                shared,
                cache,
                scene_group,
                hook_group,
            };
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
        cache.filter(|_| work != CacheWork::None).inspect(|cache| cache.count_update());
        view.cache_visit = cache.map(visit);
        Ok(())
    }

    /// Records one update of the traced indirect light, for a host that calls `rt_radiance` and
    /// renders no view. [`Reflections::render`] does it otherwise. The light is finest near the
    /// scene's [viewer](Scene::set_viewer).
    pub fn update_light(
        &self,
        encoder: &mut CommandEncoder,
        scene: &Scene,
        hook_bindings: Option<&BindGroup>,
    ) -> Result<()> {
        let (scene_group, host) = self.groups(encoder, scene, hook_bindings)?;
        let Some((update, cache)) = self.update_cache.as_ref().zip(scene.cache()) else {
            return Ok(());
        };
        let (viewer, shared) =
            (scene.frame().viewer, SharedGroups { scene: Some(scene_group), host });
        let commands =
            self.compiler.gpu.checked(|| update.alone(&self.compiler, viewer, &shared))?;
        Command::encode_all(&commands, "cache", encoder);
        cache.count_update();
        Ok(())
    }

    /// The scene's bind group and the hooks', if they suit these passes.
    fn groups<'a>(
        &self,
        encoder: &CommandEncoder,
        scene: &'a Scene,
        hook_bindings: Option<&'a BindGroup>,
    ) -> Result<(&'a BindGroup, Option<&'a BindGroup>)> {
        ensure!(
            scene.shader_options() == self.options
                && scene.gpu().device == self.compiler.gpu.device,
            "these `Reflections` were compiled for a scene with another device or descriptor"
        );
        Ok((scene.bind_group(encoder)?, self.shared.hook_group(hook_bindings)?))
    }

    fn passes<'a>(
        &'a self,
        settings: &Settings,
        inputs: &ViewInputs,
        work: CacheWork,
        trace_cells: &'a TraceCells,
    ) -> Vec<&'a dyn Pass> {
        let diffuse = settings.diffuse.then_some(&self.diffuse as &dyn Pass);
        let mut passes: Vec<&dyn Pass> = vec![&self.classify];
        match self.update_cache.as_ref().filter(|_| work != CacheWork::None) {
            Some(UpdateCache { schedule, resolve, .. }) => {
                if work == CacheWork::WarmUp {
                    // These only ask for the cells that they will read when they run again.
                    passes.push(&self.trace);
                    passes.extend(diffuse);
                    passes.extend(
                        [schedule as &dyn Pass, trace_cells, resolve].repeat(WARM_UP_UPDATES),
                    );
                }
                passes.extend([schedule as &dyn Pass, &self.trace, resolve]);
            }
            None => passes.push(&self.trace),
        }
        if settings.raw {
            passes.push(&self.raw);
        } else if settings.is_reference() {
            passes.push(&self.average);
        } else {
            passes.extend([&self.accumulate as &dyn Pass, &self.filter]);
        }
        if settings.hit_distance {
            passes.push(&self.hit_distance);
        }
        if inputs.depth.texture().sample_count() > 1 {
            passes.push(&self.match_samples);
        }
        passes.extend(diffuse);
        passes
    }
}
