//! Lending the scene's buffers to the host's rasteriser, so that nothing is stored or skinned twice.

use std::ops::Range;

use super::Geometry;
use crate::{MeshId, ObjectId, Result, Scene, accel::GeometryInput};

/// The arguments of a `draw_indexed`. Good from one [`Scene::prepare`] until the next edit, for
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

impl Scene {
    /// Where a mesh's newest vertices are.
    pub fn raster_mesh(&self, mesh: MeshId) -> Result<RasterDraw> {
        Ok(self.raster(self.geometries.meshes.resolve(mesh.0)?))
    }

    /// Where an object's newest vertices are, in model space. For a skinned object they are posed.
    pub fn raster_object(&self, object: ObjectId) -> Result<RasterDraw> {
        Ok(self.raster(self.rows.draws[self.rows.resolve(object)? as usize].look.mesh))
    }

    fn raster(&self, mesh: u32) -> RasterDraw {
        let Geometry { slice, posed, .. } =
            &self.geometries.all[self.geometries.meshes[mesh].geometry];
        let [shared, deformed] = self.geometries.inputs();
        let (GeometryInput { vertices, indices, index_format, .. }, base_vertex) = match posed {
            Some(posed) => (deformed, posed.newest_offset(slice)),
            None => (shared, slice.sig.base_vertex),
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
