//! Budgets, the memory cap, compaction, and edits in bulk.

use crate::support::*;

/// A roof of 512 triangles.
fn chunk(height: f32) -> Shape {
    Shape::grid([16, 16], |uv| vec3(1.0 - 2.0 * uv.x, height, 2.0 * uv.y - 1.0))
}

fn one_at_a_time() -> SceneDescriptor {
    let budget = Budget { build_triangles: 1, ..Default::default() };
    SceneDescriptor { budget, ..Default::default() }
}

/// Restarts under the least cap that holds `chunks` at once.
fn capped(mut rig: Rig, chunks: u64) -> Result<(Rig, u64)> {
    rig.add(&chunk(1.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
    let bytes = rig.frame()?.memory.blas;
    let descriptor = |cap| SceneDescriptor { memory_cap: Some(cap), ..Default::default() };
    let mut cap = rig.settle()?.memory.total();
    loop {
        cap += bytes / 2;
        let (device, queue) = (&rig.gpu.device, &rig.gpu.queue);
        if Scene::new(device, queue, rig.alike(descriptor(cap))).is_err() {
            continue;
        }
        rig = rig.restart(descriptor(cap))?;
        for _ in 0..chunks {
            rig.add(&chunk(1.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        }
        if rig.settle()?.shut_out == 0 {
            return Ok((rig.restart(descriptor(cap))?, cap));
        }
    }
}

#[test]
fn the_nearest_is_built_first_and_a_complete_frame_builds_all() -> Result<()> {
    each_pair(one_at_a_time(), |mut rig| {
        let xs = [-30.0, 0.0, 10.0, 40.0];
        for x in xs {
            rig.add(&chunk(2.0), matte(Vec3::ONE), at(x, 0.0, 0.0))?;
        }
        rig.scene.set_viewer([9.0, 0.0, 0.0])?;
        assert_eq!(rig.heights(xs)?, [-1.0, -1.0, 2.0, -1.0]);
        assert_eq!(rig.heights(xs)?, [-1.0, 2.0, 2.0, -1.0]);
        assert_eq!((rig.scene.stats().pending_builds, rig.scene.is_complete()), (2, false));
        rig.scene.prepare_complete()?.submit([]);
        assert_eq!((rig.scene.stats().pending_builds, rig.scene.is_complete()), (0, true));
        assert_eq!(rig.heights(xs)?, [2.0; 4]);
        Ok(())
    })
}

#[test]
fn a_replaced_chunk_reflects_until_its_successor_does() -> Result<()> {
    each_pair(one_at_a_time(), |mut rig| {
        let red = chunk(2.0).painted(|_, _| Vec3::X);
        let mesh = rig.scene.add_mesh(red.data())?;
        rig.draw(mesh, at(50.0, 0.0, 0.0))?;
        rig.frame()?;
        rig.scene.replace_mesh(mesh, chunk(3.0).painted(|_, _| Vec3::Z).data())?;
        let between = Ray { near: 2.5, ..up(50.0) };
        for frame in 0..5 {
            // These are nearer, and would take the old chunk's space if it were free.
            if frame < 3 {
                rig.add(&chunk(9.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
            }
            rig.frame()?;
            let hits = rig.cast(Cast::Surface, &[up(50.0), between])?;
            let found = (hits[0].distance.round(), hits[1].distance.round(), hits[0].base_color[0]);
            assert_eq!(found, if frame < 3 { (2.0, -1.0, 1.0) } else { (3.0, 3.0, 0.0) });
            assert_eq!(rig.scene.is_built(mesh)?, frame >= 3);
        }
        Ok(())
    })
}

#[test]
fn an_evicted_chunk_comes_back() -> Result<()> {
    each_pair(Default::default(), |rig| {
        let (mut rig, cap) = capped(rig, 2)?;
        let xs = [0.0, 100.0, 300.0];
        for x in xs {
            rig.add(&chunk(2.0), matte(Vec3::ONE), at(x, 0.0, 0.0))?;
        }
        for (visited, absent) in [(0, 2), (1, 2), (2, 0), (0, 2)] {
            rig.scene.set_viewer([xs[visited], 0.0, 0.0])?;
            let stats = rig.settle()?;
            assert!(stats.shut_out == 1 && stats.memory.total() <= cap, "{stats:?}");
            assert_eq!(rig.heights([xs[visited], xs[absent]])?, [2.0, -1.0]);
        }
        assert_eq!(rig.scene.stats().totals.blas_evicted, 2);
        Ok(())
    })
}

#[test]
#[ignore = "long on a software driver"]
fn teleports_with_frames_in_flight_keep_under_the_cap() -> Result<()> {
    each_pair(Default::default(), |rig| {
        let (mut rig, cap) = capped(rig, 12)?;
        for number in 0..200 {
            rig.add(&chunk(2.0), matte(Vec3::ONE), at(4.0 * number as f32, 0.0, 0.0))?;
        }
        // The earlier scenes go.
        rig.gpu.wait()?;
        let mut x = 0.0;
        for frame in 0..90 {
            x = (frame / 3 * 77 % 200 * 4) as f32;
            rig.scene.set_viewer([x, 0.0, 0.0])?;
            let builds = rig.scene.prepare_complete()?;
            let memory = rig.scene.stats().memory;
            assert!(memory.total() <= cap);
            if rig.is_software() {
                rig.assert_allocated("rt BVH", memory.blas + memory.tlas..=cap + PADDING);
            } else {
                rig.assert_allocated("rt BLAS", memory.blas..=cap - memory.tlas);
                rig.assert_allocated("rt TLAS", 1..=memory.tlas);
            }
            builds.submit([rig.record(Cast::Surface, &[up(x)])?.0]);
            if frame % 3 == 1 {
                rig.gpu.wait()?;
            }
        }
        assert!(rig.settle()?.totals.blas_evicted > 100);
        assert_eq!(rig.heights([x - 4.0, x, x + 4.0])?, [2.0; 3]);
        Ok(())
    })
}

#[test]
fn a_thousand_loads_and_a_peak_leave_nothing_behind() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let held =
            |stats: Stats| (stats.memory, stats.table_rows, stats.pool_bytes, stats.table_bytes);
        rig.add(&roof(1.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        let (before, allocated) = (held(rig.settle()?), rig.allocated(rig.blas_label()));
        for cycle in 0..1000 {
            let (rings, copies) = if cycle == 500 { (40, 5000) } else { (2 + cycle % 3, 3) };
            let mesh = rig.scene.add_mesh(Shape::sphere(rings).data())?;
            let map = texture(&mut rig.scene, 1, &[[9; 4]])?;
            let material = Material { normal_map: Some(map), ..Default::default() };
            let material = rig.scene.add_material(material)?;
            let models = (0..copies).map(|copy| at(copy as f32, 5.0, 0.0));
            let cluster = rig.scene.add_cluster(InstancedCluster::new(mesh, material, models))?;
            rig.frame()?;
            if cycle == 500 {
                rig.assert_allocated(rig.blas_label(), 2 * allocated.unwrap_or(0) + 1..);
                rig.assert_allocated("rt texture", 1..);
            }
            rig.scene.remove(cluster)?;
            rig.scene.remove_mesh(mesh)?;
            rig.scene.remove_material(material)?;
            rig.scene.remove_texture(map.texture)?;
        }
        let stats = rig.settle()?;
        assert_eq!((stats.totals.blas_retired, held(stats)), (1000, before));
        rig.assert_allocated(rig.blas_label(), ..=allocated.unwrap_or(0) + PADDING);
        rig.assert_allocated("rt texture", 0..=0);
        Ok(())
    })
}

#[test]
fn compaction_drains_through_edits_though_the_host_never_polls() -> Result<()> {
    each_pair(
        SceneDescriptor { compaction: Compaction::Always, ..Default::default() },
        |mut rig| {
            let mut live = Vec::new();
            // A new mesh on each frame, so that the edits meet every stage of compaction.
            for frame in 0..60 {
                let mesh = rig.scene.add_mesh(roof(2.0).data())?;
                live.push((mesh, rig.draw(mesh, at(4.0 * frame as f32, 0.0, 0.0))?));
                if frame % 3 == 1 {
                    rig.scene.replace_mesh(live[live.len() * 3 / 4].0, roof(2.0).data())?;
                } else if frame % 3 == 2 {
                    let (mesh, object) = live.remove(live.len() * 3 / 4);
                    rig.scene.remove(object)?;
                    rig.scene.remove_mesh(mesh)?;
                }
                rig.frame()?;
            }
            while rig.frame()?.pending_compactions > 0 {
                std::thread::yield_now();
            }
            assert!(rig.is_software() || rig.scene.stats().totals.blas_compacted >= 40);
            let heights =
                rig.heights(std::array::from_fn::<_, 60, _>(|frame| 4.0 * frame as f32))?;
            assert_eq!(heights.iter().filter(|&&height| height == 2.0).count(), 40);
            Ok(())
        },
    )
}

#[test]
fn a_cluster_is_edited_in_bulk_on_one_blas() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let mesh = rig.scene.add_mesh(roof(0.0).data())?;
        let row = |first, heights: &[f32]| -> Vec<_> {
            (first..).zip(heights).map(|(k, &y)| at(4.0 * k as f32, y, 0.0)).collect()
        };
        let xs = [0.0, 4.0, 8.0, 12.0];
        let cluster = InstancedCluster::new(mesh, rig.white, row(0, &[1.0, 2.0]));
        let cluster = rig.scene.add_cluster(cluster)?;
        rig.scene.add_instances(cluster, &row(2, &[3.0, 4.0]))?;
        assert_eq!(rig.heights(xs)?, [1.0, 2.0, 3.0, 4.0]);
        rig.scene.remove_instances(cluster, [2, 0])?;
        rig.scene.move_instances(cluster, 1, &row(3, &[7.0]))?;
        assert_refused(rig.scene.move_instances(cluster, 1, &row(0, &[5.0; 2])), "instance 2");
        assert_refused(rig.scene.remove_instances(cluster, [0, 2]), "instance 2");
        assert_eq!(rig.heights(xs)?, [-1.0, 2.0, -1.0, 7.0]);
        assert_eq!(rig.scene.stats().totals.blas_built, 1);
        Ok(())
    })
}

#[test]
fn a_synced_list_costs_only_what_differs() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let mesh = rig.scene.add_mesh(roof(0.0).data())?;
        let white = rig.white;
        let draw = |x, y| DrawObject::new(mesh, white, at(x, y, 0.0));
        let list = [draw(0.0, 1.0), draw(4.0, 2.0), draw(8.0, 3.0)];
        rig.scene.sync(&list)?;
        assert_eq!(rig.heights([0.0, 4.0, 8.0])?, [1.0, 2.0, 3.0]);
        rig.scene.sync(&list)?;
        assert_refused(rig.scene.sync(&[draw(0.0, 5.0), draw(4.0, f32::NAN)]), "model matrix 1");
        assert!(rig.scene.prepare()?.is_empty());
        rig.scene.sync(&[draw(4.0, 2.5), list[2]])?;
        assert_eq!(rig.heights([0.0, 4.0, 8.0])?, [-1.0, 2.5, 3.0]);
        assert_eq!(rig.scene.stats().totals.blas_built, 1);
        Ok(())
    })
}

