//! The software tracer's trees and their traversal, on the inputs that break such things.

use crate::support::*;

fn in_software(descriptor: SceneDescriptor, test: impl FnOnce(Rig) -> Result<()>) -> Result<()> {
    with_plain_gpu(|gpu| test(Rig::new(gpu, descriptor)?))
}

fn soup(triangles: impl IntoIterator<Item = [Vec3; 3]>) -> Shape {
    let positions: Vec<_> = triangles.into_iter().flatten().collect();
    let normal = |&[a, b, c]: &[Vec3; 3]| [(b - a).cross(c - a).normalize_or(Vec3::Y); 3];
    Shape {
        normals: positions.as_chunks().0.iter().flat_map(normal).collect(),
        uvs: vec![Default::default(); positions.len()],
        colors: vec![Vec4::ONE; positions.len()],
        indices: (0..positions.len() as u32).collect(),
        positions,
    }
}

fn two_sided() -> Material {
    Material { double_sided: true, ..Default::default() }
}

/// Level, and facing down.
fn tile(centre: Vec3, size: f32) -> [Vec3; 3] {
    [vec3(-1.0, 0.0, -1.0), vec3(1.0, 0.0, -1.0), Vec3::Z].map(|corner| centre + corner * size)
}

fn distances(rig: &mut Rig, rays: &[Ray]) -> Result<Vec<f32>> {
    rig.scene.prepare_complete()?.submit([]);
    Ok(rig.cast(Cast::Closest, rays)?.iter().map(|hit| hit.distance).collect())
}

#[test]
fn every_leaf_is_found_in_trees_of_every_shape() -> Result<()> {
    in_software(Default::default(), |mut rig| {
        let mut random = Random(1);
        for count in [1, 2, 3, 5, 32, 33, 255, 256, 257, 289, 1024, 1025, 2049, 4097, 20_000] {
            let mut cells: Vec<_> = (0..count).collect();
            (1..count).for_each(|at| cells.swap(at, random.below(at + 1)));
            let centre = |cell: &usize| {
                vec3((cell % 150) as f32, random.between(1.0, 9.0), (cell / 150) as f32)
            };
            let centres: Vec<_> = cells.iter().map(centre).collect();
            let rays: Vec<_> = centres.iter().map(|at| Ray::new(at.with_y(0.0), Vec3::Y)).collect();
            for is_instanced in [false, true] {
                rig = rig.restart(Default::default())?;
                if is_instanced {
                    let mesh = rig.scene.add_mesh(soup([tile(Vec3::ZERO, 0.4)]).data())?;
                    let models = centres.iter().map(|&centre| Mat4::from_translation(centre));
                    rig.scene.add_cluster(InstancedCluster::new(mesh, rig.white, models))?;
                } else {
                    let tiles = soup(centres.iter().map(|&centre| tile(centre, 0.4)));
                    rig.add(&tiles, Material::default(), Mat4::IDENTITY)?;
                }
                let found = distances(&mut rig, &rays)?;
                let wrong = found.iter().zip(&centres).position(|(y, at)| (y - at.y).abs() > 1e-5);
                assert_eq!(wrong, None, "of {count}, instanced: {is_instanced}");
            }
        }
        Ok(())
    })
}

#[test]
fn overlapping_triangles_of_all_sizes_trace_as_on_the_cpu() -> Result<()> {
    in_software(Default::default(), |mut rig| {
        let mut random = Random(2);
        let triangle = |_| {
            let (centre, size) = (random.vector(-3.0, 3.0), random.between(0.2, 1.0).powi(6));
            [(); 3].map(|_| centre + random.vector(-1.0, 1.0) * size)
        };
        let shape = soup((0..9000).map(triangle));
        rig.add(&shape, Material::default(), Mat4::IDENTITY)?;
        rig.frame()?;
        let oracle = Oracle::new(vec![Solid::new(shape, Mat4::IDENTITY)]);
        for _ in 0..4 {
            assert!(oracle.check(&mut rig, &mut random)? > 128);
        }
        Ok(())
    })
}

