//! The scene's WGSL, with the host's hooks spliced in.

use super::{HostLayout, SceneDescriptor, Textures, Wrap, atlas, geometry, materials};
use crate::{
    Builder, Indirect, Result, RtGeomEntry, Tracer,
    accel::software,
    error::ensure,
    gpu::{GroupNumbers, Linker, kernel, version},
    lighting::cache,
    plan::frame::Instance,
};

/// The host's own WGSL, and the functions in it that replace ours.
///
/// Names that begin with `rt_`, `Rt` or `RT_` are ours. It may use those that `docs/wgsl.md`
/// lists; the rest are private.
#[derive(Clone, Copy, Debug)]
pub struct Hooks<'a> {
    /// The source.
    pub wgsl: &'a str,
    /// The `@group` of its bindings in the reflection passes, from 0 to 3. Default: 3.
    pub group: u32,
    /// The layout of those bindings, visible to [`Scene::shader_stages`](crate::Scene::shader_stages).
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
    /// `fn(surface: RtSurface, direction: vec3f, roughness: f32) -> vec3f`: the host's own indirect
    /// light, from probes or lightmaps, in place of the scene's [`Indirect`]. It gives the radiance
    /// that reaches a surface from around `direction`, blurred for a roughness. Diffuse light is
    /// asked for with the normal and 1.
    pub ambient: Option<&'a str>,
    /// `fn(ray: RtRay, distance: f32, travelled: f32) -> RtFog`: the fog along `distance` of a ray
    /// that starts `travelled` along the path from the eye, in place of
    /// [`ViewInputs::fog`](crate::ViewInputs::fog). It cannot trace rays.
    pub fog: Option<&'a str>,
    /// `fn(pixel: vec2i) -> RtPixel`: reads a packed G-buffer, in place of
    /// [`ViewInputs`](crate::ViewInputs)' presets. It cannot use the scene's bindings.
    pub pixel: Option<&'a str>,
}

impl Default for Hooks<'_> {
    fn default() -> Self {
        Self {
            wgsl: "",
            group: GroupNumbers::USUAL.host,
            layout: None,
            shade: None,
            alpha: None,
            miss: None,
            ambient: None,
            fog: None,
            pixel: None,
        }
    }
}

/// Declares `rt_hooked_<role>`, which calls the function `name`.
pub(crate) fn hook_function(role: &str, signature: &str, name: &str) -> Result<String> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    ensure!(is_name, "the {role} hook must be the name of a function, not {name:?}");
    let parameters = signature.split([' ', '(']).filter_map(|word| word.strip_suffix(':'));
    let arguments = parameters.collect::<Vec<_>>().join(", ");
    Ok(format!("fn rt_hooked_{role}{signature} {{ return {name}({arguments}); }}\n"))
}

/// The module that declares `rt_hooked_fog`. `ours` is the file and the function of the default.
pub(crate) fn fog_hook(hooks: &Hooks, ours: (&str, &str)) -> Result<String> {
    let (file, name) = hooks.fog.map_or(ours, |name| ("generated/hooks", name));
    let signature = "(ray: RtRay, distance: f32, travelled: f32) -> RtFog";
    Ok(format!("#import {file}\n{}", hook_function("fog", signature, name)?))
}

/// All that a scene's WGSL and bind group layout depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ShaderOptions {
    pub tracer: Tracer,
    pub indirect: Indirect,
    /// Whether a driver can tell which instances have holes.
    pub marks_cut_outs: bool,
    pub host_layout: Option<HostLayout>,
    pub flip_winding: bool,
    pub texture_array: Option<u32>,
}

impl ShaderOptions {
    pub(super) fn new(settings: &SceneDescriptor, textures: &Textures) -> Self {
        let SceneDescriptor { tracer, indirect, host_layout, flip_winding, .. } = *settings;
        let marks_cut_outs = version::HAS_INSTANCE_FLAGS || settings.builder != Builder::Portable;
        Self {
            tracer,
            indirect,
            marks_cut_outs,
            host_layout,
            flip_winding,
            texture_array: textures.array_length(),
        }
    }