#[test]
fn a_wandering_origin_adds_no_error_and_builds_no_blas() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        rig.add(&roof(0.0), matte(Vec3::ONE), at(0.3, 2.345_678, 0.1))?;
        rig.frame()?;
        let (before, mut random) = (rig.cast(Cast::Surface, &[up(0.0)])?, Random(1));
        for _ in 0..100 {
            rig.scene.set_origin(random.vector(-1e7, 1e7).as_dvec3())?;
            rig.frame()?;
        }
        rig.scene.set_origin([0.0; 3])?;
        assert_eq!(rig.frame()?.totals.blas_built, 1);
        assert_eq!(rig.cast(Cast::Surface, &[up(0.0)])?, before);
        Ok(())
    })
}

#[test]
fn a_large_cluster_is_let_in_though_the_viewer_comes_at_once() -> Result<()> {
    each_pair(Default::default(), |rig| {
        let (mut rig, _) = capped(rig, 1)?;
        for x in [0.0, 900.0] {
            let mesh = rig.scene.add_mesh(chunk(2.0).data())?;
            let models = (0..100).map(|k| at(x, 0.0, 3.0 * k as f32));
            rig.scene.add_cluster(InstancedCluster::new(mesh, rig.white, models))?;
        }
        for (x, expected) in [(0.0, [2.0, -1.0]), (900.0, [-1.0, 2.0])] {
            rig.scene.set_viewer([x, 0.0, 0.0])?;
            rig.settle()?;
            assert_eq!(rig.heights([0.0, 900.0])?, expected);
        }
        Ok(())
    })
}

