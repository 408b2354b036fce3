//! Materials, textures, lights and the sky.

use wgpu::TextureView;

use crate::{
    Environment, Light, LightId, Material, MaterialId, Result, Scene, TextureData, TextureId,
};

impl Scene {
    /// Adds a material.
    pub fn add_material(&mut self, material: Material) -> Result<MaterialId> {
        self.assets.materials.add(&material, &mut self.assets.textures)
    }

    /// Changes a material for everything that uses it. New factors cost one small upload; other
    /// textures, sides or alpha modes rewrite the rows of its users.
    pub fn replace_material(&mut self, id: MaterialId, material: Material) -> Result<()> {
        self.assets.materials.replace(id, &material, &mut self.assets.textures, &mut self.changes)
    }

    /// Removes a material's handle. The material goes once nothing uses it.
    pub fn remove_material(&mut self, id: MaterialId) -> Result<()> {
        let index = self.assets.materials.all.revoke(id.0)?;
        self.assets.materials.release(index, &mut self.assets.textures);
        Ok(())
    }

    /// Uploads a texture, with mip levels.
    pub fn add_texture(&mut self, data: TextureData) -> Result<TextureId> {
        self.assets.textures.check_room()?;
        self.pool_texture(&data.upload(&self.gpu)?, false)
    }

    /// Shares one of the host's textures. The view must be 2D and filterable.
    ///
    /// A device without texture arrays traces a copy. Each frame copies about a million texels of
    /// such views again, in turn; [`Scene::replace_texture_view`] has one copied at once.
    pub fn add_texture_view(&mut self, view: &TextureView) -> Result<TextureId> {
        self.pool_texture(view, true)
    }

    fn pool_texture(&mut self, view: &TextureView, is_hosts: bool) -> Result<TextureId> {
        let texture = self.assets.textures.add(view, is_hosts)?;
        self.bindings.add_texture(texture.0.index, &self.assets.textures);
        Ok(texture)
    }

    /// Swaps a texture for every material that uses it, as when finer levels stream in.
    pub fn replace_texture_view(&mut self, texture: TextureId, view: &TextureView) -> Result<()> {
        self.assets.textures.replace(texture, view)
    }

    /// Removes a texture's handle. The texture goes once no material uses it.
    pub fn remove_texture(&mut self, texture: TextureId) -> Result<()> {
        let index = self.assets.textures.all.revoke(texture.0)?;
        self.assets.textures.release(index);
        Ok(())
    }

    /// A pooled texture, for the host's own passes.
    pub fn texture_view(&self, texture: TextureId) -> Result<&TextureView> {
        let textures = &self.assets.textures.all;
        Ok(&textures[textures.resolve(texture.0)?])
    }

    /// Adds a light.
    pub fn add_light(&mut self, light: Light) -> Result<LightId> {
        self.lighting.lights.add(light, self.changes.origin)
    }

    /// Moves or changes a light.
    pub fn replace_light(&mut self, id: LightId, light: Light) -> Result<()> {
        self.lighting.lights.replace(id, light, self.changes.origin)
    }

    /// Says whether a light casts shadows, as it does at first. Turn them off where the host's are.
    pub fn set_light_shadows(&mut self, id: LightId, casts_shadows: bool) -> Result<()> {
        self.lighting.lights.set_shadows(id, casts_shadows)
    }

    /// Removes a light.
    pub fn remove_light(&mut self, id: LightId) -> Result<()> {
        self.lighting.lights.remove(id)
    }

    /// Sets the radiance of [`Indirect::Constant`](crate::Indirect::Constant), which starts black.
    /// Rays that hit nothing still see the sky.
    pub fn set_ambient(&mut self, radiance: [f32; 3]) -> Result<()> {
        self.lighting.set_ambient(radiance)
    }

    /// Replaces the sky.
    pub fn set_environment(&mut self, environment: Environment) -> Result<()> {
        self.lighting.set_environment(environment)
    }
}