    /// For shaders that read the scene at `group`, and do not trace it.
    pub(super) fn shading_linker(&self, group: u32) -> Linker {
        let textures = if self.texture_array.is_some() {
            "scene/texture_array"
        } else {
            "scene/texture_atlas"
        };
        geometry::link(atlas::link(cache::link(kernel::base_linker())), self.host_layout)
            .choose("chosen/textures", textures)
            .constants("generated/group", &[("RT_GROUP", group)])
            .constants(
                "generated/scene",
                &[
                    ("RT_FLIP_WINDING", self.flip_winding.into()),
                    ("RT_MARKS_CUT_OUTS", self.marks_cut_outs.into()),
                    ("RT_WHITE_TEXTURE", RtGeomEntry::WHITE_TEXTURE),
                    ("RT_FLAT_NORMAL_TEXTURE", RtGeomEntry::FLAT_NORMAL_TEXTURE),
                    ("RT_SKINNED", RtGeomEntry::SKINNED),
                    ("RT_DOUBLE_SIDED", RtGeomEntry::DOUBLE_SIDED),
                    ("RT_CUT_OUT", RtGeomEntry::CUT_OUT),
                    ("RT_TRANSLUCENT", RtGeomEntry::TRANSLUCENT),
                    (
                        "RT_REFLECTION_RAY",
                        (Instance::REFLECTED_OPAQUE | Instance::REFLECTED_LAYERED).into(),
                    ),
                    (
                        "RT_OPAQUE_MASK",
                        (Instance::REFLECTED_OPAQUE | Instance::SHADOWING_OPAQUE).into(),
                    ),
                    ("RT_DOUBLE_SIDED_MASK", Instance::REFLECTED_DOUBLE_SIDED.into()),
                    (
                        "RT_SHADOW_RAY",
                        (Instance::SHADOWING_OPAQUE | Instance::SHADOWING_LAYERED).into(),
                    ),
                    ("RT_CLAMP", Wrap::Clamp as u32),
                    ("RT_MIRROR", Wrap::Mirror as u32),
                    ("RT_BLENDED", materials::BLENDED),
                    ("RT_UNLIT", materials::UNLIT),
                    ("RT_FLIP_NORMAL_Y", materials::FLIP_NORMAL_Y),
                    ("RT_NEAREST", materials::NEAREST),
                    ("RT_SECOND_UV", materials::SECOND_UV),
                ],
            )
    }

    /// Whether shaders with these hooks use the cache.
    pub(crate) fn traces_indirect(&self, hooks: &Hooks) -> bool {
        self.indirect == Indirect::Traced && hooks.ambient.is_none()
    }

    /// For shaders that trace it too.
    pub(crate) fn linker(&self, group: u32, hooks: &Hooks) -> Result<Linker> {
        let functions = [
            (
                "shade",
                "(surface: ptr<function, RtSurface>, ray: RtRay) -> vec3f",
                hooks.shade,
                "rt_shade",
            ),
            ("alpha", "(hit: RtHit) -> bool", hooks.alpha, "rt_alpha_test"),
            ("miss", "(ray: RtRay, roughness: f32) -> vec3f", hooks.miss, "rt_miss"),
            (
                "ambient",
                "(surface: RtSurface, direction: vec3f, roughness: f32) -> vec3f",
                hooks.ambient,
                "rt_ambient",
            ),
        ];
        let mut module = String::from("#import api/tracing\n#import host\n");
        for (role, signature, hosts, ours) in functions {
            module += &hook_function(role, signature, hosts.unwrap_or(ours))?;
        }
        let tracer = match self.tracer {
            Tracer::Query => "trace/query",
            Tracer::Pipeline => "trace/pipeline",
            _ => "trace/software",
        };
        let is_traced = self.traces_indirect(hooks);
        let is_constant = self.indirect == Indirect::Constant;
        Ok(software::link(self.shading_linker(group))
            .choose(
                "chosen/indirect",
                if is_traced { "lighting/traced" } else { "lighting/untraced" },
            )
            .constants(
                "generated/indirect",
                &[
                    ("RT_TRACES_INDIRECT", is_traced.into()),
                    ("RT_CONSTANT_AMBIENT", is_constant.into()),
                ],
            )
            .choose("chosen/tracer", tracer)
            .choose("chosen/lit_frame", "trace/no_lit_frame")
            .define("generated/fog_hook", fog_hook(hooks, ("trace/fog", "rt_no_fog"))?)
            .define("generated/hooks", module)
            .host(hooks.wgsl))
    }
}
