//! Blurs what noise is left, along the lobe and then across it.

use super::{GROUP_SIDE, Pass, PassCompiler, PassContext, texture};
use crate::{
    Result,
    gpu::{Command, Pipeline},
};

#[derive(Debug)]
pub(in crate::reflect) struct Filter {
    along: Pipeline,
    across: Pipeline,
}

impl Filter {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let [along] = compiler.compute("reflect/filter_along", ["rt_filter_along"])?;
        let [across] = compiler.compute("reflect/filter_across", ["rt_filter_across"])?;
        Ok(Self { along, across })
    }
}

impl Pass for Filter {
    fn name(&self) -> &'static str {
        "filter"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let PassContext { targets, frame, .. } = context;
        let along = [
            texture("rt_accumulated", &targets.image),
            texture("rt_history_out", &targets.history),
            texture("rt_half_blurred_out", &targets.samples),
        ];
        let across = [
            texture("rt_half_blurred", &targets.samples),
            texture("rt_state", targets.states.current(frame)),
            texture("rt_output", &targets.image),
        ];
        vec![
            context.dispatch(&self.along, context.cover(GROUP_SIDE), &along),
            context.dispatch(&self.across, context.cover(GROUP_SIDE), &across),
        ]
    }
}
