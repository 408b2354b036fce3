//! Materials, and the table of their factors.

use bytemuck::{Pod, Zeroable};

use super::{draws::Users, textures::Textures};
use crate::{
    MaterialId, Result, RtGeomEntry, TextureId,
    error::{check_limit, check_numbers},
    gpu::{Tracked, TrackedBytes},
    lighting::LUMINANCE,
    plan::{
        ResolvedMaterial,
        changes::ChangeSet,
        index::{Index, IndexSet, MaterialIndex, TextureIndex},
        registry::Registry,
    },
};

/// glTF's metallic-roughness material. Colours are linear, and each map multiplies its factor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Material {
    /// RGB and alpha. Default: opaque white.
    pub base_color: [f32; 4],
    /// Default: 0.
    pub metallic: f32,
    /// Perceptual: GGX's alpha is its square. Default: 0.5.
    pub roughness: f32,
    /// Emitted radiance.
    pub emissive: [f32; 3],
    /// Scales a dielectric's reflection, as `KHR_materials_specular` does. Default: 1.
    pub specular: f32,
    /// Tints it, head-on. Above 1 it gives a higher index of refraction. Default: white.
    pub specular_color: [f32; 3],
    /// How much of the diffuse part lets rays straight through, tinted by the base colour.
    pub transmission: f32,
    /// Scales the normal map's X and Y. Default: 1.
    pub normal_scale: f32,
    /// Whether the normal map's green points down the texture, as Direct3D's tools have it.
    pub flip_normal_y: bool,
    /// The strength of a clear coat, as in `KHR_materials_clearcoat`. It lies on the unmapped normal.
    pub clearcoat: f32,
    /// Its roughness. Default: 0.
    pub clearcoat_roughness: f32,
    /// What alpha does.
    pub alpha: AlphaMode,
    /// Whether reflections show back faces. Shadows are cast by both sides regardless.
    pub double_sided: bool,
    /// Whether it shows its base colour as radiance and takes no light, as in `KHR_materials_unlit`.
    pub unlit: bool,
    /// RGB and alpha.
    pub base_color_map: Option<Map>,
    /// In tangent space.
    pub normal_map: Option<Map>,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_map: Option<Map>,
    /// RGB.
    pub emissive_map: Option<Map>,
    /// The coat's strength in red.
    pub clearcoat_map: Option<Map>,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            base_color: [1.0; 4],
            metallic: 0.0,
            roughness: 0.5,
            emissive: [0.0; 3],
            specular: 1.0,
            specular_color: [1.0; 3],
            transmission: 0.0,
            normal_scale: 1.0,
            flip_normal_y: false,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            alpha: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
            base_color_map: None,
            normal_map: None,
            metallic_roughness_map: None,
            emissive_map: None,
            clearcoat_map: None,
        }
    }
}

/// What a material's alpha does to reflection and shadow rays.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum AlphaMode {
    /// Nothing.
    #[default]
    Opaque,
    /// Below this cut-off there is a hole.
    Mask(f32),
    /// Rays pass through in proportion.
    Blend,
}

/// What lies outside a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    /// Copies of it.
    #[default]
    Repeat,
    /// Its edge.
    Clamp,
    /// Copies of it, every other one mirrored.
    Mirror,
}

/// A texture and how to sample it. A [`TextureId`] converts with `into()`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Map {
    /// What to sample.
    pub texture: TextureId,
    /// A 2D affine transform of the UVs, as three columns.
    pub transform: [[f32; 2]; 3],
    /// Along U and V.
    pub wrap: [Wrap; 2],
    /// Whether texels are magnified as squares.
    pub nearest: bool,
    /// Whether it uses a mesh's second UVs.
    pub second_uv: bool,
}

impl From<TextureId> for Map {
    fn from(texture: TextureId) -> Self {
        let transform = [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]];
        Self { texture, transform, wrap: [Wrap::Repeat; 2], nearest: false, second_uv: false }
    }
}

pub(super) const BLENDED: u32 = 1;
pub(super) const UNLIT: u32 = 2;
pub(super) const FLIP_NORMAL_Y: u32 = 4;

pub(super) const NEAREST: u32 = 1;
pub(super) const SECOND_UV: u32 = 2;

