//! The optional last step: adding a view's reflections to the host's image.

use wgpu::{BlendComponent, BlendFactor, BlendOperation, ShaderStages};

use super::{
    Reflections, View, ViewInputs, passes::texture, shared_bindings::SharedBindings,
    view::ViewState,
};
use crate::{
    Result,
    error::ensure,
    gpu::{Gpu, Layout, SharedGroups},
};

/// Adds reflections to the host's linear HDR image, under Fresnel and the BRDF integral.
#[derive(Debug)]
pub struct Composite {
    gpu: Gpu,
    shared: SharedBindings,
    brdf_table: wgpu::TextureView,
    layout: Layout,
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
        let Reflections { compiler, shared, brdf_table, .. } = reflections;
        let gpu = &compiler.gpu;
        let entry_point = if sample_count > 1 { "rt_composite_sample" } else { "rt_composite" };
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
            let shader = compiler
                .screen_space
                .link("reflect/composite")
                .compile(gpu, "reflect/composite")?;
            let (module, groups) =
                (&shader.raw, SharedGroups { scene: None, host: shared.hook_layout.as_ref() });
            let (layout, whole) = shader.layouts(gpu, entry_point, ShaderStages::FRAGMENT, &groups);
            let pipeline = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some("rt composite"),
                layout: Some(&whole),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some("rt_cover_viewport"),
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(entry_point),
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
            Ok(Self {
                gpu: gpu.clone(),
                shared: shared.clone(),
                brdf_table: brdf_table.clone(),
                layout,
                pipeline,
            })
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
        let Some(ViewState { device, targets, last: Some(last), .. }) = &view.state else {
            return Ok(());
        };
        ensure!(
            *device == self.gpu.device,
            "this `Composite` belongs to another device than the view"
        );
        let groups =
            SharedGroups { scene: None, host: self.shared.hook_group(inputs.hook_bindings)? };
        let mut resources = self.shared.resources(inputs, &last.uniforms, targets, &last.frame);
        resources.extend([
            texture("rt_reflections", &targets.image),
            texture("rt_matches", &targets.samples),
            texture("rt_view_brdf_table", &self.brdf_table),
        ]);
        let own = self.gpu.checked(|| Ok(self.layout.bind(&self.gpu, &resources)))?;
        pass.set_pipeline(&self.pipeline);
        (0..)
            .zip(groups.around(&own))
            .for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
        pass.draw(0..3, 0..1);
        Ok(())
    }
}
