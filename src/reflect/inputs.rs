//! What the host gives for each view on each frame.

use wgpu::{TextureSampleType, TextureView};

use super::Fog;
use crate::{
    Matrix, Result,
    error::{check_index, check_numbers, ensure},
};

/// A view's camera and surfaces. Start from [`ViewInputs::new`].
///
/// Each texture may be multisampled or not, and needs the usage `TEXTURE_BINDING`. Without a
/// `viewport`, they must be of one size and be viewed at mip level 0.
#[derive(Clone, Copy, Debug)]
pub struct ViewInputs<'a> {
    /// A depth texture that its pass stored, or a float one that holds the same values.
    pub depth: &'a TextureView,
    /// From the world, relative to the scene's origin, to the camera.
    pub view_from_world: Matrix,
    /// The projection that the depth was drawn with, jitter included.
    pub clip_from_view: Matrix,
    /// The depth where nothing was drawn: 1, or 0 for reversed depth.
    pub background_depth: f32,
    /// Without them, normals are derived from depth.
    pub normals: Option<Normals<'a>>,
    /// Perceptual roughness.
    pub roughness: Roughness<'a>,
    /// Reflectance head-on. The [`Composite`](super::Composite) reads it, and the diffuse output
    /// spends less on metals.
    pub f0: F0<'a>,
    /// Without them, reflectors that move are noisier while they do.
    pub motion: Option<MotionVectors<'a>>,
    /// With it, hits that are on the screen look as the host drew them.
    pub lit_frame: Option<LitFrame<'a>>,
    /// The host's fog. The output has it from the reflector on, and the
    /// [`Composite`](super::Composite) dims that by what lies before the reflector.
    pub fog: Option<Fog>,
    /// The x, y, width and height of the part of the textures in use. Default: all.
    pub viewport: Option<[u32; 4]>,
    /// What the host multiplies its radiance by. The output is scaled to match.
    pub pre_exposure: f32,
    /// Forgets the history, as the camera has jumped.
    pub camera_cut: bool,
    /// The bindings of the [`Hooks`](crate::Hooks), if they have a layout.
    pub hook_bindings: Option<&'a wgpu::BindGroup>,
}

/// A texture of normals.
#[derive(Clone, Copy, Debug)]
pub struct Normals<'a> {
    /// Eight bits a channel make mirrors wobble; prefer sixteen.
    pub texture: &'a TextureView,
    /// How to decode them.
    pub encoding: NormalEncoding,
    /// Whether they are in the camera's space rather than the world's.
    pub view_space: bool,
}

impl<'a> Normals<'a> {
    /// Plain world-space vectors.
    pub fn world(texture: &'a TextureView) -> Self {
        Self { texture, encoding: NormalEncoding::Xyz, view_space: false }
    }

    fn check(&self) -> Result<()> {
        use wgpu::TextureFormat::*;
        let unsigned =
            [Rg8Unorm, Rgba8Unorm, Bgra8Unorm, Rgb10a2Unorm, Rg11b10Ufloat, Rg16Unorm, Rgba16Unorm];
        let format = self.texture.texture().format();
        let is_signed = matches!(self.encoding, NormalEncoding::Xyz | NormalEncoding::Octahedral);
        ensure!(
            !(is_signed && unsigned.contains(&format.remove_srgb_suffix())),
            "{format:?} cannot hold signed normals: choose a biased `NormalEncoding`"
        );
        Ok(())
    }
}

/// How a normal lies in a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NormalEncoding {
    /// In RGB, from -1 to 1.
    Xyz = 1,
    /// In RGB, from 0 to 1.
    BiasedXyz,
    /// Octahedral about Z, in RG, from -1 to 1.
    Octahedral,
    /// Octahedral about Z, in RG, from 0 to 1.
    BiasedOctahedral,
}

/// Where roughness comes from.
#[derive(Clone, Copy, Debug)]
pub enum Roughness<'a> {
    /// The same everywhere.
    Constant(f32),
    /// A channel of a texture, from 0 for red to 3 for alpha.
    Channel(&'a TextureView, u32),
}

/// Where F0 comes from.
#[derive(Clone, Copy, Debug)]
pub enum F0<'a> {
    /// The same everywhere.
    Constant([f32; 3]),
    /// The RGB of a texture.
    Rgb(&'a TextureView),
    /// A texture with the base colour in RGB and metalness in alpha.
    BaseColorMetallic(&'a TextureView),
}

/// A texture of screen-space motion.
#[derive(Clone, Copy, Debug)]
pub struct MotionVectors<'a> {
    /// With the vectors in RG.
    pub texture: &'a TextureView,
    /// Turns a vector into the step, in viewport UVs with V down, to where its pixel was.
    pub to_previous_uv: [f32; 2],
}