#[test]
fn no_ray_gets_out_through_an_edge_or_a_vertex() -> Result<()> {
    in_software(Default::default(), |mut rig| {
        let mut random = Random(3);
        // Whole numbers, so that the faces of the cube share their vertices exactly.
        let face = |axis: usize, side: f32| {
            Shape::grid([16, 16], move |uv| {
                let [u, v, w] = [1, 2, 0].map(|turn| Vec3::AXES[(axis + turn) % 3]);
                let point = u * (16.0 * uv.x - 8.0) + v * (16.0 * uv.y - 8.0) + w * side;
                point.normalize() * (1.0 + 0.02 * point.element_sum().sin())
            })
        };
        let faces = (0..6).map(|at| face(at / 2, if at % 2 == 0 { 8.0 } else { -8.0 }));
        let ball = faces.reduce(Shape::with).unwrap();
        let turned = Mat4::from_rotation_x(0.7) * Mat4::from_scale(vec3(3.0, -0.5, 1.0));
        let small = Mat4::from_scale(Vec3::splat(1e-3));
        for model in [Mat4::IDENTITY, turned, at(900.0, -70.0, 4000.0) * turned, small] {
            rig = rig.restart(Default::default())?;
            rig.add(&ball, two_sided(), model)?;
            let mut ray = |&[a, b, _]: &[u32; 3], along: f32| {
                let target = ball.positions[a as usize].lerp(ball.positions[b as usize], along);
                let origin = if along == 0.5 { Vec3::ZERO } else { random.vector(-0.3, 0.3) };
                Ray::new(model.transform_point3(origin), model.transform_vector3(target - origin))
            };
            let triangles = ball.indices.as_chunks().0.iter();
            let aims = triangles.flat_map(|corners| [0.0, 0.3, 0.5, 1.0].map(|at| (corners, at)));
            let rays: Vec<_> = aims.map(|(corners, along)| ray(corners, along)).collect();
            assert_eq!(distances(&mut rig, &rays)?.iter().filter(|&&way| way < 0.0).count(), 0);
        }
        Ok(())
    })
}

#[test]
fn rays_along_an_axis_hit_flat_boxes_on_their_very_edges() -> Result<()> {
    in_software(Default::default(), |mut rig| {
        for (axis, sign) in (0..6).map(|at| (at / 2, if at % 2 == 0 { 1.0 } else { -1.0 })) {
            let [u, v, w] = [1, 2, 0].map(|turn| Vec3::AXES[(axis + turn) % 3]);
            rig = rig.restart(Default::default())?;
            let wall = Shape::grid([32, 32], |uv| 32.0 * (u * uv.x + v * uv.y));
            rig.add(&wall, two_sided(), Mat4::IDENTITY)?;
            // Negating gives zeros of both signs.
            let ray = |&point: &Vec3| Ray::new(point - 2.0 * sign * w, sign * w);
            let rays: Vec<_> = wall.positions.iter().map(ray).collect();
            assert!(distances(&mut rig, &rays)?.iter().all(|&way| way == 2.0));
            assert_eq!(distances(&mut rig, &[Ray::new(v - u, u)])?, [-1.0]);
        }
        Ok(())
    })
}

#[test]
fn coincident_triangles_and_instances_hide_nothing() -> Result<()> {
    in_software(Default::default(), |mut rig| {
        let mut tiles = vec![tile(Vec3::Y * 2.0, 1.0); 3000];
        tiles[1700] = tile(Vec3::Y * 1.999, 1.0);
        tiles.extend([[Vec3::Y; 3]; 300]);
        rig.add(&soup(tiles), Material::default(), Mat4::IDENTITY)?;
        let mesh = rig.scene.add_mesh(roof(3.0).data())?;
        let models = (0..2000).map(|k| at(5.0, if k == 1234 { -0.001 } else { 0.0 }, 0.0));
        rig.scene.add_cluster(InstancedCluster::new(mesh, rig.white, models))?;
        let found = distances(&mut rig, &[up(0.0), up(5.0)])?;
        assert!((found[0] - 1.999).abs() < 1e-5 && (found[1] - 2.999).abs() < 1e-5, "{found:?}");
        Ok(())
    })
}

