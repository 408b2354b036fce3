//! Turning radiance into a picture.

use anyhow::{Context, Result};
use wgpu::{BindingResource, TextureView};

use super::device::{Gpu, Pipeline, begin_pass};

pub struct Tonemap(wgpu::RenderPipeline);

impl Tonemap {
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        let module = gpu.shader(include_str!("tonemap.wgsl"));
        Self(gpu.pipeline(Pipeline::new(&module, ["cover", "tonemap"], &[format.into()])))
    }

    pub fn apply(&self, gpu: &Gpu, radiance: &TextureView, exposure: f32, to: &TextureView) {
        let mut encoder = gpu.encoder();
        let mut pass = begin_pass(&mut encoder, &[to], None, Some(0.0));
        let exposure = (exposure * 65536.0).clamp(1.0, 1e9) as u32;
        pass.set_pipeline(&self.0);
        pass.set_bind_group(
            0,
            &gpu.group(&self.0.get_bind_group_layout(0), [BindingResource::TextureView(radiance)]),
            &[],
        );
        pass.draw(0..3, exposure..exposure + 1);
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
    }

    /// Saves radiance as it is to an .exr file, and tone-mapped to any other.
    pub fn save(
        gpu: &Gpu,
        radiance: &TextureView,
        exposure: f32,
        path: &std::path::Path,
    ) -> Result<()> {
        if image::ImageFormat::from_path(path)? == image::ImageFormat::OpenExr {
            let saved = gpu.read_radiance(radiance)?.save(path);
            return saved.with_context(|| format!("cannot write {}", path.display()));
        }
        let (size, format) = (radiance.texture().size(), wgpu::TextureFormat::Rgba8UnormSrgb);
        let picture = gpu.target([size.width, size.height], format, 1);
        Self::new(gpu, format).apply(gpu, radiance, exposure, &picture);
        gpu.save_png(&picture, path)
    }
}
