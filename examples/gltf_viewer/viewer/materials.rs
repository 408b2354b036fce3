//! glTF materials and their textures.

use std::collections::{HashMap, hash_map::Entry};

use anyhow::{Context, Result};
use glam::{Affine2, Vec2};
use gltf::texture::{MagFilter, WrappingMode};
use wgpu_rt_reflections::{AlphaMode, Map, Material, MaterialId, TextureData, TextureId, Wrap};

use super::file::File;
use crate::host::stage::Stage;

/// A material, and the sets of texture coordinates that are its first and second UVs.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub id: MaterialId,
    pub uv_sets: Vec<u32>,
}

#[derive(Default)]
pub struct Materials {
    loaded: HashMap<Option<usize>, Loaded>,
    /// By image, and whether it is sRGB.
    textures: HashMap<(usize, bool), TextureId>,
}

/// A material's reference to a texture.
struct Reference<'a> {
    texture: gltf::Texture<'a>,
    uv_set: u32,
    transform: Affine2,
}

impl<'a> Reference<'a> {
    fn new(
        texture: gltf::Texture<'a>,
        uv_set: u32,
        transform: Option<gltf::json::extensions::texture::TextureTransform>,
    ) -> Self {
        let placed = transform.unwrap_or_default();
        let transform = Affine2::from_scale_angle_translation(
            placed.scale.0.into(),
            -placed.rotation.0,
            Vec2::from(placed.offset.0),
        );
        Self { texture, uv_set: placed.tex_coord.unwrap_or(uv_set), transform }
    }

    fn of(file: &'a File, info: &Option<gltf::json::texture::Info>) -> Option<Self> {
        let info = info.as_ref()?;
        let transform =
            info.extensions.as_ref().and_then(|extensions| extensions.texture_transform.clone());
        Some(Self::new(
            file.document.textures().nth(info.index.value())?,
            info.tex_coord,
            transform,
        ))
    }
}

impl Materials {
    pub fn get(
        &mut self,
        file: &File,
        source: &gltf::Material,
        stage: &mut Stage,
    ) -> Result<Loaded> {
        if let Some(loaded) = self.loaded.get(&source.index()) {
            return Ok(loaded.clone());
        }
        let json = source
            .index()
            .map(|index| file.document.as_json().materials[index].clone())
            .unwrap_or_default();
        let normal = source.normal_texture().map(|normal| {
            let transform = normal
                .extension_value("KHR_texture_transform")
                .and_then(|value| serde_json::from_value(value.clone()).ok());
            Reference::new(normal.texture(), normal.tex_coord(), transform)
        });
        let coat = source.extension_value("KHR_materials_clearcoat").cloned().unwrap_or_default();
        let coat_factor = |name: &str| coat[name].as_f64().unwrap_or(0.0) as f32;
        let coat_texture = serde_json::from_value(coat["clearcoatTexture"].clone())
            .context("a material's clearcoatTexture is malformed")?;
        let mut uv_sets = Vec::new();
        let mut map = |reference: Option<Reference>, srgb| {
            reference
                .map_or(Ok(None), |reference| self.map(file, reference, srgb, &mut uv_sets, stage))
        };
        let pbr = source.pbr_metallic_roughness();
        let material = Material {
            base_color: pbr.base_color_factor(),
            metallic: pbr.metallic_factor(),
            roughness: pbr.roughness_factor(),
            emissive: source
                .emissive_factor()
                .map(|channel| channel * source.emissive_strength().unwrap_or(1.0)),
            specular: source.specular().map_or(1.0, |specular| specular.specular_factor()),
            specular_color: source
                .specular()
                .map_or([1.0; 3], |specular| specular.specular_color_factor()),
            unlit: source.unlit(),
            flip_normal_y: false,
            transmission: source
                .transmission()
                .map_or(0.0, |transmission| transmission.transmission_factor()),
            normal_scale: source.normal_texture().map_or(1.0, |normal| normal.scale()),
            alpha: match source.alpha_mode() {
                gltf::material::AlphaMode::Opaque => AlphaMode::Opaque,
                gltf::material::AlphaMode::Mask => {
                    AlphaMode::Mask(source.alpha_cutoff().unwrap_or(0.5))
                }
                gltf::material::AlphaMode::Blend => AlphaMode::Blend,
            },
            double_sided: source.double_sided(),
            base_color_map: map(
                Reference::of(file, &json.pbr_metallic_roughness.base_color_texture),
                true,
            )?,
            normal_map: map(normal, false)?,
            metallic_roughness_map: map(
                Reference::of(file, &json.pbr_metallic_roughness.metallic_roughness_texture),
                false,
            )?,
            emissive_map: map(Reference::of(file, &json.emissive_texture), true)?,
            clearcoat: coat_factor("clearcoatFactor"),
            clearcoat_roughness: coat_factor("clearcoatRoughnessFactor"),
            clearcoat_map: map(Reference::of(file, &coat_texture), false)?,
        };
        let loaded = Loaded { id: stage.add_material(material)?, uv_sets };
        self.loaded.insert(source.index(), loaded.clone());
        Ok(loaded)
    }

    fn map(
        &mut self,
        file: &File,
        reference: Reference,
        srgb: bool,
        uv_sets: &mut Vec<u32>,
        stage: &mut Stage,
    ) -> Result<Option<Map>> {
        let Some(image) = reference.texture.source().map(|image| image.index()) else {
            return Ok(None);
        };
        if !uv_sets.contains(&reference.uv_set) {
            if uv_sets.len() == 2 {
                eprintln!("Skipping a map that needs a third set of texture coordinates.");
                return Ok(None);
            }
            uv_sets.push(reference.uv_set);
        }
        if let Entry::Vacant(slot) = self.textures.entry((image, srgb)) {
            let decoded = file
                .image(image)
                .and_then(|bytes| Ok(image::load_from_memory(&bytes)?.into_rgba8()));
            let pixels = decoded.with_context(|| format!("cannot read image {image}"))?;
            let texture = stage.scene.add_texture(TextureData {
                size: pixels.dimensions().into(),
                pixels: &pixels,
                srgb,
            })?;
            slot.insert(texture);
        }
        let sampler = reference.texture.sampler();
        Ok(Some(Map {
            texture: self.textures[&(image, srgb)],
            transform: reference.transform.to_cols_array_2d(),
            wrap: [sampler.wrap_s(), sampler.wrap_t()].map(|mode| match mode {
                WrappingMode::Repeat => Wrap::Repeat,
                WrappingMode::ClampToEdge => Wrap::Clamp,
                WrappingMode::MirroredRepeat => Wrap::Mirror,
            }),
            nearest: sampler.mag_filter() == Some(MagFilter::Nearest),
            second_uv: uv_sets[0] != reference.uv_set,
        }))
    }
}
