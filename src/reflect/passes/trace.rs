//! Traces and shades a ray for each listed pixel.

use std::sync::OnceLock;

use super::{Pass, PassCompiler, PassContext, texture};
use crate::{
    Result,
    gpu::{Command, Grid, Pipeline, Shader, SharedGroups},
};

#[derive(Debug)]
pub(in crate::reflect) struct Trace {
    pub wgsl: String,
    compiler: PassCompiler,
    shader: Shader,
    shading: Pipeline,
    /// Compiled when a debug view first needs it.
    showing_hits: OnceLock<Pipeline>,
}

fn pipeline(compiler: &PassCompiler, shader: &Shader, shows_hits: bool) -> Pipeline {
    let shared =
        SharedGroups { scene: Some(&compiler.scene_layout), host: compiler.hook_layout.as_ref() };
    let constants = [("rt_shows_hits", shows_hits.into())];
    compiler.launcher.pipeline(&compiler.gpu, shader, &shared, &constants)
}

impl Trace {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let source = compiler.tracing.link("reflect/trace");
        let shader = source.compile(&compiler.gpu, "reflect/trace")?;
        Ok(Self {
            wgsl: source.text,
            compiler: compiler.clone(),
            shading: pipeline(compiler, &shader, false),
            showing_hits: OnceLock::new(),
            shader,
        })
    }
}

impl Pass for Trace {
    fn name(&self) -> &'static str {
        "trace"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let PassContext { targets, frame, .. } = context;
        let pipeline = match frame.settings.debug.shows_hits() {
            true => self.showing_hits.get_or_init(|| pipeline(&self.compiler, &self.shader, true)),
            false => &self.shading,
        };
        let own = [
            ("rt_ray_count", targets.ray_count.as_entire_binding()),
            texture("rt_ray_list", targets.states.current(frame)),
            texture("rt_detail", &targets.image),
            texture("rt_samples_out", &targets.samples),
        ];
        let shared = SharedGroups { scene: Some(context.scene_group), host: context.hook_group };
        let grid = Grid::Indirect(targets.ray_count.clone());
        vec![pipeline.run(&context.bind(pipeline, &own), &shared, grid)]
    }
}
