//! Skins, the objects that wear them, and their poses.

use std::ops::Range;

use glam::{Vec3, Vec4, Vec4Swizzles};

use super::{Attribute, Geometries, repack::Destination, upload::Target};
use crate::{
    Error, Matrix, MeshId, Result, SkinId,
    error::{check_index, check_limit, check_numbers, ensure},
    gpu::Transfers,
    plan::{
        Model,
        index::{GeometryIndex, MeshIndex, SkinIndex},
        models_dirty,
    },
};

/// Joints are stored in 16 bits.
pub(in crate::scene) const MAX_JOINTS: u32 = 1 << 16;

/// Four joints for each vertex, and their weights.
#[derive(Clone, Copy, Debug, Default)]
pub struct Influences<'a> {
    /// Indices into [`Pose::joints`].
    pub joints: Attribute<'a>,
    /// Scaled so that a vertex's weights sum to 1. A vertex with none stays where it is.
    pub weights: Attribute<'a>,
}

/// Displacements of each vertex. Any of them may be absent.
#[derive(Clone, Copy, Debug, Default)]
pub struct MorphTarget<'a> {
    /// Added to the positions.
    pub positions: Attribute<'a>,
    /// Added to the normals.
    pub normals: Attribute<'a>,
    /// Added to the tangents.
    pub tangents: Attribute<'a>,
}

/// What makes a mesh posable.
#[derive(Clone, Copy, Debug, Default)]
pub struct SkinData<'a> {
    /// How many matrices a pose has.
    pub joint_count: u32,
    /// None, one or two sets, for up to eight joints a vertex.
    pub influences: &'a [Influences<'a>],
    /// Applied before the joints.
    pub morph_targets: &'a [MorphTarget<'a>],
}

/// The state of a skinned object.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pose<'a> {
    /// For each joint, from the mesh's rest space to the object's model space.
    pub joints: &'a [Matrix],
    /// One for each morph target.
    pub morph_weights: &'a [f32],
}

/// In the skin pool: each vertex's influences as joint and 16-bit weight, then each target's
/// displacements as nine floats a vertex.
#[derive(Debug)]
pub(super) struct Skin {
    pub geometry: GeometryIndex,
    pub words: Range<u32>,
    pub influences: u32,
    pub joint_count: u32,
    pub morph_count: u32,
}

impl SkinData<'_> {
    fn pack(&self, vertex_count: usize, words: &mut Vec<u32>) -> Result<()> {
        let mut influences = vec![[(Vec4::ZERO, Vec4::ZERO); 2]; vertex_count];
        for (set, Influences { joints, weights }) in self.influences.iter().enumerate() {
            joints
                .read_into("joint indices", &mut influences, |sets, value| sets[set].0 = value)?;
            weights.read_into("joint weights", &mut influences, |sets, value| {
                sets[set].1 = value.max(Vec4::ZERO)
            })?;
        }
        for sets in influences {
            let total = (sets[0].1 + sets[1].1).element_sum().max(f32::MIN_POSITIVE);
            for (joints, weights) in &sets[..self.influences.len()] {
                for (joint, weight) in joints.to_array().into_iter().zip(weights.to_array()) {
                    // Exporters leave any number in a slot that has no weight.
                    let joint = if weight > 0.0 { joint as u32 } else { 0 };
                    check_index("joint index", joint.into(), self.joint_count.into())?;
                    words.push(joint | ((weight / total * 65535.0 + 0.5) as u32) << 16);
                }
            }
        }
        for MorphTarget { positions, normals, tangents } in self.morph_targets {
            let mut moves = vec![[Vec3::ZERO; 3]; vertex_count];
            for (at, attribute) in [positions, normals, tangents].into_iter().enumerate() {
                attribute.read_into("morph displacement", &mut moves, |moves, value| {
                    moves[at] = value.xyz()
                })?;
            }
            words.extend(bytemuck::cast_slice::<_, u32>(&moves));
        }
        Ok(())
    }
}

