//! The engine's frame: blocks, reflections, then the sky and the water.

use std::ops::Range;

use anyhow::Result;
use glam::{Mat4, Quat, Vec3, Vec4, vec3};
use wgpu::{BindingResource, BufferUsages, ShaderStages, TextureFormat, TextureView};
use wgpu_rt_reflections::*;

use crate::{
    host::{
        camera::Camera,
        demo::{About, Demo, Steering},
        device::{Gpu, Pipeline, UNIFORM, begin_pass, storage, texture_binding},
    },
    world::{self, Block, CHUNK, CHUNKS, HEIGHT, TILE},
};

const SAMPLES: u32 = 4;
const HDR: TextureFormat = TextureFormat::Rgba16Float;
const BLOCKS: TextureFormat = TextureFormat::Rgba8Unorm;
const DEPTH: TextureFormat = TextureFormat::Depth32Float;
const VERTEX: &str = include_str!("vertex.wgsl");
const DRAW: &str = include_str!("draw.wgsl");

/// `Frame` in `look.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Frame {
    clip_from_world: Mat4,
    world_from_clip: Mat4,
    eye_and_time: Vec4,
}

pub struct Engine {
    gpu: Gpu,
    /// The vertices of each chunk, in one buffer.
    chunks: Vec<Range<u32>>,
    vertex_group: wgpu::BindGroup,
    atlas: TextureView,
    /// For `look.wgsl` alone, and for that with `hooks.wgsl`.
    layouts: [wgpu::BindGroupLayout; 2],
    blocks: wgpu::RenderPipeline,
    sky: wgpu::RenderPipeline,
    water: wgpu::RenderPipeline,
    /// Without ray queries, water is one more polished block for the reflection pass.
    water_traces: bool,
    /// Radiance, blocks and depth, and the resolved radiance.
    targets: [TextureView; 4],
    scene: Scene,
    reflections: Reflections,
    composite: Composite,
    view: View,
}

fn targets(gpu: &Gpu, size: [u32; 2]) -> [TextureView; 4] {
    [(HDR, SAMPLES), (BLOCKS, SAMPLES), (DEPTH, SAMPLES), (HDR, 1)]
        .map(|(format, samples)| gpu.target(size, format, samples))
}

fn look() -> String {
    let [gold, obsidian, lamp, water] =
        [Block::Gold, Block::Obsidian, Block::Lamp, Block::Water].map(|block| block as u32);
    format!(
        "const CHUNK = {CHUNK}u; const CHUNKS = {CHUNKS}u; const TILE = {TILE}u;
         const GOLD = {gold}u; const OBSIDIAN = {obsidian}u; const LAMP = {lamp}u;
         const WATER = {water}u; {VERTEX} {}",
        include_str!("look.wgsl")
    )
}

/// Meshes the world into one buffer, and has the scene decode each chunk from there.
fn load(gpu: &Gpu, scene: &mut Scene) -> Result<(wgpu::Buffer, Vec<Range<u32>>)> {
    let (mut words, mut chunks) = (Vec::new(), Vec::new());
    for chunk in 0..(CHUNKS * CHUNKS) as u32 {
        let first = words.len() as u32;
        words.extend(world::mesh(world::corner(chunk)));
        chunks.push(first..words.len() as u32);
    }
    let buffer = gpu.buffer(&words, BufferUsages::STORAGE);
    let decoder = scene.create_decoder(&[VERTEX, include_str!("decoder.wgsl")].concat())?;
    let leafy = Material { alpha: AlphaMode::Mask(0.5), double_sided: true, ..Default::default() };
    let material = scene.add_material(leafy)?;
    for (chunk, range) in (0..).zip(&chunks).filter(|(_, range)| !range.is_empty()) {
        let mesh = scene.add_mesh(GpuMeshData {
            decoder: &decoder,
            vertices: buffer.slice(4 * u64::from(range.start)..4 * u64::from(range.end)),
            vertex_count: range.len() as u32,
            indices: GpuIndices::Quads,
            parameters: [0.0; 4],
            bounds: [[0.0; 3], [CHUNK, HEIGHT, CHUNK].map(|side| side as f32)],
        })?;
        let model = Mat4::from_translation(world::corner(chunk).as_vec3());
        scene.add_object(DrawObject::new(mesh, material, model))?;
    }
    Ok((buffer, chunks))
}

fn atlas(gpu: &Gpu) -> TextureView {
    let (size, texels) = world::atlas();
    let view = gpu.target(size.into(), TextureFormat::Rgba8UnormSrgb, 1);
    let rows =
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * size.x), ..Default::default() };
    let texture = view.texture();
    gpu.queue.write_texture(texture.as_image_copy(), texels.as_flattened(), rows, texture.size());
    view
}

impl Engine {
    pub fn new(gpu: &Gpu, tracer: Tracer, size: [u32; 2]) -> Result<Self> {
        let descriptor = SceneDescriptor {
            tracer,
            indirect: Indirect::Sky,
            budget: Budget::UNLIMITED,
            ..Default::default()
        };
        let mut scene = Scene::new(&gpu.device, &gpu.queue, descriptor)?;
        let (vertices, chunks) = load(gpu, &mut scene)?;

        let sample_type = wgpu::TextureSampleType::Float { filterable: false };
        let view_dimension = wgpu::TextureViewDimension::D2;
        let samples =
            wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: true };
        let types = [UNIFORM, texture_binding(sample_type), samples];
        let stages = ShaderStages::VERTEX | scene.shader_stages();
        let layouts = [2, 3].map(|count| gpu.layout(stages, &types[..count]));
        let vertex_layout = gpu.layout(ShaderStages::VERTEX, &[storage(true)]);

