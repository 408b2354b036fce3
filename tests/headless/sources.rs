//! Every way in for geometry gives the same reflection.

use wgpu::{BufferUsages, IndexFormat, VertexFormat};

use crate::support::*;

/// A slanted quad that faces down, in order around it.
const CORNERS: [[f32; 3]; 4] = [[0.0, 2.0, 0.0], [2.0, 3.0, 0.0], [2.0, 3.0, 2.0], [0.0, 2.0, 2.0]];
const LIST: [u16; 6] = [0, 1, 2, 0, 2, 3];
const BOUNDS: [[f32; 3]; 2] = [CORNERS[0], CORNERS[2]];
const SHARED: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
const DECODER: &str = "fn decode(vertex: u32, parameters: vec4f) -> RtVertex {
    return rt_plain_vertex(vec3f(unpack4xU8(rt_source(vertex)).xyz) * parameters.x);
}";

fn shape() -> Shape {
    let normals = vec![vec3(1.0, -2.0, 0.0).normalize(); 4];
    let (positions, indices) = (CORNERS.map(Vec3::from).into(), LIST.map(u32::from).into());
    Shape { positions, normals, indices, ..Default::default() }
}

fn check<'a>(rig: &mut Rig, source: impl Into<MeshSource<'a>>) -> Result<()> {
    let mesh = rig.scene.add_mesh(source)?;
    let object = rig.draw(mesh, Mat4::IDENTITY)?;
    rig.frame()?;
    let oracle = Oracle::new(vec![Solid::new(shape(), Mat4::IDENTITY)]);
    assert!(oracle.check(rig, &mut Random(1))? > 40);
    Ok(rig.scene.remove(object)?)
}

#[test]
fn cpu_data_in_any_form_is_the_same_quad() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let (shape, bare) =
            (shape(), MeshData { positions: (&CORNERS).into(), ..Default::default() });
        check(&mut rig, MeshData { indices: Indices::Quads, ..bare })?;
        check(&mut rig, MeshData { indices: Indices::U16(&LIST), ..bare })?;
        check(&mut rig, MeshData { indices: Indices::U32(&shape.indices), ..bare })?;
        let unindexed = LIST.map(|at| CORNERS[usize::from(at)]);
        check(&mut rig, MeshData { positions: (&unindexed).into(), ..bare })?;

        let interleaved = CORNERS
            .map(|[x, y, z]| [x as u8, y as u8, z as u8, 0, 57, 142, 0, 0, 255, 255, 255, 255]);
        let field = |offset, format| Attribute::field(&interleaved, offset, format);
        let rich = MeshData {
            positions: field(0, VertexFormat::Uint8x4),
            normals: field(4, VertexFormat::Snorm8x4),
            tangents: (&[[0.0, 0.0, 1.0, 1.0]; 4]).into(),
            uvs: field(4, VertexFormat::Unorm16x2),
            colors: field(8, VertexFormat::Unorm8x4),
            indices: Indices::Quads,
            ..bare
        };
        check(&mut rig, rich)
    })
}

#[test]
fn packed_vertices_are_decoded_from_any_range_of_a_buffer() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let decoder = rig.scene.create_decoder(DECODER)?;
        let packed =
            CORNERS.map(|[x, y, z]| [2.0 * x, 2.0 * y, 2.0 * z, 0.0].map(|part| part as u8));
        let vertices = rig.gpu.buffer(&[&[[99; 4]; 3][..], &packed].concat(), SHARED);
        let data = GpuMeshData {
            decoder: &decoder,
            vertices: vertices.slice(12..),
            vertex_count: 4,
            indices: GpuIndices::Quads,
            parameters: [0.5; 4],
            bounds: BOUNDS,
        };
        check(&mut rig, data)?;
        // The last triangle is out of range, and must come to nothing.
        let short = rig.gpu.buffer(&[&[7][..], &LIST, &[0, 1, 60_000]].concat(), SHARED);
        check(
            &mut rig,
            GpuMeshData {
                indices: GpuIndices::List(short.slice(2..), IndexFormat::Uint16),
                ..data
            },
        )?;
        let long = rig.gpu.buffer(&[&shape().indices[..], &[u32::MAX; 3]].concat(), SHARED);
        check(
            &mut rig,
            GpuMeshData { indices: GpuIndices::List(long.slice(..), IndexFormat::Uint32), ..data },
        )?;

        for scale in [f32::NAN, f32::INFINITY] {
            let mesh = rig.scene.add_mesh(GpuMeshData { parameters: [scale; 4], ..data })?;
            rig.draw(mesh, Mat4::IDENTITY)?;
        }
        check(&mut rig, data)?;
        assert_refused(
            rig.scene.add_mesh(GpuMeshData { vertices: vertices.slice(2..), ..data }),
            "multiple of 4",
        );
        Ok(())
    })
}

