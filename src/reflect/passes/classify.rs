//! Packs the host's surfaces into the guide buffer, and lists the pixels that need a ray.

use super::{Pass, PassCompiler, PassContext, TILE_SIDE, texture};
use crate::{
    Result,
    gpu::{Command, Grid, Pipeline},
};

#[derive(Debug)]
pub(in crate::reflect) struct Classify {
    classify: Pipeline,
    size_launch: Pipeline,
}

impl Classify {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let [classify, size_launch] =
            compiler.compute("reflect/classify", ["rt_classify", "rt_size_launch"])?;
        Ok(Self { classify, size_launch })
    }
}

impl Pass for Classify {
    fn name(&self) -> &'static str {
        "classify"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let PassContext { targets, frame, .. } = context;
        let own = [
            texture("rt_guide_out", targets.guides.current(frame)),
            texture("rt_detail_out", &targets.image),
            texture("rt_ray_list_out", targets.states.current(frame)),
            ("rt_ray_count", targets.ray_count.as_entire_binding()),
        ];
        vec![
            Command::Clear(targets.ray_count.clone()),
            context.dispatch(&self.classify, context.cover(TILE_SIDE), &own),
            context.dispatch(&self.size_launch, Grid::Direct([1, 1]), &own),
        ]
    }
}
