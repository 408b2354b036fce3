//! Clear coats. They are a second layer of reflectors, with a view of their own.

use anyhow::Result;
use wgpu::TextureView;
use wgpu_rt_reflections::{F0, Normals, Roughness, Settings, View, ViewInputs};

use super::{
    device::{Gpu, begin_pass},
    raster::{HDR, Pass, Raster},
};

pub struct Coat {
    pub view: View,
    pub surfaces: CoatSurfaces,
}

pub struct CoatSurfaces {
    normal_roughness: TextureView,
    f0: TextureView,
}

impl Coat {
    pub fn new(gpu: &Gpu, size: [u32; 2]) -> Self {
        let [normal_roughness, f0] = [(); 2].map(|()| gpu.target(size, HDR, 1));
        Self { view: View::default(), surfaces: CoatSurfaces { normal_roughness, f0 } }
    }

    /// Takes the settings of the layer below, less its further outputs.
    pub fn follow(&mut self, base: Settings) {
        self.view.settings = Settings { diffuse: false, hit_distance: false, timed: false, ..base };
    }
}

impl CoatSurfaces {
    /// Has `draw_coats` draw over a background that is too rough to be traced.
    pub fn draw(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        raster: &mut Raster,
        depth: &TextureView,
        draw_coats: impl FnOnce(&mut Raster, &mut wgpu::RenderPass) -> Result<()>,
    ) -> Result<()> {
        let mut pass = begin_pass(encoder, &[&self.normal_roughness, &self.f0], Some(depth), None);
        raster.draw_full_screen(&mut pass, Pass::NoCoat);
        draw_coats(raster, &mut pass)
    }

    /// Those of the layer below, with the coat's surfaces.
    pub fn inputs<'a>(&'a self, base: &ViewInputs<'a>) -> ViewInputs<'a> {
        ViewInputs {
            normals: Some(Normals::world(&self.normal_roughness)),
            roughness: Roughness::Channel(&self.normal_roughness, 3),
            f0: F0::Rgb(&self.f0),
            ..*base
        }
    }
}
