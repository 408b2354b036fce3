//! The bindings that passes share: a view's constants, its guide buffer and the host's textures.

use wgpu::{BindGroup, BindGroupLayout, BindingResource, TextureView};

use super::{ViewInputs, targets::Targets, view::ViewFrame};
use crate::{
    Result,
    error::ensure,
    gpu::{Gpu, Named, texture_descriptor},
};

/// The plain and the multisampled variable in `inputs.wgsl`, for each of [`ViewInputs::textures`].
const INPUTS: [[&str; 2]; 5] = [
    ["rt_depth", "rt_depth_samples"],
    ["rt_normals", "rt_normal_samples"],
    ["rt_roughness", "rt_roughness_samples"],
    ["rt_f0s", "rt_f0_samples"],
    ["rt_motion_vectors", "rt_motion_samples"],
];

#[derive(Clone, Debug)]
pub(super) struct SharedBindings {
    pub hook_layout: Option<BindGroupLayout>,
    sampler: wgpu::Sampler,
    /// For absent inputs: a plain texture and a multisampled one.
    stubs: [TextureView; 2],
}

/// A shader cannot bind the view with both aspects that a host draws into.
pub(super) fn depth_aspect(view: &TextureView) -> TextureView {
    let texture = view.texture();
    let is_whole = texture.mip_level_count() == 1 && texture.depth_or_array_layers() == 1;
    if !(is_whole && texture.format().is_combined_depth_stencil_format()) {
        return view.clone();
    }
    let aspect = wgpu::TextureAspect::DepthOnly;
    texture.create_view(&wgpu::TextureViewDescriptor { aspect, ..Default::default() })
}

impl SharedBindings {
    pub fn new(gpu: &Gpu, hook_layout: Option<&BindGroupLayout>) -> Self {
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
            hook_layout: hook_layout.cloned(),
            sampler: gpu.linear_sampler("rt view", wgpu::AddressMode::ClampToEdge),
            stubs: [1, 4].map(stub),
        }
    }

    pub fn hook_group<'a>(&self, given: Option<&'a BindGroup>) -> Result<Option<&'a BindGroup>> {
        let matches = given.is_some() == self.hook_layout.is_some();
        ensure!(matches, "give `hook_bindings` if, and only if, the hooks have a layout");
        Ok(given)
    }

    pub fn resources<'a>(
        &'a self,
        inputs: &ViewInputs<'a>,
        uniforms: &'a wgpu::Buffer,
        targets: &'a Targets,
        frame: &ViewFrame,
    ) -> Vec<Named<'a>> {
        let lit_frame = inputs.lit_frame.map_or(&self.stubs[0], |lit| lit.texture);
        let mut resources = vec![
            ("rt_lit_frame", BindingResource::TextureView(lit_frame)),
            ("rt_view", uniforms.as_entire_binding()),
            ("rt_view_sampler", BindingResource::Sampler(&self.sampler)),
            ("rt_guide", BindingResource::TextureView(targets.guides.current(frame))),
        ];
        for (names, view) in INPUTS.into_iter().zip(inputs.textures()) {
            let mut pair = self.stubs.each_ref();
            if let Some(view) = view {
                pair[usize::from(view.texture().sample_count() > 1)] = view;
            }
            resources.extend(names.into_iter().zip(pair.map(BindingResource::TextureView)));
        }
        resources
    }
}
