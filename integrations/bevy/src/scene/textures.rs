//! The images that materials use. The scene shares Bevy's own textures.

use bevy::{
    platform::collections::{HashMap, HashSet},
    prelude::*,
    render::{render_asset::RenderAssets, texture::GpuImage},
};
use wgpu_rt_reflections::{self as rt, Scene, TextureData, TextureId};

use super::Traced;

#[derive(Default)]
pub(super) struct Textures {
    handles: HashMap<AssetId<Image>, TextureId>,
    /// Those whose newest contents the scene does not have.
    stale: HashSet<AssetId<Image>>,
}

impl Textures {
    pub fn handle(&mut self, id: AssetId<Image>, scene: &mut Scene) -> rt::Result<TextureId> {
        if let Some(&handle) = self.handles.get(&id) {
            return Ok(handle);
        }
        let handle =
            scene.add_texture(TextureData { size: [1, 1], pixels: &[128; 4], srgb: false })?;
        self.handles.insert(id, handle);
        self.stale.insert(id);
        Ok(handle)
    }

    pub fn invalidate(&mut self, id: AssetId<Image>) {
        self.stale.extend(self.handles.contains_key(&id).then_some(id));
    }

    pub fn remove(&mut self, id: AssetId<Image>, scene: &mut Scene) -> rt::Result<()> {
        self.stale.remove(&id);
        self.handles.remove(&id).map_or(Ok(()), |handle| scene.remove_texture(handle))
    }
}

pub(super) fn load(mut traced: ResMut<Traced>, images: Res<RenderAssets<GpuImage>>) {
    let Traced { scene, log, textures: Textures { handles, stale }, .. } = &mut *traced;
    stale.retain(|id| {
        let Some(image) = images.get(*id) else { return true };
        let replaced = scene.replace_texture_view(handles[id], &image.texture_view);
        log.ok(replaced, format_args!("The image {id} is left out of reflections"));
        false
    });
}
