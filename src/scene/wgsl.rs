//! The scene's WGSL, with the host's hooks spliced in.

use super::{HostLayout, Scene, SceneDescriptor, geometry, shading};
use crate::{
    Lack, Result, RtGeomEntry, Tracer, Visibility,
    error::ensure,
    gpu::{Wgsl, shader},
};

/// The host's own WGSL, and the functions in it that replace ours.
///
/// It may use everything that [`Scene::tracing_wgsl`] declares. Names that begin with `rt_`, `Rt`
/// or `RT_` are ours.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hooks<'a> {
    /// The source. In the reflection passes its bindings go in `@group(3)`.
    pub wgsl: &'a str,
    /// The layout of those bindings, visible to [`Scene::shader_stages`].
    pub layout: Option<&'a wgpu::BindGroupLayout>,
    /// `fn(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f`: the radiance that leaves a
    /// hit, highlights included. We add its reflection of the surroundings, by the surface as the
    /// hook leaves it. Ours is `rt_shade`.
    pub shade: Option<&'a str>,
    /// `fn(hit: RtHit) -> bool`: whether a hit on an [`AlphaMode::Mask`](super::AlphaMode::Mask)
    /// material is solid. Ours is `rt_alpha_test`.
    pub alpha: Option<&'a str>,
    /// `fn(ray: RtRay, roughness: f32) -> vec3f`: the sky along a ray, blurred for a roughness; 1
    /// asks for diffuse light. Ours is `rt_miss`.
    pub miss: Option<&'a str>,
    /// `fn(pixel: vec2i) -> RtPixel`: reads a packed G-buffer, in place of
    /// [`ViewInputs`](crate::ViewInputs)' presets. It cannot use the scene's bindings.
    pub pixel: Option<&'a str>,
}

/// Declares `rt_hooked_<role>`, which calls the host's function or else `ours`.
pub(crate) fn forward(
    wgsl: &mut Wgsl,
    role: &str,
    signature: &str,
    chosen: Option<&str>,
    ours: &str,
) -> Result<()> {
    let name = chosen.unwrap_or(ours);
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    ensure!(is_name, "the {role} hook must be the name of a function, not {name:?}");
    let parameters = signature.split([' ', '(']).filter_map(|word| word.strip_suffix(':'));
    let arguments = parameters.collect::<Vec<_>>().join(", ");
    wgsl.add(&format!("fn rt_hooked_{role}{signature} {{ return {name}({arguments}); }}"));
    Ok(())
}

impl Scene {
    /// WGSL for reading the scene without tracing it: its bindings at `group`, `RtGeomEntry`,
    /// `rt_environment` and `rt_specular_albedo`. Put the host's own source after it.
    pub fn shading_wgsl(&self, group: u32) -> String {
        self.shader_options().shading_source(group).text()
    }

    /// WGSL for tracing the scene from a fragment or compute shader: all of
    /// [`Scene::shading_wgsl`], with `rt_radiance`, `rt_closest_hit`, `rt_any_hit` and
    /// `rt_transmittance`, and then `hooks.wgsl`. Put the host's own source after it.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) unless the scene's tracer is ray queries;
    /// [`Error::Shader`](crate::Error::Shader) for a mistake in the hooks.
    pub fn tracing_wgsl(&self, group: u32, hooks: &Hooks) -> Result<String> {
        Tracer::Query.resolve(self.gpu.features).map_err(|lack| self.gpu.lacks(lack))?;
        if self.tracer() != Tracer::Query {
            let lack = Lack::QueryTracer;
            return Err(crate::Error::Unsupported {
                device: "a scene with `Tracer::Pipeline`".into(),
                lack,
            });
        }
        let wgsl = self.shader_options().tracing_source(group, hooks)?;
        wgsl.parse()?;
        Ok(wgsl.text())
    }

    pub(crate) fn shader_options(&self) -> ShaderOptions {
        let SceneDescriptor { tracer, host_layout, flip_winding, .. } = self.settings;
        ShaderOptions {
            tracer,
            host_layout,
            flip_winding,
            texture_array: self.textures.array_length,
        }
    }

    pub(crate) fn brdf_table(&self) -> &wgpu::TextureView {
        &self.lighting.brdf_table
    }
}

/// All that a scene's WGSL and bind group layout depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ShaderOptions {
    pub tracer: Tracer,
    pub host_layout: Option<HostLayout>,
    pub flip_winding: bool,
    pub texture_array: Option<u32>,
}

impl ShaderOptions {
    fn shading_source(&self, group: u32) -> Wgsl {
        let mut wgsl = Wgsl::default();
        wgsl.constants(&[
            ("RT_GROUP", group),
            ("RT_FLIP_WINDING", self.flip_winding.into()),
            ("RT_WHITE_TEXTURE", RtGeomEntry::WHITE_TEXTURE),
            ("RT_FLAT_NORMAL_TEXTURE", RtGeomEntry::FLAT_NORMAL_TEXTURE),
            ("RT_SKINNED", RtGeomEntry::SKINNED),
            ("RT_DOUBLE_SIDED", RtGeomEntry::DOUBLE_SIDED),
            ("RT_CUT_OUT", RtGeomEntry::CUT_OUT),
            ("RT_TRANSLUCENT", RtGeomEntry::TRANSLUCENT),
            ("RT_REFLECTION_RAY", Visibility::ReflectionsOnly as u32),
            ("RT_SHADOW_RAY", Visibility::ShadowsOnly as u32),
        ]);
        wgsl.constants(shading::CONSTANTS);
        geometry::add_source(&mut wgsl, self.host_layout);
        wgsl.add(shader!("scene/entry")).add(shader!("scene/bindings")).add(shader!("scene/brdf"));
        wgsl.add(shader!("scene/environment"))
            .add(shader!("scene/material"))
            .add(shader!("scene/surface"));
        if self.texture_array.is_some() {
            wgsl.enable("wgpu_binding_array").add(shader!("scene/textures"));
        } else {
            wgsl.add(shader!("scene/no_textures"));
        }
        wgsl
    }

    pub(crate) fn tracing_source(&self, group: u32, hooks: &Hooks) -> Result<Wgsl> {
        let mut wgsl = self.shading_source(group);
        if self.tracer == Tracer::Query {
            wgsl.enable("wgpu_ray_query").add(shader!("trace/query"));
        } else {
            wgsl.enable("wgpu_ray_tracing_pipeline")
                .enable("primitive_index")
                .add(shader!("trace/pipeline"));
        }
        wgsl.add(shader!("trace/rays")).add(shader!("trace/lights")).add(shader!("trace/path"));
        let shade = "(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f";
        forward(&mut wgsl, "shade", shade, hooks.shade, "rt_shade")?;
        forward(&mut wgsl, "alpha", "(hit: RtHit) -> bool", hooks.alpha, "rt_alpha_test")?;
        forward(&mut wgsl, "miss", "(ray: RtRay, roughness: f32) -> vec3f", hooks.miss, "rt_miss")?;
        wgsl.host(hooks.wgsl);
        Ok(wgsl)
    }
}
