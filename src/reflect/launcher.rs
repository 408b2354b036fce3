//! Running a shader's `rt_launch` once for each ray, with any tracer.

use wgpu::BindGroupLayout;

use crate::{
    Tracer,
    gpu::{Gpu, Grid, Linker, Pipeline, Shader, SharedGroups},
};

/// How a list of rays is laid out as a two-dimensional launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launcher {
    tracer: Tracer,
    /// Rays in a workgroup.
    group: u32,
    /// Workgroups in a row.
    row: u32,
}

impl Launcher {
    pub fn new(tracer: Tracer) -> Self {
        match tracer {
            // Neighbours in the list run side by side only within a row, so rows are as long as
            // wgpu's default limits allow.
            Tracer::Pipeline => Self { tracer, group: 1, row: 1 << 23 },
            // Short rows waste few threads, and 65,535 of them still hold every list.
            _ => Self { tracer, group: 64, row: 32 },
        }
    }

    pub fn link(self, linker: Linker) -> Linker {
        let file = match self.tracer {
            Tracer::Pipeline => "trace/launch_pipeline",
            _ => "trace/launch_compute",
        };
        linker.choose("chosen/launch", file).constants(
            "generated/launch",
            &[("RT_LAUNCH_GROUP", self.group), ("RT_LAUNCH_ROW", self.row)],
        )
    }

    pub fn pipeline(
        self,
        gpu: &Gpu,
        shader: &Shader,
        shared: &SharedGroups<BindGroupLayout>,
        constants: &[(&str, f64)],
    ) -> Pipeline {
        let stages @ [launch, ..] = ["rt_launch_rays", "rt_on_hit", "rt_on_miss"];
        match self.tracer {
            Tracer::Pipeline => Pipeline::ray_tracing(gpu, shader, stages, shared, constants),
            _ => Pipeline::compute(gpu, shader, launch, shared, constants),
        }
    }

    pub fn grid(self, rays: u32) -> Grid {
        let groups = rays.div_ceil(self.group);
        Grid::Direct([groups.min(self.row), groups.div_ceil(self.row)])
    }
}
