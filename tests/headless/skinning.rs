//! Posed meshes are traced as the CPU poses them.

use glam::{Mat3, Quat, vec2};

use crate::support::*;

const JOINTS: usize = 8;

/// A column whose every vertex hangs on all its joints, with a morph target that swells it.
struct Character {
    rest: Shape,
    weights: Vec<[f32; JOINTS]>,
    swell: Vec<Vec3>,
    tilt: Vec<Vec3>,
    skin: SkinId,
}

impl Character {
    fn new(scene: &mut Scene, sets: usize) -> Result<Self> {
        let rest = Shape::lathe([8, 6], |v| vec2(0.5, 3.0 * v - 1.5));
        let weigh = |at: &Vec3| {
            let near = |joint: usize| 1.0 / (0.3 + (at.y + 1.5 - 0.4 * joint as f32).powi(2));
            std::array::from_fn(|joint| if joint < 4 * sets { near(joint) } else { 0.0 })
        };
        let weights: Vec<_> = rest.positions.iter().map(weigh).collect();
        let swell: Vec<_> = rest.normals.iter().map(|normal| normal * 0.3).collect();
        let tilt = vec![Vec3::Y * 0.5; swell.len()];
        let joints = [[0, 1, 2, 3], [4, 5, 6, 7]].map(|set: [u16; 4]| vec![set; swell.len()]);
        let influences = [0, 1].map(|set| Influences {
            joints: (&joints[set]).into(),
            weights: Attribute::field(&weights, 16 * set, wgpu::VertexFormat::Float32x4),
        });
        let target = MorphTarget {
            positions: (&swell).into(),
            normals: (&tilt).into(),
            ..Default::default()
        };
        let data = SkinData {
            joint_count: JOINTS as u32,
            influences: &influences[..sets],
            morph_targets: &[MorphTarget::default(), target],
        };
        let mesh = scene.add_mesh(rest.data())?;
        let skin = scene.add_skin(mesh, data)?;
        Ok(Self { rest, weights, swell, tilt, skin })
    }

    /// Gives `object` a random pose with uneven scales, and returns its shape.
    fn pose(&self, scene: &mut Scene, object: ObjectId, random: &mut Random) -> Result<Shape> {
        let joints = [(); JOINTS].map(|()| {
            let turn = Quat::from_scaled_axis(random.vector(-0.5, 0.5));
            let scale = random.vector(0.6, 1.4) * vec3(2.0, 1.0, 0.5);
            Mat4::from_scale_rotation_translation(scale, turn, random.vector(-0.5, 0.5))
        });
        let morph = random.between(-0.5, 1.0);
        scene
            .set_pose(object, Pose { joints: &joints.map(Matrix), morph_weights: &[1.0, morph] })?;

        let mut shape = self.rest.clone();
        for (at, weights) in self.weights.iter().enumerate() {
            let shares = weights.map(|weight| weight / weights.iter().sum::<f32>());
            let blend: Mat4 = joints.iter().zip(shares).map(|(joint, share)| joint * share).sum();
            shape.positions[at] =
                blend.transform_point3(shape.positions[at] + self.swell[at] * morph);
            let normal = shape.normals[at] + self.tilt[at] * morph;
            shape.normals[at] = (Mat3::from_mat4(blend).inverse().transpose() * normal).normalize();
        }
        Ok(shape)
    }
}

/// A roof at height 0 on one joint.
fn bar(rig: &mut Rig) -> Result<SkinId> {
    let mesh = rig.scene.add_mesh(roof(0.0).data())?;
    let influences = &[Influences {
        joints: (&[[0u16; 4]; 4]).into(),
        weights: (&[[1.0, 0.0, 0.0, 0.0]; 4]).into(),
    }];
    Ok(rig.scene.add_skin(mesh, SkinData { joint_count: 1, influences, ..Default::default() })?)
}

fn lift(rig: &mut Rig, bar: ObjectId, height: f32) -> wgpu_rt_reflections::Result<()> {
    rig.scene.set_pose(bar, Pose { joints: &[at(0.0, height, 0.0).into()], ..Default::default() })
}

fn add(rig: &mut Rig, skin: SkinId, model: Mat4) -> Result<ObjectId> {
    Ok(rig.scene.add_skinned(SkinnedDrawObject::new(skin, rig.white, model))?)
}

#[test]
fn hits_and_normals_match_cpu_skinning_through_500_poses() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let (mut random, mut cast) = (Random(1), Vec::new());
        for (sets, model) in [(1, at(-1.5, 0.0, 0.0)), (2, place(Vec3::X, vec3(-1.0, 1.5, 0.7)))] {
            let character = Character::new(&mut rig.scene, sets)?;
            cast.push((add(&mut rig, character.skin, model)?, character, model));
        }
        for frame in 0..=510 {
            let solids = cast.iter().map(|(object, character, model)| {
                Ok(Solid::new(character.pose(&mut rig.scene, *object, &mut random)?, *model))
            });
            let solids = solids.collect::<Result<_>>()?;
            rig.frame()?;
            if frame < 3 || frame % 102 == 0 {
                assert!(Oracle::new(solids).check(&mut rig, &mut random)? > 60);
            }
        }
        let Totals { blas_built, blas_refitted, .. } = rig.scene.stats().totals;
        assert_eq!((blas_built, blas_refitted), if rig.refits() { (6, 1016) } else { (1022, 0) });
        Ok(())
    })
}

