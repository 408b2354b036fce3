//! A plain forward renderer, with nothing but colour and depth. `reflections.rs` adds the rest.

#[cfg(feature = "wgpu-30")]
extern crate wgpu30 as wgpu;

#[path = "../host/mod.rs"]
mod host;
mod reflections;

use anyhow::Result;
use clap::Parser;
use glam::{
    Mat4, Quat, Vec3, Vec4,
    camera::rh::{proj::directx, view},
    vec3,
};
use host::{
    demo::{self, About, Demo, Output, Steering},
    device::{Gpu, Pipeline, begin_pass},
    shape::{Shape, place},
};
use wgpu::{BufferUsages, TextureFormat, TextureView};

const HDR: TextureFormat = TextureFormat::Rgba16Float;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;
const SKY: [f32; 3] = [0.25, 0.35, 0.55];
const SUN: [f32; 3] = [-0.48, -0.8, -0.36];

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Block {
    model: Mat4,
    base_color: [f32; 4],
}

fn blocks(time: f32) -> [Block; 4] {
    let spinning = |x: f32, turn| place(vec3(x, 1.1, 0.0), Vec3::splat(0.6)) * turn;
    [
        (place(Vec3::NEG_Y * 0.1, vec3(5.0, 0.1, 5.0)), [0.02, 0.02, 0.02, 1.0]),
        (spinning(-2.0, Mat4::from_rotation_y(time + 0.5)), [0.8, 0.06, 0.04, 1.0]),
        (spinning(0.0, Mat4::from_rotation_x(time + 0.4)), [0.8, 0.5, 0.04, 1.0]),
        (spinning(2.0, Mat4::from_rotation_z(time + 0.6)), [0.04, 0.4, 0.15, 1.0]),
    ]
    .map(|(model, base_color)| Block { model, base_color })
}

struct Frame<'a> {
    encoder: wgpu::CommandEncoder,
    color: &'a TextureView,
    depth: &'a TextureView,
    blocks: &'a [Block],
}

impl Frame<'_> {
    fn begin_pass(&mut self, clear: Option<f32>) -> wgpu::RenderPass<'_> {
        begin_pass(&mut self.encoder, &[self.color], Some(self.depth), clear)
    }
}

struct Renderer {
    gpu: Gpu,
    pipelines: [wgpu::RenderPipeline; 2],
    cube: wgpu::Buffer,
    targets: [TextureView; 2],
    mirrors: reflections::Mirrors,
}

impl Renderer {
    fn new(gpu: &Gpu, size: [u32; 2]) -> Result<Self> {
        let [sky, sun] = [SKY, SUN].map(<(f32, f32, f32)>::from);
        let constants = format!("const SKY = vec3f{sky:?}; const SUN = vec3f{sun:?};");
        let module = gpu.shader(&(constants + include_str!("forward.wgsl")));
        let pipeline = |entry_points| {
            gpu.pipeline(Pipeline {
                depth: Some((DEPTH, wgpu::CompareFunction::LessEqual, true)),
                ..Pipeline::new(&module, entry_points, &[HDR.into()])
            })
        };
        let Shape { positions, normals, indices, .. } = Shape::cube();
        let corner =
            |&at: &u32| [positions[at as usize].extend(1.0), normals[at as usize].extend(0.0)];
        let corners: Vec<[Vec4; 2]> = indices.iter().map(corner).collect();
        Ok(Self {
            gpu: gpu.clone(),
            pipelines: [["place", "shade"], ["backdrop", "sky"]].map(pipeline),
            cube: gpu.buffer(&corners, BufferUsages::UNIFORM),
            targets: [HDR, DEPTH].map(|format| gpu.target(size, format, 1)),
            mirrors: reflections::Mirrors::new(gpu, &blocks(0.0))?,
        })
    }
}

impl Demo for Renderer {
    fn about(&self) -> About {
        About { name: "minimal", frames: 1, keys: "" }
    }

    fn resize(&mut self, size: [u32; 2]) {
        self.targets = [HDR, DEPTH].map(|format| self.gpu.target(size, format, 1));
    }

    fn frame(&mut self, time: f64, steering: Steering, _: bool) -> Result<()> {
        let Self { gpu, pipelines: [solid, sky], targets: [color, depth], cube, mirrors } = self;
        let eye =
            Quat::from_rotation_y(steering.turn.x) * vec3(2.5, 2.2, 6.5) / steering.zoom.exp2();
        let aspect = color.texture().width() as f32 / color.texture().height() as f32;
        let camera @ [view_from_world, clip_from_view] = [
            view::look_at_mat4(eye, Vec3::ZERO, Vec3::Y),
            directx::perspective(0.7, aspect, 0.5, 99.0),
        ];
        let blocks = blocks(time as f32);
        let buffers = [
            &gpu.buffer(&[clip_from_view * view_from_world], BufferUsages::UNIFORM),
            &gpu.buffer(&blocks, BufferUsages::UNIFORM),
            &*cube,
        ];
        let group = gpu
            .group(&solid.get_bind_group_layout(0), buffers.map(wgpu::Buffer::as_entire_binding));

        let mut frame = Frame { encoder: gpu.encoder(), color, depth, blocks: &blocks };
        let mut pass = frame.begin_pass(Some(1.0));
        pass.set_pipeline(sky);
        pass.draw(0..3, 0..1);
        pass.set_pipeline(solid);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..36, 0..blocks.len() as u32);
        drop(pass);
        mirrors.add(&mut frame, camera)?;
        gpu.queue.submit([frame.encoder.finish()]);
        Ok(())
    }

    fn picture(&self) -> (&TextureView, f32) {
        (&self.targets[0], 1.0)
    }
}

fn main() -> std::process::ExitCode {
    let output = Output::parse();
    demo::main(|gpu| output.show(gpu, &mut Renderer::new(gpu, output.size(gpu)?)?))
}
