//! Playing a demo on a surface, in a window or on a page.

use anyhow::{Context, Result, bail};
use glam::Vec2;

use super::{
    demo::{Demo, STEP, Steering},
    device::Gpu,
    tonemap::Tonemap,
};

/// What every demo's controls do.
pub const CONTROLS: &str = "Space pause, drag to look, wheel to zoom";

pub struct Player {
    gpu: Gpu,
    surface: wgpu::Surface<'static>,
    config: wgpu::SurfaceConfiguration,
    tonemap: Tonemap,
    steering: Steering,
    is_paused: bool,
    time: f64,
}

impl Player {
    pub fn new(gpu: &Gpu, surface: wgpu::Surface<'static>, demo: &dyn Demo) -> Result<Self> {
        let size = demo.picture().0.texture().size();
        let config = surface.get_default_config(&gpu.adapter, size.width, size.height);
        let mut config =
            config.context("the adapter cannot draw to this display: try --headless")?;
        config.view_formats = vec![config.format.add_srgb_suffix()];
        surface.configure(&gpu.device, &config);
        Ok(Self {
            gpu: gpu.clone(),
            surface,
            tonemap: Tonemap::new(gpu, config.view_formats[0]),
            config,
            steering: Steering::default(),
            is_paused: false,
            time: 0.0,
        })
    }

    /// Draws a frame, unless the surface cannot take one now. Says whether it did.
    pub fn draw(&mut self, demo: &mut dyn Demo, size: [u32; 2], is_last: bool) -> Result<bool> {
        let Self { gpu, surface, config, .. } = self;
        if size != [config.width, config.height] {
            demo.resize(size);
            [config.width, config.height] = size;
            surface.configure(&gpu.device, config);
        }
        use wgpu::CurrentSurfaceTexture::*;
        let picture = match surface.get_current_texture() {
            Success(picture) | Suboptimal(picture) => picture,
            Timeout | Occluded => return Ok(false),
            Outdated => {
                surface.configure(&gpu.device, config);
                return Ok(false);
            }
            Lost | Validation => bail!("the surface was lost"),
        };
        demo.frame(self.time, self.steering, is_last)?;
        let format = Some(config.view_formats[0]);
        let target = picture
            .texture
            .create_view(&wgpu::TextureViewDescriptor { format, ..Default::default() });
        let (radiance, exposure) = demo.picture();
        self.tonemap.apply(gpu, radiance, exposure, &target);
        gpu.queue.present(picture);
        Ok(true)
    }

    /// Lets time pass, but only a little of a long wait.
    pub fn advance(&mut self, seconds: f64) {
        self.time += if self.is_paused { 0.0 } else { seconds.min(3.0 * STEP) };
    }

    /// `key` is the text that it types.
    pub fn press(&mut self, demo: &mut dyn Demo, key: &str) {
        self.is_paused ^= key == " ";
        demo.press(&key.to_lowercase());
    }

    pub fn drag(&mut self, pixels: Vec2) {
        self.steering.turn -= pixels * 0.005;
        self.steering.turn.y = self.steering.turn.y.clamp(-1.2, 1.2);
    }

    pub fn scroll(&mut self, pixels: f32) {
        self.steering.zoom += pixels / 300.0;
    }
}
