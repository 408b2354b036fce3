//! Things come, go and change, and the trace follows with the least work.

use crate::support::*;

const SKY: Vec3 = vec3(0.25, 0.5, 1.0);

#[test]
fn a_scene_empties_and_fills_with_and_without_lights() -> Result<()> {
    each_pair(sky_lit(), |mut rig| {
        rig.scene.set_environment(Environment::Uniform(SKY.into()))?;
        for _ in ["without lights", "with"] {
            for _ in 0..2 {
                assert_near(rig.color()?, SKY, 0.01);
                let object = rig.add(&roof(2.0), glowing(Vec3::X), Mat4::IDENTITY)?;
                assert_near(rig.color()?, Vec3::X, 0.01);
                rig.scene.remove(object)?;
            }
            rig.scene.add_light(Light::Point {
                position: [0.0; 3],
                intensity: [1.0; 3],
                range: 9.0,
            })?;
        }
        Ok(())
    })
}

#[test]
fn a_still_scene_is_right_at_once_and_after_compaction_and_then_costs_nothing() -> Result<()> {
    each_pair(
        SceneDescriptor { compaction: Compaction::Always, ..Default::default() },
        |mut rig| {
            let solid = Solid::new(Shape::sphere(12), at(0.0, 1.0, 0.0));
            rig.add(&solid.shape, solid.material, solid.model)?;
            let oracle = Oracle::new(vec![solid]);
            assert_eq!(rig.frame()?.totals.blas_compacted, 0);
            assert!(oracle.check(&mut rig, &mut Random(1))? > 100);
            assert_eq!(rig.settle()?.totals.blas_compacted, u64::from(!rig.is_software()));
            oracle.check(&mut rig, &mut Random(2))?;
            assert!(rig.scene.prepare()?.is_empty());
            Ok(())
        },
    )
}

#[test]
fn a_successor_in_the_same_frame_takes_nothing_from_the_removed() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let red = rig.add(&Shape::cube(), matte(Vec3::X), at(0.0, 3.0, 0.0))?;
        rig.frame()?;
        rig.scene.remove(red)?;
        rig.add(&Shape::cube(), matte(Vec3::Z), at(0.0, 3.0, 0.0))?;
        for _ in 0..2 {
            rig.frame()?;
            assert_eq!(rig.cast(Cast::Surface, &[up(0.0)])?[0].base_color, [0.0, 0.0, 1.0, 1.0]);
            assert_eq!(
                rig.scene.set_transform(red, Mat4::IDENTITY),
                Err(Error::StaleHandle("object"))
            );
            assert_eq!(rig.scene.remove(red), Err(Error::StaleHandle("object")));
            // This one takes the red cube's very slot.
            rig.add(&Shape::cube(), matte(Vec3::Y), at(9.0, 3.0, 0.0))?;
        }
        Ok(())
    })
}

#[test]
fn hiding_and_showing_builds_no_blas() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        use Visibility::*;
        let object = rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        for (visibility, height, light) in [
            (All, 2.0, 0.0),
            (Hidden, -1.0, 1.0),
            (ShadowsOnly, -1.0, 0.0),
            (ReflectionsOnly, 2.0, 1.0),
            (All, 2.0, 0.0),
        ] {
            rig.scene.set_visibility(object, visibility)?;
            assert_eq!(rig.heights([0.0])?, [height]);
            assert_eq!(rig.cast(Cast::Shadow, &[up(0.0)])?[0].transmittance.round(), light);
        }
        assert_eq!(rig.scene.stats().totals.blas_built, 1);
        Ok(())
    })
}

#[test]
fn a_refilled_slice_is_not_taken_for_its_past() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let mut slices = Vec::new();
        for height in [1.0, 2.0, 3.0] {
            let mesh = rig.scene.add_mesh(roof(height).data())?;
            let object = rig.draw(mesh, Mat4::IDENTITY)?;
            assert_eq!(rig.heights([0.0])?, [height]);
            slices.push(rig.scene.raster_mesh(mesh)?.indices);
            rig.scene.remove(object)?;
            rig.scene.remove_mesh(mesh)?;
            rig.frame()?;
        }
        assert_eq!(slices, [0..6, 0..6, 0..6]);
        Ok(())
    })
}

