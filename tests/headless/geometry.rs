//! Odd geometry is traced rightly, and bad geometry is refused.

use crate::support::*;

#[test]
fn bad_input_names_its_cause_and_changes_nothing() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let good = roof(2.0);
        let mesh = rig.scene.add_mesh(good.data())?;
        let object = rig.draw(mesh, Mat4::IDENTITY)?;
        let before = rig.settle()?;
        let scene = &mut rig.scene;

        let spoil = |change: fn(&mut Shape)| {
            let mut shape = good.clone();
            change(&mut shape);
            shape
        };
        for (shape, cause) in [
            (spoil(|shape| shape.indices[4] = 4), "vertex index 4 is out of range"),
            (spoil(|shape| shape.indices.push(0)), "7 indices"),
            (spoil(|shape| shape.positions[2].y = f32::NAN), "vertex position 2 is not finite"),
            (spoil(|shape| shape.positions[3].x = 1e30), "vertex position 3"),
            (spoil(|shape| shape.normals[1].x = f32::INFINITY), "vertex normal 1"),
            (spoil(|shape| shape.uvs.truncate(3)), "3 values of vertex UV"),
        ] {
            assert_refused(scene.add_mesh(shape.data()), cause);
            assert_refused(scene.replace_mesh(mesh, shape.data()), cause);
            assert_refused(scene.deform_mesh(mesh, shape.data()), cause);
        }
        for (model, cause) in [
            (at(f32::NAN, 0.0, 0.0), "0 is not finite"),
            (Mat4::from_scale(Vec3::INFINITY), "0 is not finite"),
            (at(1.0, 2.0, 3.0).transpose(), "is it transposed?"),
        ] {
            assert_refused(scene.set_transform(object, model), cause);
            assert_refused(scene.add_object(DrawObject::new(mesh, rig.white, model)), cause);
            assert_refused(
                scene.add_cluster(InstancedCluster::new(mesh, rig.white, [model])),
                cause,
            );
        }
        assert_refused(scene.replace_material(rig.white, glowing(Vec3::NAN)), "emissive");
        assert_refused(scene.set_environment(Environment::Uniform([f32::NAN; 3])), "environment");
        let dark = Light::Directional { direction: [0.0; 3], irradiance: [1.0; 3] };
        assert_refused(scene.add_light(dark), "direction");
        let short = TextureData { size: [2, 2], pixels: &[0; 12], srgb: true };
        assert_refused(scene.add_texture(short), "cannot have 3 pixels");
        assert_refused(scene.set_origin([f64::NAN; 3]), "origin");
        assert_refused(scene.set_viewer([f32::NAN; 3]), "viewer");

        assert!(scene.prepare()?.is_empty());
        assert_eq!(scene.stats(), before);
        assert_eq!(rig.heights([0.0])?, [2.0]);
        Ok(())
    })
}

#[test]
fn empty_meshes_and_flattened_objects_are_accepted_and_come_back() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let chunk = rig.scene.add_mesh(MeshData::default())?;
        rig.draw(chunk, at(5.0, 0.0, 0.0))?;
        rig.scene.add_cluster(InstancedCluster::new(chunk, rig.white, [Mat4::IDENTITY; 0]))?;
        let cube = rig.add(&Shape::cube(), matte(Vec3::ONE), place(Vec3::Y * 3.0, Vec3::ZERO))?;
        for flat in [Vec3::ONE, Vec3::X, Vec3::Y, Vec3::Z].map(|axis| Vec3::ONE - axis) {
            for (scale, height, traced) in [(flat, -1.0, 0), (Vec3::ONE, 2.0, 1)] {
                rig.scene.set_transform(cube, place(Vec3::Y * 3.0, scale))?;
                assert_eq!(rig.heights([0.0, 5.0])?, [height, -1.0]);
                assert_eq!(rig.scene.stats().traced_instances, traced);
            }
        }
        for (shape, height) in [(roof(4.0), 4.0), (Shape::default(), -1.0)] {
            rig.scene.replace_mesh(chunk, shape.data())?;
            assert_eq!(rig.heights([5.0])?, [height]);
            assert!(rig.scene.is_complete());
        }
        Ok(())
    })
}

#[test]
fn a_slanted_triangle_keeps_its_normal_and_facing_under_a_mirroring_scale() -> Result<()> {
    let positions = vec![vec3(-1.0, 0.0, 1.0), vec3(2.0, 0.5, 0.0), vec3(0.0, 2.0, -2.0)];
    let normal = (positions[1] - positions[0]).cross(positions[2] - positions[0]).normalize();
    let shape =
        Shape { positions, normals: vec![normal; 3], indices: vec![0, 1, 2], ..Default::default() };
    let flat = Shape { normals: Vec::new(), ..shape.clone() };
    let model = Mat4::from_scale(vec3(-1.0, 2.0, 0.5));
    each_pair(Default::default(), |mut rig| {
        for (given, double_sided) in
            [(&shape, false), (&shape, true), (&flat, false), (&flat, true)]
        {
            let material = Material { double_sided, ..Default::default() };
            let object = rig.add(given, material, model)?;
            rig.frame()?;
            let oracle = Oracle::new(vec![Solid { material, ..Solid::new(shape.clone(), model) }]);
            assert!(oracle.check(&mut rig, &mut Random(1))? > 40);
            rig.scene.remove(object)?;
        }
        Ok(())
    })
}

