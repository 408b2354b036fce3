//! The three kinds of draw.
//!
//! Hosts name geometry and materials by handle, which is the default for `G` and `M`. The entry
//! packers take the same types with the handles resolved.

use super::{
    Matrix,
    handle::{MaterialId, MeshId, SkinId},
};

/// Which rays can hit a draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Visibility {
    /// None. The BLAS is kept, so showing it again builds nothing.
    Hidden = 0,
    /// It reflects and casts no shadow.
    ReflectionsOnly = 1,
    /// It casts shadows and does not reflect.
    ShadowsOnly = 2,
    /// It reflects and casts shadows.
    #[default]
    All = 3,
}

/// One static or rigidly moving draw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DrawObject<G = MeshId, M = MaterialId> {
    /// The geometry slice.
    pub mesh: G,
    /// How it looks.
    pub material: M,
    /// From model space to the world, relative to the scene's origin.
    pub model: Matrix,
    /// Which rays can hit it.
    pub visibility: Visibility,
    /// The host's own word, handed to hooks at each hit.
    pub user: u32,
}

impl<G, M> DrawObject<G, M> {
    /// A draw that every ray can hit.
    pub fn new(mesh: G, material: M, model: impl Into<Matrix>) -> Self {
        Self { mesh, material, model: model.into(), visibility: Visibility::All, user: 0 }
    }
}

/// One slice and material under many transforms, traced through one BLAS.
#[derive(Clone, Debug, PartialEq)]
pub struct InstancedCluster<G = MeshId, M = MaterialId, T = Vec<Matrix>> {
    /// The geometry slice.
    pub mesh: G,
    /// How it looks.
    pub material: M,
    /// One model matrix for each instance.
    pub transforms: T,
    /// Which rays can hit it.
    pub visibility: Visibility,
    /// The host's own word, handed to hooks at each hit.
    pub user: u32,
}

impl<G, M> InstancedCluster<G, M> {
    /// A cluster that every ray can hit.
    pub fn new(mesh: G, material: M, transforms: impl IntoIterator<Item: Into<Matrix>>) -> Self {
        let transforms = transforms.into_iter().map(Into::into).collect();
        Self { mesh, material, transforms, visibility: Visibility::All, user: 0 }
    }
}

/// The model matrices of a cluster, however they are stored. Slices, arrays and vectors of
/// [`Matrix`] implement it.
pub trait Transforms {
    /// # Panics
    /// If there is no such instance.
    fn model(&self, instance: usize) -> Matrix;
}

impl<T: AsRef<[Matrix]>> Transforms for T {
    fn model(&self, instance: usize) -> Matrix {
        self.as_ref()[instance]
    }
}

/// A posed mesh with a BLAS of its own.
///
/// Joints pose the vertices in model space; `model` then takes hits to the world, once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SkinnedDrawObject<G = SkinId, M = MaterialId> {
    /// The mesh with its influences and morph targets.
    pub skin: G,
    /// How it looks.
    pub material: M,
    /// From model space to the world, relative to the scene's origin.
    pub model: Matrix,
    /// Which rays can hit it.
    pub visibility: Visibility,
    /// The host's own word, handed to hooks at each hit.
    pub user: u32,
}

impl<G, M> SkinnedDrawObject<G, M> {
    /// A draw that every ray can hit, in its rest pose.
    pub fn new(skin: G, material: M, model: impl Into<Matrix>) -> Self {
        Self { skin, material, model: model.into(), visibility: Visibility::All, user: 0 }
    }
}
