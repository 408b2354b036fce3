//! Lending the scene's buffers to the host's rasteriser, so that nothing is stored or skinned twice.

use std::ops::Range;

use super::Geometries;
use crate::{
    accel::MeshBuffers,
    plan::{index::MeshIndex, inputs::Geometry},
};

/// The arguments of a `draw_indexed`. Good from one [`Scene::prepare`](crate::Scene::prepare) until the next edit, for
/// passes that run after that frame's builds.
///
/// Only read the buffers: the scene's promises rest on their contents.
#[derive(Clone, Debug)]
pub struct RasterDraw {
    /// In [`POOL_VERTEX_LAYOUT`](super::POOL_VERTEX_LAYOUT), unless it is the host's own.
    pub vertex_buffer: wgpu::Buffer,
    /// Holds a triangle list.
    pub index_buffer: wgpu::Buffer,
    /// The type of its indices.
    pub index_format: wgpu::IndexFormat,
    /// The indices to draw.
    pub indices: Range<u32>,
    /// Added to each of them.
    pub base_vertex: i32,
}

impl Geometries {
    pub fn raster(&self, mesh: MeshIndex) -> RasterDraw {
        let (Geometry { slice, pose, .. }, buffers) =
            (self.get(self.meshes[mesh].geometry), self.buffers());
        let (MeshBuffers { vertices, indices, index_format, .. }, base_vertex) = match pose {
            Some(pose) => (buffers.posed, pose.offset(slice)),
            None => (buffers.shared, slice.sig.base_vertex),
        };
        RasterDraw {
            vertex_buffer: vertices,
            index_buffer: indices,
            index_format,
            indices: slice.indices(),
            base_vertex: base_vertex as i32,
        }
    }
}
