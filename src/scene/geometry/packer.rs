//! Checking, packing and uploading meshes away from the scene's thread.

use wgpu::BufferUsages;

use super::{
    Decoder, GpuIndices, GpuMeshData, MeshData, MeshSource, check_whole_triangles,
    mesh_data::PackedVertex,
};
use crate::{Result, Scene, error::check_limit, gpu::Gpu};

/// Reads an `RtPackedVertex`.
const DECODER: &str = "
    fn words(vertex: u32, first: u32) -> vec4u {
        let at = 12 * vertex + first;
        return vec4u(rt_source(at), rt_source(at + 1), rt_source(at + 2), rt_source(at + 3));
    }

    fn decode(vertex: u32, parameters: vec4f) -> RtVertex {
        let head = words(vertex, 0);
        let halves = words(vertex, 4);
        let uvs = bitcast<vec4f>(words(vertex, 8));
        return rt_unpack_vertex(RtPackedVertex(bitcast<vec3f>(head.xyz), head.w, halves.xy, halves.zw, uvs.xy, uvs.zw));
    }";

/// Does the slow part of [`Scene::add_mesh`] on any thread. Clones are cheap.
#[derive(Clone, Debug)]
pub struct MeshPacker {
    gpu: Gpu,
    decoder: Decoder,
}

/// A mesh that is already on the GPU. A reference to it is a [`MeshSource`] for any scene on its
/// device, and costs that scene the same at any size. It can be dropped once it has been given.
#[derive(Clone, Debug)]
pub struct PackedMesh {
    decoder: Decoder,
    vertices: wgpu::Buffer,
    vertex_count: u32,
    indices: wgpu::Buffer,
    bounds: [[f32; 3]; 2],
}

impl MeshPacker {
    /// A packer for `scene`'s device.
    pub fn new(scene: &Scene) -> Result<Self> {
        let decoder = scene.create_decoder(DECODER)?;
        Ok(Self { gpu: scene.gpu().clone(), decoder })
    }

    /// # Errors
    /// Those that [`Scene::add_mesh`] finds in the data itself.
    pub fn pack(&self, data: &MeshData) -> Result<PackedMesh> {
        let (gpu, vertex_count) = (&self.gpu, data.positions.len() as u64);
        let most = |bytes: usize| gpu.max_buffer_bytes / bytes as u64;
        check_limit("vertices in a mesh", vertex_count, most(size_of::<PackedVertex>()))?;
        let index_count = data.indices.count(vertex_count)?;
        check_whole_triangles(index_count)?;
        check_limit("indices in a mesh", index_count, most(size_of::<u32>()))?;
        let (vertices, bounds) = data.pack_vertices()?;
        let indices = data.indices.checked_list(vertex_count as u32)?;
        let upload = |contents: &[u8]| {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_DST;
            let buffer = gpu.buffer("rt packed mesh", contents.len() as u64, usage);
            gpu.queue.write_buffer(&buffer, 0, contents);
            buffer
        };
        gpu.checked(|| {
            Ok(PackedMesh {
                decoder: self.decoder.clone(),
                vertices: upload(bytemuck::cast_slice(&vertices)),
                vertex_count: vertex_count as u32,
                indices: upload(bytemuck::cast_slice(&indices)),
                bounds: [-bounds.half_size, bounds.half_size].map(|to| (bounds.centre + to).into()),
            })
        })
    }
}

impl<'a> From<&'a PackedMesh> for MeshSource<'a> {
    fn from(mesh: &'a PackedMesh) -> Self {
        Self::Gpu(GpuMeshData {
            decoder: &mesh.decoder,
            vertices: mesh.vertices.slice(..),
            vertex_count: mesh.vertex_count,
            indices: GpuIndices::List(mesh.indices.slice(..), wgpu::IndexFormat::Uint32),
            parameters: [0.0; 4],
            bounds: mesh.bounds,
        })
    }
}
