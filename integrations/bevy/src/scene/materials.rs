//! The standard materials that entities use.

use bevy::{
    ecs::system::SystemParam,
    image::{ImageAddressMode, ImageFilterMode, ImageSampler},
    material::OpaqueRendererMethod,
    mesh::UvChannel,
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{
        Extract,
        render_resource::{DefaultImageSamplerDescriptor, Face},
    },
};
use wgpu_rt_reflections::{self as rt, Map, MaterialId, Wrap};

use super::Traced;

type Id = AssetId<StandardMaterial>;

#[derive(Default)]
pub(super) struct Materials {
    entries: HashMap<Id, Entry>,
    /// The materials that name each image.
    users: HashMap<AssetId<Image>, HashSet<Id>>,
    /// Those whose emission follows the exposure.
    exposed: HashSet<Id>,
    /// Those that show only back faces. The hooks learn that from their objects' user words.
    pub inside_out: HashSet<Id>,
    /// Whether a material that was in use has joined or left those.
    pub has_turned: bool,
    default_sampler: Option<DefaultImageSamplerDescriptor>,
}

struct Entry {
    handle: MaterialId,
    images: Vec<AssetId<Image>>,
}

#[derive(SystemParam)]
pub(super) struct Sources<'w> {
    materials: Option<Res<'w, Assets<StandardMaterial>>>,
    images: Res<'w, Assets<Image>>,
}

pub(super) fn extract(
    mut traced: ResMut<Traced>,
    sources: Extract<Sources>,
    mut material_events: Extract<Option<MessageReader<AssetEvent<StandardMaterial>>>>,
    mut image_events: Extract<MessageReader<AssetEvent<Image>>>,
    default_sampler: Option<Res<DefaultImageSamplerDescriptor>>,
) {
    let mut edited = HashSet::new();
    if traced.has_new(|viewer| &viewer.exposure) {
        edited.extend(&traced.materials.exposed);
    }
    let Traced { scene, log, materials, textures, .. } = &mut *traced;
    materials.default_sampler =
        materials.default_sampler.take().or_else(|| default_sampler.as_deref().cloned());
    for event in image_events.read() {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => {
                textures.invalidate(id);
                edited.extend(materials.users.get(&id).into_iter().flatten());
            }
            AssetEvent::Unused { id } => {
                _ = log.ok(textures.remove(id, scene), "An image stays in memory")
            }
            _ => {}
        }
    }
    for event in material_events.iter_mut().flat_map(MessageReader::read) {
        match *event {
            AssetEvent::Added { id } | AssetEvent::Modified { id } => _ = edited.insert(id),
            AssetEvent::Unused { id } => {
                materials.inside_out.remove(&id);
                let removed = materials.remove(id).map(|handle| scene.remove_material(handle));
                log.ok(removed.transpose(), "A material stays in memory");
            }
            _ => {}
        }
    }
    edited.into_iter().for_each(|id| traced.convert(id, &sources));
}

impl Materials {
    fn remove(&mut self, id: Id) -> Option<MaterialId> {
        let Entry { handle, images } = self.entries.remove(&id)?;
        self.exposed.remove(&id);
        for image in images {
            let is_unused = self
                .users
                .get_mut(&image)
                .is_some_and(|users| users.remove(&id) && users.is_empty());
            if is_unused {
                self.users.remove(&image);
            }
        }
        Some(handle)
    }

    fn insert(&mut self, id: Id, handle: MaterialId, images: Vec<AssetId<Image>>) {
        images.iter().for_each(|&image| _ = self.users.entry(image).or_default().insert(id));
        self.entries.insert(id, Entry { handle, images });
    }
}

/// All holes, as Bevy draws nothing with a material until it and its images have loaded.
fn invisible() -> rt::Material {
    rt::Material { alpha: rt::AlphaMode::Mask(1.0), base_color: [0.0; 4], ..default() }
}

fn culls_fronts(source: &StandardMaterial) -> bool {
    source.cull_mode == Some(Face::Front)
}

fn maps(source: &StandardMaterial) -> [Option<(AssetId<Image>, &UvChannel)>; 4] {
    [
        (&source.base_color_texture, &source.base_color_channel),
        (&source.normal_map_texture, &source.normal_map_channel),
        (&source.metallic_roughness_texture, &source.metallic_roughness_channel),
        (&source.emissive_texture, &source.emissive_channel),
    ]
    .map(|(image, channel)| Some((image.as_ref()?.id(), channel)))
}

/// Bevy's deferred renderer ignores this weight.
fn exposure_weight(source: &StandardMaterial) -> f32 {
    let is_forward = !matches!(
        source.alpha_mode,
        AlphaMode::Opaque | AlphaMode::Mask(_) | AlphaMode::AlphaToCoverage
    ) || source.opaque_render_method == OpaqueRendererMethod::Forward
        || source.diffuse_transmission + source.specular_transmission > 0.0;
    if is_forward { source.emissive_exposure_weight } else { 0.0 }
}

