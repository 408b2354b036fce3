//! The choices that a scene is made with.

use super::HostLayout;
use crate::{Budget, Builder, Compaction, Indirect, RtDynamicMode, Tracer};

/// How to set a [`Scene`](super::Scene) up. The defaults suit most hosts; end a literal with
/// `..Default::default()`, as fields will be added.
#[derive(Clone, Copy, Debug)]
pub struct SceneDescriptor {
    /// How eagerly edits are followed.
    pub mode: RtDynamicMode,
    /// How rays are traced.
    pub tracer: Tracer,
    /// How acceleration structures are built.
    pub builder: Builder,
    /// Where hits get their indirect light.
    pub indirect: Indirect,
    /// How much each frame may build.
    pub budget: Budget,
    /// A hard cap on [`AccelMemory::total`](crate::AccelMemory::total), in bytes. The BLAS
    /// farthest from the viewer are evicted to keep to it, and come back as the viewer does.
    pub memory_cap: Option<u64>,
    /// Whether static BLAS are compacted.
    pub compaction: Compaction,
    /// With a layout, geometry stays in the host's own buffers instead of the scene's pool.
    pub host_layout: Option<HostLayout>,
    /// The size of the texture pool, which the device may lower. Default: 4,096.
    pub max_textures: u32,
    /// Set this if `cross(b - a, c - a)` of a triangle `a, b, c` points out of its back.
    pub flip_winding: bool,
}

impl Default for SceneDescriptor {
    fn default() -> Self {
        Self {
            mode: RtDynamicMode::Auto,
            tracer: Tracer::Auto,
            builder: Builder::Auto,
            indirect: Indirect::Traced,
            budget: Budget::default(),
            memory_cap: None,
            compaction: Compaction::Auto,
            host_layout: None,
            max_textures: 4096,
            flip_winding: false,
        }
    }
}