#[test]
fn a_hole_cut_in_a_shared_mesh_shows_in_all_its_users() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let tile = |x: f32| roof(2.0).placed(place(Vec3::X * x, vec3(0.3, 1.0, 1.0)));
        let tiles = |xs: &[f32]| xs.iter().map(|&x| tile(x)).fold(Shape::default(), Shape::with);
        let shared = rig.scene.add_mesh(tiles(&[-0.6, 0.0]).data())?;
        rig.draw(shared, at(0.0, 0.0, 0.0))?;
        rig.draw(shared, at(5.0, 0.0, 0.0))?;
        rig.scene.add_cluster(InstancedCluster::new(shared, rig.white, [at(10.0, 0.0, 0.0)]))?;
        rig.add(&roof(7.0), matte(Vec3::ONE), at(15.0, 0.0, 0.0))?;
        assert_eq!(rig.heights([0.0, 5.0, 10.0, 15.0])?, [2.0, 2.0, 2.0, 7.0]);

        for (holed, builds) in [(&[-0.6, 0.6][..], 3), (&[-1.2, -0.6, 0.6, 1.2], 4)] {
            rig.scene.replace_mesh(shared, tiles(holed).data())?;
            assert_eq!(rig.heights([0.0, 5.0, 10.0, 15.0])?, [-1.0, -1.0, -1.0, 7.0]);
            assert_eq!(rig.heights([0.6, 5.6, 10.6])?, [2.0; 3]);
            let stats = rig.scene.stats();
            assert_eq!((stats.totals.blas_built, stats.blas_count), (builds, 2));
        }
        Ok(())
    })
}

#[test]
fn the_pool_grows_under_frames_in_flight() -> Result<()> {
    each_pair(SceneDescriptor { budget: Budget::UNLIMITED, ..Default::default() }, |mut rig| {
        let (mut casts, mut sizes) = (Vec::new(), Vec::new());
        let rays = [0.0, 3.0, 6.0, 9.0].map(up);
        for step in 0..4 {
            let color = Vec3::splat(0.25 * (step + 1) as f32);
            let ball = Shape::sphere(16 << step.min(2)).painted(|_, _| color);
            rig.add(&ball, matte(Vec3::ONE), at(3.0 * step as f32, 3.0, 0.0))?;
            let builds = rig.scene.prepare()?;
            let (commands, hits) = rig.record(Cast::Surface, &rays)?;
            builds.submit([commands]);
            casts.push(hits);
            sizes.push(rig.scene.stats().pool_bytes);
        }
        assert!(sizes[0] < sizes[1] && sizes[1] < sizes[2], "{sizes:?}");
        for (step, hits) in casts.iter().enumerate() {
            for (ball, hit) in rig.gpu.read_buffer::<Hit>(hits)?.iter().enumerate() {
                let expected = if ball <= step { 0.25 * (ball + 1) as f32 } else { 0.0 };
                assert!((hit.base_color[0] - expected).abs() < 1e-3, "{step} {ball} {hit:?}");
            }
        }
        Ok(())
    })
}

#[test]
fn a_dropped_frame_loses_nothing() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let object = rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        let builds = rig.scene.prepare()?;
        assert_eq!(rig.scene.prepare().err(), Some(Error::BuildsHeld));
        drop(builds);
        assert_eq!(rig.heights([0.0])?, [2.0]);

        rig.scene.set_transform(object, at(0.0, 0.25, 0.0))?;
        rig.add(&roof(5.0), matte(Vec3::ONE), at(4.0, 0.0, 0.0))?;
        // SAFETY: the buffers are dropped at once.
        drop(unsafe { rig.scene.prepare()?.into_submissions() });
        assert_eq!(rig.heights([0.0, 4.0])?, [2.25, 5.0]);
        Ok(())
    })
}

#[test]
fn a_trace_outlives_its_scene() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        let builds = rig.scene.prepare()?;
        let (commands, hits) = rig.record(Cast::Surface, &[up(0.0)])?;
        let gpu = rig.gpu.clone();
        drop(rig);
        gpu.wait()?;
        builds.submit([commands]);
        assert_eq!(gpu.read_buffer::<Hit>(&hits)?[0].distance.round(), 2.0);
        Ok(())
    })
}

