//! Takes the place of the denoiser at reference quality.

use super::{Pass, PassCompiler, PassContext, TILE_SIDE, texture};
use crate::{
    Result,
    gpu::{Command, Pipeline},
};

#[derive(Debug)]
pub(in crate::reflect) struct Average(Pipeline);

impl Average {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let [pipeline] = compiler.compute("reflect/average", ["rt_average"])?;
        Ok(Self(pipeline))
    }
}

impl Pass for Average {
    fn name(&self) -> &'static str {
        "average"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let PassContext { targets, frame, .. } = context;
        let mut own = vec![
            texture("rt_samples", &targets.samples),
            texture("rt_output", &targets.image),
            texture("rt_state_out", targets.states.current(frame)),
        ];
        own.extend(targets.sums.iter().map(|sums| ("rt_sums", sums.as_entire_binding())));
        vec![context.dispatch(&self.0, context.cover(TILE_SIDE), &own)]
    }
}
