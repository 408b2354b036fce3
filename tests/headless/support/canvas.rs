//! A rasteriser of G-buffers in any convention. What it draws need not be in the scene.

use glam::camera::rh::{proj::directx, view};
use wgpu::{CompareFunction, TextureFormat, TextureView};

use super::*;
use crate::host::device::{Gpu, Pipeline, begin_pass};

pub type Image = image::Rgba32FImage;

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub size: [u32; 2],
    pub viewport: Option<[u32; 4]>,
    pub depth: TextureFormat,
    pub background_depth: f32,
    pub samples: u32,
    pub encoding: NormalEncoding,
    pub view_space: bool,
}

impl Format {
    pub fn new(size: [u32; 2]) -> Self {
        Self {
            size,
            viewport: None,
            depth: TextureFormat::Depth32Float,
            background_depth: 1.0,
            samples: 1,
            encoding: NormalEncoding::Xyz,
            view_space: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Lens {
    pub view: Mat4,
    pub projection: Mat4,
}

impl Lens {
    /// With forward depth, from a hundredth of the way to the target to a hundred times that way.
    pub fn looking(eye: Vec3, target: Vec3, aspect: f32) -> Self {
        let way = eye.distance(target);
        Self {
            view: view::look_at_mat4(eye, target, Vec3::Y),
            projection: directx::perspective(0.7, aspect, way / 100.0, way * 100.0),
        }
    }

    pub fn overhead() -> Self {
        Self {
            view: view::look_at_mat4(Vec3::Y, Vec3::ZERO, Vec3::NEG_Z),
            projection: directx::orthographic(-1.0, 1.0, -1.0, 1.0, 0.0, 2.0),
        }
    }
}

#[derive(Clone)]
pub struct Surface {
    pub shape: Shape,
    pub roughness: f32,
    /// From where it is to where it was.
    pub back: Mat4,
}

impl Surface {
    pub fn new(shape: Shape, roughness: f32) -> Self {
        Self { shape, roughness, back: Mat4::IDENTITY }
    }

    pub fn floor(roughness: f32) -> Self {
        Self::new(Shape::quad().placed(Mat4::from_scale(Vec3::splat(12.0))), roughness)
    }
}

pub struct Canvas {
    gpu: Gpu,
    pub format: Format,
    pipeline: wgpu::RenderPipeline,
    pub depth: TextureView,
    pub normal_roughness: TextureView,
    pub extras: TextureView,
    lens: Lens,
}

impl Canvas {
    pub fn new(gpu: &Gpu, format: Format) -> Self {
        use NormalEncoding::*;
        let Format { size, samples, encoding, .. } = format;
        let module = gpu.shader(&format!(
            "const IS_BIASED = {}; const IS_OCTAHEDRAL = {}; {}",
            matches!(encoding, BiasedXyz | BiasedOctahedral),
            matches!(encoding, Octahedral | BiasedOctahedral),
            include_str!("canvas.wgsl"),
        ));
        let vertices = wgpu::VertexBufferLayout {
            array_stride: 48,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x4],
        };
        let is_forward = format.background_depth == 1.0;
        let test = if is_forward { CompareFunction::Less } else { CompareFunction::Greater };
        let color = TextureFormat::Rgba16Float;
        let pipeline = gpu.pipeline(Pipeline {
            buffers: &[Some(vertices)],
            depth: Some((format.depth, test, true)),
            samples,
            ..Pipeline::new(&module, ["corner", "texel"], &[color.into(), color.into()])
        });
        let [depth, normal_roughness, extras] =
            [format.depth, color, color].map(|format| gpu.target(size, format, samples));
        let lens = Lens::default();
        Self { gpu: gpu.clone(), format, pipeline, depth, normal_roughness, extras, lens }
    }

    pub fn draw(&mut self, lens: Lens, surfaces: &[Surface]) {
        let before = std::mem::replace(&mut self.lens, lens);
        let normal_space = if self.format.view_space { lens.view } else { Mat4::IDENTITY };
        let mut vertices = Vec::new();
        for Surface { shape, roughness, back } in surfaces {
            vertices.extend(shape.indices.iter().map(|&index| {
                let position = shape.positions[index as usize].extend(1.0);
                [
                    lens.projection * (lens.view * position),
                    before.projection * (before.view * (*back * position)),
                    normal_space
                        .transform_vector3(shape.normals[index as usize])
                        .extend(*roughness),
                ]
            }));
        }
        let mut encoder = self.gpu.encoder();
        let (colors, clear) =
            ([&self.normal_roughness, &self.extras], self.format.background_depth);
        let mut pass = begin_pass(&mut encoder, &colors, Some(&self.depth), Some(clear));
        if let Some([x, y, width, height]) = self.format.viewport {
            pass.set_viewport(x as f32, y as f32, width as f32, height as f32, 0.0, 1.0);
        }
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, self.gpu.buffer(&vertices, wgpu::BufferUsages::VERTEX).slice(..));
        pass.draw(0..vertices.len() as u32, 0..1);
        drop(pass);
        self.gpu.queue.submit([encoder.finish()]);
    }

    pub fn inputs(&self) -> ViewInputs<'_> {
        let Format { background_depth, viewport, encoding, view_space, .. } = self.format;
        ViewInputs {
            background_depth,
            viewport,
            normals: Some(Normals { texture: &self.normal_roughness, encoding, view_space }),
            roughness: Roughness::Channel(&self.normal_roughness, 3),
            ..ViewInputs::new(&self.depth, self.lens.view, self.lens.projection)
        }
    }

    pub fn motion(&self) -> Option<MotionVectors<'_>> {
        Some(MotionVectors { texture: &self.extras, to_previous_uv: [-0.5, 0.5] })
    }
}

pub fn rgb(pixel: &image::Rgba<f32>) -> Vec3 {
    Vec3::from_slice(&pixel.0)
}

pub fn mean(image: &Image) -> Vec3 {
    image.pixels().map(rgb).sum::<Vec3>() / image.pixels().len() as f32
}

/// The relative L1 error over the pixels that `truth`'s alpha marks. It is NaN if those are black.
pub fn difference(truth: &Image, image: &Image) -> f32 {
    assert_eq!(truth.dimensions(), image.dimensions());
    let pairs = truth.pixels().zip(image.pixels()).filter(|(truth, _)| truth[3] > 0.5);
    let (error, total) = pairs.fold((0.0, 0.0), |(error, total), (truth, found)| {
        let apart = (rgb(truth) - rgb(found)).abs().element_sum();
        (error + f64::from(apart), total + f64::from(rgb(truth).element_sum()))
    });
    (error / total) as f32
}
