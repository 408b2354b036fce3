//! Compiling for a scene without holding it.

use wgpu::{BindGroupLayout, TextureView};

use crate::{Scene, gpu::Gpu, scene::ShaderOptions};

/// Makes [`Reflections`](super::Reflections) and [`RayCaster`](super::RayCaster)s on any thread,
/// while their scene goes on with its frames.
#[derive(Clone, Debug)]
pub struct Compiler {
    pub(super) gpu: Gpu,
    pub(super) options: ShaderOptions,
    pub(super) scene_layout: BindGroupLayout,
    pub(super) casting_layout: BindGroupLayout,
    pub(super) brdf_table: TextureView,
}

impl Compiler {
    /// For `scene`, and for any other that was made with the same descriptor.
    pub fn new(scene: &Scene) -> Self {
        Self {
            gpu: scene.gpu().clone(),
            options: scene.shader_options(),
            scene_layout: scene.bind_group_layout().clone(),
            casting_layout: scene.casting_layout().clone(),
            brdf_table: scene.brdf_table().clone(),
        }
    }
}
