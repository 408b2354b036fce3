//! Binding a view's constants and the host's textures, as `view.wgsl` and `inputs.wgsl` declare them.

use wgpu::{BindGroup, BindGroupLayout, BindingResource, TextureView};

use super::{ViewInputs, view::ViewState};
use crate::{
    Result, Scene,
    error::ensure,
    gpu::{Gpu, Slot, texture_descriptor},
};

#[derive(Clone, Debug)]
pub(super) struct InputBinder {
    layout: BindGroupLayout,
    hook_layout: Option<BindGroupLayout>,
    sampler: wgpu::Sampler,
    brdf_table: TextureView,
    /// For absent inputs: a plain texture and a multisampled one.
    stubs: [TextureView; 2],
}

/// A shader cannot bind the view with both aspects that a host draws into.
fn depth_aspect(view: &TextureView) -> TextureView {
    let texture = view.texture();
    let is_whole = texture.mip_level_count() == 1 && texture.depth_or_array_layers() == 1;
    if !(is_whole && texture.format().is_combined_depth_stencil_format()) {
        return view.clone();
    }
    let aspect = wgpu::TextureAspect::DepthOnly;
    texture.create_view(&wgpu::TextureViewDescriptor { aspect, ..Default::default() })
}

impl InputBinder {
    pub fn new(scene: &Scene, hook_layout: Option<&BindGroupLayout>) -> Self {
        let gpu = &scene.gpu;
        let inputs = [[false, true].map(|multisampled| Slot::Loaded { multisampled }); 5];
        let slots = [Slot::Uniform, Slot::Sampler, Slot::Filtered]
            .into_iter()
            .chain(inputs.into_iter().flatten());
        let stub = |sample_count| {
            let (format, usage) =
                (wgpu::TextureFormat::Rgba8Unorm, wgpu::TextureUsages::RENDER_ATTACHMENT);
            let descriptor = wgpu::TextureDescriptor {
                sample_count,
                ..texture_descriptor("rt absent input", [1, 1], format, usage)
            };
            gpu.device.create_texture(&descriptor).create_view(&Default::default())
        };
        Self {
            layout: gpu.layout("rt view", scene.shader_stages(), (0..).zip(slots)),
            hook_layout: hook_layout.cloned(),
            sampler: gpu.linear_sampler("rt view", wgpu::AddressMode::ClampToEdge),
            brdf_table: scene.brdf_table().clone(),
            stubs: [1, 4].map(stub),
        }
    }

    /// The four groups of a pass.
    pub fn layouts<'a>(
        &'a self,
        scene: Option<&'a BindGroupLayout>,
        targets: &'a BindGroupLayout,
    ) -> [Option<&'a BindGroupLayout>; 4] {
        [scene, Some(&self.layout), Some(targets), self.hook_layout.as_ref()]
    }

    /// Groups 1 and 3. A render pass leaves the depth out, since it may be one of its attachments.
    pub fn groups<'a>(
        &self,
        gpu: &Gpu,
        state: &ViewState,
        inputs: &ViewInputs<'a>,
        with_depth: bool,
    ) -> Result<(BindGroup, Option<&'a BindGroup>)> {
        let has_bindings = inputs.hook_bindings.is_some() == self.hook_layout.is_some();
        ensure!(has_bindings, "give `hook_bindings` if, and only if, the hooks have a layout");
        let (mut textures, depth) =
            (inputs.textures(), with_depth.then(|| depth_aspect(inputs.depth)));
        textures[0] = depth.as_ref();
        let pairs = textures.into_iter().flat_map(|view| {
            let mut pair = self.stubs.each_ref();
            if let Some(view) = view {
                pair[usize::from(view.texture().sample_count() > 1)] = view;
            }
            pair
        });
        let views = [&self.brdf_table].into_iter().chain(pairs).map(BindingResource::TextureView);
        let resources =
            [state.uniforms.as_entire_binding(), BindingResource::Sampler(&self.sampler)]
                .into_iter()
                .chain(views);
        let group = gpu.checked(|| Ok(gpu.group("rt view", &self.layout, (0..).zip(resources))))?;
        Ok((group, inputs.hook_bindings))
    }
}
