//! Reading buffers and images back from the GPU.

use std::{path::Path, sync::mpsc::Receiver};

use anyhow::{Context, Result};

use super::device::Gpu;

/// Bytes on their way from the GPU. They arrive once it has finished what was submitted.
pub struct Readback {
    buffer: wgpu::Buffer,
    /// The bytes of a row that are wanted, and those from one row to the next.
    row: [usize; 2],
    mapped: Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Readback {
    /// `None` until they have arrived.
    pub fn bytes(&self) -> Result<Option<Vec<u8>>> {
        let Ok(mapped) = self.mapped.try_recv() else { return Ok(None) };
        mapped?;
        let (bytes, [wanted, stride]) = (self.buffer.get_mapped_range(..)?, self.row);
        Ok(Some(bytes.chunks(stride).map(|row| &row[..wanted]).collect::<Vec<_>>().concat()))
    }
}

/// The image of the texels of an `Rgba16Float` texture.
pub fn radiance(view: &wgpu::TextureView, texels: &[u8]) -> Result<image::Rgba32FImage> {
    let halves: Vec<half::f16> = bytemuck::pod_collect_to_vec(texels);
    let (size, floats) = (view.texture().size(), halves.into_iter().map(f32::from).collect());
    image::Rgba32FImage::from_raw(size.width, size.height, floats)
        .context("not an Rgba16Float texture")
}

impl Gpu {
    /// Asks for the rows that `copy` puts into a buffer.
    fn request_bytes(
        &self,
        (row, rows): ([u64; 2], u32),
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Readback {
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: row[1] * u64::from(rows),
            usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut encoder = self.encoder();
        copy(&mut encoder, &buffer);
        let (sender, mapped) = std::sync::mpsc::channel();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            _ = sender.send(result)
        });
        self.queue.submit([encoder.finish()]);
        Readback { buffer, row: row.map(|bytes| bytes as usize), mapped }
    }

    /// Asks for the texels of a colour texture, tightly packed.
    pub fn request_texels(&self, view: &wgpu::TextureView) -> Result<Readback> {
        let texture = view.texture();
        let row = texture.width()
            * texture.format().block_copy_size(None).context("not a colour texture")?;
        let padded = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(padded), ..Default::default() };
        Ok(self.request_bytes(
            ([row, padded].map(u64::from), texture.height()),
            |encoder, buffer| {
                let to = wgpu::TexelCopyBufferInfo { buffer, layout };
                encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
            },
        ))
    }

    fn wait_for(&self, readback: &Readback) -> Result<Vec<u8>> {
        self.wait()?;
        readback.bytes()?.context("the GPU sent nothing back")
    }

    pub fn read_buffer<T: bytemuck::Pod>(&self, from: &wgpu::Buffer) -> Result<Vec<T>> {
        let readback = self.request_bytes(([from.size(); 2], 1), |encoder, to| {
            encoder.copy_buffer_to_buffer(from, 0, to, 0, None)
        });
        Ok(bytemuck::pod_collect_to_vec(&self.wait_for(&readback)?))
    }

    pub fn read_texture(&self, view: &wgpu::TextureView) -> Result<Vec<u8>> {
        self.wait_for(&self.request_texels(view)?)
    }

    pub fn read_radiance(&self, view: &wgpu::TextureView) -> Result<image::Rgba32FImage> {
        radiance(view, &self.read_texture(view)?)
    }

    /// Saves an 8-bit RGBA texture.
    pub fn save_png(&self, view: &wgpu::TextureView, path: &Path) -> Result<()> {
        let size = view.texture().size();
        image::save_buffer(
            path,
            &self.read_texture(view)?,
            size.width,
            size.height,
            image::ColorType::Rgba8,
        )
        .with_context(|| format!("cannot write {}", path.display()))
    }
}
