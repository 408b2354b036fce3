//! The compiled passes, and the order in which a frame runs them.

use wgpu::{BindGroup, CommandEncoder};

use super::{
    Quality, Settings, View, ViewInputs,
    launcher::Launcher,
    passes::{
        self, Accumulate, Average, Classify, Diffuse, Filter, MatchSamples, Pass, PassCompiler,
        PassContext, Trace, TraceCells, UpdateCache,
    },
    shared_bindings::{SharedBindings, depth_aspect},
};
use crate::{
    Hooks, Result, Scene,
    error::ensure,
    gpu::{Command, SharedGroups},
    scene::ShaderOptions,
};

/// Updates of the cache on the frame of a camera cut. Each adds a bounce.
const WARM_UP_UPDATES: usize = 3;

/// What a frame does for the cache of indirect light.
#[derive(Clone, Copy, PartialEq)]
enum CacheWork {
    /// Another view has updated it since this one last rendered.
    None,
    Update,
    /// The view's cells have yet to be asked for, let alone lit.
    WarmUp,
}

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
    diffuse: Diffuse,
    /// For traced light.
    update_cache: Option<UpdateCache>,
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
                diffuse: Diffuse::new(&compiler)?,
                update_cache: options
                    .traces_indirect(hooks)
                    .then(|| UpdateCache::new(&compiler))
                    .transpose()?,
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
        let (scene_group, hook_group) = self.groups(encoder, scene, inputs.hook_bindings)?;
        settings.check()?;
        inputs.check()?;
        let cache = scene.cache().filter(|_| self.update_cache.is_some());
        let cache_updates = || cache.map(|cache| (scene.frame().id, cache.updates()));
        let work = match (view.cache_updates, cache_updates()) {
            (Some(then), Some(now)) if then.0 == now.0 && !inputs.camera_cut => {
                if then == now {
                    CacheWork::Update
                } else {
                    CacheWork::None
                }
            }
            _ => CacheWork::WarmUp,
        };
        let Some(state) = view.fit(gpu, inputs)? else { return Ok(()) };

        let trace_cells = TraceCells(&self.trace);
        let passes = self.passes(&settings, inputs, work, &trace_cells);
        let (frame, commands) = gpu.checked(|| {
            let frame = state.next_frame(scene, settings, inputs)?;
            let (depth, targets) = (depth_aspect(inputs.depth), &state.targets);
            let inputs = ViewInputs { depth: &depth, ..*inputs };
            let shared = self.shared.resources(&inputs, &frame.uniforms, targets, &frame.frame);
            let context = PassContext {
                gpu,
                frame: &frame.frame,
                targets,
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
        if let (Some(cache), Ok(_)) = (cache, std::env::var("DBG")) {
            let n = 16 + 64 * 229376u64;
            let b = gpu.buffer(
                "d",
                n + 16 * 229376,
                wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            );
            encoder.copy_buffer_to_buffer(&cache.state, 0, &b, 0, n);
            encoder.copy_buffer_to_buffer(&cache.cells, 16 + 24 * 229376, &b, n, 16 * 229376);
            encoder.map_buffer_on_submit(&b.clone(), wgpu::MapMode::Read, .., move |_| { let w: Vec<u32> = bytemuck::pod_collect_to_vec(&b.get_mapped_range(..).unwrap()); let mut c = [[0f32; 3]; 2]; for s in 0..229376 { let cell = &w[4 + 16 * s..]; if cell[10] > 0 { let k = (w[n as usize / 4 + 4 * s + 3] >> 6 & 7).min(1) as usize; c[k][0] += 1.0; c[k][1] += f32::from_bits(cell[8]); c[k][2] += f32::from_bits(cell[13]); } } println!("rays {} | fine {} samples {:.0} rate {:.2} | coarse {} samples {:.0} rate {:.2}", w[1], c[0][0], c[0][1] / c[0][0], c[0][2] / c[0][0], c[1][0], c[1][1] / c[1][0], c[1][2] / c[1][0]); });
        }
        cache.filter(|_| work != CacheWork::None).inspect(|cache| cache.count_update());
        view.cache_updates = cache_updates();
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
            self.compiler.gpu.checked(|| update.alone(&self.compiler, cache, viewer, &shared))?;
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
        match settings.quality {
            Quality::Reference => passes.push(&self.average),
            _ => passes.extend([&self.accumulate as &dyn Pass, &self.filter]),
        }
        if inputs.depth.texture().sample_count() > 1 {
            passes.push(&self.match_samples);
        }
        passes.extend(diffuse);
        passes
    }
}
