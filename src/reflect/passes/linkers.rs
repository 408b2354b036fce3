//! The modules that passes are linked with.

use super::{GROUP_SIDE, TILE_SIDE};
use crate::{
    DebugView, Hooks, NormalEncoding, Result,
    error::check_index,
    gpu::{GroupNumbers, Linker},
    lighting::cache,
    reflect::{fog, launcher::Launcher},
    scene::{ShaderOptions, fog_hook, hook_function},
};

#[derive(Clone, Debug)]
pub(in crate::reflect) struct Linkers {
    /// For passes that trace a view's rays.
    pub tracing: Linker,
    /// For those that trace outside any view.
    pub viewless: Linker,
    /// For those that trace nothing.
    pub screen_space: Linker,
}

impl Linkers {
    pub fn new(options: &ShaderOptions, hooks: &Hooks) -> Result<Self> {
        check_index("hook bind group", hooks.group.into(), 4)?;
        let numbers = GroupNumbers::with_host(hooks.group);
        // The host's source is one module, so a `pixel` hook brings all that its other hooks may use.
        let mut pixel_hook = String::from(match hooks.pixel {
            Some(_) => "#import api/tracing\n#import host\n",
            None => "#import reflect/inputs\n",
        });
        for (role, ours) in [("pixel", "rt_read_inputs"), ("f0", "rt_read_f0")] {
            pixel_hook +=
                &hook_function(role, "(pixel: vec2i) -> RtPixel", hooks.pixel.unwrap_or(ours))?;
        }
        let (cell_rays, count) = match options.traces_indirect(hooks) {
            true => ("lighting/cell_rays", cache::RAYS),
            false => ("lighting/no_cell_rays", 0),
        };
        let viewless = Launcher::new(options.tracer)
            .link(options.linker(numbers.scene, hooks)?)
            .pass_groups(numbers)
            .choose("chosen/cell_rays", cell_rays)
            .constants("generated/cell_rays", &[("RT_CELL_RAYS", count)]);
        let tracing = fog::link(viewless.clone())
            .define("generated/pixel_hook", pixel_hook)
            .define("generated/fog_hook", fog_hook(hooks, ("reflect/fog", "rt_view_fog"))?)
            .choose("chosen/lit_frame", "reflect/lit_frame")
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
        let screen_space = tracing.clone().choose("chosen/tracer", "trace/none");
        Ok(Self { tracing, viewless, screen_space })
    }
}
