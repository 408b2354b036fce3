//! Many transforms at once: in a list, and in a buffer on the GPU.

use wgpu::BufferUsages;

use crate::support::*;

fn empty_cluster(rig: &mut Rig, material: MaterialId) -> Result<ClusterId> {
    let mesh = rig.scene.add_mesh(roof(0.0).data())?;
    Ok(rig.scene.add_cluster(InstancedCluster::new(mesh, material, [Mat4::IDENTITY; 0]))?)
}

fn place_on_gpu(rig: &mut Rig, cluster: ClusterId, models: &[Mat4]) -> Result<()> {
    let buffer = rig.gpu.buffer(models, BufferUsages::STORAGE);
    Ok(rig.scene.set_gpu_transforms(cluster, GpuTransforms::new(buffer.slice(..)))?)
}

#[test]
fn moves_in_bulk_are_made_in_order_or_not_at_all() -> Result<()> {
    on_best(|mut rig| {
        let (mesh, xs) = (rig.scene.add_mesh(roof(0.0).data())?, [0.0, 5.0, 10.0]);
        let [a, b, c] = xs.map(|x| rig.draw(mesh, at(x, 1.0, 0.0)).unwrap());
        rig.frame()?;
        rig.scene.set_transform(b, at(5.0, 2.0, 0.0))?;
        let moves = [(a, at(0.0, 7.0, 0.0)), (b, at(5.0, 8.0, 0.0)), (a, at(0.0, 9.0, 0.0))];
        let refused = rig.scene.set_transforms(moves.into_iter().chain([(c, Mat4::NAN)]));
        assert_refused(refused, "model matrix 3");
        assert_eq!(rig.heights(xs)?, [1.0, 2.0, 1.0]);

        assert!(rig.scene.set_transforms([(a, at(0.0, 3.0, 0.0)), (c, Mat4::NAN)]).is_err());
        assert!(rig.scene.is_complete(), "a refused call left a change behind");
        rig.scene.set_transforms(moves)?;
        assert_eq!(rig.heights(xs)?, [9.0, 8.0, 1.0]);
        Ok(())
    })
}

#[test]
fn a_reordered_list_is_no_change_and_user_words_tell_what_moved() -> Result<()> {
    on_best(|mut rig| {
        let meshes = [1.0, 2.0].map(|height| rig.scene.add_mesh(roof(height).data()).unwrap());
        let draw = |user: u32, lift| {
            let model = at(3.0 * user as f32, lift, 0.0);
            DrawObject { user, ..DrawObject::new(meshes[user as usize % 2], rig.white, model) }
        };
        let list = |step: u32, lift| Vec::from_iter((0..50).map(|at| draw(at * step % 50, lift)));
        let (first, reordered, moved) = (list(1, 0.0), list(7, 0.0), list(9, 0.25));
        rig.scene.sync(&first)?;
        let before = rig.settle()?.totals;
        rig.scene.sync(&reordered)?;
        assert!(rig.scene.is_complete());
        rig.scene.sync(&moved)?;
        assert_eq!(rig.heights([0.0, 3.0])?, [1.25, 2.25]);
        assert_eq!(rig.scene.stats().totals.blas_reused, before.blas_reused, "rows were edited");
        Ok(())
    })
}

#[test]
fn transforms_on_the_gpu_are_traced_and_bad_ones_are_harmless() -> Result<()> {
    each_pair(sky_lit(), |mut rig| {
        let (white, xs) = (rig.white, [0.0, 5.0, 10.0, 15.0]);
        let other = rig.add(&roof(9.0), matte(Vec3::ONE), at(15.0, 0.0, 0.0))?;
        let cluster = empty_cluster(&mut rig, white)?;
        let good = [at(0.0, 1.0, 0.0), at(5.0, 2.0, 0.0), at(10.0, 3.0, 0.0)];
        if rig.scene.builder() == Builder::Portable {
            assert_refused(place_on_gpu(&mut rig, cluster, &good), "transforms from a GPU buffer");
            return Ok(());
        }
        place_on_gpu(&mut rig, cluster, &good)?;
        assert_eq!(rig.heights(xs)?, [1.0, 2.0, 3.0, 9.0]);
        assert!(rig.scene.prepare()?.is_empty());

        let flat = good[0] * Mat4::from_scale(vec3(1.0, 0.0, 1.0));
        let huge = Mat4::from_scale(Vec3::splat(1e20));
        for bad in [Mat4::NAN, Mat4::ZERO, flat, huge, at(f32::INFINITY, 0.0, 0.0)] {
            place_on_gpu(&mut rig, cluster, &[[bad, good[1]], [bad; 2]].concat().repeat(100))?;
            assert_eq!(rig.heights(xs)?, [-1.0, 2.0, -1.0, 9.0], "{bad}");
        }

        // Each of these writes the rows again, with no new transforms.
        place_on_gpu(&mut rig, cluster, &[good[0], Mat4::NAN, good[2]])?;
        rig.frame()?;
        rig.scene.remove(other)?;
        assert_eq!(rig.heights(xs)?, [1.0, -1.0, 3.0, -1.0]);
        rig.scene.set_visibility(cluster, Visibility::Hidden)?;
        rig.add(&roof(9.0), matte(Vec3::ONE), at(15.0, 0.0, 0.0))?;
        rig.frame()?;
        place_on_gpu(&mut rig, cluster, &good)?;
        assert_eq!(rig.heights(xs)?, [-1.0, -1.0, -1.0, 9.0]);
        rig.scene.set_visibility(cluster, Visibility::All)?;
        assert_eq!(rig.heights(xs)?, [1.0, 2.0, 3.0, 9.0]);
        rig.scene.set_origin([5.0, 0.0, 0.0])?;
        assert_eq!(rig.heights(xs)?, [2.0, 3.0, 9.0, -1.0]);
        assert_eq!(rig.scene.stats().totals.blas_built, 3);
        Ok(())
    })
}

