//! Drawing the stage's meshes, straight from the scene's buffers.

use std::{collections::HashMap, ops::Range};

use anyhow::Result;
use glam::{Mat4, Vec4};
use wgpu::{BindingResource, BlendFactor, CompareFunction, TextureFormat};
use wgpu_rt_reflections::{
    AlphaMode, Map, Material, MaterialId, POOL_VERTEX_LAYOUT, RasterDraw, Scene, Wrap, plan::Model,
};

use super::{
    device::{Gpu, Pipeline, UNIFORM, storage, texture_binding},
    stage::{Source, Stage},
};

pub const HDR: TextureFormat = TextureFormat::Rgba16Float;
pub const DEPTH: TextureFormat = TextureFormat::Depth32Float;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    Shadow,
    Opaque,
    NoCoat,
    Coat,
    Tint,
    Glow,
    Ambient,
    Sky,
}

/// Instances of one draw that need the same pipeline.
pub struct Batch {
    draw: RasterDraw,
    material: MaterialId,
    instances: Range<u32>,
    sides: Sides,
    pub is_translucent: bool,
    pub is_coated: bool,
    distance: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Sides {
    is_double: bool,
    is_mirrored: bool,
}

/// What one camera can see, nearest first.
pub struct Visible {
    pub batches: Vec<Batch>,
    instances: wgpu::Buffer,
}

impl Visible {
    pub fn new(gpu: &Gpu, stage: &Stage, clip_from_world: Mat4) -> Result<Self> {
        let row = |at| clip_from_world.row(at);
        let sides = [row(3) + row(0), row(3) - row(0), row(3) + row(1), row(3) - row(1)];
        let planes = sides.map(|plane| plane / plane.truncate().length());
        let (mut batches, mut models) = (Vec::new(), Vec::new());
        for drawn in stage.draws.values().chain(&stage.synced) {
            let (draw, bounds) = match drawn.source {
                Source::Mesh(mesh) => (stage.scene.raster_mesh(mesh)?, stage.bounds.get(&mesh)),
                Source::Rigid(object, mesh) => {
                    (stage.scene.raster_object(object)?, stage.bounds.get(&mesh))
                }
                Source::Posed(object) => (stage.scene.raster_object(object)?, None),
            };
            let is_in_view = |model: &&Mat4| {
                bounds.is_none_or(|&(centre, radius)| {
                    let scale = [model.x_axis, model.y_axis, model.z_axis]
                        .map(Vec4::length)
                        .into_iter()
                        .fold(0.0, f32::max);
                    planes
                        .iter()
                        .all(|plane| plane.dot(**model * centre.extend(1.0)) > -radius * scale)
                })
            };
            let material = &stage.materials[&drawn.material];
            for is_mirrored in [false, true] {
                let first = models.len() as u32;
                let chosen = drawn.transforms.iter().filter(is_in_view);
                models.extend(
                    chosen
                        .filter(|model| (model.determinant() < 0.0) == is_mirrored)
                        .map(|&model| Model::new(model)),
                );
                if let Some(model) = models.get(first as usize) {
                    batches.push(Batch {
                        draw: draw.clone(),
                        material: drawn.material,
                        instances: first..models.len() as u32,
                        sides: Sides { is_double: material.double_sided, is_mirrored },
                        is_translucent: material.alpha == AlphaMode::Blend
                            || material.transmission > 0.0,
                        is_coated: material.clearcoat > 0.0,
                        distance: (row(3) - row(2)).dot(model.matrix().0.w_axis),
                    });
                }
            }
        }
        batches.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        Ok(Self { batches, instances: gpu.buffer(&models, wgpu::BufferUsages::VERTEX) })
    }
}

pub struct Raster {
    gpu: Gpu,
    module: wgpu::ShaderModule,
    /// The scene, a material, the light that earlier passes found, and the frame.
    pub layouts: [wgpu::BindGroupLayout; 4],
    pub white: wgpu::TextureView,
    pipelines: HashMap<(Pass, Sides), wgpu::RenderPipeline>,
    materials: HashMap<MaterialId, (Material, wgpu::BindGroup)>,
}

impl Raster {
    pub fn new(gpu: &Gpu, scene: &Scene) -> Self {
        use wgpu::{BindingType::Sampler, SamplerBindingType, ShaderStages, TextureSampleType};
        let map = [
            texture_binding(TextureSampleType::Float { filterable: true }),
            Sampler(SamplerBindingType::Filtering),
        ];
        let white = gpu.target([1, 1], TextureFormat::Rgba8Unorm, 1);
        gpu.queue.write_texture(
            white.texture().as_image_copy(),
            &[255; 4],
            Default::default(),
            white.texture().size(),
        );
        Self {
            gpu: gpu.clone(),
            module: gpu.shader(
                &(scene.shading_wgsl(0)
                    + include_str!("frame.wgsl")
                    + include_str!("forward.wgsl")),
            ),
            layouts: [
                scene.bind_group_layout().clone(),
                gpu.layout(
                    ShaderStages::FRAGMENT,
                    &[&[storage(true)][..], &map.repeat(5)].concat(),
                ),
                gpu.layout(
                    ShaderStages::FRAGMENT,
                    &[
                        texture_binding(TextureSampleType::Depth),
                        Sampler(SamplerBindingType::Comparison),
                        map[0],
                        map[0],
                    ],
                ),
                gpu.layout(ShaderStages::VERTEX | scene.shader_stages(), &[UNIFORM]),
            ],
            white,
            pipelines: HashMap::new(),
            materials: HashMap::new(),
        }
    }