#[test]
fn the_winding_can_be_flipped() -> Result<()> {
    each_pair(SceneDescriptor { flip_winding: true, ..Default::default() }, |mut rig| {
        rig.add(&roof(1.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        rig.add(&Shape::quad(), matte(Vec3::ONE), at(0.0, 2.0, 0.0))?;
        assert_eq!(rig.heights([0.0])?, [2.0]);
        Ok(())
    })
}

#[test]
fn a_front_face_is_found_in_the_very_place_of_a_back_one() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let (front, back) = (roof(0.0), Shape::quad());
        rig.add(&back.clone().with(front.clone()), matte(Vec3::ONE), at(0.0, 2.0, 0.0))?;
        rig.add(&front.with(back), matte(Vec3::ONE), at(4.0, 2.0, 0.0))?;
        assert_eq!(rig.heights([0.0, 4.0])?, [2.0; 2]);
        Ok(())
    })
}

#[test]
fn rays_that_make_no_sense_miss() -> Result<()> {
    each_tracer(|mut rig| {
        rig.add(&roof(2.0), matte(Vec3::ONE), Mat4::IDENTITY)?;
        rig.frame()?;
        let rays = [
            Ray { direction: [0.0; 3], ..up(0.0) },
            Ray { direction: [f32::NAN; 3], ..up(0.0) },
            Ray { origin: [f32::INFINITY; 3], ..up(0.0) },
            Ray { near: 5.0, far: 1.0, ..up(0.0) },
            Ray { near: f32::NAN, ..up(0.0) },
        ];
        assert!(rig.cast(Cast::Surface, &rays)?.iter().all(|hit| hit.distance < 0.0));
        Ok(())
    })
}

#[test]
fn a_hit_tells_which_instance_it_is_on() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let mesh = rig.scene.add_mesh(roof(2.0).data())?;
        let object = rig.draw(mesh, at(-5.0, 0.0, 0.0))?;
        let places = [0.0, 5.0, 10.0].map(|x| at(x, 0.0, 0.0));
        let cluster = rig.scene.add_cluster(InstancedCluster::new(mesh, rig.white, places))?;
        rig.scene.remove_instances(cluster, [0])?;
        rig.frame()?;
        let hits = rig.cast(Cast::Closest, &[-5.0, 5.0, 10.0].map(up))?;
        let found: Vec<_> = hits.iter().map(|hit| rig.scene.draw_at(hit.row)).collect();
        assert_eq!(found, [(object.into(), 0), (cluster.into(), 0), (cluster.into(), 1)].map(Some));

        let (shape, hit) = (roof(2.0), hits[1]);
        let corners = shape.indices[3 * hit.triangle as usize..]
            .iter()
            .map(|&at| shape.positions[at as usize]);
        let point: Vec3 =
            corners.zip(hit.barycentrics).map(|(corner, weight)| corner * weight).sum();
        assert_near(point, vec3(0.013, 2.0, 0.027), 1e-4);
        rig.scene.remove(object)?;
        assert_eq!([hits[0].row, u32::MAX].map(|row| rig.scene.draw_at(row)), [None; 2]);
        rig.scene.sync(&[DrawObject::new(mesh, rig.white, Mat4::IDENTITY)])?;
        rig.frame()?;
        let synced = rig.cast(Cast::Closest, &[up(0.0)])?[0];
        assert!(synced.distance > 0.0 && rig.scene.draw_at(synced.row).is_none());
        Ok(())
    })
}

#[test]
fn hundreds_of_meshes_that_arrive_at_once_each_reach_their_place() -> Result<()> {
    each_pair(sky_lit(), |mut rig| {
        // A roof at the end of so many unused vertices. One is larger than a batch of uploads.
        let padded = |number: usize, height| {
            let unused = if number == 100 { 200_000 } else { number * 37 % 1500 };
            let Shape { mut positions, indices, .. } = roof(height);
            positions.splice(..0, vec![Vec3::ZERO; unused]);
            let indices = indices.iter().map(|index| index + unused as u32).collect();
            Shape { positions, indices, ..Default::default() }
        };
        let mut heights: [f32; 300] = std::array::from_fn(|number| 1.0 + number as f32);
        let xs = std::array::from_fn(|number| 5.0 * number as f32);
        let mut meshes = Vec::new();
        for (number, (height, x)) in heights.into_iter().zip(xs).enumerate() {
            meshes.push(rig.scene.add_mesh(padded(number, height).data())?);
            rig.draw(meshes[number], at(x, 0.0, 0.0))?;
        }
        for number in (0..300).step_by(3) {
            heights[number] += 0.5;
            rig.scene.replace_mesh(meshes[number], padded(number + 2, heights[number]).data())?;
        }
        rig.settle()?;
        assert_eq!(rig.heights(xs)?, heights);
        Ok(())
    })
}
