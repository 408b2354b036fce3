//! Gives the host the distance to what each pixel reflects.

use super::{GROUP_SIDE, Pass, PassCompiler, PassContext, texture};
use crate::{
    Result,
    gpu::{Command, Pipeline},
};

#[derive(Debug)]
pub(in crate::reflect) struct HitDistance(Pipeline);

impl HitDistance {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let [pipeline] = compiler.compute("reflect/distance_output", ["rt_output_distance"])?;
        Ok(Self(pipeline))
    }
}

impl Pass for HitDistance {
    fn name(&self) -> &'static str {
        "hit_distance"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let PassContext { targets, frame, .. } = context;
        let output = |view| {
            let own = [
                texture("rt_samples", &targets.samples),
                texture("rt_state", targets.states.current(frame)),
                texture("rt_distance_out", view),
            ];
            context.dispatch(&self.0, context.cover(GROUP_SIDE), &own)
        };
        targets.hit_distance.iter().map(output).collect()
    }
}
