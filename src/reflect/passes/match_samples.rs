//! Tells the composite which pixel's reflection each sample of a multisampled view shows.

use super::{GROUP_SIDE, Pass, PassCompiler, PassContext, texture};
use crate::{
    Result,
    gpu::{Command, Pipeline},
};

#[derive(Debug)]
pub(in crate::reflect) struct MatchSamples(Pipeline);

impl MatchSamples {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let [pipeline] = compiler.compute("reflect/match_samples", ["rt_match_samples"])?;
        Ok(Self(pipeline))
    }
}

impl Pass for MatchSamples {
    fn name(&self) -> &'static str {
        "match_samples"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let own = [texture("rt_matches_out", &context.targets.samples)];
        vec![context.dispatch(&self.0, context.cover(GROUP_SIDE), &own)]
    }
}