        let hooks = Hooks {
            wgsl: &(look() + include_str!("hooks.wgsl")),
            layout: Some(&layouts[1]),
            shade: Some("shade_block"),
            alpha: Some("is_leaf"),
            miss: Some("sky_along"),
            pixel: Some("read_block"),
            ..Default::default()
        };
        let reflections = Reflections::with_hooks(&scene, &hooks)?;

        let pipeline = |source: &str, entry_points, formats: &[TextureFormat], first| {
            let targets: Vec<_> = formats.iter().map(|&format| format.into()).collect();
            gpu.pipeline(Pipeline {
                groups: &[Some(first), None, None, Some(&layouts[0])],
                depth: Some((DEPTH, wgpu::CompareFunction::GreaterEqual, true)),
                samples: SAMPLES,
                ..Pipeline::new(&gpu.shader(source), entry_points, &targets)
            })
        };
        let own = look() + DRAW;
        let (water, water_traces) = match scene.tracing_wgsl(0, &hooks) {
            Ok(tracing) => {
                let source = tracing + DRAW + include_str!("water.wgsl");
                (
                    pipeline(
                        &source,
                        ["sea_corner", "traced_water"],
                        &[HDR],
                        scene.bind_group_layout(),
                    ),
                    true,
                )
            }
            Err(Error::Unsupported { .. }) => {
                (pipeline(&own, ["sea_corner", "block"], &[HDR, BLOCKS], &vertex_layout), false)
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Self {
            gpu: gpu.clone(),
            chunks,
            vertex_group: gpu.group(&vertex_layout, [vertices.as_entire_binding()]),
            atlas: atlas(gpu),
            blocks: pipeline(&own, ["chunk_corner", "block"], &[HDR, BLOCKS], &vertex_layout),
            sky: pipeline(&own, ["backdrop", "open_sky"], &[HDR], &vertex_layout),
            water,
            water_traces,
            targets: targets(gpu, size),
            composite: Composite::new(&reflections, HDR, SAMPLES, Some(DEPTH))?,
            view: View::default(),
            layouts,
            scene,
            reflections,
        })
    }
}

impl Demo for Engine {
    fn about(&self) -> About {
        About { name: "voxels", frames: 16, keys: "" }
    }

    fn resize(&mut self, size: [u32; 2]) {
        self.targets = targets(&self.gpu, size);
    }

    fn frame(&mut self, time: f64, steering: Steering, _: bool) -> Result<()> {
        let Self { gpu, scene, view, targets: [radiance, blocks, depth, resolved], .. } = self;
        let (target, turn) = (vec3(33.0, 1.0, 38.0), 0.06 * time as f32 + steering.turn.x);
        let eye =
            target + Quat::from_rotation_y(turn) * vec3(15.0, 5.0, 43.0) / steering.zoom.exp2();
        let camera = Camera::looking(eye, target, 0.7, (Vec3::ZERO, 0.0));
        let clip_from_view =
            camera.clip_from_view([depth.texture().width(), depth.texture().height()]);
        let clip_from_world = clip_from_view * camera.view_from_world;
        let frame = Frame {
            clip_from_world,
            world_from_clip: clip_from_world.inverse(),
            eye_and_time: eye.extend(time as f32),
        };
        let uniforms = gpu.buffer(&[frame], BufferUsages::UNIFORM);
        let [look, hooked] = [0, 1].map(|extra| {
            let textures = [&self.atlas, &*blocks].map(BindingResource::TextureView);
            let resources = [uniforms.as_entire_binding()].into_iter().chain(textures);
            gpu.group(&self.layouts[extra], resources.take(2 + extra))
        });
        let (builds, mut encoder) = (scene.prepare()?, gpu.encoder());

        let mut pass = begin_pass(&mut encoder, &[radiance, blocks], Some(depth), Some(0.0));
        pass.set_bind_group(0, &self.vertex_group, &[]);
        pass.set_bind_group(3, &look, &[]);
        pass.set_pipeline(&self.blocks);
        for (chunk, range) in (0..).zip(&self.chunks) {
            pass.draw(range.start / 4 * 6..range.end / 4 * 6, chunk..chunk + 1);
        }
        if !self.water_traces {
            pass.set_pipeline(&self.water);
            pass.draw(0..6, 0..1);
        }
        drop(pass);

        let inputs = ViewInputs {
            background_depth: 0.0,
            hook_bindings: Some(&hooked),
            ..ViewInputs::new(depth, camera.view_from_world, clip_from_view)
        };
        self.reflections.render(&mut encoder, scene, view, &inputs)?;

        let scene_group = scene.bind_group(&encoder)?;
        let mut pass = begin_pass(&mut encoder, &[radiance], Some(depth), None);
        self.composite.draw(&mut pass, view, &inputs)?;
        pass.set_bind_group(0, &self.vertex_group, &[]);
        pass.set_bind_group(3, &look, &[]);
        pass.set_pipeline(&self.sky);
        pass.draw(0..3, 0..1);
        if self.water_traces {
            pass.set_bind_group(0, scene_group, &[]);
            pass.set_pipeline(&self.water);
            pass.draw(0..6, 0..1);
        }
        drop(pass);
        resolve(&mut encoder, radiance, resolved);
        builds.submit([encoder.finish()]);
        Ok(())
    }

    fn picture(&self) -> (&TextureView, f32) {
        (&self.targets[3], 1.0)
    }
}

fn resolve(encoder: &mut wgpu::CommandEncoder, view: &TextureView, to: &TextureView) {
    let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Discard };
    let color =
        wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: Some(to), ops };
    let color_attachments = &[Some(color)];
    encoder
        .begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
}
