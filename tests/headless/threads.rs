//! Hosts that compile and load on other threads, and render graphs that submit for themselves.

use std::thread;

use wgpu::{BufferUsages, Features};

use crate::{host::device::Gpu, support::*};

#[test]
fn meshes_are_packed_on_any_thread() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let packer = MeshPacker::new(&rig.scene)?;
        let shape =
            Shape::sphere(6).painted(|position, _| position.abs()).placed(at(0.0, 2.0, 0.0));
        let pack = |data: MeshData| {
            thread::scope(|scope| scope.spawn(|| packer.pack(&data)).join().unwrap())
        };
        let rays = [-0.6, -0.1, 0.4].map(up);
        let object = rig.add(&shape, Material::default(), Mat4::IDENTITY)?;
        rig.frame()?;
        let expected = rig.cast(Cast::Surface, &rays)?;

        let mesh = rig.scene.add_mesh(&pack(shape.data())?)?;
        rig.scene.set_mesh(object, mesh)?;
        rig.frame()?;
        for (found, expected) in rig.cast(Cast::Surface, &rays)?.iter().zip(expected) {
            assert!(
                expected.distance > 0.0
                    && (found.distance, found.base_color)
                        == (expected.distance, expected.base_color)
            );
            assert_near(found.normal.into(), expected.normal.into(), 1e-3);
        }
        for empty in [MeshData::default(), MeshData { indices: Indices::U16(&[]), ..shape.data() }]
        {
            rig.scene.replace_mesh(mesh, &pack(empty)?)?;
            assert_eq!(rig.heights([0.0])?, [-1.0]);
        }
        assert_refused(
            pack(MeshData { indices: Indices::U32(&[0, 1, 9999]), ..shape.data() }),
            "9999",
        );
        assert_refused(
            pack(MeshData { indices: Indices::U32(&[0, 1]), ..shape.data() }),
            "whole triangles",
        );
        Ok(())
    })
}

#[test]
fn pipelines_are_compiled_elsewhere_through_the_hosts_cache() -> Result<()> {
    with_features(Features::PIPELINE_CACHE, |gpu| {
        let mut rig = Rig::new(gpu, sky_lit())?;
        let descriptor = wgpu::PipelineCacheDescriptor { label: None, data: None, fallback: false };
        // SAFETY: it starts with no data.
        let cache = unsafe { gpu.device.create_pipeline_cache(&descriptor) };
        let empty = cache.get_data().unwrap_or_default().len();
        rig.scene = Scene::with_pipeline_cache(&gpu.device, &gpu.queue, sky_lit(), &cache)?;
        let compiler = Compiler::new(&rig.scene);
        let compiling = thread::spawn(move || {
            let reflections = compiler.reflections(&Hooks::default())?;
            reflections.compile_variants().map(|()| reflections)
        });
        rig.add(&roof(2.0), glowing(Vec3::X), Mat4::IDENTITY)?;
        assert_eq!(rig.heights([0.0])?, [2.0]);
        rig.reflections = Some(compiling.join().unwrap()?);
        assert_near(rig.color()?, Vec3::X, 0.01);
        // Lavapipe keeps nothing in one.
        assert!(gpu.is_software() || cache.get_data().unwrap_or_default().len() > empty);

        // wgpu refuses another device's, which shows that it is handed on.
        let other =
            Gpu::open(gpu.instance.clone(), gpu.adapter.clone(), Requirements::of(&gpu.adapter)?)?;
        assert_refused(
            Scene::with_pipeline_cache(&other.device, &other.queue, sky_lit(), &cache),
            "PipelineCache",
        );
        Ok(())
    })
}

#[test]
fn builds_keep_their_turn_in_a_graphs_list() -> Result<()> {
    const DECODER: &str = "fn decode(vertex: u32, corners: vec4f) -> RtVertex {
        return rt_plain_vertex(vec3f(corners[vertex], f32(rt_source(0)), corners[vertex + 1]));
    }";
    each_pair(Default::default(), |mut rig| {
        let decoder = rig.scene.create_decoder(DECODER)?;
        let height = rig.gpu.buffer(&[0u32], BufferUsages::STORAGE | BufferUsages::COPY_DST);
        let source = GpuMeshData {
            decoder: &decoder,
            vertices: height.slice(..),
            vertex_count: 3,
            indices: GpuIndices::Triangles,
            parameters: [-1.0, 0.1, 1.0, -1.0],
            bounds: [[-1.0; 3], [9.0; 3]],
        };
        let (mesh, material) = (
            rig.scene.add_mesh(source)?,
            rig.scene.add_material(Material { double_sided: true, ..Default::default() })?,
        );
        rig.scene.add_object(DrawObject::new(mesh, material, Mat4::IDENTITY))?;
        for wanted in [3u32, 5] {
            // An earlier node of the graph writes the geometry.
            let mut encoder = rig.gpu.encoder();
            encoder.copy_buffer_to_buffer(
                &rig.gpu.buffer(&[wanted], BufferUsages::COPY_SRC),
                0,
                &height,
                0,
                None,
            );
            let mut list = vec![encoder.finish()];
            rig.scene.replace_mesh(mesh, source)?;
            rig.scene.prepare()?.append_to(&mut list);
            assert_eq!(list.len(), if rig.is_software() { 2 } else { 0 });
            let (trace, hits) = rig.record(Cast::Closest, &[up(0.0)])?;
            rig.gpu.queue.submit(list.into_iter().chain([trace]));
            assert!((rig.gpu.read_buffer::<Hit>(&hits)?[0].distance - wanted as f32).abs() < 1e-4);
        }
        rig.settle()?;
        let mut quiet = vec![rig.gpu.encoder().finish()];
        rig.scene.prepare()?.append_to(&mut quiet);
        assert_eq!(quiet.len(), 1);
        Ok(())
    })
}