#[test]
fn under_the_least_cap_a_mesh_still_deforms_and_instances_reach_their_limit() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let cloth =
            |y| Shape::grid([48, 48], move |uv| vec3(1.0 - 2.0 * uv.x, y, 2.0 * uv.y - 1.0));
        let (mut cap, mut mesh) = (8 * rig.scene.stats().memory.tlas, None);
        while mesh.is_none_or(|mesh| rig.scene.is_built(mesh) == Ok(false)) {
            cap += cap / 16;
            rig = rig.restart(SceneDescriptor { memory_cap: Some(cap), ..Default::default() })?;
            let added = *mesh.insert(rig.scene.add_mesh(cloth(1.0).data())?);
            rig.scene.deform_mesh(added, cloth(1.0).data())?;
            rig.draw(added, Mat4::IDENTITY)?;
            rig.settle()?;
        }
        for height in [2.0, 3.0, 4.0] {
            rig.scene.deform_mesh(mesh.unwrap(), cloth(height).data())?;
            rig.settle()?;
            assert_eq!(rig.heights([0.0])?, [height]);
        }

        let (tile, most) = (rig.scene.add_mesh(roof(9.0).data())?, rig.scene.limits().instances);
        let tiles = (1..most).map(|k| at(0.0, -8.0, 3.0 * (k - 1) as f32));
        rig.scene.add_cluster(InstancedCluster::new(tile, rig.white, tiles))?;
        assert!(rig.draw(tile, Mat4::IDENTITY).is_err());
        rig.scene.set_viewer(Vec3::Z * 9.0)?;
        let stats = rig.settle()?;
        assert!(stats.traced_instances >= most - 1 && stats.memory.total() <= cap, "{stats:?}");
        Ok(())
    })
}