/// `RtMap` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct MapRow {
    pub linear: [[f32; 2]; 2],
    pub offset: [f32; 2],
    /// U in the low half, V in the high one.
    pub wrap: u32,
    pub flags: u32,
}

/// `RtMaterial` in WGSL, and then its maps.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct MaterialRow {
    pub base_color: [f32; 4],
    pub emissive: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    pub specular: f32,
    pub transmission: f32,
    pub normal_scale: f32,
    pub alpha_cutoff: f32,
    pub flags: u32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub specular_color: [f32; 3],
    /// In the texture pool.
    pub clearcoat_index: u32,
    pub maps: [MapRow; 5],
}

impl Material {
    /// Without what being unlit overrides.
    fn effective(self) -> Self {
        let Self { base_color, base_color_map, alpha, double_sided, unlit, .. } = self;
        let plain = Self { roughness: 1.0, specular: 0.0, ..Default::default() };
        if unlit {
            Self { base_color, base_color_map, alpha, double_sided, unlit, ..plain }
        } else {
            self
        }
    }

    fn maps(&self) -> [Option<Map>; 5] {
        [
            self.base_color_map,
            self.normal_map,
            self.metallic_roughness_map,
            self.emissive_map,
            self.clearcoat_map,
        ]
    }

    fn row(&self, textures: &Textures) -> Result<MaterialRow> {
        let Self { metallic, roughness, specular, transmission, normal_scale, .. } = *self;
        let alpha_cutoff = if let AlphaMode::Mask(cutoff) = self.alpha { cutoff } else { 0.0 };
        for (what, values) in [
            ("base colour channel", &self.base_color[..]),
            ("emissive channel", &self.emissive),
            ("metallic factor", &[metallic]),
            ("roughness factor", &[roughness]),
            ("specular factor", &[specular]),
            ("specular colour channel", &self.specular_color),
            ("transmission factor", &[transmission]),
            ("clear-coat factor", &[self.clearcoat, self.clearcoat_roughness]),
            ("normal scale", &[normal_scale]),
            ("alpha cut-off", &[alpha_cutoff]),
        ] {
            (0..)
                .zip(values)
                .try_for_each(|(index, &value)| check_numbers(what, index, &[value]))?;
        }
        let mut maps = [MapRow::default(); 5];
        for (index, map) in self.maps().into_iter().enumerate() {
            let Some(Map {
                transform: transform @ [u, v, offset], wrap, nearest, second_uv, ..
            }) = map
            else {
                continue;
            };
            check_numbers("transform of map", index, transform.as_flattened())?;
            let flags = u32::from(nearest) * NEAREST + u32::from(second_uv) * SECOND_UV;
            maps[index] = MapRow {
                linear: [u, v],
                offset,
                wrap: wrap[0] as u32 | (wrap[1] as u32) << 16,
                flags,
            };
        }
        let unit = |value: f32| value.clamp(0.0, 1.0);
        Ok(MaterialRow {
            base_color: self.base_color.map(|value| value.max(0.0)),
            emissive: self.emissive.map(|value| value.max(0.0)),
            metallic: unit(metallic),
            roughness: unit(roughness),
            specular: unit(specular),
            transmission: unit(transmission),
            normal_scale,
            alpha_cutoff,
            flags: u32::from(self.alpha == AlphaMode::Blend) * BLENDED
                + u32::from(self.unlit) * UNLIT
                + u32::from(self.flip_normal_y) * FLIP_NORMAL_Y,
            clearcoat: unit(self.clearcoat),
            clearcoat_roughness: unit(self.clearcoat_roughness),
            clearcoat_index: resolve_map(self.clearcoat_map, textures)?
                .unwrap_or(RtGeomEntry::WHITE_TEXTURE),
            specular_color: self.specular_color.map(|value| value.max(0.0)),
            maps,
        })
    }

    /// All but the index.
    fn resolve(&self, textures: &Textures) -> Result<ResolvedMaterial> {
        let [base_color, normal, metallic_roughness, emissive, _] =
            self.maps().map(|map| resolve_map(map, textures));
        let flags = [
            (self.double_sided, RtGeomEntry::DOUBLE_SIDED),
            (matches!(self.alpha, AlphaMode::Mask(_)), RtGeomEntry::CUT_OUT),
            (self.alpha == AlphaMode::Blend || self.transmission > 0.0, RtGeomEntry::TRANSLUCENT),
        ];
        Ok(ResolvedMaterial {
            index: 0,
            base_color: base_color?,
            normal: normal?,
            metallic_roughness: metallic_roughness?,
            emissive: emissive?,
            flags: flags.into_iter().map(|(is_set, flag)| u32::from(is_set) * flag).sum(),
        })
    }
}

