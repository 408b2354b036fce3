//! The scene's bind group.

use std::{num::NonZeroU32, sync::OnceLock};

use wgpu::{BindGroup, BindingResource, Buffer, Features, ShaderStages, TextureView};

use super::{ShaderOptions, atlas, textures::Textures};
use crate::{
    Error, Indirect, Result, Tracer,
    accel::{Accel, GeometryBuffers},
    gpu::{
        Gpu, Layout, Slot,
        binding::{FILTERED, INTEGERS, LAYERED, SAMPLER, STORAGE, TLAS, UNFILTERED, WRITABLE},
    },
    plan::index::{Index, TextureIndex},
};

/// The bindings of a scene with these options.
pub(crate) fn slots(options: &ShaderOptions) -> Vec<Slot<'static>> {
    let traced = match options.tracer {
        Tracer::Software => ("rt_bvh", STORAGE),
        _ => ("rt_tlas", TLAS),
    };
    let common = [
        ("rt_entries", STORAGE),
        ("rt_tables", STORAGE),
        ("rt_vertices", STORAGE),
        ("rt_indices", STORAGE),
        ("rt_posed", STORAGE),
        traced,
        ("rt_sampler", SAMPLER),
        ("rt_sky", FILTERED),
        ("rt_brdf_table", FILTERED),
        ("rt_cache", WRITABLE),
        ("rt_sky_table", UNFILTERED),
    ];
    let textures = match options.texture_array {
        Some(_) => vec![("rt_texture_count", INTEGERS), ("rt_textures", FILTERED)],
        None => atlas::BINDINGS.into_iter().zip([INTEGERS, LAYERED, LAYERED, LAYERED]).collect(),
    };
    let slot = |(binding, (name, ty))| {
        let count = options.texture_array.filter(|_| name == "rt_textures");
        Slot { name, binding, ty, count: count.and_then(NonZeroU32::new) }
    };
    let is_used = |slot: &Slot| {
        options.indirect == Indirect::Traced || !matches!(slot.name, "rt_cache" | "rt_sky_table")
    };
    (0..).zip(common.into_iter().chain(textures)).map(slot).filter(is_used).collect()
}

pub(super) fn stages(tracer: Tracer) -> ShaderStages {
    let tracing =
        if tracer == Tracer::Pipeline { ShaderStages::RAY_GENERATION } else { ShaderStages::NONE };
    ShaderStages::COMPUTE | ShaderStages::FRAGMENT | tracing
}

/// All that the group binds but a driver's TLAS and an array of textures.
#[derive(Debug, PartialEq)]
pub(super) struct Resources {
    pub entries: Buffer,
    pub tables: Buffer,
    pub geometry: GeometryBuffers,
    pub sky: TextureView,
    pub sky_table: TextureView,
    pub brdf_table: TextureView,
    pub cache: Option<Buffer>,
    /// In the order of [`atlas::BINDINGS`].
    pub atlas: Option<[TextureView; 4]>,
    /// What rays traverse, if that is a buffer.
    pub traced: Option<Buffer>,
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

/// A bind group that is made when it is first asked for.
#[derive(Debug)]
pub(super) struct LazyGroup {
    pub layout: Layout,
    group: OnceLock<Result<BindGroup>>,
}

#[derive(Debug)]
pub(super) struct Bindings {
    gpu: Gpu,
    pub whole: LazyGroup,
    /// All but the cache.
    pub uncached: LazyGroup,
    sampler: wgpu::Sampler,
    array_length: Option<u32>,
    /// As of the last frame.
    resources: Option<Resources>,
    textures: Option<BoundTextures>,
}

impl Bindings {
    pub fn new(gpu: &Gpu, options: ShaderOptions) -> Self {
        let group = |options: ShaderOptions| LazyGroup {
            layout: Layout::new(gpu, "rt scene", stages(options.tracer), &slots(&options)),
            group: OnceLock::new(),
        };
        Self {
            gpu: gpu.clone(),
            whole: group(options),
            uncached: group(ShaderOptions { indirect: Indirect::Sky, ..options }),
            sampler: gpu.linear_sampler("rt scene", wgpu::AddressMode::Repeat),
            array_length: options.texture_array,
            resources: None,
            textures: None,
        }
    }

    fn invalidate(&mut self) {
        self.whole.group.take();
        self.uncached.group.take();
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
            self.invalidate();
        }
    }

    /// As [`Bindings::publish`], for the geometry alone.
    pub fn publish_geometry(&mut self, geometry: GeometryBuffers) {
        if let Some(resources) = self.resources.as_mut().filter(|bound| bound.geometry != geometry)
        {
            resources.geometry = geometry;
            self.invalidate();
        }
    }

    /// Binds a new texture at once. No row names it yet, but the next frame's builds may be
    /// submitted ahead of a trace that is recorded now.
    pub fn add_texture(&mut self, index: TextureIndex, textures: &Textures) {
        if self.resources.is_some()
            && let Some(bound) = self.fit_textures(textures)
        {
            bound.views[index.position()].get_or_insert_with(|| textures.all[index].clone());
            self.invalidate();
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

    /// `which` is one of its own two groups.
    pub fn get<'a>(&self, which: &'a LazyGroup, accel: &Accel) -> Result<&'a BindGroup> {
        let (resources, tlas) =
            self.resources.as_ref().zip(accel.binding()).ok_or(Error::NotPrepared)?;
        let create = || {
            let Resources {
                entries,
                tables,
                geometry,
                sky,
                sky_table,
                brdf_table,
                cache,
                atlas,
                ..
            } = resources;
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
            let sheets = atlas.iter().flatten().map(BindingResource::TextureView);
            named.extend(atlas::BINDINGS.into_iter().zip(sheets));
            let pool: Vec<_>;
            if let Some(BoundTextures { views, white, count }) = &self.textures {
                pool = views.iter().map(|view| view.as_ref().unwrap_or(white)).collect();
                named.push(("rt_texture_count", BindingResource::TextureView(count)));
                named.push(("rt_textures", BindingResource::TextureViewArray(&pool)));
            }
            Ok(which.layout.bind(&self.gpu, &named))
        };
        which.group.get_or_init(|| self.gpu.checked(create)).as_ref().map_err(Clone::clone)
    }
}