fn translate(source: &StandardMaterial, maps: [Option<Map>; 4], exposure: f32) -> rt::Material {
    let [base_color_map, normal_map, metallic_roughness_map, emissive_map] = maps;
    let (base_color, reflectance) = (
        source.base_color.to_linear(),
        source.specular_tint.to_linear().to_vec3() * source.reflectance,
    );
    let emissive = source.emissive.to_vec3() * 1.0.lerp(exposure, exposure_weight(source));
    let solid = rt::Material {
        base_color: base_color.to_f32_array(),
        metallic: source.metallic,
        roughness: source.perceptual_roughness,
        emissive: emissive.into(),
        // Bevy's F0 is 0.16 times the square of this, and glTF's is 0.04 times its colour.
        specular_color: (4.0 * reflectance * reflectance).into(),
        transmission: source.specular_transmission,
        flip_normal_y: source.flip_normal_map_y,
        clearcoat: source.clearcoat,
        clearcoat_roughness: source.clearcoat_perceptual_roughness,
        double_sided: source.cull_mode != Some(Face::Back),
        unlit: source.unlit,
        base_color_map,
        normal_map,
        metallic_roughness_map,
        emissive_map,
        ..default()
    };
    let film = rt::Material {
        alpha: rt::AlphaMode::Blend,
        base_color_map,
        transmission: 1.0,
        specular: 0.0,
        double_sided: solid.double_sided,
        ..default()
    };
    match source.alpha_mode {
        // So that the alpha hook is asked about its fronts.
        AlphaMode::Opaque if culls_fronts(source) => {
            rt::Material { alpha: rt::AlphaMode::Mask(0.0), ..solid }
        }
        AlphaMode::Opaque => solid,
        AlphaMode::Mask(cutoff) => rt::Material { alpha: rt::AlphaMode::Mask(cutoff), ..solid },
        AlphaMode::AlphaToCoverage => rt::Material { alpha: rt::AlphaMode::Mask(0.5), ..solid },
        AlphaMode::Blend | AlphaMode::Premultiplied => {
            rt::Material { alpha: rt::AlphaMode::Blend, ..solid }
        }
        AlphaMode::Multiply => rt::Material { base_color: solid.base_color, ..film },
        AlphaMode::Add => {
            let (glow, emissive_map) = if source.unlit {
                (base_color.to_vec3(), base_color_map)
            } else {
                (emissive, emissive_map)
            };
            rt::Material {
                emissive: glow.into(),
                emissive_map,
                base_color: [1.0, 1.0, 1.0, base_color.alpha],
                ..film
            }
        }
    }
}

impl Traced {
    pub(super) fn material(&mut self, id: Id, sources: &Sources) -> rt::Result<MaterialId> {
        if let Some(entry) = self.materials.entries.get(&id) {
            return Ok(entry.handle);
        }
        let handle = self.scene.add_material(invisible())?;
        self.materials.insert(id, handle, Vec::new());
        self.convert(id, sources);
        Ok(handle)
    }

    /// Does nothing for a material that no entity has used.
    fn convert(&mut self, id: Id, sources: &Sources) {
        let Some(source) = sources.materials.as_ref().and_then(|all| all.get(id)) else { return };
        let Some(handle) = self.materials.remove(id) else { return };
        let images: Vec<_> = maps(source).into_iter().flatten().map(|(image, _)| image).collect();
        let has_loaded = images.iter().all(|&image| sources.images.contains(image));
        self.materials.insert(id, handle, images);
        self.materials.exposed.extend((exposure_weight(source) != 0.0).then_some(id));

        let Materials { inside_out, has_turned, .. } = &mut self.materials;
        *has_turned |=
            if culls_fronts(source) { inside_out.insert(id) } else { inside_out.remove(&id) };

        let maps = maps(source).map(|map| self.map(source, map.filter(|_| has_loaded)?, sources));
        let material =
            if has_loaded { translate(source, maps, self.viewer.exposure) } else { invisible() };
        let replaced = self.scene.replace_material(handle, material);
        self.log.ok(replaced, format_args!("The material {id} is left out of reflections"));
    }

    fn map(
        &mut self,
        source: &StandardMaterial,
        (image, channel): (AssetId<Image>, &UvChannel),
        sources: &Sources,
    ) -> Option<Map> {
        let sampler = match &sources.images.get(image)?.sampler {
            ImageSampler::Descriptor(descriptor) => descriptor,
            ImageSampler::Default => &self.materials.default_sampler.as_ref()?.0,
        };
        let wrap = [sampler.address_mode_u, sampler.address_mode_v].map(|mode| match mode {
            ImageAddressMode::Repeat => Wrap::Repeat,
            ImageAddressMode::MirrorRepeat => Wrap::Mirror,
            ImageAddressMode::ClampToEdge | ImageAddressMode::ClampToBorder => Wrap::Clamp,
        });
        Some(Map {
            texture: self.log.ok(
                self.textures.handle(image, &mut self.scene),
                "An image is left out of reflections",
            )?,
            transform: source.uv_transform.to_cols_array_2d(),
            wrap,
            nearest: sampler.mag_filter == ImageFilterMode::Nearest,
            second_uv: *channel == UvChannel::Uv1,
        })
    }
}