#[test]
fn a_level_appears_though_a_mesh_near_the_viewer_is_replaced_on_every_frame() -> Result<()> {
    let budget = Budget { build_triangles: 300, ..Default::default() };
    each_pair(SceneDescriptor { budget, ..Default::default() }, |mut rig| {
        let churning = rig.scene.add_mesh(roof(1.0).data())?;
        rig.draw(churning, Mat4::IDENTITY)?;
        for number in 1..=200 {
            let shape = if number == 5 { chunk(2.0) } else { roof(2.0) };
            rig.add(&shape, matte(Vec3::ONE), at(4.0 * number as f32, 0.0, 0.0))?;
        }
        for _ in 0..16 {
            rig.scene.replace_mesh(churning, roof(1.0).data())?;
            assert_eq!(rig.heights([0.0])?, [1.0]);
        }
        assert_eq!(rig.scene.stats().traced_instances, 201);
        Ok(())
    })
}

#[test]
fn hidden_draws_wait_for_visible_ones() -> Result<()> {
    each_pair(one_at_a_time(), |mut rig| {
        let hidden = rig.add(&roof(1.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        rig.scene.set_visibility(hidden, Visibility::Hidden)?;
        rig.add(&roof(2.0), matte(Vec3::ONE), at(90.0, 0.0, 0.0))?;
        assert_eq!(rig.heights([90.0])?, [2.0]);
        assert_eq!(rig.frame()?.blas_count, 2);
        Ok(())
    })
}

#[test]
fn edits_with_no_frame_between_them_do_not_pile_up() -> Result<()> {
    on_best(|mut rig| {
        let mesh = rig.scene.add_mesh(chunk(1.0).data())?;
        rig.draw(mesh, Mat4::IDENTITY)?;
        rig.frame()?;
        let before = rig.allocated("").unwrap_or(0);
        for step in 1..=1000 {
            let shape = chunk(step as f32 / 250.0);
            rig.scene.deform_mesh(mesh, shape.data())?;
            let passing = rig.scene.add_mesh(shape.data())?;
            rig.scene.remove_mesh(passing)?;
        }
        assert_eq!(rig.heights([0.0])?, [4.0]);
        // Every upload together would take 34 MB.
        rig.assert_allocated("", before..before + (4 << 20));
        Ok(())
    })
}

#[test]
fn a_mesh_that_nothing_draws_is_built_by_any_frame() -> Result<()> {
    on_best(|mut rig| {
        let mesh = rig.scene.add_mesh(roof(1.0).data())?;
        for _ in 0..2 {
            assert!(!rig.scene.is_built(mesh)?);
            assert_eq!(rig.frame()?.blas_count, 0);
            assert!(rig.scene.is_built(mesh)?);
            rig.scene.replace_mesh(mesh, roof(2.0).data())?;
        }
        Ok(())
    })
}

#[test]
fn a_first_deformation_waits_for_the_budget_and_later_ones_keep_their_indices() -> Result<()> {
    each_pair(one_at_a_time(), |mut rig| {
        let meshes = [(); 2].map(|()| rig.scene.add_mesh(roof(1.0).data()).unwrap());
        rig.draw(meshes[0], Mat4::IDENTITY)?;
        rig.draw(meshes[1], at(9.0, 0.0, 0.0))?;
        rig.settle()?;
        meshes.into_iter().try_for_each(|mesh| rig.scene.deform_mesh(mesh, roof(2.0).data()))?;
        assert_eq!([rig.heights([0.0, 9.0])?, rig.heights([0.0, 9.0])?], [[2.0, 1.0], [2.0, 2.0]]);

        for (index, cause) in [(4, "vertex index 4"), (roof(3.0).indices[1], "keep its indices")] {
            let mut bad = roof(3.0);
            bad.indices[0] = index;
            assert_refused(rig.scene.deform_mesh(meshes[0], bad.data()), cause);
        }
        assert_eq!(rig.heights([0.0])?, [2.0]);
        Ok(())
    })
}

#[test]
fn a_mesh_can_be_deformed_and_removed_in_one_frame() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let ball = Shape::sphere(40);
        let mesh = rig.scene.add_mesh(ball.data())?;
        let object = rig.draw(mesh, at(0.0, 3.0, 0.0))?;
        for _ in 0..2 {
            rig.frame()?;
            rig.scene.deform_mesh(mesh, ball.data())?;
        }
        rig.scene.remove(object)?;
        rig.scene.remove_mesh(mesh)?;
        assert_eq!(rig.heights([0.0])?, [-1.0]);
        Ok(())
    })
}
