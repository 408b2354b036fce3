//! The few wgpu conveniences that the scene, the builders and the passes share.

pub(crate) mod binding;
mod command;
mod errors;
pub(crate) mod image;
pub(crate) mod kernel;
pub(crate) mod library;
mod pipeline;
mod shader;
mod submission;
mod table;
mod tracked;
mod transfers;
pub(crate) mod version;

use std::sync::Arc;

pub(crate) use binding::{BufferRange, Layout, Named, Slot};
pub(crate) use command::{Command, Grid};
pub(crate) use pipeline::{GroupNumbers, Pipeline, SharedGroups};
pub(crate) use shader::{Linker, Shader, Source};
pub(crate) use submission::{SubmissionStatus, on_outcome};
pub(crate) use table::{Pool, Table};
pub(crate) use tracked::{Tracked, TrackedBytes};
pub(crate) use transfers::{STAGING_CHUNK_BYTES, Staged, Transfers};
pub(crate) use version::texture_descriptor;

use crate::{Error, Lack, Result};

/// The host's device, and the facts about it that we consult.
#[derive(Clone, Debug)]
pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub features: wgpu::Features,
    pub backend: wgpu::Backend,
    pub device_type: wgpu::DeviceType,
    /// The largest buffer that can be bound whole. Index offsets are 32-bit byte counts.
    pub max_buffer_bytes: u64,
    pub pipeline_cache: Option<wgpu::PipelineCache>,
    errors: Arc<errors::Errors>,
}

impl Gpu {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let (info, limits) = (device.adapter_info(), device.limits());
        Self {
            device: device.clone(),
            queue: queue.clone(),
            features: device.features(),
            backend: info.backend,
            device_type: info.device_type,
            max_buffer_bytes: (limits.max_storage_buffer_binding_size)
                .min(limits.max_buffer_size)
                .min(u32::MAX.into()),
            pipeline_cache: None,
            errors: Arc::default(),
        }
    }

    pub fn lacks(&self, lack: Lack) -> Error {
        Error::Unsupported { device: self.device.adapter_info().name, lack }
    }

    /// Runs `work`, and returns what wgpu would have sent to the host's error handler. A browser
    /// reports that later: see [`Gpu::late_error`].
    pub fn checked<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.errors.catch(&self.device, work)
    }

    /// The first error that a browser has reported for anything that was checked.
    pub fn late_error(&self) -> Result<()> {
        self.errors.late()
    }

    pub fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let descriptor =
            wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }

    pub fn encoder(&self, label: &str) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some(label) })
    }

    /// A sampled 2D texture that holds the given tightly packed mip levels.
    pub fn texture_with(
        &self,
        label: &str,
        size: [u32; 2],
        format: wgpu::TextureFormat,
        levels: &[impl AsRef<[u8]>],
    ) -> wgpu::TextureView {
        let texture = self.device.create_texture(&wgpu::TextureDescriptor {
            mip_level_count: levels.len() as u32,
            ..texture_descriptor(label, size, format, wgpu::TextureUsages::COPY_DST)
        });
        (0..)
            .zip(levels)
            .for_each(|(level, bytes)| self.write_rows(&texture, level, 0, bytes.as_ref()));
        texture.create_view(&Default::default())
    }

    /// Fills whole rows of a level, from row `y` down, with tightly packed texels.
    pub fn write_rows(&self, texture: &wgpu::Texture, mip_level: u32, y: u32, bytes: &[u8]) {
        let size = texture.size().mip_level_size(mip_level, wgpu::TextureDimension::D2);
        let texel_bytes = texture.format().block_copy_size(None).expect("ours hold colour");
        let row_bytes = size.width * texel_bytes;
        let origin = wgpu::Origin3d { y, ..wgpu::Origin3d::ZERO };
        self.queue.write_texture(
            wgpu::TexelCopyTextureInfo { mip_level, origin, ..texture.as_image_copy() },
            bytes,
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() },
            wgpu::Extent3d { height: (bytes.len() / row_bytes as usize) as u32, ..size },
        );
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

    /// A uniform buffer that holds `value` for good.
    pub fn uniform_buffer(&self, label: &str, value: &impl Uniform) -> wgpu::Buffer {
        let contents = uniform_bytes(value);
        let buffer = self.buffer(
            label,
            contents.len() as u64,
            wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST,
        );
        self.queue.write_buffer(&buffer, 0, &contents);
        buffer
    }
}

/// A struct that encase lays out as WGSL does.
pub(crate) trait Uniform: encase::ShaderType + encase::internal::WriteInto {}

impl<T: encase::ShaderType + encase::internal::WriteInto> Uniform for T {}

pub(crate) fn uniform_bytes(value: &impl Uniform) -> Vec<u8> {
    let mut bytes = encase::StorageBuffer::new(Vec::new());
    bytes.write(value).expect("a vector grows to fit");
    bytes.into_inner()
}