/// Each is so much larger than the last that clustering by area makes one chain of them, and a ray
/// through their common corner has the whole chain on its stack.
#[test]
fn the_deepest_trees_fit_the_stack() -> Result<()> {
    in_software(Default::default(), |mut rig| {
        let sizes: Vec<_> = (0..80).map(|at| 1e-3 * 1.06f32.powi(at)).collect();
        let wedge = |&size: &f32| [Vec3::X, vec3(1.0, 1.0, 0.0), Vec3::Z].map(|at| at * size);
        let mesh = rig.scene.add_mesh(soup(sizes.iter().map(wedge)).data())?;
        let material = rig.scene.add_material(two_sided())?;
        let scale = |at: i32| 1.0709f32.powi(at);
        let models = (0..80).map(|at| Mat4::from_scale(Vec3::splat(scale(at))));
        rig.scene.add_cluster(InstancedCluster::new(mesh, material, models))?;

        // Every wedge lies in a plane `x + z = size`.
        let direction = vec3(0.5, 0.1, 0.5);
        let mut crossings: Vec<_> = (0..80)
            .flat_map(|at| sizes.iter().map(move |size| size * scale(at) * direction.length()))
            .collect();
        crossings.sort_by(f32::total_cmp);
        let gaps = crossings.array_windows().filter(|[a, b]| b / a > 1.0002).step_by(7);
        let ray = |&[a, b]: &[f32; 2]| {
            (Ray { near: a.midpoint(b), ..Ray::new(Vec3::ZERO, direction) }, b)
        };
        let (rays, expected): (Vec<_>, Vec<_>) = gaps.map(ray).unzip();
        assert!(rays.len() > 100);
        for (found, expected) in distances(&mut rig, &rays)?.into_iter().zip(expected) {
            assert!((found / expected - 1.0).abs() < 1e-5, "{found} is not {expected}");
        }
        Ok(())
    })
}