#[test]
fn each_mode_does_the_work_that_it_names() -> Result<()> {
    use RtDynamicMode::*;
    // The height after a move, then the BLAS and TLAS builds of four frames.
    for (mode, height, builds) in
        [(Off, 2.0, (1, 1)), (Auto, 2.5, (1, 2)), (Tlas, 2.5, (1, 4)), (Rebuild, 2.5, (4, 4))]
    {
        each_pair(SceneDescriptor { mode, ..Default::default() }, |mut rig| {
            let object = rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
            assert_eq!(rig.heights([0.0])?, [2.0]);
            for _ in 0..3 {
                rig.scene.set_transform(object, at(0.0, 0.5, 0.0))?;
                assert_eq!(rig.heights([0.0])?, [height], "{mode}");
            }
            let totals = rig.scene.stats().totals;
            assert_eq!((totals.blas_built, totals.tlas_builds), builds, "{mode}");
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_nudge_refits_if_the_builder_can_and_it_rebuilds_for_a_teleport_or_a_spawn() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let mesh = rig.scene.add_mesh(roof(2.0).data())?;
        let object = rig.draw(mesh, Mat4::IDENTITY)?;
        rig.frame()?;
        let detours = [at(0.0, 50.0, 0.0), Mat4::from_rotation_x(1.0), at(0.1, 0.0, 0.0)];
        for model in detours.into_iter().chain([Mat4::IDENTITY]) {
            rig.scene.set_transform(object, model)?;
        }
        assert!(rig.scene.prepare()?.is_empty());

        let refits = u64::from(rig.refits());
        for x in [0.1, 90.0] {
            rig.scene.set_transform(object, at(x, 0.0, 0.0))?;
            assert_eq!(rig.heights([x + 0.95])?, [2.0]);
            assert_eq!(rig.scene.stats().totals.tlas_refits, refits);
        }
        rig.draw(mesh, Mat4::IDENTITY)?;
        let totals = rig.frame()?.totals;
        assert_eq!((totals.tlas_builds, totals.tlas_refits, totals.blas_built), (4, refits, 1));
        assert_eq!(totals.blas_reused, 1);
        Ok(())
    })
}

#[test]
fn only_a_blas_that_exists_counts_as_reused() -> Result<()> {
    on_best(|mut rig| {
        let [mesh, other] =
            [2.0, 3.0].map(|height| rig.scene.add_mesh(roof(height).data()).unwrap());
        let [object, _] = [0.0, 4.0].map(|x| rig.draw(mesh, at(x, 0.0, 0.0)).unwrap());
        assert_eq!(rig.frame()?.totals.blas_reused, 0);
        rig.scene.set_user(object, 7)?;
        assert_eq!(rig.frame()?.totals.blas_reused, 1);
        rig.scene.set_mesh(object, other)?;
        assert_eq!(rig.frame()?.totals.blas_reused, 1);
        Ok(())
    })
}

#[test]
fn the_traced_origin_follows_at_each_frame_unless_the_scene_is_frozen() -> Result<()> {
    for (mode, traced) in [(RtDynamicMode::Auto, 0.5), (RtDynamicMode::Off, 0.0)] {
        each_pair(SceneDescriptor { mode, ..Default::default() }, |mut rig| {
            rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
            rig.frame()?;
            rig.scene.set_origin([0.0, 0.5, 0.0])?;
            assert_eq!(rig.scene.traced_origin(), [0.0; 3]);
            assert_eq!(rig.heights([0.0])?, [2.0 - traced as f32]);
            assert_eq!(rig.scene.traced_origin(), [0.0, traced, 0.0]);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_frozen_scene_counts_no_work() -> Result<()> {
    each_pair(SceneDescriptor { mode: RtDynamicMode::Off, ..Default::default() }, |mut rig| {
        let first = rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        let before = rig.frame()?.totals;
        rig.add(&roof(1.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        rig.frame()?;
        rig.scene.remove(first)?;
        assert_eq!(rig.heights([0.0])?, [2.0]);
        assert_eq!((rig.scene.stats().totals, rig.scene.stats().pending_builds), (before, 0));
        Ok(())
    })
}
