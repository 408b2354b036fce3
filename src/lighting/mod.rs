//! What lights a hit: lights, the sky, glowing meshes, and the cache of indirect light.

mod brdf_table;
pub(crate) mod cache;
mod environment;
pub(crate) mod light_tree;
pub(crate) mod lights;
pub(crate) mod sky;

use cache::Cache;
pub use environment::{Environment, SkyTexture};
use glam::{DVec3, Vec3};
use light_tree::LightTree;
pub use lights::Light;
use lights::Lights;
use sky::Sky;

use crate::{
    Result,
    error::check_numbers,
    gpu::{Gpu, Transfers},
    plan::named_choices,
};

/// Rec. 709, as `rt_luminance` has it.
pub(crate) const LUMINANCE: Vec3 = Vec3::new(0.2126, 0.7152, 0.0722);

/// Where a hit gets the light that does not come straight from a [`Light`]. Parses from its
/// lower-case name.
///
/// [`Hooks::ambient`](crate::Hooks::ambient) takes the place of any of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Indirect {
    /// The sky as far as it is seen, glowing meshes, and every diffuse bounce.
    /// [`View::diffuse`](crate::View::diffuse) gives the host the same light.
    #[default]
    Traced,
    /// The whole sky, which nothing occludes.
    Sky,
    /// The same from every direction: see [`Scene::set_ambient`](crate::Scene::set_ambient).
    Constant,
}

named_choices!(Indirect { Traced = "traced", Sky = "sky", Constant = "constant" });

#[derive(Debug)]
pub(crate) struct Lighting {
    pub lights: Lights,
    /// Over the rows that glow. Only traced light has any.
    pub emitters: LightTree,
    pub sky: Sky,
    pub ambient: Vec3,
    pub brdf_table: wgpu::TextureView,
    /// For traced light.
    pub cache: Option<Cache>,
    /// As of the last refresh.
    pub origin: DVec3,
    /// Whether the sky or the ambient light has changed since then.
    is_edited: bool,
}

impl Lighting {
    /// No lights, under a black sky.
    pub fn new(gpu: &Gpu, indirect: Indirect, light_limit: u32) -> Result<Self> {
        Ok(Self {
            lights: Lights::new(light_limit),
            emitters: LightTree::default(),
            sky: Sky::new(gpu, indirect == Indirect::Traced)?,
            ambient: Vec3::ZERO,
            brdf_table: brdf_table::upload(gpu),
            cache: (indirect == Indirect::Traced).then(|| Cache::new(gpu)).transpose()?,
            origin: DVec3::ZERO,
            is_edited: true,
        })
    }

    pub fn set_environment(&mut self, environment: Environment) -> Result<()> {
        self.sky.set(environment)?;
        self.is_edited = true;
        Ok(())
    }

    pub fn set_ambient(&mut self, radiance: [f32; 3]) -> Result<()> {
        check_numbers("ambient radiance", 0, &radiance)?;
        let radiance = Vec3::from(radiance).max(Vec3::ZERO);
        self.is_edited |= std::mem::replace(&mut self.ambient, radiance) != radiance;
        Ok(())
    }

    pub fn is_dirty(&self, origin: DVec3) -> bool {
        self.is_edited || self.lights.is_dirty() || origin != self.origin
    }

    /// Takes in the edits, and makes everything relative to `origin`.
    pub fn refresh(&mut self, origin: DVec3, transfers: &mut Transfers) -> Result<()> {
        let shift = origin - std::mem::replace(&mut self.origin, origin);
        let has_moved = shift != DVec3::ZERO;
        self.is_edited = false;
        self.sky.refresh(transfers)?;
        if has_moved || self.lights.is_dirty() {
            self.lights.refresh(origin, has_moved);
        }
        match &self.cache {
            Some(cache) if has_moved => cache.shift(shift.as_vec3(), transfers),
            _ => Ok(()),
        }
    }
}