impl Geometries {
    pub fn add_skin(
        &mut self,
        mesh: MeshId,
        data: SkinData,
        transfers: &mut Transfers,
    ) -> Result<SkinId> {
        let geometry = self.meshes[self.meshes.resolve(mesh.0)?].geometry;
        ensure!(
            self.all[geometry].posed.is_none(),
            "a mesh that the host deforms cannot be skinned too"
        );
        let (sets, morph_count) = (data.influences.len() as u64, data.morph_targets.len() as u64);
        check_limit("sets of joint influences", sets, 2u32)?;
        check_limit("joints", data.joint_count.into(), MAX_JOINTS)?;
        check_limit("morph targets", morph_count, MAX_JOINTS)?;
        let vertex_count = self.get(geometry).slice.vertex_count;
        let length = u64::from(vertex_count) * (4 * sets + 9 * morph_count);
        self.skin_pool.check(length)?;

        let mut words = Vec::with_capacity(length as usize);
        data.pack(vertex_count as usize, &mut words)?;
        if self.skin_pool.is_too_fragmented(length) {
            transfers
                .gpu
                .clone()
                .checked(|| self.repack_skins(Destination::SameBuffer, transfers))?;
        }
        self.skin_pool.reserve(transfers, length)?;
        let upload = self.uploads.stage([bytemuck::cast_slice(&words), &[]], transfers)?;
        let start = self.skin_pool.ranges.allocate(length as u32);
        self.all.retain(geometry);
        let key = self.skins.insert(Skin {
            geometry,
            words: start..start + length as u32,
            influences: 4 * sets as u32,
            joint_count: data.joint_count,
            morph_count: morph_count as u32,
        });
        self.uploads.insert(Target::Skin(key.index), upload);
        self.has_changed = true;
        Ok(SkinId(key))
    }

    pub fn remove_skin(&mut self, skin: SkinId) -> Result<()> {
        let skin = self.skins.revoke(skin.0)?;
        self.release_skin(skin);
        Ok(())
    }

    pub(super) fn release_skin(&mut self, index: SkinIndex) {
        if let Some(skin) = self.skins.release(index) {
            self.skin_pool.ranges.free(skin.words);
            self.uploads.cancel(Target::Skin(index));
            self.has_changed = true;
            self.release(skin.geometry);
        }
    }

    /// A mesh for one skinned object. It has no handle, and the caller holds its one reference.
    pub fn add_skinned_mesh(
        &mut self,
        skin: SkinId,
        transfers: &mut Transfers,
    ) -> Result<MeshIndex> {
        let skin = self.skins.resolve(skin.0)?;
        let posed = self.add_posed(self.skins[skin].geometry, Some(skin), transfers)?;
        Ok(self.insert_mesh(posed).index)
    }

    pub fn set_pose(&mut self, mesh: MeshIndex, pose: Pose) -> Result<()> {
        let geometry = self.meshes[mesh].geometry;
        let posed = self.all[geometry].posed.as_mut().filter(|posed| posed.skin.is_some());
        let posed =
            posed.ok_or_else(|| Error::Invalid("only a skinned object can be posed".into()))?;
        let (wanted, given) = (
            (posed.joints.len(), posed.morph_weights.len()),
            (pose.joints.len(), pose.morph_weights.len()),
        );
        ensure!(
            wanted == given,
            "the skin has {wanted:?} joints and morph targets, but the pose has {given:?}"
        );
        for (index, joint) in pose.joints.iter().enumerate() {
            joint.check_affine("joint matrix", index)?;
        }
        for (index, &weight) in pose.morph_weights.iter().enumerate() {
            check_numbers("morph weight", index, &[weight])?;
        }

        let mut changed = posed.morph_weights != pose.morph_weights;
        posed.morph_weights.copy_from_slice(pose.morph_weights);
        for (stored, &joint) in posed.joints.iter_mut().zip(pose.joints) {
            let joint = Model::new(joint);
            changed |= models_dirty(&[joint], &[*stored]);
            *stored = joint;
        }
        if changed {
            self.unposed.insert(geometry);
        }
        Ok(())
    }
}
