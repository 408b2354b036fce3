//! Reconstructs each pixel from nearby rays, and blends it into its reprojected history.

use super::{Pass, PassCompiler, PassContext, TILE_SIDE, texture};
use crate::{
    Result,
    gpu::{Command, Pipeline},
};

#[derive(Debug)]
pub(in crate::reflect) struct Accumulate(Pipeline);

impl Accumulate {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let [pipeline] = compiler.compute("reflect/accumulate", ["rt_accumulate"])?;
        Ok(Self(pipeline))
    }
}

impl Pass for Accumulate {
    fn name(&self) -> &'static str {
        "accumulate"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let PassContext { targets, previous_targets, frame, .. } = context;
        let own = [
            texture("rt_samples", &targets.samples),
            texture("rt_previous_guide", previous_targets.guides.previous(frame)),
            texture("rt_history", &previous_targets.history),
            texture("rt_previous_state", previous_targets.states.previous(frame)),
            ("rt_residuals", targets.residuals.as_entire_binding()),
            texture("rt_accumulated_out", &targets.image),
            texture("rt_state_out", targets.states.current(frame)),
        ];
        vec![context.dispatch(&self.0, context.cover(TILE_SIDE), &own)]
    }
}
