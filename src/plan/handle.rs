//! Generational handles. A removed thing's handle, or another scene's, never names anything.

use std::sync::atomic::{AtomicU64, Ordering};

/// A slot, and the stamp of the one thing that this key names in it. The default names nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key {
    pub index: u32,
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
    ($($(#[$doc:meta])* $name:ident),+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) Key);
    )+};
}

handles! {
    /// Names a mesh in one scene.
    MeshId,
    /// Names a mesh's joint influences and morph targets in one scene.
    SkinId,
    /// Names a material in one scene.
    MaterialId,
    /// Names a texture in one scene's pool.
    TextureId,
    /// Names a rigid or skinned object in one scene.
    ObjectId,
    /// Names an instanced cluster in one scene.
    ClusterId,
    /// Names a light in one scene.
    LightId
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
