//! Reading buffers and images back from the GPU.

use std::path::Path;

use anyhow::{Context, Result};

use super::device::Gpu;

impl Gpu {
    /// Waits for the bytes that `copy` puts into a buffer of `size`.
    fn read(
        &self,
        size: u64,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Vec<u8>> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        let mut encoder = self.encoder();
        copy(&mut encoder, &buffer);
        let (sender, mapped) = std::sync::mpsc::channel();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |result| {
            _ = sender.send(result)
        });
        self.queue.submit([encoder.finish()]);
        self.wait()?;
        mapped.recv()??;
        Ok(buffer.get_mapped_range(..)?.to_vec())
    }

    pub fn read_buffer<T: bytemuck::Pod>(&self, from: &wgpu::Buffer) -> Result<Vec<T>> {
        let bytes = self
            .read(from.size(), |encoder, to| encoder.copy_buffer_to_buffer(from, 0, to, 0, None))?;
        Ok(bytemuck::pod_collect_to_vec(&bytes))
    }

    /// The texels of a colour texture, tightly packed.
    pub fn read_texture(&self, view: &wgpu::TextureView) -> Result<Vec<u8>> {
        let texture = view.texture();
        let row = texture.width()
            * texture.format().block_copy_size(None).context("not a colour texture")?;
        let padded = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let bytes =
            self.read(u64::from(padded) * u64::from(texture.height()), |encoder, buffer| {
                let layout = wgpu::TexelCopyBufferLayout {
                    bytes_per_row: Some(padded),
                    ..Default::default()
                };
                encoder.copy_texture_to_buffer(
                    texture.as_image_copy(),
                    wgpu::TexelCopyBufferInfo { buffer, layout },
                    texture.size(),
                );
            })?;
        Ok(bytes.chunks(padded as usize).flat_map(|line| &line[..row as usize]).copied().collect())
    }

    /// Reads an `Rgba16Float` texture.
    pub fn read_radiance(&self, view: &wgpu::TextureView) -> Result<image::Rgba32FImage> {
        let halves: Vec<half::f16> = bytemuck::pod_collect_to_vec(&self.read_texture(view)?);
        let (size, floats) = (view.texture().size(), halves.into_iter().map(f32::from).collect());
        image::Rgba32FImage::from_raw(size.width, size.height, floats)
            .context("not an Rgba16Float texture")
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
