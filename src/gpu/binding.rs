//! Bind groups whose layout is read from a shader, and which are filled by the shader's own names.

use std::num::NonZeroU32;

use naga::{AddressSpace, ImageClass, ScalarKind, StorageAccess, StorageFormat, TypeInner};
use wgpu::{
    BindingResource, BindingType, BufferBindingType, ShaderStages, TextureFormat,
    TextureSampleType,
    TextureViewDimension::{Cube, D2, D2Array},
};

use super::{Gpu, Shader};
use crate::{
    Result,
    error::{check_limit, ensure},
};

/// A resource, and the name of the WGSL variable that it is for.
pub(crate) type Named<'a> = (&'static str, BindingResource<'a>);

pub(crate) const STORAGE: BindingType = buffer(BufferBindingType::Storage { read_only: true });
pub(crate) const WRITABLE: BindingType = buffer(BufferBindingType::Storage { read_only: false });
pub(crate) const UNFILTERED: BindingType =
    texture(TextureSampleType::Float { filterable: false }, false);
pub(crate) const FILTERED: BindingType =
    texture(TextureSampleType::Float { filterable: true }, false);
pub(crate) const INTEGERS: BindingType = texture(TextureSampleType::Uint, false);
pub(crate) const LAYERED: BindingType = BindingType::Texture {
    sample_type: TextureSampleType::Float { filterable: true },
    view_dimension: D2Array,
    multisampled: false,
};
pub(crate) const SAMPLER: BindingType = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
pub(crate) const TLAS: BindingType = BindingType::AccelerationStructure { vertex_return: false };

const fn buffer(ty: BufferBindingType) -> BindingType {
    BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

const fn texture(sample_type: TextureSampleType, multisampled: bool) -> BindingType {
    BindingType::Texture { sample_type, view_dimension: D2, multisampled }
}

/// A bind group layout that knows the name of each binding.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub raw: wgpu::BindGroupLayout,
    label: &'static str,
    names: Vec<(u32, String)>,
}

/// One binding of a [`Layout`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot<'a> {
    pub name: &'a str,
    pub binding: u32,
    pub ty: BindingType,
    /// The length of a binding array.
    pub count: Option<NonZeroU32>,
}

impl Layout {
    pub fn new(gpu: &Gpu, label: &'static str, visibility: ShaderStages, slots: &[Slot]) -> Self {
        let entry = |&Slot { binding, ty, count, .. }| wgpu::BindGroupLayoutEntry {
            binding,
            visibility,
            ty,
            count,
        };
        let entries: Vec<_> = slots.iter().map(entry).collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some(label), entries: &entries };
        let names = slots.iter().map(|slot| (slot.binding, slot.name.to_owned())).collect();
        Self { raw: gpu.device.create_bind_group_layout(&descriptor), label, names }
    }

    /// Binds those of `resources` that the layout names.
    ///
    /// # Panics
    /// If one is missing, which is a mistake in one of our passes.
    pub fn bind<'a, 'b: 'a>(
        &self,
        gpu: &Gpu,
        resources: impl IntoIterator<Item = &'a Named<'b>, IntoIter: Clone>,
    ) -> wgpu::BindGroup {
        let (label, resources) = (self.label, resources.into_iter());
        let entry = |(binding, name): &(u32, String)| {
            let found = resources.clone().find(|(given, _)| given == name);
            let (_, resource) = found.unwrap_or_else(|| panic!("{label} was given no {name}"));
            wgpu::BindGroupEntry { binding: *binding, resource: resource.clone() }
        };
        let entries: Vec<_> = self.names.iter().map(entry).collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: Some(label), layout: &self.raw, entries: &entries };
        gpu.device.create_bind_group(&descriptor)
    }
}