#[test]
fn trees_are_moved_to_make_room_and_memory_is_given_back() -> Result<()> {
    for memory_cap in [None, Some(9 << 20)] {
        let descriptor =
            SceneDescriptor { memory_cap, budget: Budget::UNLIMITED, ..Default::default() };
        in_software(descriptor, |mut rig| {
            let add = |rig: &mut Rig, side: u32, x: u16| {
                let roof = Shape::grid([side; 2], |uv| vec3(uv.y, 2.0 + f32::from(x), uv.x));
                rig.add(&roof, Material::default(), at(f32::from(x) - 0.5, 0.0, -0.5))
            };
            let small = (0..48).map(|x| add(&mut rig, 32, x)).collect::<Result<Vec<_>>>()?;
            rig.settle()?;
            let most = memory_cap.map(|cap| cap + PADDING);
            let peak = rig.allocated("rt BVH").unwrap_or(u64::MAX);
            for (_, &object) in small.iter().enumerate().filter(|(at, _)| at % 16 != 15) {
                rig.scene.remove(object)?;
            }
            rig.settle()?;
            rig.assert_allocated("rt BVH", ..=most.unwrap_or(peak / 4));
            add(&mut rig, 200, 1)?;
            rig.settle()?;
            rig.assert_allocated("rt BVH", ..=most.unwrap_or(u64::MAX));
            assert_eq!(rig.heights([0.0, 1.0, 15.0, 31.0, 47.0])?, [-1.0, 3.0, 17.0, 33.0, 49.0]);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_scene_that_outgrows_one_binding_is_refused() -> Result<()> {
    let limits = wgpu::Limits { max_storage_buffer_binding_size: 1 << 24, ..Default::default() };
    with_device(Requirements { features: wgpu::Features::empty(), limits }, |gpu| {
        assert_refused(Scene::new(&gpu.device, &gpu.queue, Default::default()), "binding_size");
        let mut rig = Rig::new(gpu, sky_lit())?;
        let Limits { triangles, instances, .. } = rig.scene.limits();
        let shape = Shape::grid([100, 100], |uv| vec3(uv.y - 0.5, 2.0, uv.x - 0.5));
        let mut objects = Vec::new();
        for x in 0..triangles / 20_001 {
            objects.push(rig.add(&shape, Material::default(), at(x as f32, 0.0, 0.0))?);
        }
        assert_refused(rig.scene.add_mesh(shape.data()), "triangles in the scene");
        let mesh = rig.scene.add_mesh(roof(5.0).data())?;
        for count in [instances * 3 / 4, instances / 4 - objects.len() as u32] {
            let models = (0..count).map(|k| at(-3.0 * k as f32, 0.0, 0.0));
            rig.scene.add_cluster(InstancedCluster::new(mesh, rig.white, models))?;
            rig.settle()?;
        }
        rig.scene.remove(objects[0])?;
        rig.settle()?;
        rig.add(&shape, Material::default(), at(0.0, 1.0, 0.0))?;
        assert_eq!(rig.heights([0.0, 1.0, -3.0])?, [3.0, 2.0, 5.0]);
        Ok(())
    })
}

#[test]
fn a_large_mesh_is_built_over_frames_while_the_last_one_stands_in() -> Result<()> {
    let budget = Budget { build_triangles: 1 << 16, ..Default::default() };
    in_software(SceneDescriptor { budget, ..Default::default() }, |mut rig| {
        let hills = |height: f32| {
            Shape::grid([330, 330], |uv| {
                (6.0 * vec3(uv.y, 0.0, uv.x) - 3.0).with_y(height + 0.2 * (9.0 * uv.x).sin())
            })
        };
        let mesh = rig.scene.add_mesh(roof(9.0).data())?;
        rig.draw(mesh, Mat4::IDENTITY)?;
        rig.frame()?;
        rig.scene.replace_mesh(mesh, hills(2.0).data())?;
        for x in 1..4 {
            assert_eq!(rig.heights([0.0])?, [9.0]);
            // Other builds come between its parts.
            rig.add(&roof(5.0), Material::default(), at(90.0 * x as f32, 0.0, 0.0))?;
        }
        assert_eq!(rig.settle()?.totals.blas_built, 5);
        let (mut random, shape) = (Random(4), hills(2.0));
        let aim = |_| {
            let corners = &shape.indices[3 * random.below(shape.indices.len() / 3)..][..3];
            corners.iter().map(|&at| shape.positions[at as usize]).sum::<Vec3>() / 3.0
        };
        let centres: Vec<_> = (0..20_000).map(aim).collect();
        let rays: Vec<_> = centres.iter().map(|at| Ray::new(at.with_y(0.0), Vec3::Y)).collect();
        let found = distances(&mut rig, &rays)?;
        assert!(found.iter().zip(centres).all(|(y, centre)| (y - centre.y).abs() < 1e-4));

        // One that is replaced on every frame still appears.
        for height in [4.0, 6.0] {
            rig.scene.replace_mesh(mesh, hills(height).data())?;
            rig.frame()?;
        }
        assert!(rig.heights([0.0])?[0] > 5.0);
        Ok(())
    })
}

#[test]
fn a_refit_is_not_disturbed_by_builds_in_the_same_frame() -> Result<()> {
    let descriptor = SceneDescriptor { budget: Budget::UNLIMITED, ..Default::default() };
    in_software(descriptor, |mut rig| {
        let sheet = |twist: f32| {
            Shape::grid([60, 60], |uv| {
                Mat4::from_rotation_y(twist).transform_point3(vec3(uv.y, 0.5, uv.x) * 4.0)
            })
        };
        let mesh = rig.scene.add_mesh(sheet(0.0).data())?;
        rig.draw(mesh, Mat4::IDENTITY)?;
        for twist in [0.1, 0.2, 2.0] {
            // Just more chunks than one row of workgroups.
            for x in 0..130 {
                rig.add(&roof(2.0), Material::default(), at(50.0 + x as f32, 0.0, 0.0))?;
            }
            rig.scene.deform_mesh(mesh, sheet(twist).data())?;
            rig.frame()?;
        }
        assert!(rig.scene.stats().totals.blas_refitted > 0);
        let shape = sheet(2.0);
        let ray = |corners: &[u32]| {
            let centre = corners.iter().map(|&at| shape.positions[at as usize]).sum::<Vec3>() / 3.0;
            Ray::new(centre.with_y(0.0), Vec3::Y)
        };
        let rays: Vec<_> = shape.indices.chunks(3).map(ray).collect();
        assert!(distances(&mut rig, &rays)?.iter().all(|way| (way - 2.0).abs() < 1e-5));
        Ok(())
    })
}