    pub fn draw(
        &mut self,
        pass: &mut wgpu::RenderPass,
        kind: Pass,
        stage: &Stage,
        visible: &Visible,
        batch: &Batch,
    ) -> Result<()> {
        let material = stage.materials[&batch.material];
        if self.materials.get(&batch.material).is_none_or(|(bound, _)| *bound != material) {
            let group = self.material_group(&stage.scene, &material)?;
            self.materials.insert(batch.material, (material, group));
        }
        let RasterDraw { vertex_buffer, index_buffer, index_format, indices, base_vertex } =
            &batch.draw;
        self.set_pipeline(pass, kind, batch.sides);
        pass.set_bind_group(1, &self.materials[&batch.material].1, &[]);
        pass.set_vertex_buffer(0, vertex_buffer.slice(..));
        pass.set_vertex_buffer(1, visible.instances.slice(..));
        pass.set_index_buffer(index_buffer.slice(..), *index_format);
        pass.draw_indexed(indices.clone(), *base_vertex, batch.instances.clone());
        Ok(())
    }

    pub fn draw_full_screen(&mut self, pass: &mut wgpu::RenderPass, kind: Pass) {
        self.set_pipeline(pass, kind, Sides::default());
        pass.draw(0..3, 0..1);
    }

    fn set_pipeline(&mut self, pass: &mut wgpu::RenderPass, kind: Pass, sides: Sides) {
        if !self.pipelines.contains_key(&(kind, sides)) {
            self.pipelines.insert((kind, sides), self.pipeline(kind, sides));
        }
        pass.set_pipeline(&self.pipelines[&(kind, sides)]);
    }

