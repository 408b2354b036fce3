//! Temporal anti-aliasing: a jittered projection, and a blend of the frames that it gives.

use bytemuck::{Pod, Zeroable};
use glam::{DMat4, DVec3, Mat4, Vec2, vec2};
use wgpu::{BindingResource, TextureView};

use super::{
    camera::Camera,
    device::{Gpu, Pipeline, UNIFORM, begin_pass, texture_binding},
    raster::HDR,
    renderer::Targets,
    stage::Stage,
};

/// The most frames that a pixel is the mean of.
const HISTORY_FRAMES: u32 = 10;

/// In pixels: sixteen points of Halton's sequence, shifted so that the first is the centre.
pub fn jitter(frame: u32) -> Vec2 {
    let halton = |base: u32| {
        let digit = |place: u32| (frame % 16 / base.pow(place) % base) as f32;
        (0..4).map(|place| digit(place) / base.pow(place + 1) as f32).sum::<f32>()
    };
    (vec2(halton(2), halton(3)) + 0.5).fract() - 0.5
}

/// `Constants` in `taa.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Constants {
    previous_clip_from_clip: Mat4,
    view_from_clip: Mat4,
    clip_from_view: Mat4,
    jitter: Vec2,
    exposure: f32,
    feedback: f32,
}

pub struct Taa {
    pipeline: wgpu::RenderPipeline,
    layout: wgpu::BindGroupLayout,
    sampler: wgpu::Sampler,
    no_distances: TextureView,
    /// The latest picture, and the one before.
    pictures: [TextureView; 2],
    /// Of the latest, from the world itself and not from the scene's origin.
    clip_from_world: DMat4,
    frames: u32,
}

impl Taa {
    pub fn new(gpu: &Gpu, size: [u32; 2]) -> Self {
        use wgpu::{FilterMode, SamplerBindingType, TextureSampleType};
        let floats = |filterable| texture_binding(TextureSampleType::Float { filterable });
        let depth = texture_binding(TextureSampleType::Depth);
        let sampler = wgpu::BindingType::Sampler(SamplerBindingType::Filtering);
        let layout = gpu.layout(
            wgpu::ShaderStages::FRAGMENT,
            &[UNIFORM, floats(true), depth, floats(true), sampler, floats(false)],
        );
        let module = gpu.shader(include_str!("taa.wgsl"));
        Self {
            pipeline: gpu.pipeline(Pipeline {
                groups: &[Some(&layout)],
                ..Pipeline::new(&module, ["cover", "resolve"], &[HDR.into()])
            }),
            layout,
            sampler: gpu.device.create_sampler(&wgpu::SamplerDescriptor {
                mag_filter: FilterMode::Linear,
                min_filter: FilterMode::Linear,
                ..Default::default()
            }),
            no_distances: gpu.target([1, 1], HDR, 1),
            pictures: [(); 2].map(|()| gpu.target(size, HDR, 1)),
            clip_from_world: DMat4::IDENTITY,
            frames: 0,
        }
    }

    pub fn picture(&self) -> &TextureView {
        &self.pictures[0]
    }

    /// Blends the frame in `targets` into the picture. With `hit_distances`, reflections stay sharp
    /// as the camera moves.
    pub fn resolve(
        &mut self,
        gpu: &Gpu,
        (stage, camera): (&Stage, &Camera),
        targets: &Targets,
        hit_distances: Option<&TextureView>,
    ) -> wgpu::CommandBuffer {
        if self.picture().texture().size() != targets.radiance.texture().size() {
            self.pictures = [(); 2].map(|()| gpu.target(targets.size(), HDR, 1));
            self.frames = 0;
        }
        let frames = if camera.has_cut { 0 } else { self.frames.min(HISTORY_FRAMES - 1) };
        let clip_from_view =
            Camera { jitter: Vec2::ZERO, ..*camera }.clip_from_view(targets.size());
        let clip_from_world = clip_from_view.as_dmat4()
            * camera.view_from_world.as_dmat4()
            * DMat4::from_translation(-DVec3::from(stage.scene.origin()));
        let constants = Constants {
            previous_clip_from_clip: (self.clip_from_world * clip_from_world.inverse()).as_mat4(),
            view_from_clip: clip_from_view.inverse(),
            clip_from_view,
            jitter: camera.jitter,
            exposure: stage.exposure,
            feedback: frames as f32 / (frames + 1) as f32,
        };
        (self.clip_from_world, self.frames) = (clip_from_world, frames + 1);
        self.pictures.reverse();

        let constants = gpu.buffer(&[constants], wgpu::BufferUsages::UNIFORM);
        let resources = [
            constants.as_entire_binding(),
            BindingResource::TextureView(&targets.radiance),
            BindingResource::TextureView(&targets.depth),
            BindingResource::TextureView(&self.pictures[1]),
            BindingResource::Sampler(&self.sampler),
            BindingResource::TextureView(hit_distances.unwrap_or(&self.no_distances)),
        ];
        let mut encoder = gpu.encoder();
        let mut pass = begin_pass(&mut encoder, &[&self.pictures[0]], None, Some(0.0));
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &gpu.group(&self.layout, resources), &[]);
        pass.draw(0..3, 0..1);
        drop(pass);
        encoder.finish()
    }
}
