//! Each way in for geometry, up to but not including its BLAS.

use anyhow::Result;
use glam::{Vec3, vec3};
use wgpu::{BufferUsages, VertexFormat};
use wgpu_rt_reflections::{
    Attribute, GpuIndices, GpuMeshData, HostLayout, HostSlice, Indices, MeshData, MeshSource,
    Scene, SceneDescriptor,
};

use crate::{
    host::{device::Gpu, shape::Shape},
    measure::{Report, Samples, row, time},
};

const DECODER: &str = "fn decode(vertex: u32, parameters: vec4f) -> RtVertex {
    return rt_plain_vertex(unpack4x8unorm(rt_source(vertex)).xyz * parameters.x);
}";

pub fn run(gpu: &Gpu, report: &mut Report) -> Result<()> {
    for (side, meshes) in [(16, 64), (250, 4)] {
        let shape = Shape::grid([side; 2], |uv| vec3(uv.x, (9.0 * uv.x).sin() * uv.y, uv.y));
        let vertex_count = shape.positions.len() as u32;
        let short: Vec<u16> = shape.indices.iter().map(|&index| index as u16).collect();
        let corners: Vec<Vec3> = shape
            .indices
            .chunks(6)
            .flat_map(|quad| [0, 1, 5, 2].map(|at| shape.positions[quad[at] as usize]))
            .collect();
        let interleaved: Vec<[u32; 5]> = shape
            .positions
            .iter()
            .map(|at| [at.x.to_bits(), at.y.to_bits(), at.z.to_bits(), 0x7f00, 0])
            .collect();
        let usage = BufferUsages::STORAGE | BufferUsages::BLAS_INPUT;
        let (vertices, indices) = (gpu.buffer(&interleaved, usage), gpu.buffer(&short, usage));
        let (bounds, index_format) = ([[-1.0; 3], [1.0; 3]], wgpu::IndexFormat::Uint16);

        let decoder =
            Scene::new(&gpu.device, &gpu.queue, Default::default())?.create_decoder(DECODER)?;
        let strided = MeshData {
            positions: Attribute::field(&interleaved, 0, VertexFormat::Float32x3),
            normals: Attribute::field(&interleaved, 12, VertexFormat::Snorm8x4),
            uvs: Attribute::field(&interleaved, 16, VertexFormat::Float16x2),
            indices: (&short).into(),
            ..Default::default()
        };
        let list = GpuIndices::List(indices.slice(..), index_format);
        let packed = GpuMeshData {
            decoder: &decoder,
            vertices: vertices.slice(..),
            vertex_count,
            indices: list,
            parameters: [1.0; 4],
            bounds,
        };
        let ways: [(_, MeshSource); 5] = [
            ("floats, u32", shape.data().into()),
            ("strided, u16", strided.into()),
            (
                "positions, quads",
                MeshData {
                    positions: (&corners).into(),
                    indices: Indices::Quads,
                    ..Default::default()
                }
                .into(),
            ),
            ("GPU decoder", packed.into()),
            (
                "host slice",
                HostSlice {
                    vertices: 0..vertex_count,
                    indices: 0..short.len() as u32,
                    base_vertex: 0,
                    bounds,
                }
                .into(),
            ),
        ];
        for (way, source) in ways {
            let host_layout = matches!(source, MeshSource::Host(_))
                .then_some(HostLayout { index_format, ..HostLayout::new(20) });
            let mut scene = Scene::new(
                &gpu.device,
                &gpu.queue,
                SceneDescriptor { host_layout, ..Default::default() },
            )?;
            if host_layout.is_some() {
                scene.set_host_buffers(&vertices, &indices)?;
            }
            let mut loaded = Vec::new();
            let mut frame = |_| {
                time(gpu, || {
                    loaded.drain(..).try_for_each(|mesh| scene.remove_mesh(mesh))?;
                    for _ in 0..meshes {
                        loaded.push(scene.add_mesh(source.clone())?);
                    }
                    scene.prepare()?.submit([]);
                    Ok(())
                })
            };
            let times = (0..15).map(&mut frame).collect::<Result<Vec<_>>>()?;
            let each = |part: fn(&_) -> f64| {
                Samples::of(times.iter().map(part)).median() * 1e3 / f64::from(meshes)
            };
            row!(
                report,
                way = way,
                triangles = 2 * side * side,
                host_us = each(|time| time.host_ms),
                total_us = each(|time| time.total_ms)
            );
        }
    }
    Ok(())
}
