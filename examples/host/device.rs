//! Opening a device, and short ways to make things on it.

use anyhow::{Context, Result, anyhow};
use wgpu_rt_reflections::{Requirements, Tracer};

const ADVICE: &str = "found no GPU with compute shaders; on Linux, install mesa-vulkan-drivers";

#[derive(Clone)]
pub struct Gpu {
    pub instance: wgpu::Instance,
    pub adapter: wgpu::Adapter,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    pub fn new() -> Result<Self> {
        Self::on(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
    }

    /// Opens the best adapter.
    pub fn on(instance: wgpu::InstanceDescriptor) -> Result<Self> {
        let instance = wgpu::Instance::new(instance);
        let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        adapters.sort_by_key(|adapter| {
            let kind = adapter.get_info().device_type;
            (
                Requirements::of(adapter).is_err(),
                kind == wgpu::DeviceType::Cpu,
                kind != wgpu::DeviceType::DiscreteGpu,
            )
        });
        let adapter = adapters.into_iter().next().ok_or_else(|| anyhow!(ADVICE))?;
        let needs = Requirements::of(&adapter).context(ADVICE)?;
        Self::open(instance, adapter, needs)
    }

    pub fn open(
        instance: wgpu::Instance,
        adapter: wgpu::Adapter,
        needs: Requirements,
    ) -> Result<Self> {
        pollster::block_on(Self::request(instance, adapter, needs))
    }

    pub async fn request(
        instance: wgpu::Instance,
        adapter: wgpu::Adapter,
        needs: Requirements,
    ) -> Result<Self> {
        let experimental_features =
            match needs.features.intersects(wgpu::Features::all_experimental_mask()) {
                // SAFETY: we accept that wgpu's ray tracing is experimental.
                true => unsafe { wgpu::ExperimentalFeatures::enabled() },
                false => wgpu::ExperimentalFeatures::disabled(),
            };
        let descriptor = wgpu::DeviceDescriptor {
            required_features: needs.features,
            required_limits: needs.limits,
            experimental_features,
            ..Default::default()
        };
        let (device, queue) = adapter.request_device(&descriptor).await?;
        Ok(Self { instance, adapter, device, queue })
    }

    pub fn is_software(&self) -> bool {
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Those that the device allows, with the software one last.
    pub fn tracers(&self) -> Vec<Tracer> {
        let is_allowed = |tracer: &Tracer| self.device.features().contains(tracer.features());
        [Tracer::Query, Tracer::Pipeline, Tracer::Software].into_iter().filter(is_allowed).collect()
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    pub fn wait(&self) -> Result<()> {
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    pub fn buffer(
        &self,
        contents: &[impl bytemuck::Pod],
        usage: wgpu::BufferUsages,
    ) -> wgpu::Buffer {
        use wgpu::util::{BufferInitDescriptor, DeviceExt};
        let contents = bytemuck::cast_slice(contents);
        self.device.create_buffer_init(&BufferInitDescriptor {
            label: Some("host"),
            contents,
            usage,
        })
    }

    /// A texture to draw into, sample and read back.
    pub fn target(
        &self,
        [width, height]: [u32; 2],
        format: wgpu::TextureFormat,
        sample_count: u32,
    ) -> wgpu::TextureView {
        use wgpu::TextureUsages as Usages;
        let texture = self.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("host target"),
            size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: Usages::RENDER_ATTACHMENT
                | Usages::TEXTURE_BINDING
                | Usages::COPY_SRC
                | Usages::COPY_DST,
            view_formats: &[],
            #[cfg(feature = "wgpu-31")]
            texture_binding_view_dimension: None,
        });
        texture.create_view(&Default::default())
    }

    pub fn layout(
        &self,
        visibility: wgpu::ShaderStages,
        types: &[wgpu::BindingType],
    ) -> wgpu::BindGroupLayout {
        let entry =
            |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
        let entries: Vec<_> = (0..).zip(types).map(entry).collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        })
    }

    pub fn group<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> = (0..)
            .zip(resources)
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    pub fn shader(&self, source: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(source.into());
        self.device
            .create_shader_module(wgpu::ShaderModuleDescriptor { label: Some("host"), source })
    }

    pub fn pipeline(&self, pipeline: Pipeline) -> wgpu::RenderPipeline {
        let Pipeline {
            module,
            entry_points: [vertex, fragment],
            groups,
            buffers,
            targets,
            depth,
            primitive,
            samples,
        } = pipeline;
        let layout = wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: groups,
            immediate_size: 0,
        };
        let targets: Vec<_> = targets.iter().cloned().map(Some).collect();
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(fragment),
            layout: (!groups.is_empty())
                .then(|| self.device.create_pipeline_layout(&layout))
                .as_ref(),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(vertex),
                compilation_options: Default::default(),
                buffers,
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(fragment),
                compilation_options: Default::default(),
                targets: &targets,
            }),
            primitive,
            depth_stencil: depth.map(|(format, compare, writes)| wgpu::DepthStencilState {
                format,
                depth_write_enabled: Some(writes),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
            multiview_mask: None,
            cache: None,
        })
    }
}

/// The parts of a render pipeline that differ among ours.
pub struct Pipeline<'a> {
    pub module: &'a wgpu::ShaderModule,
    /// Vertex and fragment.
    pub entry_points: [&'a str; 2],
    /// If empty, wgpu derives them.
    pub groups: &'a [Option<&'a wgpu::BindGroupLayout>],
    pub buffers: &'a [Option<wgpu::VertexBufferLayout<'a>>],
    pub targets: &'a [wgpu::ColorTargetState],
    /// The format, the test, and whether to write.
    pub depth: Option<(wgpu::TextureFormat, wgpu::CompareFunction, bool)>,
    pub primitive: wgpu::PrimitiveState,
    pub samples: u32,
}

impl<'a> Pipeline<'a> {
    pub fn new(
        module: &'a wgpu::ShaderModule,
        entry_points: [&'a str; 2],
        targets: &'a [wgpu::ColorTargetState],
    ) -> Self {
        Self {
            module,
            entry_points,
            groups: &[],
            buffers: &[],
            targets,
            depth: None,
            primitive: Default::default(),
            samples: 1,
        }
    }
}

pub const UNIFORM: wgpu::BindingType = wgpu::BindingType::Buffer {
    ty: wgpu::BufferBindingType::Uniform,
    has_dynamic_offset: false,
    min_binding_size: None,
};

pub const fn storage(read_only: bool) -> wgpu::BindingType {
    let ty = wgpu::BufferBindingType::Storage { read_only };
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

pub const fn texture_binding(sample_type: wgpu::TextureSampleType) -> wgpu::BindingType {
    wgpu::BindingType::Texture {
        sample_type,
        view_dimension: wgpu::TextureViewDimension::D2,
        multisampled: false,
    }
}

/// Begins a pass that clears colour to zero and depth to `clear`, or with `None` keeps both.
pub fn begin_pass<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    colors: &[&wgpu::TextureView],
    depth: Option<&wgpu::TextureView>,
    clear: Option<f32>,
) -> wgpu::RenderPass<'a> {
    let store = wgpu::StoreOp::Store;
    let load = clear.map_or(wgpu::LoadOp::Load, |_| wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT));
    let attach = |&view| {
        Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load, store },
        })
    };
    let depth_ops = Some(wgpu::Operations {
        load: clear.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear),
        store,
    });
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &colors.iter().map(attach).collect::<Vec<_>>(),
        depth_stencil_attachment: depth.map(|view| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops,
            stencil_ops: None,
        }),
        ..Default::default()
    })
}