impl Shader {
    /// The bindings of `group` that an entry point uses. The host's own are left out, as are types
    /// that our shaders never declare, so that wgpu refuses them by name.
    pub fn slots(&self, entry_point: &str, group: u32) -> Vec<Slot<'_>> {
        let index = self.module.entry_points.iter().position(|entry| entry.name == entry_point);
        let uses = self.info.get_entry_point(index.expect("we name our own entry points"));
        let slot =
            |(handle, variable): (naga::Handle<naga::GlobalVariable>, &'_ naga::GlobalVariable)| {
                let binding =
                    variable.binding.filter(|at| at.group == group && !uses[handle].is_empty())?;
                let start = self.module.global_variables.get_span(handle).to_range()?.start;
                let name = self.module.global_variables[handle]
                    .name
                    .as_deref()
                    .filter(|_| start < self.host_start)?;
                let filterable = uses.sampling_set.iter().any(|pair| pair.image == handle);
                let mut ty = binding_type(
                    variable.space,
                    &self.module.types[variable.ty].inner,
                    filterable,
                )?;
                if let BindingType::Buffer { has_dynamic_offset, .. } = &mut ty {
                    *has_dynamic_offset = self.dynamic_uniform == Some(name);
                }
                Some(Slot { name, binding: binding.binding, ty, count: None })
            };
        self.module.global_variables.iter().filter_map(slot).collect()
    }
}

fn binding_type(space: AddressSpace, ty: &TypeInner, filterable: bool) -> Option<BindingType> {
    Some(match (space, ty) {
        (AddressSpace::Uniform, _) => buffer(BufferBindingType::Uniform),
        (AddressSpace::Storage { access }, _) => {
            buffer(BufferBindingType::Storage { read_only: !access.contains(StorageAccess::STORE) })
        }
        (_, TypeInner::Sampler { .. }) => SAMPLER,
        (_, TypeInner::Image { dim: naga::ImageDimension::Cube, .. }) => BindingType::Texture {
            sample_type: TextureSampleType::Float { filterable },
            view_dimension: Cube,
            multisampled: false,
        },
        (_, &TypeInner::Image { class: ImageClass::Sampled { kind, multi }, .. }) => match kind {
            ScalarKind::Float => texture(TextureSampleType::Float { filterable }, multi),
            _ => texture(TextureSampleType::Uint, multi),
        },
        (_, &TypeInner::Image { class: ImageClass::Storage { format, .. }, arrayed, .. }) => {
            let format = match format {
                StorageFormat::R32Uint => TextureFormat::R32Uint,
                StorageFormat::R32Float => TextureFormat::R32Float,
                StorageFormat::Rgba8Unorm => TextureFormat::Rgba8Unorm,
                StorageFormat::Rgba32Float => TextureFormat::Rgba32Float,
                StorageFormat::Rgba32Uint => TextureFormat::Rgba32Uint,
                StorageFormat::Rgba16Uint => TextureFormat::Rgba16Uint,
                StorageFormat::Rgba16Float => TextureFormat::Rgba16Float,
                _ => return None,
            };
            let access = wgpu::StorageTextureAccess::WriteOnly;
            BindingType::StorageTexture {
                access,
                format,
                view_dimension: if arrayed { D2Array } else { D2 },
            }
        }
        _ => return None,
    })
}

/// A range of a buffer that owns its handle.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BufferRange {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
    pub size: Option<wgpu::BufferSize>,
}

impl BufferRange {
    /// Checks a host's range of `what`. The result starts at the aligned offset at or before it, and
    /// comes with how many bytes in the range begins.
    pub fn storage(
        gpu: &Gpu,
        what: &str,
        range: wgpu::BufferSlice,
        alignment: u32,
    ) -> Result<(Self, u32)> {
        let (buffer, start) = (range.buffer(), range.offset());
        let is_storage = buffer.usage().contains(wgpu::BufferUsages::STORAGE);
        ensure!(is_storage, "a buffer of {what} lacks the usage STORAGE");
        ensure!(range.size() > 0, "a range of {what} is empty");
        ensure!(
            start.is_multiple_of(alignment.into()),
            "a range of {what} starts at {start}, not at a multiple of {alignment}"
        );
        let skipped = start % u64::from(gpu.device.limits().min_storage_buffer_offset_alignment);
        let size = (skipped + range.size()).next_multiple_of(4);
        check_limit("bytes in a range of a buffer", size, gpu.max_buffer_bytes)?;
        let (buffer, size) = (buffer.clone(), wgpu::BufferSize::new(size));
        Ok((Self { buffer, offset: start - skipped, size }, skipped as u32))
    }

    pub fn resource(&self) -> BindingResource<'_> {
        let Self { buffer, offset, size } = self;
        BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: *offset, size: *size })
    }
}
