//! The optional last step: adding a view's reflections to the host's image.

use wgpu::{BlendComponent, BlendFactor, BlendOperation};

use super::{
    Reflections, View, ViewInputs,
    binder::InputBinder,
    targets::{self, Target},
};
use crate::{Result, gpu::Gpu};

const TARGETS: &[Target] = &[Target::Guide, Target::Image, Target::Samples];

/// Adds reflections to the host's linear HDR image, under Fresnel and the BRDF integral.
#[derive(Debug)]
pub struct Composite {
    gpu: Gpu,
    inputs: InputBinder,
    layout: wgpu::BindGroupLayout,
    pipeline: wgpu::RenderPipeline,
}

impl Composite {
    /// For render passes with one colour attachment of this format and sample count, and with a
    /// depth attachment of the given format or none. Depth is neither tested nor written.
    pub fn new(
        reflections: &Reflections,
        format: wgpu::TextureFormat,
        sample_count: u32,
        depth_format: Option<wgpu::TextureFormat>,
    ) -> Result<Self> {
        let Reflections { gpu, module, inputs, .. } = reflections;
        let over = BlendComponent {
            src_factor: BlendFactor::One,
            dst_factor: BlendFactor::OneMinusSrcAlpha,
            operation: BlendOperation::Add,
        };
        let target = wgpu::ColorTargetState {
            format,
            blend: Some(wgpu::BlendState { color: over, alpha: over }),
            write_mask: wgpu::ColorWrites::COLOR,
        };
        gpu.checked(|| {
            let layout =
                targets::layout(gpu, "rt composite", wgpu::ShaderStages::FRAGMENT, TARGETS);
            let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some("rt composite"),
                layout: Some(&gpu.pipeline_layout("rt composite", &inputs.layouts(None, &layout))),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some("rt_cover_viewport"),
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(if sample_count > 1 {
                        "rt_composite_sample"
                    } else {
                        "rt_composite"
                    }),
                    compilation_options: Default::default(),
                    targets: &[Some(target)],
                }),
                primitive: Default::default(),
                depth_stencil: depth_format.map(|format| wgpu::DepthStencilState {
                    format,
                    depth_write_enabled: Some(false),
                    depth_compare: Some(wgpu::CompareFunction::Always),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState { count: sample_count, ..Default::default() },
                multiview_mask: None,
                cache: None,
            });
            Ok(Self { gpu: gpu.clone(), inputs: inputs.clone(), layout, pipeline })
        })
    }

    /// Draws one triangle into `pass`, and changes its pipeline and bind groups. `inputs` are those
    /// that `view` was just rendered with.
    pub fn draw(
        &self,
        pass: &mut wgpu::RenderPass,
        view: &View,
        inputs: &ViewInputs,
    ) -> Result<()> {
        let Some(state) = &view.state else { return Ok(()) };
        let (view_group, hook_group) = self.inputs.groups(&self.gpu, state, inputs, false)?;
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(1, &view_group, &[]);
        pass.set_bind_group(2, &state.targets.group(&self.gpu, &self.layout, TARGETS), &[]);
        pass.set_bind_group(3, hook_group, &[]);
        pass.draw(0..3, 0..1);
        Ok(())
    }
}