#[test]
fn a_model_matrix_applies_once_and_poses_stay_apart() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let skin = bar(&mut rig)?;
        let (near, far) =
            (add(&mut rig, skin, at(10.0, 0.0, 0.0))?, add(&mut rig, skin, at(30.0, 0.0, 0.0))?);
        lift(&mut rig, near, 2.0)?;
        lift(&mut rig, far, 3.0)?;
        assert_eq!(rig.heights([10.0, 20.0, 30.0])?, [2.0, -1.0, 3.0]);

        lift(&mut rig, near, 2.0)?;
        assert_refused(lift(&mut rig, far, f32::NAN), "joint matrix 0 is not finite");
        assert_refused(rig.scene.set_pose(far, Pose::default()), "but the pose has");
        assert!(rig.scene.prepare()?.is_empty());

        rig.scene.remove(near)?;
        add(&mut rig, skin, at(20.0, 1.0, 0.0))?;
        assert_eq!(rig.heights([10.0, 20.0, 30.0])?, [-1.0, 1.0, 3.0]);
        let totals = rig.scene.stats().totals;
        assert_eq!((totals.blas_built, totals.blas_refitted), (3, 0));
        Ok(())
    })
}

#[test]
fn a_bad_skin_is_refused() -> Result<()> {
    on_best(|mut rig| {
        let mesh = rig.scene.add_mesh(roof(0.0).data())?;
        for (joint, weight, cause) in [(2, 1.0, "joint index 2"), (0, f32::NAN, "joint weights 0")]
        {
            let (joints, weights) = ([[joint as u16; 4]; 4], [[weight; 4]; 4]);
            let influences = &[Influences { joints: (&joints).into(), weights: (&weights).into() }];
            let data = SkinData { joint_count: 2, influences, ..Default::default() };
            assert_refused(rig.scene.add_skin(mesh, data), cause);
        }
        Ok(())
    })
}

#[test]
fn a_posed_mesh_keeps_its_textures() -> Result<()> {
    each_tracer(|mut rig| {
        let skin = bar(&mut rig)?;
        let halves = texture(&mut rig.scene, 2, &[[255, 0, 0, 255], [0, 0, 255, 255]])?;
        let material = Material {
            base_color_map: Some(Map { nearest: true, ..halves }),
            normal_map: Some(texture(&mut rig.scene, 1, &[[218, 128, 218, 255]])?),
            ..Default::default()
        };
        rig.scene.replace_material(rig.white, material)?;
        let object = add(&mut rig, skin, Mat4::IDENTITY)?;
        lift(&mut rig, object, 2.0)?;
        rig.frame()?;
        for (hit, color) in
            rig.cast(Cast::Surface, &[up(-0.5), up(0.5)])?.iter().zip([Vec3::X, Vec3::Z])
        {
            assert_near(Vec3::from_slice(&hit.base_color), color, 0.01);
            assert_near(hit.normal.into(), vec3(1.0, -1.0, 0.0).normalize(), 0.02);
        }
        Ok(())
    })
}

#[test]
fn a_deform_budget_serves_the_nearest_and_then_the_stalest() -> Result<()> {
    let budget = Budget { deform_triangles: 2, ..Default::default() };
    each_pair(SceneDescriptor { budget, ..Default::default() }, |mut rig| {
        let skin = bar(&mut rig)?;
        let bars =
            [add(&mut rig, skin, at(4.0, 1.0, 0.0))?, add(&mut rig, skin, at(8.0, 1.0, 0.0))?];
        rig.frame()?;
        let mut seen = Vec::new();
        for frame in 1..=4 {
            bars.iter().try_for_each(|&bar| lift(&mut rig, bar, frame as f32))?;
            seen.push(rig.heights([4.0, 8.0])?);
            assert_eq!(rig.scene.stats().pending_poses, 1);
        }
        assert_eq!(seen[0], [2.0, 1.0]);
        assert!(seen[3][1] > 1.0, "{seen:?}");
        assert_eq!(rig.heights([4.0, 8.0])?, [5.0; 2]);
        Ok(())
    })
}

#[test]
fn a_mesh_that_the_host_deforms_is_refitted_for_all_its_users() -> Result<()> {
    each_pair(Default::default(), |mut rig| {
        let cloth = rig.scene.add_mesh(roof(1.0).data())?;
        rig.draw(cloth, Mat4::IDENTITY)?;
        rig.draw(cloth, at(4.0, 1.0, 0.0))?;
        rig.frame()?;
        for height in [2.0, 3.0, 4.0] {
            rig.scene.deform_mesh(cloth, roof(height).data())?;
            assert_eq!(rig.heights([0.0, 4.0])?, [height, height + 1.0]);
        }
        assert_refused(rig.scene.deform_mesh(cloth, Shape::cube().data()), "use `replace_mesh`");
        let refits = 2 * u64::from(rig.refits());
        assert_eq!(rig.scene.stats().totals.blas_refitted, refits);
        Ok(())
    })
}