/// The host's picture of its opaque surfaces.
#[derive(Clone, Copy, Debug)]
pub struct LitFrame<'a> {
    /// Linear, pre-exposed radiance with one sample a pixel. It has any fog, and no tone mapping.
    pub texture: &'a TextureView,
    /// Whether it is from the view's last frame, as for a host that lights its surfaces after the
    /// reflection passes. That one may hold the reflections too.
    pub is_previous: bool,
}

impl<'a> ViewInputs<'a> {
    /// A view with forward depth alone, whose every surface is a dielectric mirror.
    pub fn new(
        depth: &'a TextureView,
        view_from_world: impl Into<Matrix>,
        clip_from_view: impl Into<Matrix>,
    ) -> Self {
        Self {
            depth,
            view_from_world: view_from_world.into(),
            clip_from_view: clip_from_view.into(),
            background_depth: 1.0,
            normals: None,
            roughness: Roughness::Constant(0.0),
            f0: F0::Constant([0.04; 3]),
            motion: None,
            lit_frame: None,
            fog: None,
            viewport: None,
            pre_exposure: 1.0,
            camera_cut: false,
            hook_bindings: None,
        }
    }

    /// Depth, normals, roughness, F0 and motion, in the order of `inputs.wgsl`.
    pub(super) fn textures(&self) -> [Option<&'a TextureView>; 5] {
        let roughness =
            if let Roughness::Channel(texture, _) = self.roughness { Some(texture) } else { None };
        let f0 = if let F0::Rgb(texture) | F0::BaseColorMetallic(texture) = self.f0 {
            Some(texture)
        } else {
            None
        };
        [
            Some(self.depth),
            self.normals.map(|normals| normals.texture),
            roughness,
            f0,
            self.motion.map(|motion| motion.texture),
        ]
    }

    pub(super) fn rectangle(&self) -> [u32; 4] {
        self.viewport.unwrap_or([0, 0, self.depth.texture().width(), self.depth.texture().height()])
    }

    pub(super) fn check(&self) -> Result<()> {
        let [x, y, width, height] = self.rectangle();
        let lit = self.lit_frame.map(|lit| lit.texture);
        let surfaces =
            ["depth", "normal", "roughness", "F0", "motion"].into_iter().zip(self.textures());
        for (name, view) in surfaces.chain([("lit frame's", lit)]) {
            let Some(texture) = view.map(TextureView::texture) else { continue };
            let (format, size) = (texture.format(), [texture.width(), texture.height()]);
            let fits = x.saturating_add(width) <= size[0] && y.saturating_add(height) <= size[1];
            ensure!(
                fits,
                "the viewport {:?} does not fit in the {name} texture of {size:?}",
                [x, y, width, height]
            );
            ensure!(
                self.viewport.is_some() || size == [width, height],
                "the {name} texture is {size:?} but the depth is {:?}: resize it, or give a `viewport`",
                [width, height]
            );
            let is_bindable = texture.usage().contains(wgpu::TextureUsages::TEXTURE_BINDING);
            ensure!(is_bindable, "the {name} texture lacks the usage TEXTURE_BINDING");
            let is_float =
                matches!(format.sample_type(None, None), Some(TextureSampleType::Float { .. }));
            ensure!(
                is_float || format.has_depth_aspect(),
                "the {name} texture is {format:?}: read packed data with a `pixel` hook"
            );
        }
        let is_resolved = lit.is_none_or(|view| view.texture().sample_count() == 1);
        ensure!(is_resolved, "the lit frame is multisampled: give the resolved one");
        self.fog.as_ref().map_or(Ok(()), Fog::check)?;
        self.normals.as_ref().map_or(Ok(()), Normals::check)?;
        if let F0::Constant(f0) = self.f0 {
            check_numbers("constant F0", 0, &f0)?;
        }
        let (depth, exposure) = (self.background_depth, self.pre_exposure);
        ensure!(depth == 0.0 || depth == 1.0, "the background depth must be 0 or 1, not {depth}");
        ensure!(
            exposure.is_normal() && exposure > 0.0,
            "the pre-exposure must be positive and finite, not {exposure}"
        );
        check_numbers(
            "motion scale",
            0,
            &self.motion.map_or([0.0; 2], |motion| motion.to_previous_uv),
        )?;
        match self.roughness {
            Roughness::Constant(value) => check_numbers("roughness", 0, &[value]),
            Roughness::Channel(_, channel) => check_index("roughness channel", channel.into(), 4),
        }
    }
}
