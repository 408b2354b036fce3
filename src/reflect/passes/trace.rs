//! Traces and shades a ray for each listed pixel, and the rays of the cache.

use std::sync::OnceLock;

use super::{Pass, PassCompiler, PassContext, texture};
use crate::{
    Result,
    gpu::{Command, Grid, Pipeline, Shader},
    lighting::cache,
};

#[derive(Debug)]
pub(in crate::reflect) struct Trace {
    pub wgsl: String,
    compiler: PassCompiler,
    shader: Shader,
    shading: Pipeline,
    /// These two are compiled when they are first needed.
    reference: OnceLock<Pipeline>,
    showing_hits: OnceLock<Pipeline>,
}

fn pipeline(compiler: &PassCompiler, shader: &Shader, constants: &[(&str, f64)]) -> Pipeline {
    compiler.launcher.pipeline(&compiler.gpu, shader, &compiler.scene_groups(), constants)
}

impl Trace {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let source = compiler.linkers.tracing.link("reflect/trace");
        let shader = source.compile(&compiler.gpu, "reflect/trace")?;
        Ok(Self {
            wgsl: source.text,
            compiler: compiler.clone(),
            shading: pipeline(compiler, &shader, &[]),
            reference: OnceLock::new(),
            showing_hits: OnceLock::new(),
            shader,
        })
    }

    fn reference(&self) -> &Pipeline {
        self.reference
            .get_or_init(|| pipeline(&self.compiler, &self.shader, &[("rt_is_reference", 1.0)]))
    }

    fn showing_hits(&self) -> &Pipeline {
        self.showing_hits
            .get_or_init(|| pipeline(&self.compiler, &self.shader, &[("rt_shows_hits", 1.0)]))
    }

    pub fn compile_variants(&self) {
        self.reference();
        self.showing_hits();
    }

    fn launch(&self, context: &PassContext, grid: Grid) -> Vec<Command> {
        let PassContext { targets, previous_targets, frame, .. } = context;
        let pipeline = if frame.settings.debug.shows_hits() {
            self.showing_hits()
        } else if frame.settings.is_reference() {
            self.reference()
        } else {
            &self.shading
        };
        let own = [
            ("rt_ray_count", targets.ray_count.as_entire_binding()),
            texture("rt_ray_list", targets.states.current(frame)),
            texture("rt_previous_guide", previous_targets.guides.previous(frame)),
            texture("rt_detail", &targets.image),
            texture("rt_samples_out", &targets.samples),
        ];
        vec![pipeline.run(&context.bind(pipeline, &own), &context.scene_groups(), grid)]
    }
}

impl Pass for Trace {
    fn name(&self) -> &'static str {
        "trace"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        self.launch(context, Grid::Indirect(context.targets.ray_count.clone()))
    }
}

/// Only the cache's part of the launch.
pub(in crate::reflect) struct TraceCells<'a>(pub &'a Trace);

impl Pass for TraceCells<'_> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        self.0.launch(context, self.0.compiler.launcher.grid(cache::RAYS))
    }
}