/// The quad from vertex 3 and index 1 with relative indices, and from index 7 with absolute ones.
fn host_scene(rig: &mut Rig, format: IndexFormat) -> Result<([wgpu::Buffer; 2], HostSlice)> {
    let normal = f32::from_bits(u32::from_le_bytes([57, 142, 0, 0]));
    let vertices = [[[9.0; 4]; 3].to_vec(), CORNERS.map(|[x, y, z]| [x, y, z, normal]).into()];
    let indices = [&[0][..], &LIST, &LIST.map(|at| at + 3), &[0]].concat();
    let indices = match format {
        IndexFormat::Uint16 => rig.gpu.buffer(&indices, SHARED),
        IndexFormat::Uint32 => {
            rig.gpu.buffer(&indices.into_iter().map(u32::from).collect::<Vec<_>>(), SHARED)
        }
    };
    let vertices = rig.gpu.buffer(&vertices.concat(), SHARED);
    rig.scene.set_host_buffers(&vertices, &indices)?;
    let slice = HostSlice { vertices: 3..7, indices: 1..7, base_vertex: 3, bounds: BOUNDS };
    Ok(([vertices, indices], slice))
}

fn host_descriptor(index_format: IndexFormat) -> SceneDescriptor {
    let normal = Some((12, VertexFormat::Snorm8x4));
    let host_layout = Some(HostLayout { index_format, normal, ..HostLayout::new(16) });
    SceneDescriptor { host_layout, ..Default::default() }
}

