//! The shared texture pool.

use wgpu::{BindingResource, ShaderStages, TextureFormat, TextureSampleType::Float, TextureView};

use super::atlas::Atlas;
use crate::{
    Result, RtGeomEntry, TextureId,
    error::{check_limit, ensure},
    gpu::{
        Gpu, Layout, Slot, Transfers, binding,
        image::{check_image, smaller_levels},
    },
    plan::{
        index::{Index, TextureIndex},
        registry::Registry,
    },
    support::TEXTURE_ARRAYS,
};

/// White and a flat normal, at the indices that `RtGeomEntry` gives them.
const NEUTRAL: [[u8; 4]; 2] = [[255; 4], [128, 128, 255, 255]];

/// An image in the host's memory.
#[derive(Clone, Copy, Debug)]
pub struct TextureData<'a> {
    /// Width and height.
    pub size: [u32; 2],
    /// 8-bit RGBA, row by row from the top.
    pub pixels: &'a [u8],
    /// Set it for base-colour and emissive maps. Their smaller levels weigh colour by alpha.
    pub srgb: bool,
}

impl TextureData<'_> {
    pub(super) fn upload(&self, gpu: &Gpu) -> Result<TextureView> {
        let (pixels, rest) = self.pixels.as_chunks::<4>();
        ensure!(rest.is_empty(), "{} bytes do not make whole RGBA pixels", self.pixels.len());
        check_image(gpu, self.size, pixels.len())?;
        let smaller = smaller_levels(self.size, pixels, self.srgb);
        let smaller = smaller.iter().map(|level| level.as_flattened());
        let levels = Vec::from_iter([self.pixels].into_iter().chain(smaller));
        let format =
            if self.srgb { TextureFormat::Rgba8UnormSrgb } else { TextureFormat::Rgba8Unorm };
        gpu.checked(|| Ok(gpu.texture_with("rt texture", self.size, format, &levels)))
    }
}

#[derive(Debug)]
pub(super) struct Textures {
    gpu: Gpu,
    pub all: Registry<TextureIndex, TextureView>,
    /// The most that the host can add.
    pub limit: u32,
    /// On a device without texture arrays.
    atlas: Option<Atlas>,
    /// A texture was added, replaced or removed since the last frame.
    pub is_dirty: bool,
    /// wgpu cannot be asked about a view, except by binding it.
    probe: Layout,
}

impl Textures {
    pub fn new(gpu: &Gpu, wanted: u32) -> Result<Self> {
        let mut all = Registry::new("texture");
        for texel in NEUTRAL {
            all.insert(gpu.texture_with(
                "rt neutral texture",
                [1, 1],
                TextureFormat::Rgba8Unorm,
                &[texel],
            ));
        }
        // Half is left for the host's own arrays.
        let most = gpu.device.limits().max_binding_array_elements_per_shader_stage / 2;
        let has_arrays = gpu.features.contains(TEXTURE_ARRAYS) && most > all.count();
        let most = if has_arrays { most } else { gpu.device.limits().max_texture_dimension_2d };
        let length = wanted.saturating_add(all.count()).min(most);
        let slot = Slot { name: "view", binding: 0, ty: binding::FILTERED, count: None };
        Ok(Self {
            limit: length - all.count(),
            atlas: (!has_arrays).then(|| Atlas::new(gpu, length)).transpose()?,
            gpu: gpu.clone(),
            probe: Layout::new(gpu, "rt pooled texture", ShaderStages::COMPUTE, &[slot]),
            all,
            is_dirty: true,
        })
    }

    /// `None` on a device without texture arrays.
    pub fn array_length(&self) -> Option<u32> {
        self.atlas.is_none().then_some(self.limit + NEUTRAL.len() as u32)
    }

    pub fn release(&mut self, index: TextureIndex) {
        if self.all.release(index).is_some() {
            self.invalidate(index, false);
        }
    }

    fn invalidate(&mut self, index: TextureIndex, is_hosts: bool) {
        self.is_dirty = true;
        self.atlas.iter_mut().for_each(|atlas| atlas.invalidate(index, is_hosts));
    }

    /// Brings any atlas up to date, and returns its views. Call it within [`Gpu::checked`].
    pub fn update_atlas(&mut self, transfers: &mut Transfers) -> Result<Option<[TextureView; 4]>> {
        self.atlas.as_mut().map(|atlas| atlas.update(&self.all, transfers)).transpose()
    }

    /// Has any atlas follow what the host draws to its own textures. Call it once a frame.
    pub fn follow_hosts(&mut self, transfers: &mut Transfers) {
        self.atlas.iter_mut().for_each(|atlas| atlas.refresh(&self.all, transfers));
    }

    pub fn atlas_bytes(&self) -> u64 {
        self.atlas.as_ref().map_or(0, Atlas::bytes)
    }

    pub fn white(&self) -> &TextureView {
        &self.all[TextureIndex::new(RtGeomEntry::WHITE_TEXTURE)]
    }

    pub fn check_room(&self) -> Result<()> {
        let needed = u64::from(self.all.count()) - NEUTRAL.len() as u64 + 1;
        check_limit("textures", needed, self.limit)
    }

    /// The host may write to a texture that `is_hosts`.
    pub fn add(&mut self, view: &TextureView, is_hosts: bool) -> Result<TextureId> {
        self.check_room()?;
        self.check_view(view)?;
        let key = self.all.insert(view.clone());
        self.invalidate(key.index, is_hosts);
        Ok(TextureId(key))
    }

    pub fn replace(&mut self, texture: TextureId, view: &TextureView) -> Result<()> {
        let index = self.all.resolve(texture.0)?;
        self.check_view(view)?;
        self.all[index] = view.clone();
        self.invalidate(index, true);
        Ok(())
    }

    fn check_view(&self, view: &TextureView) -> Result<()> {
        // A browser would answer the probe too late to refuse the call.
        let (texture, format) = (view.texture(), view.texture().format());
        let is_plain = texture.dimension() == wgpu::TextureDimension::D2
            && texture.sample_count() == 1
            && texture.usage().contains(wgpu::TextureUsages::TEXTURE_BINDING);
        ensure!(is_plain, "a pooled texture must be 2D, with one sample and TEXTURE_BINDING");
        let kind = format.sample_type(None, Some(self.gpu.features));
        let is_filterable = kind.is_none_or(|kind| kind == Float { filterable: true });
        ensure!(is_filterable, "a pooled texture must be filterable, and {format:?} is not");
        let resources = [("view", BindingResource::TextureView(view))];
        self.gpu.checked(|| Ok(self.probe.bind(&self.gpu, &resources))).map(drop)
    }
}
