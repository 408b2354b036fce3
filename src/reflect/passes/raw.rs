//! Takes the place of the denoiser for hosts that have their own.

use super::{GROUP_SIDE, Pass, PassCompiler, PassContext, texture};
use crate::{
    Result,
    gpu::{Command, Pipeline},
};

#[derive(Debug)]
pub(in crate::reflect) struct Raw(Pipeline);

impl Raw {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let [pipeline] = compiler.compute("reflect/raw_output", ["rt_output_raw"])?;
        Ok(Self(pipeline))
    }
}

impl Pass for Raw {
    fn name(&self) -> &'static str {
        "raw"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let targets = context.targets;
        let own = [texture("rt_samples", &targets.samples), texture("rt_output", &targets.image)];
        vec![context.dispatch(&self.0, context.cover(GROUP_SIDE), &own)]
    }
}
