//! The sky that traced light comes from. All cameras share that light, so it is the leading one's.

use bevy::{
    prelude::*,
    render::{render_asset::RenderAssets, render_resource::TextureUsages, texture::GpuImage},
};
use wgpu_rt_reflections::{Environment, SkyTexture};

use crate::scene::Traced;

/// A cube map, as Bevy places it.
#[derive(Clone, PartialEq)]
pub(super) struct Sky {
    pub image: AssetId<Image>,
    pub rotation: Quat,
    pub intensity: f32,
}

impl Sky {
    /// Bevy's cube maps are left-handed.
    pub fn world_from_cube(&self) -> Mat3 {
        Mat3::from_quat(self.rotation) * Mat3::from_diagonal(Vec3::new(1.0, 1.0, -1.0))
    }
}

#[derive(Resource, Default)]
pub(super) struct SceneSky {
    pub wanted: Option<Sky>,
    given: Option<Sky>,
    is_stale: bool,
}

impl SceneSky {
    pub fn notice(&mut self, event: &AssetEvent<Image>) {
        self.is_stale |= self.given.as_ref().is_some_and(|sky| event.is_modified(sky.image));
    }
}

pub(super) fn follow(
    mut traced: ResMut<Traced>,
    mut sky: ResMut<SceneSky>,
    images: Res<RenderAssets<GpuImage>>,
) {
    let image = sky.wanted.as_ref().and_then(|wanted| images.get(wanted.image));
    let wanted = image.and(sky.wanted.clone());
    let written = TextureUsages::RENDER_ATTACHMENT | TextureUsages::STORAGE_BINDING;
    let may_be_drawn_to = image.is_some_and(|image| image.texture.usage().intersects(written));
    if wanted == sky.given && !sky.is_stale && !may_be_drawn_to {
        return;
    }
    let environment =
        wanted.as_ref().zip(image).map_or(Environment::Uniform([0.0; 3]), |(wanted, image)| {
            let rotation = Mat4::from_mat3(wanted.world_from_cube()).to_cols_array().into();
            Environment::CubeMap(SkyTexture {
                view: &image.texture_view,
                rotation,
                intensity: wanted.intensity,
            })
        });
    let Traced { scene, log, .. } = &mut *traced;
    log.ok(scene.set_environment(environment), "The sky is left out of reflections");
    (sky.given, sky.is_stale) = (wanted, false);
}
