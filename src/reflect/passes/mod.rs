//! One type for each pass. It compiles its own shader, and binds its own inputs and outputs.

mod accumulate;
mod average;
mod classify;
mod diffuse;
mod filter;
mod hit_distance;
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
pub(super) use match_samples::MatchSamples;
pub(super) use raw::Raw;
pub(super) use trace::{Trace, TraceCells};
pub(super) use update_cache::UpdateCache;
use wgpu::{BindGroup, BindGroupLayout, BindingResource, TextureView};

use super::{DebugView, NormalEncoding, launcher::Launcher, targets::Targets, view::ViewFrame};
use crate::{
    Hooks, Result,
    gpu::{Command, Gpu, Grid, Linker, Named, Pipeline, SharedGroups},
    lighting::cache::{self, Cache},
    scene::{ShaderOptions, hook_function},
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
    /// For passes that trace rays.
    pub tracing: Linker,
    /// For the others.
    pub screen_space: Linker,
    pub launcher: Launcher,
    pub scene_layout: BindGroupLayout,
    pub hook_layout: Option<BindGroupLayout>,
}

/// The linkers of passes that trace, and of those that do not.
pub(super) fn linkers(options: &ShaderOptions, hooks: &Hooks) -> Result<[Linker; 2]> {
    // The host's source is one module, so a `pixel` hook brings all that its other hooks may use.
    let (imports, function) = match hooks.pixel {
        Some(name) => ("#import api/tracing\n#import host\n", name),
        None => ("#import reflect/inputs\n", "rt_read_inputs"),
    };
    let pixel_hook = hook_function("pixel", "(pixel: vec2i) -> RtPixel", function)?;
    let (cell_rays, count) = match options.traces_indirect(hooks) {
        true => ("lighting/cell_rays", cache::RAYS),
        false => ("lighting/no_cell_rays", 0),
    };
    let tracing = Launcher::new(options.tracer)
        .link(options.linker(0, hooks)?)
        .choose("chosen/cell_rays", cell_rays)
        .constants("generated/cell_rays", &[("RT_CELL_RAYS", count)])
        .define("generated/pixel_hook", imports.to_owned() + &pixel_hook)
        .constants(
            "generated/view",
            &[
                ("RT_TILE_SIDE", TILE_SIDE),
                ("RT_GROUP_SIDE", GROUP_SIDE),
                ("RT_BIASED_XYZ", NormalEncoding::BiasedXyz as u32),
                ("RT_OCTAHEDRAL", NormalEncoding::Octahedral as u32),
                ("RT_BIASED_OCTAHEDRAL", NormalEncoding::BiasedOctahedral as u32),
                ("RT_DEBUG_HIT_DISTANCE", DebugView::HitDistance as u32),
                ("RT_DEBUG_NORMALS", DebugView::Normals as u32),
                ("RT_DEBUG_RAY_RATE", DebugView::RayRate as u32),
                ("RT_DEBUG_HISTORY", DebugView::History as u32),
            ],
        );
    Ok([tracing.clone(), tracing.choose("chosen/tracer", "trace/none")])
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
        let shader = self.screen_space.link(file).compile(&self.gpu, file)?;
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
