//! Every difference between wgpu 31 and wgpu 30.

use wgpu::{
    BindGroup, BufferUses, CommandBuffer, CommandEncoder, Features, SubmissionIndex, TextureFormat,
};

use super::{Gpu, Grid};

/// wgpu 30 names the feature, but has no such pipelines.
pub(crate) const HAS_PIPELINES: bool = cfg!(feature = "wgpu-31");
/// Whether the safe API can mark an instance as not opaque.
pub(crate) const HAS_INSTANCE_FLAGS: bool = cfg!(feature = "wgpu-31");

/// What the pipeline tracer needs.
pub(crate) const PIPELINE_FEATURES: Features = cfg_select! {
    feature = "wgpu-31" => {
        Features::EXPERIMENTAL_RAY_TRACING_PIPELINES
            .union(Features::EXPERIMENTAL_RAY_TRACING_PIPELINES_INDIRECT)
            .union(Features::PRIMITIVE_INDEX)
    }
    _ => Features::EXPERIMENTAL_RAY_TRACING_PIPELINES,
};

/// On DX12, wgpu 30 lets a build write only to a buffer that shaders could write to.
pub(crate) const SCRATCH_USES: BufferUses =
    BufferUses::ACCELERATION_STRUCTURE_SCRATCH.union(if cfg!(feature = "wgpu-30") {
        BufferUses::STORAGE_READ_WRITE
    } else {
        BufferUses::empty()
    });

/// A 2D texture with one level, which can be sampled as well as `usage`.
pub(crate) fn texture_descriptor(
    label: &str,
    [width, height]: [u32; 2],
    format: TextureFormat,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: usage | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        #[cfg(feature = "wgpu-31")]
        texture_binding_view_dimension: None,
    }
}

pub(crate) fn submit(
    queue: &wgpu::Queue,
    buffers: impl IntoIterator<Item = CommandBuffer>,
) -> Option<SubmissionIndex> {
    let index = queue.submit(buffers);
    #[cfg(feature = "wgpu-30")]
    let index = Some(index);
    index
}

#[cfg_attr(feature = "wgpu-30", expect(unused_variables))]
pub(crate) fn tlas_instance(
    blas: &wgpu::Blas,
    transform: [f32; 12],
    (row, mask): (u32, u8),
    is_opaque: bool,
) -> wgpu::TlasInstance {
    cfg_select! {
        feature = "wgpu-31" => {
            use wgpu::AccelerationStructureInstanceFlags as Flags;
            let flags = if is_opaque { Flags::empty() } else { Flags::FORCE_NO_OPAQUE };
            wgpu::TlasInstance::new(blas, transform, row, mask, 0, flags)
        }
        _ => wgpu::TlasInstance::new(blas, transform, row, mask),
    }
}

/// The buffer in what hal's `create_buffer` returns.
#[cfg(feature = "wgpu-31")]
pub(crate) fn hal_buffer<B, S>((buffer, _size): (B, S)) -> B {
    buffer
}

#[cfg(feature = "wgpu-30")]
pub(crate) use std::convert::identity as hal_buffer;

/// The parts of a ray-tracing pipeline.
#[cfg_attr(feature = "wgpu-30", expect(dead_code))]
pub(super) struct RayStages<'a> {
    pub module: &'a wgpu::ShaderModule,
    pub layout: &'a wgpu::PipelineLayout,
    /// Ray generation, closest hit and miss.
    pub entry_points: [&'static str; 3],
    pub options: wgpu::PipelineCompilationOptions<'a>,
}

#[cfg(feature = "wgpu-31")]
#[derive(Clone, Debug)]
pub(crate) struct RayPipeline(wgpu::RayTracingPipeline);

#[cfg(feature = "wgpu-31")]
impl RayPipeline {
    pub(super) fn new(gpu: &Gpu, stages: RayStages) -> Self {
        let RayStages { module, layout, entry_points: [generation, closest_hit, miss], options } =
            stages;
        let stage = |name| wgpu::RayTracingStage {
            module,
            entry_point: Some(name),
            compilation_options: options.clone(),
        };
        Self(gpu.device.create_ray_tracing_pipeline(&wgpu::RayTracingPipelineDescriptor {
            label: Some(generation),
            layout: Some(layout),
            ray_generation: stage(generation),
            miss: stage(miss),
            intersections: &[wgpu::RayTracingIntersectionDescriptor::Triangle {
                closest_hit: stage(closest_hit),
                any_hit: None,
            }],
            max_recursion_depth: 1,
            cache: gpu.pipeline_cache.as_ref(),
        }))
    }

    pub(super) fn launch(
        &self,
        encoder: &mut CommandEncoder,
        label: Option<&str>,
        groups: &[Option<BindGroup>],
        grid: &Grid,
    ) {
        let mut pass = encoder.begin_ray_tracing_pass(&wgpu::RayTracingPassDescriptor { label });
        pass.set_pipeline(&self.0);
        (0..).zip(groups).for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
        match grid {
            Grid::Direct([x, y]) => pass.trace_rays(*x, *y, 1),
            Grid::Indirect(buffer) => pass.trace_rays_indirect(buffer, 0),
        }
    }
}

#[cfg(feature = "wgpu-30")]
#[derive(Clone, Debug)]
pub(crate) struct RayPipeline(std::convert::Infallible);

#[cfg(feature = "wgpu-30")]
impl RayPipeline {
    pub(super) fn new(_: &Gpu, _: RayStages) -> Self {
        unreachable!("no scene resolves to the pipeline tracer")
    }

    pub(super) fn launch(
        &self,
        _: &mut CommandEncoder,
        _: Option<&str>,
        _: &[Option<BindGroup>],
        _: &Grid,
    ) {
        match self.0 {}
    }
}
