//! Levels of detail, several viewers, and all that a budget counts.

use crate::support::*;

/// A mesh whose roof is one higher at each level, which begin at 10 and 100. Only it keeps those.
fn leveled(scene: &mut Scene) -> Result<MeshId> {
    let [fine, middle, coarse] =
        [1.0, 2.0, 3.0].map(|height| scene.add_mesh(roof(height).data()).unwrap());
    scene.set_levels(
        fine,
        &[Level { mesh: middle, distance: 10.0 }, Level { mesh: coarse, distance: 100.0 }],
    )?;
    scene.remove_mesh(middle).and(scene.remove_mesh(coarse))?;
    Ok(fine)
}

#[test]
fn a_draw_takes_the_level_for_its_distance_and_keeps_no_other_blas() -> Result<()> {
    each_pair(sky_lit(), |mut rig| {
        let empty = rig.settle()?;
        let mesh = leveled(&mut rig.scene)?;
        let object = rig.draw(mesh, Mat4::IDENTITY)?;
        // From the sphere around the roof.
        let stand =
            |scene: &mut Scene, distance: f32| scene.set_viewer([distance + 2f32.sqrt(), 1.0, 0.0]);
        for (distance, level, built) in [
            (500.0, 2, 1),
            (105.0, 2, 1),
            (95.0, 1, 2),
            (105.0, 1, 2),
            (9.0, 0, 3),
            (10.5, 0, 3),
            (11.5, 1, 4),
        ] {
            stand(&mut rig.scene, distance)?;
            assert_eq!(rig.heights([0.0])?, [1.0 + level as f32], "at {distance}");
            let stats = rig.scene.stats();
            assert_eq!(
                (rig.scene.level_of(object, 0)?, stats.totals.blas_built, stats.blas_count),
                (level, built, 1)
            );
        }
        assert_ne!(rig.scene.raster_object(object)?.indices, rig.scene.raster_mesh(mesh)?.indices);
        stand(&mut rig.scene, 11.6)?;
        assert!(rig.scene.is_complete() && rig.scene.prepare()?.is_empty());
        stand(&mut rig.scene, 5.0)?;
        assert!(!rig.scene.is_complete());

        rig.scene.set_transform(object, at(-200.0, 0.0, 0.0))?;
        assert_eq!(rig.heights([-200.0])?, [3.0]);
        rig.scene
            .replace_mesh(mesh, roof(7.0).placed(Mat4::from_scale(vec3(300.0, 1.0, 1.0))).data())?;
        assert_eq!(rig.heights([-200.0])?, [7.0]);
        stand(&mut rig.scene, 5000.0)?;
        assert_eq!(rig.heights([-200.0])?, [3.0]);
        rig.scene.set_transform(object, Mat4::from_scale(vec3(18.0, 1.0, 1.0)))?;
        assert_eq!(rig.heights([5000.0])?, [7.0], "the viewer is on a stretched draw");
        stand(&mut rig.scene, 50_000.0)?;
        assert_eq!(rig.heights([0.0])?, [3.0]);
        rig.scene.set_levels(mesh, &[])?;
        assert_eq!(rig.heights([-200.0])?, [7.0]);
        rig.scene.remove(object).and(rig.scene.remove_mesh(mesh))?;
        assert_eq!(rig.settle()?.memory.blas, empty.memory.blas);
        Ok(())
    })
}

#[test]
fn each_instance_follows_its_nearest_viewer_with_no_gap_between_levels() -> Result<()> {
    on_best(|rig| {
        let budget = Budget { build_triangles: 0, ..Default::default() };
        let mut rig = rig.restart(SceneDescriptor { budget, ..Default::default() })?;
        let (mesh, xs) = (leveled(&mut rig.scene)?, [0.0, 50.0, 300.0, 600.0]);
        let cluster = rig.scene.add_cluster(InstancedCluster::new(
            mesh,
            rig.white,
            xs.map(|x| at(x, 0.0, 0.0)),
        ))?;
        rig.scene.set_viewer([0.0, 0.0, 900.0])?;
        assert_eq!(rig.heights(xs)?, [3.0; 4]);
        rig.scene.set_viewers(&[[0.0; 3], [600.0, 0.0, 0.0]])?;
        assert_eq!(rig.heights(xs)?, [1.0, 3.0, 3.0, 1.0]);
        assert!(!rig.scene.is_built(mesh)?);
        assert_eq!(rig.heights(xs)?, [1.0, 2.0, 3.0, 1.0]);
        assert!(rig.scene.is_built(mesh)?);
        assert_eq!(rig.scene.level_of(cluster, 1)?, 1);

        let (other, scene) = (rig.scene.add_mesh(MeshData::default())?, &mut rig.scene);
        let level = |mesh, distance| Level { mesh, distance };
        assert_refused(scene.level_of(cluster, 4), "out of range");
        assert_refused(scene.set_levels(other, &[level(mesh, 1.0)]), "levels of its own");
        assert_refused(scene.set_levels(other, &[level(other, 1.0)]), "the mesh itself");
        assert_refused(
            scene.set_levels(mesh, &[level(other, 2.0), level(other, 3.0)]),
            "an earlier level",
        );
        assert_refused(scene.set_levels(mesh, &[level(other, 0.0)]), "not past 0");
        assert_refused(scene.set_levels(mesh, &[level(other, f32::NAN)]), "not finite");
        assert_refused(scene.set_viewers(&[[0.0; 3]; 0]), "at least one");
        assert_refused(scene.set_viewers(&[[0.0; 3]; 65]), "the limit is 64");
        scene.set_levels(mesh, &[level(other, 100.0)])?;
        assert_eq!(rig.heights(xs)?, [1.0, 1.0, -1.0, 1.0]);
        Ok(())
    })
}

#[test]
fn a_budget_counts_meshes_and_instances_and_serves_the_nearest_first() -> Result<()> {
    on_best(|mut rig| {
        assert!(rig.scene.budget().build_triangles <= 131_072);
        rig.scene.set_budget(Budget { build_triangles: 10_000, ..Default::default() });
        for number in (0..100).rev() {
            rig.add(&roof(1.0), matte(Vec3::ONE), at(-3.0 * number as f32, 0.0, 0.0))?;
        }
        assert_eq!(rig.heights([-189.0, -192.0])?, [1.0, -1.0]);
        assert_eq!(rig.frame()?.traced_instances, 100);

        let mesh = rig.scene.add_mesh(roof(2.0).data())?;
        let row =
            Vec::from_iter((1..=10_000).rev().map(|number| at(3.0 * number as f32, 0.0, 0.0)));
        let cluster = rig.scene.add_cluster(InstancedCluster::new(mesh, rig.white, row.clone()))?;
        assert_eq!(rig.heights([3.0 * 8192.0, 3.0 * 8193.0])?, [2.0, -1.0]);
        assert!(!rig.scene.is_complete());
        assert_eq!(rig.frame()?.traced_instances, 10_100);
        // These only take the places of others.
        rig.scene.remove(cluster)?;
        rig.scene.add_cluster(InstancedCluster::new(mesh, rig.white, row))?;
        assert_eq!((rig.frame()?.traced_instances, rig.scene.is_complete()), (10_100, true));
        Ok(())
    })
}
