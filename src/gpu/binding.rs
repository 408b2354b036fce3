//! Bind groups and their layouts from short lists.

use std::num::NonZeroU32;

use wgpu::{BindingType, BufferBindingType, TextureSampleType};

use super::Gpu;

/// The type of one binding.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    Uniform,
    Read,
    ReadWrite,
    /// A float or depth texture, for `textureLoad`.
    Loaded {
        multisampled: bool,
    },
    Filtered,
    FilteredArray(u32),
    Integers,
    Written(wgpu::TextureFormat),
    Sampler,
    Tlas,
}

impl Slot {
    fn binding_type(self) -> BindingType {
        let buffer =
            |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let view_dimension = wgpu::TextureViewDimension::D2;
        let texture = |sample_type, multisampled| BindingType::Texture {
            sample_type,
            view_dimension,
            multisampled,
        };
        match self {
            Self::Uniform => buffer(BufferBindingType::Uniform),
            Self::Read => buffer(BufferBindingType::Storage { read_only: true }),
            Self::ReadWrite => buffer(BufferBindingType::Storage { read_only: false }),
            Self::Loaded { multisampled } => {
                texture(TextureSampleType::Float { filterable: false }, multisampled)
            }
            Self::Filtered | Self::FilteredArray(_) => {
                texture(TextureSampleType::Float { filterable: true }, false)
            }
            Self::Integers => texture(TextureSampleType::Uint, false),
            Self::Written(format) => {
                let access = wgpu::StorageTextureAccess::WriteOnly;
                BindingType::StorageTexture { access, format, view_dimension }
            }
            Self::Sampler => BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
            Self::Tlas => BindingType::AccelerationStructure { vertex_return: false },
        }
    }
}

impl Gpu {
    pub fn layout(
        &self,
        label: &str,
        visibility: wgpu::ShaderStages,
        slots: impl IntoIterator<Item = (u32, Slot)>,
    ) -> wgpu::BindGroupLayout {
        let entry = |(binding, slot): (u32, Slot)| {
            let count =
                if let Slot::FilteredArray(count) = slot { NonZeroU32::new(count) } else { None };
            wgpu::BindGroupLayoutEntry { binding, visibility, ty: slot.binding_type(), count }
        };
        let entries: Vec<_> = slots.into_iter().map(entry).collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some(label), entries: &entries };
        self.device.create_bind_group_layout(&descriptor)
    }

    pub fn group<'a>(
        &self,
        label: &str,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = (u32, wgpu::BindingResource<'a>)>,
    ) -> wgpu::BindGroup {
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let entries: Vec<_> = resources.into_iter().map(entry).collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: Some(label), layout, entries: &entries };
        self.device.create_bind_group(&descriptor)
    }

    pub fn linear_sampler(&self, label: &str, address_mode: wgpu::AddressMode) -> wgpu::Sampler {
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            label: Some(label),
            address_mode_u: address_mode,
            address_mode_v: address_mode,
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        })
    }
}
