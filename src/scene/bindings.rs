//! The scene's bind group.

use std::{num::NonZeroU32, sync::OnceLock};

use wgpu::{BindGroup, BindingResource, BindingType, Buffer, Features, ShaderStages, TextureView};

use super::textures::Textures;
use crate::{
    Error, Indirect, Result, SceneDescriptor, Tracer,
    accel::{Accel, GeometryBuffers},
    gpu::{
        Gpu, Layout, Slot,
        binding::{FILTERED, INTEGERS, SAMPLER, STORAGE, TLAS, UNFILTERED, WRITABLE},
    },
    plan::index::{Index, TextureIndex},
};

/// In the order of their binding numbers.
pub(crate) const SLOTS: [(&str, BindingType); 13] = [
    ("rt_entries", STORAGE),
    ("rt_tables", STORAGE),
    ("rt_vertices", STORAGE),
    ("rt_indices", STORAGE),
    ("rt_posed", STORAGE),
    ("rt_tlas", TLAS),
    ("rt_sampler", SAMPLER),
    ("rt_sky", FILTERED),
    ("rt_brdf_table", FILTERED),
    ("rt_cache", WRITABLE),
    ("rt_sky_table", UNFILTERED),
    ("rt_texture_count", INTEGERS),
    ("rt_textures", FILTERED),
];

pub(super) fn stages(tracer: Tracer) -> ShaderStages {
    let tracing =
        if tracer == Tracer::Pipeline { ShaderStages::RAY_GENERATION } else { ShaderStages::NONE };
    ShaderStages::COMPUTE | ShaderStages::FRAGMENT | tracing
}

/// All that the group binds but the TLAS and the texture pool.
#[derive(Debug, PartialEq)]
pub(super) struct Resources {
    pub entries: Buffer,
    pub tables: Buffer,
    pub geometry: GeometryBuffers,
    pub sky: TextureView,
    pub sky_table: TextureView,
    pub brdf_table: TextureView,
    pub cache: Option<Buffer>,
}

/// The texture pool as it is bound.
#[derive(Debug)]
struct BoundTextures {
    /// `None` is bound as white.
    views: Vec<Option<TextureView>>,
    white: TextureView,
    /// One texel, which holds the length of `views`.
    count: TextureView,
}

#[derive(Debug)]
pub(super) struct Bindings {
    gpu: Gpu,
    pub layout: Layout,
    sampler: wgpu::Sampler,
    array_length: Option<u32>,
    /// As of the last frame.
    resources: Option<Resources>,
    textures: Option<BoundTextures>,
    group: OnceLock<Result<BindGroup>>,
}

impl Bindings {
    pub fn new(gpu: &Gpu, settings: &SceneDescriptor, array_length: Option<u32>) -> Self {
        let slot = |(binding, (name, ty))| Slot { name, binding, ty, count: None };
        let mut slots: Vec<_> = (0..).zip(SLOTS).map(slot).collect();
        match array_length {
            Some(length) => slots[SLOTS.len() - 1].count = NonZeroU32::new(length),
            None => slots.truncate(SLOTS.len() - 2),
        }
        if settings.indirect != Indirect::Traced {
            slots.retain(|slot| !matches!(slot.name, "rt_cache" | "rt_sky_table"));
        }
        Self {
            gpu: gpu.clone(),
            layout: Layout::new(gpu, "rt scene", stages(settings.tracer), &slots),
            sampler: gpu.linear_sampler("rt scene", wgpu::AddressMode::Repeat),
            array_length,
            resources: None,
            textures: None,
            group: OnceLock::new(),
        }
    }

    /// Makes the group bind these from now on.
    pub fn publish(&mut self, resources: Resources, textures: &mut Textures, has_new_tlas: bool) {
        let textures_changed = std::mem::take(&mut textures.is_dirty);
        if textures_changed && let Some(bound) = self.fit_textures(textures) {
            for (index, view) in (0..).zip(&mut bound.views) {
                *view = textures.all.get(TextureIndex::new(index)).cloned();
            }
        }
        if textures_changed || has_new_tlas || self.resources.as_ref() != Some(&resources) {
            self.resources = Some(resources);
            self.group.take();
        }
    }

    /// Binds a new texture at once. No row names it yet, but the next frame's builds may be
    /// submitted ahead of a trace that is recorded now.
    pub fn add_texture(&mut self, index: TextureIndex, textures: &Textures) {
        if self.resources.is_some()
            && let Some(bound) = self.fit_textures(textures)
        {
            bound.views[index.position()].get_or_insert_with(|| textures.all[index].clone());
            self.group.take();
        }
    }

    /// Makes the bound array long enough for the pool. It never shrinks.
    fn fit_textures(&mut self, textures: &Textures) -> Option<&mut BoundTextures> {
        let (whole, needed) = (self.array_length?, textures.all.end());
        let old = self.textures.take_if(|bound| bound.views.len() < needed as usize);
        Some(self.textures.get_or_insert_with(|| {
            // Every bound texture costs time at each submit, so there is little slack.
            let may_be_short = self.gpu.features.contains(Features::PARTIALLY_BOUND_BINDING_ARRAY);
            let length = if may_be_short { whole.min(needed + needed / 32 + 1) } else { whole };
            let mut views = old.map(|old| old.views).unwrap_or_default();
            views.resize(length as usize, None);
            let count = self.gpu.texture_with(
                "rt bound count",
                [1, 1],
                wgpu::TextureFormat::R32Uint,
                &[length.to_le_bytes()],
            );
            BoundTextures { views, white: textures.white().clone(), count }
        }))
    }

    pub fn group(&self, accel: &Accel) -> Result<&BindGroup> {
        let (resources, tlas) =
            self.resources.as_ref().zip(accel.binding()).ok_or(Error::NotPrepared)?;
        let create = || {
            let Resources { entries, tables, geometry, sky, sky_table, brdf_table, cache } =
                resources;
            let mut named = vec![
                ("rt_entries", entries.as_entire_binding()),
                ("rt_tables", tables.as_entire_binding()),
                ("rt_vertices", geometry.shared.vertices.as_entire_binding()),
                ("rt_indices", geometry.shared.indices.as_entire_binding()),
                ("rt_posed", geometry.posed.vertices.as_entire_binding()),
                ("rt_sampler", BindingResource::Sampler(&self.sampler)),
                ("rt_sky", BindingResource::TextureView(sky)),
                ("rt_brdf_table", BindingResource::TextureView(brdf_table)),
                ("rt_sky_table", BindingResource::TextureView(sky_table)),
                tlas,
            ];
            named.extend(cache.iter().map(|cache| ("rt_cache", cache.as_entire_binding())));
            let pool: Vec<_>;
            if let Some(BoundTextures { views, white, count }) = &self.textures {
                pool = views.iter().map(|view| view.as_ref().unwrap_or(white)).collect();
                named.push(("rt_texture_count", BindingResource::TextureView(count)));
                named.push(("rt_textures", BindingResource::TextureViewArray(&pool)));
            }
            Ok(self.layout.bind(&self.gpu, &named))
        };
        self.group.get_or_init(|| self.gpu.checked(create)).as_ref().map_err(Clone::clone)
    }
}
