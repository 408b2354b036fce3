//! The optional last step: adding a view's reflections to the host's image.

use wgpu::{BlendComponent, BlendFactor, BlendOperation, ShaderStages};

use super::{
    Reflections, View, ViewInputs, passes::texture, shared_bindings::SharedBindings,
    view::ViewState,
};
use crate::{
    Result,
    error::ensure,
    gpu::{Gpu, GroupNumbers, Layout, SharedGroups},
};

/// Adds reflections to the host's linear HDR image, under Fresnel, the BRDF integral and any fog.
#[derive(Debug)]
pub struct Composite {
    gpu: Gpu,
    shared: SharedBindings,
    brdf_table: wgpu::TextureView,
    layout: Layout,
    numbers: GroupNumbers,
    /// That hook may read the scene.
    has_fog_hook: bool,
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
        let Reflections { compiler, shared, brdf_table, has_fog_hook, .. } = reflections;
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
                .linkers
                .screen_space
                .link("reflect/composite")
                .compile(gpu, "reflect/composite")?;
            let (module, groups) = (
                &shader.raw,
                SharedGroups {
                    scene: has_fog_hook.then_some(&compiler.scene_layout),
                    host: shared.hook_layout.as_ref(),
                },
            );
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
                cache: gpu.pipeline_cache.as_ref(),
            });
            Ok(Self {
                gpu: gpu.clone(),
                shared: shared.clone(),
                brdf_table: brdf_table.clone(),
                layout,
                numbers: shader.numbers,
                has_fog_hook: *has_fog_hook,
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
        ensure!(
            last.scene_group.is_some() || !self.has_fog_hook,
            "this `Composite` has a fog hook, but the view was rendered without one"
        );
        let groups = SharedGroups {
            scene: last.scene_group.as_ref().filter(|_| self.has_fog_hook),
            host: self.shared.hook_group(inputs.hook_bindings)?,
        };
        let mut resources = self.shared.resources(inputs, &last.uniforms, targets, &last.frame);
        resources.extend([
            texture("rt_reflections", &targets.image),
            texture("rt_matches", &targets.samples),
            texture("rt_view_brdf_table", &self.brdf_table),
        ]);
        let own = self.gpu.checked(|| Ok(self.layout.bind(&self.gpu, &resources)))?;
        pass.set_pipeline(&self.pipeline);
        (0..)
            .zip(groups.around(&own, self.numbers))
            .for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
        pass.draw(0..3, 0..1);
        Ok(())
    }
}
