//! Gives the host the indirect light of what the view sees.

use super::{GROUP_SIDE, Pass, PassCompiler, PassContext, texture};
use crate::{
    Result,
    gpu::{Command, Pipeline},
};

#[derive(Debug)]
pub(in crate::reflect) struct Diffuse(Pipeline);

impl Diffuse {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let [pipeline] =
            compiler.compute_on_scene("reflect/diffuse_output", ["rt_output_diffuse"])?;
        Ok(Self(pipeline))
    }
}

impl Pass for Diffuse {
    fn name(&self) -> &'static str {
        "diffuse"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let output = |view| {
            let own = context.bind(&self.0, &[texture("rt_irradiance_out", view)]);
            self.0.run(&own, &context.scene_groups(), context.cover(GROUP_SIDE))
        };
        context.targets.irradiance.iter().map(output).collect()
    }
}
