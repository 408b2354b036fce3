//! Compute and ray-tracing pipelines that own the layout of one bind group.

use wgpu::{BindGroup, BindGroupLayout, ShaderStages};

use super::{Command, Gpu, Grid, Layout, Shader};

/// The group of a pipeline's own bindings. The scene's go before it, and the host's last.
pub(crate) const OWN_GROUP: u32 = 1;

/// The groups that a pipeline shares with others, or their layouts.
#[derive(Debug)]
pub(crate) struct SharedGroups<'a, T> {
    pub scene: Option<&'a T>,
    pub host: Option<&'a T>,
}

impl<'a, T> SharedGroups<'a, T> {
    pub const NONE: Self = Self { scene: None, host: None };

    /// All four groups, in order.
    pub fn around(&self, own: &'a T) -> [Option<&'a T>; 4] {
        [self.scene, Some(own), None, self.host]
    }
}

#[derive(Clone, Debug)]
pub(crate) enum RawPipeline {
    Compute(wgpu::ComputePipeline),
    RayTracing(wgpu::RayTracingPipeline),
}

#[derive(Clone, Debug)]
pub(crate) struct Pipeline {
    raw: RawPipeline,
    pub layout: Layout,
}

/// Our shaders clear what they read of workgroup memory. On DX12 and Metal, wgpu's own clearing
/// runs on one thread.
fn options<'a>(constants: &'a [(&'a str, f64)]) -> wgpu::PipelineCompilationOptions<'a> {
    wgpu::PipelineCompilationOptions { constants, zero_initialize_workgroup_memory: false }
}

impl Shader {
    /// The layout of an entry point's own group, and of its whole pipeline.
    pub fn layouts(
        &self,
        gpu: &Gpu,
        entry_point: &'static str,
        stage: ShaderStages,
        shared: &SharedGroups<BindGroupLayout>,
    ) -> (Layout, wgpu::PipelineLayout) {
        let own = Layout::new(gpu, entry_point, stage, &self.slots(entry_point, OWN_GROUP));
        let whole = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some(entry_point),
            bind_group_layouts: &shared.around(&own.raw),
            immediate_size: 0,
        });
        (own, whole)
    }
}

impl Pipeline {
    pub fn compute(
        gpu: &Gpu,
        shader: &Shader,
        entry_point: &'static str,
        shared: &SharedGroups<BindGroupLayout>,
        constants: &[(&str, f64)],
    ) -> Self {
        let (layout, whole) = shader.layouts(gpu, entry_point, ShaderStages::COMPUTE, shared);
        let raw = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry_point),
            layout: Some(&whole),
            module: &shader.raw,
            entry_point: Some(entry_point),
            compilation_options: options(constants),
            cache: None,
        });
        Self { raw: RawPipeline::Compute(raw), layout }
    }

    pub fn ray_tracing(
        gpu: &Gpu,
        shader: &Shader,
        [generation, closest_hit, miss]: [&'static str; 3],
        shared: &SharedGroups<BindGroupLayout>,
        constants: &[(&str, f64)],
    ) -> Self {
        let (layout, whole) = shader.layouts(gpu, generation, ShaderStages::RAY_GENERATION, shared);
        let stage = |name| wgpu::RayTracingStage {
            module: &shader.raw,
            entry_point: Some(name),
            compilation_options: options(constants),
        };
        let raw = gpu.device.create_ray_tracing_pipeline(&wgpu::RayTracingPipelineDescriptor {
            label: Some(generation),
            layout: Some(&whole),
            ray_generation: stage(generation),
            miss: stage(miss),
            intersections: &[wgpu::RayTracingIntersectionDescriptor::Triangle {
                closest_hit: stage(closest_hit),
                any_hit: None,
            }],
            max_recursion_depth: 1,
            cache: None,
        });
        Self { raw: RawPipeline::RayTracing(raw), layout }
    }

    pub fn run(&self, own: &BindGroup, shared: &SharedGroups<BindGroup>, grid: Grid) -> Command {
        self.run_at(own, None, shared, grid)
    }

    /// `offset` is for a shader that was compiled [`Shader::with_dynamic_offset`].
    pub fn run_at(
        &self,
        own: &BindGroup,
        offset: Option<u32>,
        shared: &SharedGroups<BindGroup>,
        grid: Grid,
    ) -> Command {
        let groups = shared.around(own).map(Option::<&_>::cloned);
        Command::Run { pipeline: self.raw.clone(), groups, offset, grid }
    }
}