    fn pipeline(&self, kind: Pass, sides: Sides) -> wgpu::RenderPipeline {
        let blended = |src_factor, dst_factor| {
            let color = wgpu::BlendComponent { src_factor, dst_factor, ..Default::default() };
            vec![wgpu::ColorTargetState {
                blend: Some(wgpu::BlendState { color, alpha: Default::default() }),
                ..HDR.into()
            }]
        };
        let (entry_points, targets, unused_groups): (_, _, &[usize]) = match kind {
            Pass::Shadow => (["from_sun", "shadow"], vec![], &[0, 2]),
            Pass::Opaque => (["from_camera", "opaque"], vec![HDR.into(); 4], &[]),
            Pass::NoCoat => (["backdrop", "no_coat"], vec![HDR.into(); 2], &[0, 1, 2, 3]),
            Pass::Coat => (["from_camera", "coat"], vec![HDR.into(); 2], &[]),
            Pass::Tint => {
                (["from_camera", "tint"], blended(BlendFactor::Zero, BlendFactor::Src), &[])
            }
            Pass::Glow => {
                (["from_camera", "glow"], blended(BlendFactor::One, BlendFactor::One), &[])
            }
            Pass::Ambient => {
                (["backdrop", "ambient"], blended(BlendFactor::One, BlendFactor::One), &[1])
            }
            Pass::Sky => (["backdrop", "sky"], vec![HDR.into()], &[1]),
        };
        let instances = wgpu::VertexBufferLayout {
            array_stride: size_of::<Model>() as u64,
            step_mode: wgpu::VertexStepMode::Instance,
            attributes: &wgpu::vertex_attr_array![6 => Float32x4, 7 => Float32x4, 8 => Float32x4],
        };
        let buffers = [Some(POOL_VERTEX_LAYOUT), Some(instances)];
        self.gpu.pipeline(Pipeline {
            groups: &[0, 1, 2, 3]
                .map(|at| (!unused_groups.contains(&at)).then_some(&self.layouts[at])),
            buffers: if matches!(kind, Pass::NoCoat | Pass::Ambient | Pass::Sky) {
                &[]
            } else {
                &buffers
            },
            depth: Some((
                DEPTH,
                if matches!(kind, Pass::NoCoat | Pass::Ambient) {
                    CompareFunction::Less
                } else {
                    CompareFunction::GreaterEqual
                },
                matches!(kind, Pass::Shadow | Pass::Opaque),
            )),
            primitive: wgpu::PrimitiveState {
                front_face: if sides.is_mirrored {
                    wgpu::FrontFace::Cw
                } else {
                    wgpu::FrontFace::Ccw
                },
                cull_mode: (!sides.is_double && kind != Pass::Shadow).then_some(wgpu::Face::Back),
                ..Default::default()
            },
            ..Pipeline::new(&self.module, entry_points, &targets)
        })
    }

    fn material_group(&self, scene: &Scene, material: &Material) -> Result<wgpu::BindGroup> {
        let Material {
            base_color,
            emissive: [r, g, b],
            metallic,
            roughness,
            specular,
            transmission,
            normal_scale,
            alpha,
            ..
        } = *material;
        let cutoff = if let AlphaMode::Mask(cutoff) = alpha { cutoff } else { -1.0 };
        let switches = [
            cutoff,
            f32::from(alpha == AlphaMode::Blend),
            f32::from(material.normal_map.is_some()),
            f32::from(material.unlit),
        ];
        let mut factors = vec![
            base_color,
            [r, g, b, metallic],
            [roughness, specular, transmission, normal_scale],
            switches,
            [material.clearcoat, material.clearcoat_roughness, 0.0, 0.0],
            glam::Vec3::from(material.specular_color).extend(0.0).into(),
        ];
        let mut maps = Vec::new();
        for map in [
            material.base_color_map,
            material.normal_map,
            material.metallic_roughness_map,
            material.emissive_map,
            material.clearcoat_map,
        ] {
            let row = |at: usize| {
                map.map_or([0.0; 4], |Map { transform: [u, v, w], second_uv, .. }| {
                    [u[at], v[at], w[at], second_uv.into()]
                })
            };
            factors.extend([row(0), row(1)]);
            let view = map.map_or(Ok(&self.white), |map| scene.texture_view(map.texture))?;
            maps.push((view, self.sampler(map)));
        }
        let factors = self.gpu.buffer(&factors, wgpu::BufferUsages::STORAGE);
        let maps = maps.iter().flat_map(|(view, sampler)| {
            [BindingResource::TextureView(view), BindingResource::Sampler(sampler)]
        });
        Ok(self.gpu.group(&self.layouts[1], [factors.as_entire_binding()].into_iter().chain(maps)))
    }

    fn sampler(&self, map: Option<Map>) -> wgpu::Sampler {
        let (wrap, nearest) = map.map_or(([Wrap::Repeat; 2], false), |map| (map.wrap, map.nearest));
        let [address_mode_u, address_mode_v] = wrap.map(|wrap| match wrap {
            Wrap::Repeat => wgpu::AddressMode::Repeat,
            Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
            Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
        });
        self.gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u,
            address_mode_v,
            mag_filter: if nearest { wgpu::FilterMode::Nearest } else { wgpu::FilterMode::Linear },
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        })
    }
}
