//! The scene's bind group, as `shaders/scene/bindings.wgsl` declares it.

use wgpu::{BindingResource, ShaderStages};

use super::{Scene, Textures};
use crate::{
    Tracer,
    gpu::{Gpu, Kernel, Slot},
};

const BUFFERS: usize = 9;

#[derive(Debug)]
pub(super) struct Bindings {
    pub layout: wgpu::BindGroupLayout,
    pub group: Option<wgpu::BindGroup>,
    /// The buffers in `group`, to tell when one has been replaced.
    buffers: Vec<wgpu::Buffer>,
    sampler: wgpu::Sampler,
}

pub(super) fn stages(tracer: Tracer) -> ShaderStages {
    let tracing =
        if tracer == Tracer::Pipeline { ShaderStages::RAY_GENERATION } else { ShaderStages::NONE };
    ShaderStages::COMPUTE | ShaderStages::FRAGMENT | tracing
}

impl Bindings {
    pub fn new(gpu: &Gpu, tracer: Tracer, textures: &Textures) -> Self {
        let slots = ([Slot::Read; BUFFERS].into_iter())
            .chain([Slot::Tlas, Slot::Sampler, Slot::Filtered, Slot::Filtered])
            .chain(textures.array_length.map(Slot::FilteredArray));
        Self {
            layout: gpu.layout("rt scene", stages(tracer), (0..).zip(slots)),
            group: None,
            buffers: Vec::new(),
            sampler: gpu.linear_sampler("rt scene", wgpu::AddressMode::Repeat),
        }
    }
}

impl Scene {
    /// Makes a new bind group if a buffer was replaced, or if `stale` says that something else was.
    pub(super) fn refresh_bindings(&mut self, stale: bool) {
        let [shared, posed] = self.geometries.inputs();
        let [lights, light_nodes] = self.lighting.tables();
        let buffers: [_; BUFFERS] = [
            &self.rows.entries.buffer,
            &self.rows.motions.buffer,
            &self.materials.table.buffer,
            &lights.buffer,
            &light_nodes.buffer,
            &shared.vertices,
            &shared.indices,
            &posed.vertices,
            &posed.indices,
        ];
        if !stale && self.bindings.group.is_some() && self.bindings.buffers.iter().eq(buffers) {
            return;
        }
        let views = self.textures.views(self.gpu.features);
        let resources = (buffers.into_iter().map(wgpu::Buffer::as_entire_binding))
            .chain([
                self.accel.tlas.raw.as_binding(),
                BindingResource::Sampler(&self.bindings.sampler),
                BindingResource::TextureView(&self.lighting.sky),
                BindingResource::TextureView(&self.lighting.brdf_table),
            ])
            .chain(views.as_deref().map(BindingResource::TextureViewArray));
        self.bindings.group =
            Some(self.gpu.group("rt scene", &self.bindings.layout, (0..).zip(resources)));
        self.bindings.buffers = buffers.map(Clone::clone).into();
        self.rows
            .kernels
            .iter_mut()
            .chain(&mut self.geometries.pose_kernel)
            .for_each(Kernel::unbind);
    }
}
