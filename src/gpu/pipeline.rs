//! Compute and ray-tracing pipelines that own the layout of one bind group.

use wgpu::{BindGroup, BindGroupLayout, ShaderStages};

use super::{
    Command, Gpu, Grid, Layout, Shader,
    version::{RayPipeline, RayStages},
};

/// Where a pipeline has the scene's bindings, its own, and the host's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupNumbers {
    pub scene: u32,
    pub own: u32,
    pub host: u32,
}

impl GroupNumbers {
    pub const USUAL: Self = Self { scene: 0, own: 1, host: 3 };

    /// Whichever of ours is in the host's way takes the host's usual place.
    pub fn with_host(host: u32) -> Self {
        let Self { scene, own, host: vacant } = Self::USUAL;
        let [scene, own] = [scene, own].map(|usual| if usual == host { vacant } else { usual });
        Self { scene, own, host }
    }
}

/// The groups that a pipeline shares with others, or their layouts.
#[derive(Debug)]
pub(crate) struct SharedGroups<'a, T> {
    pub scene: Option<&'a T>,
    pub host: Option<&'a T>,
}

impl<'a, T> SharedGroups<'a, T> {
    pub const NONE: Self = Self { scene: None, host: None };

    /// All four groups, in order.
    pub fn around(&self, own: &'a T, numbers: GroupNumbers) -> [Option<&'a T>; 4] {
        let mut groups = [None; 4];
        groups[numbers.scene as usize] = self.scene;
        groups[numbers.own as usize] = Some(own);
        groups[numbers.host as usize] = self.host;
        groups
    }
}

#[derive(Clone, Debug)]
pub(crate) enum RawPipeline {
    Compute(wgpu::ComputePipeline),
    RayTracing(RayPipeline),
}

#[derive(Clone, Debug)]
pub(crate) struct Pipeline {
    raw: RawPipeline,
    pub layout: Layout,
    numbers: GroupNumbers,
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
        let own = Layout::new(gpu, entry_point, stage, &self.slots(entry_point, self.numbers.own));
        let whole = gpu.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some(entry_point),
            bind_group_layouts: &shared.around(&own.raw, self.numbers),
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
            cache: gpu.pipeline_cache.as_ref(),
        });
        Self { raw: RawPipeline::Compute(raw), layout, numbers: shader.numbers }
    }

    pub fn ray_tracing(
        gpu: &Gpu,
        shader: &Shader,
        entry_points @ [generation, ..]: [&'static str; 3],
        shared: &SharedGroups<BindGroupLayout>,
        constants: &[(&str, f64)],
    ) -> Self {
        let (layout, whole) = shader.layouts(gpu, generation, ShaderStages::RAY_GENERATION, shared);
        let (module, options) = (&shader.raw, options(constants));
        let raw =
            RayPipeline::new(gpu, RayStages { module, layout: &whole, entry_points, options });
        Self { raw: RawPipeline::RayTracing(raw), layout, numbers: shader.numbers }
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
        let groups = shared.around(own, self.numbers).map(Option::<&_>::cloned);
        Command::Run { pipeline: self.raw.clone(), groups, offset, grid }
    }
}