#[test]
fn clusters_share_a_buffer_of_particles_and_bad_ranges_are_refused() -> Result<()> {
    with_plain_gpu(|gpu| {
        let rig = &mut Rig::new(gpu, sky_lit())?;
        let clusters = [(); 2].map(|()| empty_cluster(rig, rig.white).unwrap());
        // A word of the host's own, and then three rows.
        let particle = |x: f32| (x, plan::Model::new(at(x, 1.0 + x, 0.0)).0);
        let words = [0.0, 5.0, 10.0, 15.0]
            .map(particle)
            .map(|(age, rows)| [&[age], rows.as_flattened()].concat());
        let buffer = gpu.buffer(&words.concat(), BufferUsages::STORAGE);
        let from = |first: u64, count| GpuTransforms {
            matrices: buffer.slice(4 + 52 * first..),
            count,
            stride: 52,
            layout: MatrixLayout::Rows,
        };
        // They grow in turn, so neither has its rows in one run.
        for count in [1, 2] {
            rig.scene.set_gpu_transforms(clusters[0], from(0, count))?;
            rig.scene.set_gpu_transforms(clusters[1], from(2, count))?;
        }
        assert_eq!(rig.heights([0.0, 5.0, 10.0, 15.0])?, [1.0, 6.0, 11.0, 16.0]);
        let row = rig.cast(Cast::Closest, &[up(15.0)])?[0].row;
        assert_eq!(rig.scene.draw_at(row), Some((clusters[1].into(), 1)));

        let unusable = gpu.buffer(&[Mat4::IDENTITY], BufferUsages::VERTEX);
        for (bad, cause) in [
            (from(2, 3), "3 transforms take"),
            (GpuTransforms { stride: 44, ..from(0, 2) }, "stride"),
            (GpuTransforms { matrices: buffer.slice(2..), ..from(0, 1) }, "multiple of 4"),
            (GpuTransforms::new(unusable.slice(..)), "STORAGE"),
        ] {
            assert_refused(rig.scene.set_gpu_transforms(clusters[0], bad), cause);
        }
        assert_refused(rig.scene.move_instances(clusters[0], 0, &[Mat4::IDENTITY]), "on the GPU");
        assert!(rig.scene.is_complete());
        Ok(())
    })
}

#[test]
fn the_denoiser_follows_transforms_on_the_gpu_as_it_does_the_hosts() -> Result<()> {
    with_plain_gpu(|gpu| {
        let mut rig = Rig::new(gpu, sky_lit())?;
        let mut canvas = Canvas::new(gpu, Format::new([48; 2]));
        canvas.draw(Lens::overhead(), &[Surface::floor(0.2)]);
        let mut images = Vec::new();
        for way in ["moved", "on the GPU", "respawned"] {
            rig = rig.restart(sky_lit())?;
            let lamp = rig.scene.add_material(glowing(Vec3::ONE))?;
            let cluster = empty_cluster(&mut rig, lamp)?;
            let mut image = Image::default();
            for frame in 0..10 {
                let models = [place(vec3(0.1 * frame as f32 - 0.5, 0.7, 0.0), Vec3::splat(0.3))];
                match (way, frame) {
                    ("on the GPU", _) => place_on_gpu(&mut rig, cluster, &models)?,
                    ("moved", 1..) => rig.scene.move_instances(cluster, 0, &models)?,
                    _ => {
                        rig.scene.remove_instances(cluster, 0..frame.min(1))?;
                        rig.scene.add_instances(cluster, &models)?;
                    }
                }
                image = rig.render(&canvas.inputs())?;
            }
            images.push(image);
        }
        let [followed, unfollowed] = [1, 2].map(|at| difference(&images[0], &images[at]));
        assert!(followed < unfollowed / 20.0, "{followed} against {unfollowed}");
        Ok(())
    })
}
