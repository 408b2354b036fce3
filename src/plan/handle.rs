//! Generational handles. A removed thing's handle, or another scene's, never names anything.

use std::sync::atomic::{AtomicU64, Ordering};

use super::index::{
    ClusterIndex, LightIndex, MaterialIndex, MeshIndex, Row, SkinIndex, TextureIndex,
};

/// A slot, and the stamp of the one thing that this key names in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key<I> {
    pub index: I,
    pub stamp: u64,
}

/// Hands out stamps that are unique in the process, and never 0.
#[derive(Debug, Default)]
pub(crate) struct Stamps(std::ops::Range<u64>);

impl Stamps {
    pub fn next(&mut self) -> u64 {
        const BATCH: u64 = 1 << 16;
        static UNCLAIMED: AtomicU64 = AtomicU64::new(1);
        self.0.next().unwrap_or_else(|| {
            let first = UNCLAIMED.fetch_add(BATCH, Ordering::Relaxed);
            self.0 = first + 1..first + BATCH;
            first
        })
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($index:ty)),+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) Key<$index>);
    )+};
}

handles! {
    /// Names a mesh in one scene.
    MeshId(MeshIndex),
    /// Names a mesh's joint influences and morph targets in one scene.
    SkinId(SkinIndex),
    /// Names a material in one scene.
    MaterialId(MaterialIndex),
    /// Names a texture in one scene's pool.
    TextureId(TextureIndex),
    /// Names a rigid or skinned object in one scene.
    ObjectId(Row),
    /// Names an instanced cluster in one scene.
    ClusterId(ClusterIndex),
    /// Names a light in one scene.
    LightId(LightIndex)
}

/// An object or a cluster, for the edits that apply to both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DrawId {
    /// A rigid or skinned object.
    Object(ObjectId),
    /// Every instance of a cluster.
    Cluster(ClusterId),
}

impl From<ObjectId> for DrawId {
    fn from(object: ObjectId) -> Self {
        Self::Object(object)
    }
}

impl From<ClusterId> for DrawId {
    fn from(cluster: ClusterId) -> Self {
        Self::Cluster(cluster)
    }
}
