//! What hits are shaded with: materials, textures, lights and the sky.

mod brdf_table;
mod environment;
pub(super) mod lights;
pub(super) mod materials;
mod mips;
mod textures;

pub use environment::Environment;
pub use lights::Light;
pub(super) use lights::Lighting;
pub(super) use materials::Materials;
pub use materials::{AlphaMode, Map, Material, Wrap};
pub use textures::TextureData;
pub(super) use textures::Textures;

/// Values that the shaders share with this module.
pub(super) const CONSTANTS: &[(&str, u32)] = &[
    ("RT_CLAMP", Wrap::Clamp as u32),
    ("RT_MIRROR", Wrap::Mirror as u32),
    ("RT_NEAREST", materials::NEAREST),
    ("RT_SECOND_UV", materials::SECOND_UV),
];
