//! The joints and morph weights of posed entities.

use bevy::{
    math::Affine3A,
    mesh::{
        morph::MeshMorphWeights,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    prelude::*,
    render::Extract,
};
use wgpu_rt_reflections::{Matrix, Pose};

use super::{Traced, draws::matrix};

pub(super) fn extract(
    mut traced: ResMut<Traced>,
    posed: Extract<
        Query<
            (
                Entity,
                &Mesh3d,
                &GlobalTransform,
                &InheritedVisibility,
                Option<&SkinnedMesh>,
                Option<&MeshMorphWeights>,
            ),
            Or<(With<SkinnedMesh>, With<MeshMorphWeights>)>,
        >,
    >,
    transforms: Extract<Query<&GlobalTransform>>,
    shared_weights: Extract<Query<&MorphWeights>>,
    bind_poses: Extract<Option<Res<Assets<SkinnedMeshInverseBindposes>>>>,
    (mut joints, mut weights): (Local<Vec<Matrix>>, Local<Vec<f32>>),
) {
    let Traced { scene, log, draws, meshes, .. } = &mut *traced;
    for (entity, mesh, transform, _, skinned, morphed) in posed.iter().filter(|found| found.3.get())
    {
        let Some((draw, shape)) = draws.get(entity).zip(meshes.pose_shape(mesh.id())) else {
            continue;
        };
        let mut model = transform.affine();
        joints.clear();
        if let Some(skinned) = skinned.filter(|_| shape.joints > 0)
            && let Some(inverses) =
                bind_poses.as_ref().and_then(|all| all.get(&skinned.inverse_bindposes))
        {
            // Bevy's joints lead to the world. The scene ranks an object by where its model is.
            let world_from_joint =
                |joint: &Entity| transforms.get(*joint).copied().unwrap_or_default();
            let root = skinned
                .joints
                .first()
                .map_or(Vec3::ZERO, |root| world_from_joint(root).translation());
            let to_model = Affine3A::from_translation(-root);
            let place = |(joint, inverse): (_, &Mat4)| {
                matrix(to_model * world_from_joint(joint).affine() * *inverse)
            };
            joints.extend(skinned.joints.iter().zip(inverses.iter()).map(place));
            model = Affine3A::from_translation(root);
        }
        joints.resize(shape.joints, Matrix::IDENTITY);

        weights.clear();
        weights.extend(match morphed {
            Some(MeshMorphWeights::Value { weights }) => weights,
            Some(MeshMorphWeights::Reference(owner)) => {
                shared_weights.get(*owner).map_or(&[][..], MorphWeights::weights)
            }
            None => &[],
        });
        weights.resize(shape.morph_targets, 0.0);

        let posed = scene.set_pose(draw.object, Pose { joints: &joints, morph_weights: &weights });
        log.ok(
            posed.and(scene.set_transform(draw.object, matrix(model))),
            "A pose is left out of reflections",
        );
    }
}