fn resolve_map(map: Option<Map>, textures: &Textures) -> Result<Option<u32>> {
    map.map(|map| textures.all.resolve(map.texture.0).map(Index::get)).transpose()
}

fn texture_indices(
    material: &ResolvedMaterial,
    row: &MaterialRow,
) -> impl Iterator<Item = TextureIndex> + use<> {
    let clearcoat = Some(row.clearcoat_index).filter(|&index| index != RtGeomEntry::WHITE_TEXTURE);
    [
        material.base_color,
        material.normal,
        material.metallic_roughness,
        material.emissive,
        clearcoat,
    ]
    .into_iter()
    .flatten()
    .map(TextureIndex::new)
}

#[derive(Debug)]
pub(super) struct Stored {
    pub resolved: ResolvedMaterial,
    pub users: Users,
}

#[derive(Debug)]
pub(super) struct Materials {
    pub all: Registry<MaterialIndex, Stored>,
    pub rows: Tracked<MaterialRow>,
    /// Those whose emission has changed since the emitters were last updated.
    pub relit: IndexSet<MaterialIndex>,
    /// Whether any has ever glowed.
    pub may_glow: bool,
    limit: u32,
}

impl Materials {
    pub fn new(limit: u32) -> Self {
        Self {
            all: Registry::new("material"),
            rows: Tracked::default(),
            relit: IndexSet::default(),
            may_glow: false,
            limit,
        }
    }

    pub fn add(&mut self, material: &Material, textures: &mut Textures) -> Result<MaterialId> {
        let material = material.effective();
        let (row, resolved) = (material.row(textures)?, material.resolve(textures)?);
        check_limit("materials", u64::from(self.all.count()) + 1, self.limit)?;
        texture_indices(&resolved, &row).for_each(|texture| textures.all.retain(texture));
        let key = self.all.insert(Stored { resolved, users: Users::default() });
        self.all[key.index].resolved.index = key.index.get();
        self.set_row(key.index, row);
        Ok(MaterialId(key))
    }

    pub fn replace(
        &mut self,
        id: MaterialId,
        material: &Material,
        textures: &mut Textures,
        changes: &mut ChangeSet,
    ) -> Result<()> {
        let (index, material) = (self.all.resolve(id.0)?, material.effective());
        let (row, resolved) = (
            material.row(textures)?,
            ResolvedMaterial { index: index.get(), ..material.resolve(textures)? },
        );
        let before = self.rows[index.position()];
        if before.emissive != row.emissive {
            self.relit.insert(index);
        }
        if bytemuck::bytes_of(&before) != bytemuck::bytes_of(&row) {
            self.set_row(index, row);
        }
        let stored = &mut self.all[index];
        let old = std::mem::replace(&mut stored.resolved, resolved);
        if (old, before.clearcoat_index) != (resolved, row.clearcoat_index) {
            texture_indices(&resolved, &row).for_each(|texture| textures.all.retain(texture));
            texture_indices(&old, &before).for_each(|texture| textures.release(texture));
            changes.edited.extend(stored.users.rows());
        }
        Ok(())
    }

    #[inline]
    pub fn release(&mut self, index: MaterialIndex, textures: &mut Textures) {
        if let Some(stored) = self.all.release(index) {
            texture_indices(&stored.resolved, &self.rows[index.position()])
                .for_each(|texture| textures.release(texture));
            self.rows.truncate(self.all.end());
        }
    }

    pub fn is_dirty(&self) -> bool {
        self.rows.has_changes()
    }

    /// The luminance of its emissive factor.
    #[inline]
    pub fn glow(&self, index: MaterialIndex) -> f32 {
        LUMINANCE.dot(self.rows[index.position()].emissive.into())
    }

    fn set_row(&mut self, index: MaterialIndex, row: MaterialRow) {
        self.may_glow |= row.emissive != [0.0; 3];
        *self.rows.edit(index.get()) = row;
    }
}
