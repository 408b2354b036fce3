//! Running a shader's `rt_launch` once for each ray, with either tracer.

use wgpu::{BindGroup, BindGroupLayout, CommandEncoder};

use crate::{
    Tracer,
    gpu::{Gpu, Wgsl, shader},
};

const ENTRY_POINT: &str = "rt_launch_rays";
const ON_MISS: &str = "rt_on_miss";
const ON_HIT: &str = "rt_on_hit";
const GROUP: u32 = 64;
const ROW: u32 = 32;
const PIPELINE_ROW: u32 = 1 << 23;

#[derive(Debug)]
pub(super) enum Launcher {
    Query(wgpu::ComputePipeline),
    Pipeline(wgpu::RayTracingPipeline),
}

#[derive(Clone, Copy)]
pub(super) enum Rays<'a> {
    Count(u32),
    /// A buffer that starts with the result of `rt_launch_size`.
    Indirect(&'a wgpu::Buffer),
}

impl Launcher {
    pub fn add_source(wgsl: &mut Wgsl, tracer: Tracer) {
        match tracer {
            Tracer::Pipeline => wgsl
                .constants(&[("RT_LAUNCH_ROW", PIPELINE_ROW)])
                .add(shader!("trace/launch_pipeline")),
            _ => wgsl
                .constants(&[("RT_LAUNCH_GROUP", GROUP), ("RT_LAUNCH_ROW", ROW)])
                .add(shader!("trace/launch_query")),
        };
    }

    /// The rest of a module. naga would have it demand ray queries if it still described a ray.
    pub fn remove_from(mut module: naga::Module) -> naga::Module {
        module.entry_points.retain(|entry| ![ENTRY_POINT, ON_MISS, ON_HIT].contains(&&*entry.name));
        (module.special_types.ray_desc, module.special_types.ray_intersection) = (None, None);
        naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
        module
    }

    pub fn new(
        gpu: &Gpu,
        tracer: Tracer,
        module: &wgpu::ShaderModule,
        groups: &[Option<&BindGroupLayout>],
        constants: &[(&str, f64)],
    ) -> Self {
        if tracer != Tracer::Pipeline {
            return Self::Query(gpu.compute_pipeline(module, ENTRY_POINT, groups, constants));
        }
        let compilation_options =
            wgpu::PipelineCompilationOptions { constants, ..Default::default() };
        let stage = |name| wgpu::RayTracingStage {
            module,
            entry_point: Some(name),
            compilation_options: compilation_options.clone(),
        };
        Self::Pipeline(gpu.device.create_ray_tracing_pipeline(
            &wgpu::RayTracingPipelineDescriptor {
                label: Some(ENTRY_POINT),
                layout: Some(&gpu.pipeline_layout(ENTRY_POINT, groups)),
                ray_generation: stage(ENTRY_POINT),
                miss: stage(ON_MISS),
                intersections: &[wgpu::RayTracingIntersectionDescriptor::Triangle {
                    closest_hit: stage(ON_HIT),
                    any_hit: None,
                }],
                max_recursion_depth: 1,
                cache: None,
            },
        ))
    }

    pub fn launch(&self, encoder: &mut CommandEncoder, groups: &[Option<&BindGroup>], rays: Rays) {
        let label = Some("rt trace");
        let groups = (0..).zip(groups.iter().copied());
        match self {
            Self::Query(pipeline) => {
                let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                    label,
                    timestamp_writes: None,
                });
                pass.set_pipeline(pipeline);
                groups.for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
                match rays {
                    Rays::Count(count) => {
                        pass.dispatch_workgroups(ROW, count.div_ceil(ROW * GROUP), 1)
                    }
                    Rays::Indirect(buffer) => pass.dispatch_workgroups_indirect(buffer, 0),
                }
            }
            Self::Pipeline(pipeline) => {
                let mut pass =
                    encoder.begin_ray_tracing_pass(&wgpu::RayTracingPassDescriptor { label });
                pass.set_pipeline(pipeline);
                groups.for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
                match rays {
                    Rays::Count(count) => {
                        pass.trace_rays(count.min(PIPELINE_ROW), count.div_ceil(PIPELINE_ROW), 1)
                    }
                    Rays::Indirect(buffer) => pass.trace_rays_indirect(buffer, 0),
                }
            }
        }
    }
}
