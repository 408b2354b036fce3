//! The bindings and the WGSL that shaders read the scene with.

use crate::{
    Error, Hooks, Lack, Result, Scene, Tracer,
    lighting::cache::Cache,
    scene::{ShaderOptions, bindings},
};

impl Scene {
    /// The layout of [`Scene::bind_group`]. It never changes.
    pub fn bind_group_layout(&self) -> &wgpu::BindGroupLayout {
        &self.bindings.whole.layout.raw
    }

    /// The bindings that [`Scene::tracing_wgsl`] and [`Scene::shading_wgsl`] declare, for the
    /// commands of `_encoder`.
    ///
    /// Fetch them after each `prepare`, and submit those commands before the next frame's builds.
    /// A group that is used later than that is safe, but may show less than the scene holds.
    pub fn bind_group(&self, _encoder: &wgpu::CommandEncoder) -> Result<&wgpu::BindGroup> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.bindings.get(&self.bindings.whole, &self.accel)
    }

    /// The stages in which [`Hooks`] run. Their bindings must be visible to all of these.
    pub fn shader_stages(&self) -> wgpu::ShaderStages {
        bindings::stages(self.tracer())
    }

    /// WGSL for reading the scene without tracing it: its bindings at `group`, `RtGeomEntry`,
    /// `rt_environment` and `rt_specular_albedo`. Put the host's own source after it.
    pub fn shading_wgsl(&self, group: u32) -> String {
        self.shader_options().shading_linker(group).link("api/shading").text
    }

    /// WGSL for tracing the scene from a fragment or compute shader: all of
    /// [`Scene::shading_wgsl`], with `rt_radiance`, `rt_closest_hit`, `rt_any_hit` and
    /// `rt_transmittance`, and then `hooks.wgsl`. Put the host's own source after it.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the scene's tracer is a pipeline; [`Error::Shader`] for a
    /// mistake in the hooks.
    pub fn tracing_wgsl(&self, group: u32, hooks: &Hooks) -> Result<String> {
        if self.tracer() == Tracer::Pipeline {
            let device = "a scene with `Tracer::Pipeline`".into();
            return Err(Error::Unsupported { device, lack: Lack::QueryTracer });
        }
        let source = self.shader_options().linker(group, hooks)?.link("api/tracing");
        source.parse()?;
        Ok(source.text)
    }

    /// The table behind `rt_specular_albedo`, for a host's shader that does not bind the scene. A
    /// reflection is multiplied by `f0 * red + f90 * green`. From the first texel's centre to the
    /// last one's, U is the square root of the cosine to the eye, and V is roughness.
    pub fn brdf_table(&self) -> &wgpu::TextureView {
        &self.lighting.brdf_table
    }

    /// The layout of [`Scene::casting_group`].
    pub(crate) fn casting_layout(&self) -> &wgpu::BindGroupLayout {
        &self.bindings.uncached.layout.raw
    }

    /// The bindings without the cache, which leaves a caster room for its two buffers.
    pub(crate) fn casting_group(&self) -> Result<&wgpu::BindGroup> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.bindings.get(&self.bindings.uncached, &self.accel)
    }

    pub(crate) fn shader_options(&self) -> ShaderOptions {
        ShaderOptions::new(&self.settings, &self.assets.textures)
    }

    pub(crate) fn cache(&self) -> Option<&Cache> {
        self.lighting.cache.as_ref()
    }
}
