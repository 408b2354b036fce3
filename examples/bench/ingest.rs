//! Each way in for geometry, up to but not including its BLAS.

use anyhow::Result;
use glam::{Mat4, Vec3, vec3};
use wgpu::{BufferUsages, VertexFormat};
use wgpu_rt_reflections::{
    Attribute, DrawObject, GpuIndices, GpuMeshData, HostLayout, HostSlice, Indices, MeshData,
    MeshPacker, MeshSource, Scene, SceneDescriptor, Tracer,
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
        let usage = BufferUsages::STORAGE;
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
    packed_elsewhere(gpu, report)?;
    gpu.tracers().into_iter().try_for_each(|tracer| largest_mesh(gpu, tracer, report))
}

/// How long half a million triangles hold the scene: as they are added, and in the next `prepare`.
fn packed_elsewhere(gpu: &Gpu, report: &mut Report) -> Result<()> {
    let shape = Shape::grid([500; 2], |uv| vec3(uv.x, (9.0 * uv.x).sin() * uv.y, uv.y));
    for is_packed in [false, true] {
        let hold = |_| {
            let mut scene = Scene::new(&gpu.device, &gpu.queue, Default::default())?;
            scene.prepare()?.submit([]);
            let packed = MeshPacker::new(&scene)?.pack(&shape.data())?;
            gpu.wait()?;
            let source = if is_packed { MeshSource::from(&packed) } else { shape.data().into() };
            time(gpu, || {
                scene.add_mesh(source)?;
                scene.prepare()?.submit([]);
                Ok(())
            })
        };
        let times = (0..7).map(hold).collect::<Result<Vec<_>>>()?;
        let way = if is_packed { "packed on another thread" } else { "floats, u32" };
        row!(
            report,
            way = way,
            triangles = 500_000,
            held_ms = Samples::of(times.iter().map(|time| time.host_ms)).median()
        );
    }
    Ok(())
}

/// The frames from adding a mesh of two million triangles, or as many as fit, until it is traced.
fn largest_mesh(gpu: &Gpu, tracer: Tracer, report: &mut Report) -> Result<()> {
    let descriptor = SceneDescriptor { tracer, ..Default::default() };
    let mut scene = Scene::new(&gpu.device, &gpu.queue, descriptor)?;
    let side = (scene.limits().mesh_triangles / 2).isqrt().min(1000);
    let shape = Shape::grid([side; 2], |uv| vec3(uv.x, (9.0 * uv.x).sin() * uv.y, uv.y));
    let (mesh, material) = (scene.add_mesh(shape.data())?, scene.add_material(Default::default())?);
    let frame = |scene: &mut Scene| {
        time(gpu, || {
            scene.prepare()?.submit([]);
            Ok(())
        })
    };
    let upload = frame(&mut scene)?;
    scene.add_object(DrawObject::new(mesh, material, Mat4::IDENTITY))?;
    let mut times = Vec::new();
    while !scene.is_complete() {
        times.push(frame(&mut scene)?);
    }
    row!(
        report,
        tracer = tracer.to_string(),
        triangles = 2 * side * side,
        upload_ms = upload.total_ms,
        frames = times.len(),
        worst_host_ms = times.iter().map(|time| time.host_ms).fold(0.0, f64::max),
        worst_ms = times.iter().map(|time| time.total_ms).fold(0.0, f64::max),
        all_ms = times.iter().map(|time| time.total_ms).sum::<f64>(),
        bytes_each = scene.stats().memory.blas as f64 / f64::from(2 * side * side),
    );
    Ok(())
}
