//! One type for each pass. It compiles its own shader, and binds its own inputs and outputs.

mod accumulate;
mod average;
mod classify;
mod diffuse;
mod filter;
mod hit_distance;
mod linkers;
mod match_samples;
mod raw;
mod trace;
mod update_cache;

pub(super) use accumulate::Accumulate;
pub(super) use average::Average;
pub(super) use classify::Classify;
pub(super) use diffuse::Diffuse;
pub(super) use filter::Filter;
pub(super) use hit_distance::HitDistance;
pub(super) use linkers::Linkers;
pub(super) use match_samples::MatchSamples;
pub(super) use raw::Raw;
pub(super) use trace::{Trace, TraceCells};
pub(super) use update_cache::UpdateCache;
use wgpu::{BindGroup, BindGroupLayout, BindingResource, TextureView};

use super::{launcher::Launcher, targets::Targets, view::ViewFrame};
use crate::{
    Result,
    gpu::{Command, Gpu, Grid, Named, Pipeline, SharedGroups},
    lighting::cache::Cache,
};

/// The side, in pixels, of a workgroup that shares memory. It holds whole cells of every ray level.
pub(super) const TILE_SIDE: u32 = 16;
/// The side of the other workgroups.
const GROUP_SIDE: u32 = 8;

pub(super) trait Pass {
    /// As [`Timings`](super::Timings) reports it.
    fn name(&self) -> &'static str;

    fn commands(&self, context: &PassContext) -> Vec<Command>;
}

/// What passes are compiled with.
#[derive(Clone, Debug)]
pub(super) struct PassCompiler {
    pub gpu: Gpu,
    pub linkers: Linkers,
    pub launcher: Launcher,
    pub scene_layout: BindGroupLayout,
    pub hook_layout: Option<BindGroupLayout>,
}

impl PassCompiler {
    /// A compute pipeline for each entry point of a file that traces nothing.
    fn compute<const N: usize>(
        &self,
        file: &str,
        entry_points: [&'static str; N],
    ) -> Result<[Pipeline; N]> {
        self.compute_with(file, entry_points, &SharedGroups { scene: None, ..self.scene_groups() })
    }

    /// The same, for one that reads the scene.
    fn compute_on_scene<const N: usize>(
        &self,
        file: &str,
        entry_points: [&'static str; N],
    ) -> Result<[Pipeline; N]> {
        self.compute_with(file, entry_points, &self.scene_groups())
    }

    fn compute_with<const N: usize>(
        &self,
        file: &str,
        entry_points: [&'static str; N],
        shared: &SharedGroups<BindGroupLayout>,
    ) -> Result<[Pipeline; N]> {
        let shader = self.linkers.screen_space.link(file).compile(&self.gpu, file)?;
        Ok(entry_points.map(|name| Pipeline::compute(&self.gpu, &shader, name, shared, &[])))
    }

    fn scene_groups(&self) -> SharedGroups<'_, BindGroupLayout> {
        SharedGroups { scene: Some(&self.scene_layout), host: self.hook_layout.as_ref() }
    }
}

/// What a pass has to work with on one frame of one view.
pub(super) struct PassContext<'a> {
    pub gpu: &'a Gpu,
    pub frame: &'a ViewFrame,
    pub targets: &'a Targets,
    /// Those that the last frame was rendered into. As a rule they are the same.
    pub previous_targets: &'a Targets,
    /// See [`SharedBindings`](super::shared_bindings::SharedBindings).
    pub shared: Vec<Named<'a>>,
    pub cache: Option<&'a Cache>,
    pub scene_group: &'a BindGroup,
    pub hook_group: Option<&'a BindGroup>,
}

impl PassContext<'_> {
    fn bind(&self, pipeline: &Pipeline, own: &[Named]) -> BindGroup {
        pipeline.layout.bind(self.gpu, own.iter().chain(&self.shared))
    }

    fn scene_groups(&self) -> SharedGroups<'_, BindGroup> {
        SharedGroups { scene: Some(self.scene_group), host: self.hook_group }
    }

    fn dispatch(&self, pipeline: &Pipeline, grid: Grid, own: &[Named]) -> Command {
        let shared = SharedGroups { scene: None, host: self.hook_group };
        pipeline.run(&self.bind(pipeline, own), &shared, grid)
    }

    /// Covers the view with square workgroups.
    fn cover(&self, side: u32) -> Grid {
        Grid::Direct(self.frame.size.map(|pixels| pixels.div_ceil(side)))
    }
}

pub(super) fn texture<'a>(name: &'static str, view: &'a TextureView) -> Named<'a> {
    (name, BindingResource::TextureView(view))
}