#[test]
#[cfg_attr(feature = "wgpu-31", ignore = "long on a software driver")]
fn host_buffers_are_traced_in_place_and_can_be_replaced() -> Result<()> {
    for format in [IndexFormat::Uint16, IndexFormat::Uint32] {
        each_pair(host_descriptor(format), |mut rig| {
            let ([vertices, indices], relative) = host_scene(&mut rig, format)?;
            check(&mut rig, relative.clone())?;
            check(&mut rig, HostSlice { indices: 7..13, base_vertex: 0, ..relative.clone() })?;
            let add = |rig: &mut Rig, slice| rig.scene.add_mesh(MeshSource::Host(slice));
            assert_refused(
                add(&mut rig, HostSlice { vertices: 3..8, ..relative.clone() }),
                "host vertex 7",
            );
            assert_refused(
                add(&mut rig, HostSlice { indices: 9..15, ..relative.clone() }),
                "host index 14",
            );
            assert_refused(rig.scene.add_mesh(shape().data()), "has no pool");

            let mesh = rig.scene.add_mesh(relative)?;
            rig.draw(mesh, Mat4::IDENTITY)?;
            let builds = rig.frame()?.totals.blas_built;
            let (larger, mut encoder) = (rig.gpu.buffer(&[0u32; 999], SHARED), rig.gpu.encoder());
            encoder.copy_buffer_to_buffer(&vertices, 0, &larger, 0, None);
            rig.gpu.queue.submit([encoder.finish()]);
            let smaller = rig.gpu.buffer(&[0u32; 8], SHARED);
            assert_refused(rig.scene.set_host_buffers(&smaller, &indices), "host vertex");
            rig.scene.set_host_buffers(&larger, &indices)?;
            vertices.destroy();
            assert_eq!(rig.frame()?.totals.blas_built, builds);
            Oracle::new(vec![Solid::new(shape(), Mat4::IDENTITY)])
                .check(&mut rig, &mut Random(2))?;
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_host_slice_that_is_rewritten_in_place_is_built_outside_the_budget_or_deforms() -> Result<()> {
    let budget = Budget { build_triangles: 0, ..Default::default() };
    each_pair(SceneDescriptor { budget, ..host_descriptor(IndexFormat::Uint16) }, |mut rig| {
        let ([vertices, _], slice) = host_scene(&mut rig, IndexFormat::Uint16)?;
        let mesh = rig.scene.add_mesh(slice.clone())?;
        rig.draw(mesh, at(50.0, 0.0, 0.0))?;
        rig.frame()?;
        for height in [5.0, 6.0, 7.0, 8.0] {
            let level = CORNERS.map(|[x, _, z]| [x, height, z, 0.0]);
            rig.gpu.queue.write_buffer(&vertices, 48, bytemuck::bytes_of(&level));
            match height {
                5.0 => rig.scene.replace_mesh(mesh, slice.clone())?,
                _ => rig.scene.deform_mesh(mesh, slice.clone())?,
            }
            let nearer = rig.scene.add_mesh(slice.clone())?;
            rig.draw(nearer, Mat4::IDENTITY)?;
            assert_eq!(rig.heights([51.0])?, [height]);
        }
        Ok(())
    })
}

#[test]
fn a_removed_host_slice_stops_standing_in() -> Result<()> {
    let budget = Budget { build_triangles: 0, ..Default::default() };
    each_pair(SceneDescriptor { budget, ..host_descriptor(IndexFormat::Uint16) }, |mut rig| {
        let (_buffers, slice) = host_scene(&mut rig, IndexFormat::Uint16)?;
        let [old, new, nearer @ ..] = [(); 4].map(|()| rig.scene.add_mesh(slice.clone()).unwrap());
        let object = rig.draw(old, at(50.0, 0.0, 0.0))?;
        rig.frame()?;
        rig.scene.set_mesh(object, new)?;
        nearer.into_iter().try_for_each(|mesh| rig.draw(mesh, Mat4::IDENTITY).map(drop))?;
        assert_eq!(rig.heights([51.0])?, [2.51]);
        rig.scene.remove_mesh(old)?;
        assert_eq!([rig.heights([51.0])?, rig.heights([51.0])?], [[-1.0], [2.51]]);
        Ok(())
    })
}

#[test]
fn bad_triangles_in_the_hosts_buffers_are_left_out() -> Result<()> {
    each_pair(host_descriptor(IndexFormat::Uint32), |mut rig| {
        let bad = [f32::NAN, f32::INFINITY, -1e30].map(|value| [value, 1.0, 0.0]);
        let vertices: Vec<_> =
            CORNERS.iter().chain(&bad).map(|&[x, y, z]| [x, y, z, 0.0]).collect();
        let faults = [[0, 1, 4], [0, 5, 2], [6, 1, 2], [0, 1, 7], [0, 1 << 28, 2], [u32::MAX; 3]];
        let indices = [&LIST.map(u32::from)[..], faults.as_flattened()].concat();
        let usage = BufferUsages::STORAGE;
        rig.scene.set_host_buffers(
            &rig.gpu.buffer(&vertices, usage),
            &rig.gpu.buffer(&indices, usage),
        )?;
        let slice = HostSlice { vertices: 0..7, indices: 0..24, base_vertex: 0, bounds: BOUNDS };
        check(&mut rig, slice.clone())?;

        // As a pose they are made harmless in another way, so only the good ones are looked at.
        let mesh = rig.scene.add_mesh(slice.clone())?;
        rig.draw(mesh, Mat4::IDENTITY)?;
        for _ in 0..2 {
            rig.scene.deform_mesh(mesh, slice.clone())?;
            assert!(rig.heights([1.0])?[0] > 0.0);
        }
        Ok(())
    })
}

#[test]
fn a_source_buffer_is_free_once_its_frames_builds_are_dropped() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let decoder = rig.scene.create_decoder(DECODER)?;
        let packed = CORNERS.map(|[x, y, z]| [x, y, z, 0.0].map(|part| part as u8));
        let vertices = rig.gpu.buffer(&packed, SHARED);
        let (indices, parameters) = (GpuIndices::Quads, [1.0; 4]);
        let data = GpuMeshData {
            decoder: &decoder,
            vertices: vertices.slice(..),
            vertex_count: 4,
            indices,
            parameters,
            bounds: BOUNDS,
        };
        // More than Metal has command buffers for, if each took a pass.
        let meshes: Vec<_> = (0..1500).map(|_| rig.scene.add_mesh(data).unwrap()).collect();
        rig.draw(meshes[1499], Mat4::IDENTITY)?;
        drop(rig.scene.prepare()?);
        rig.gpu.queue.write_buffer(&vertices, 0, &[9; 16]);
        assert_eq!(rig.heights([1.0])?, [2.51]);
        Ok(())
    })
}
