//! Shares the cache's rays among its cells and, once they are traced, blends in what they found.

use std::sync::OnceLock;

use glam::Vec3;
use wgpu::BindGroup;

use super::{Pass, PassCompiler, PassContext};
use crate::{
    Result,
    gpu::{Command, Gpu, Grid, Pipeline, SharedGroups},
    lighting::cache,
};

/// Kernels that run in turn over all of the cache's slots.
#[derive(Debug)]
pub(in crate::reflect) struct OverSlots(Vec<Pipeline>);

impl OverSlots {
    fn run(&self, gpu: &Gpu, viewer: Vec3, shared: &SharedGroups<BindGroup>) -> Vec<Command> {
        let viewer = gpu.uniform_buffer("rt viewer", &viewer.extend(0.0));
        let own = [("rt_viewer", viewer.as_entire_binding())];
        let run = |pipeline: &Pipeline| {
            let grid = Grid::Direct([cache::SLOTS / cache::GROUP, 1]);
            pipeline.run(&pipeline.layout.bind(gpu, &own), shared, grid)
        };
        self.0.iter().map(run).collect()
    }
}

impl Pass for OverSlots {
    fn name(&self) -> &'static str {
        "cache"
    }

    fn commands(&self, context: &PassContext) -> Vec<Command> {
        let PassContext { gpu, frame, cache, .. } = context;
        let run = |_| self.run(gpu, frame.traced_camera(), &context.scene_groups());
        cache.map(run).unwrap_or_default()
    }
}

#[derive(Debug)]
pub(in crate::reflect) struct UpdateCache {
    pub schedule: OverSlots,
    pub resolve: OverSlots,
    /// For updates outside any view. Compiled when the first is recorded.
    trace: OnceLock<Result<Pipeline>>,
}

impl UpdateCache {
    pub fn new(compiler: &PassCompiler) -> Result<Self> {
        let schedule = compiler
            .compute_on_scene("lighting/update_schedule", ["rt_age_cells", "rt_allot_rays"])?;
        let resolve = compiler.compute_on_scene(
            "lighting/update_resolve",
            ["rt_accumulate_cells", "rt_filter_near", "rt_filter_far", "rt_publish_cells"],
        )?;
        Ok(Self {
            schedule: OverSlots(schedule.into()),
            resolve: OverSlots(resolve.into()),
            trace: OnceLock::new(),
        })
    }

    pub fn trace(&self, compiler: &PassCompiler) -> Result<&Pipeline> {
        let PassCompiler { gpu, launcher, linkers, .. } = compiler;
        let trace = self.trace.get_or_init(|| {
            let file = "lighting/update_trace";
            let shader = linkers.viewless.link(file).compile(gpu, file)?;
            Ok(launcher.pipeline(gpu, &shader, &compiler.scene_groups(), &[]))
        });
        trace.as_ref().map_err(Clone::clone)
    }

    /// A whole update, outside any view.
    pub fn alone(
        &self,
        compiler: &PassCompiler,
        viewer: Vec3,
        shared: &SharedGroups<BindGroup>,
    ) -> Result<Vec<Command>> {
        let (PassCompiler { gpu, launcher, .. }, trace) = (compiler, self.trace(compiler)?);
        let mut commands = self.schedule.run(gpu, viewer, shared);
        let own = trace.layout.bind(gpu, &[]);
        commands.push(trace.run(&own, shared, launcher.grid(cache::RAYS)));
        commands.extend(self.resolve.run(gpu, viewer, shared));
        Ok(commands)
    }
}
