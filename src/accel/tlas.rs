//! The driver's top-level structure, which the portable and the native back end make alike.

use wgpu::{AccelerationStructureFlags as Flags, ShaderStages};

use super::{blases::Blases, native};
use crate::{
    Result,
    gpu::{Gpu, Layout, Named, Slot, binding},
    plan::inputs::Sizes,
};

/// The size of an instance on Vulkan and DX12.
pub(super) const INSTANCE_BYTES: u64 = 64;

#[derive(Debug)]
pub(super) struct Tlas {
    pub raw: wgpu::Tlas,
    /// Binds it alone.
    pub group: wgpu::BindGroup,
}

/// What every TLAS of one back end is made with.
#[derive(Debug)]
pub(super) struct TlasFactory {
    pub flags: Flags,
    pub layout: Layout,
}

impl TlasFactory {
    pub fn new(gpu: &Gpu, flags: Flags) -> Self {
        let slot = Slot { name: "rt_tlas", binding: 0, ty: binding::TLAS, count: None };
        Self { flags, layout: Layout::new(gpu, "rt TLAS", ShaderStages::COMPUTE, &[slot]) }
    }

    /// With the instance buffer that wgpu gives every TLAS.
    pub fn sizes(&self, gpu: &Gpu, capacity: u32, blases: &Blases) -> Result<Sizes> {
        let sizes = native::tlas_sizes(gpu, capacity, &blases.placeholder, self.flags)?;
        Ok(Sizes { structure: sizes.structure + u64::from(capacity) * INSTANCE_BYTES, ..sizes })
    }

    pub fn create(&self, gpu: &Gpu, capacity: u32) -> Tlas {
        let raw = gpu.device.create_tlas(&wgpu::CreateTlasDescriptor {
            label: Some("rt TLAS"),
            max_instances: capacity,
            flags: self.flags,
            update_mode: wgpu::AccelerationStructureUpdateMode::Build,
        });
        Tlas { group: self.layout.bind(gpu, &[("rt_tlas", raw.as_binding())]), raw }
    }
}

impl Tlas {
    pub fn capacity(&self) -> u32 {
        self.raw.get().len() as u32
    }

    pub fn binding(&self) -> Named<'_> {
        ("rt_tlas", self.raw.as_binding())
    }
}
