//! The table row that a shader reads at a hit, and its packer.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{DrawObject, GeomSig, InstancedCluster, Matrix, Model, SkinnedDrawObject, Transforms};

/// Triangles on the shared vertex and index buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GeomSlice {
    /// Where it lies and what it holds. The pool's indices are absolute: `base_vertex` is 0.
    pub sig: GeomSig,
    /// How many vertices follow `sig.vertex_offset`.
    pub vertex_count: u32,
}

impl GeomSlice {
    pub(crate) fn vertices(&self) -> Range<u32> {
        self.sig.vertex_offset..self.sig.vertex_offset + self.vertex_count
    }

    pub(crate) fn indices(&self) -> Range<u32> {
        self.sig.index_offset..self.sig.index_offset + self.sig.index_count
    }

    pub(crate) fn triangles(&self) -> u32 {
        self.sig.index_count / 3
    }
}

/// A slice of the deformed buffers, which hold two poses of it one after the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PosedSlice {
    /// The first of the two.
    pub slice: GeomSlice,
    /// How many vertices further on the traced pose lies.
    pub pose_offset: u32,
    /// The same for the pose of the frame before.
    pub previous_pose_offset: u32,
}

/// A material with its textures looked up in the shared pool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResolvedMaterial {
    /// Its row in the material table.
    pub index: u32,
    /// Pool index of the base-colour map.
    pub base_color: Option<u32>,
    /// Pool index of the normal map.
    pub normal: Option<u32>,
    /// Pool index of the metallic-roughness map.
    pub metallic_roughness: Option<u32>,
    /// Pool index of the emissive map.
    pub emissive: Option<u32>,
    /// [`RtGeomEntry::DOUBLE_SIDED`] and its like.
    pub flags: u32,
}

/// The packed row that a shader reads at a hit: `RtGeomEntry` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct RtGeomEntry {
    /// From model space to the world.
    pub model: Model,
    /// The slice's first index.
    pub index_offset: u32,
    /// Three for each triangle.
    pub index_count: u32,
    /// Added to every index.
    pub base_vertex: u32,
    /// The row in the material table, which holds the factors.
    pub material_index: u32,
    /// Pool index of the base-colour map.
    pub base_color_index: u32,
    /// Pool index of the normal map, under the [`Self::SKINNED`] bit.
    pub normal_index: u32,
    /// Pool index of the metallic-roughness map.
    pub metallic_roughness_index: u32,
    /// Pool index of the emissive map.
    pub emissive_index: u32,
    /// What traversal must know of the material: [`Self::DOUBLE_SIDED`] and its like.
    pub flags: u32,
    /// The host's own word.
    pub user: u32,
    /// See [`PosedSlice::pose_offset`].
    pub pose_offset: u32,
    /// See [`PosedSlice::previous_pose_offset`].
    pub previous_pose_offset: u32,
}

impl RtGeomEntry {
    /// The pool index of a white texture, which stands in for an absent map.
    pub const WHITE_TEXTURE: u32 = 0;
    /// The pool index of a flat normal map, which stands in for an absent one.
    pub const FLAT_NORMAL_TEXTURE: u32 = 1;
    /// In `normal_index`: the vertices are in the deformed buffers.
    pub const SKINNED: u32 = 1 << 31;
    /// In `flags`: back faces are seen too.
    pub const DOUBLE_SIDED: u32 = 1;
    /// In `flags`: alpha cuts holes.
    pub const CUT_OUT: u32 = 2;
    /// In `flags`: part of each ray passes through.
    pub const TRANSLUCENT: u32 = 4;

    #[inline]
    fn pack(slice: &GeomSlice, material: &ResolvedMaterial, model: Matrix, user: u32) -> Self {
        Self {
            model: Model::new(model),
            index_offset: slice.sig.index_offset,
            index_count: slice.sig.index_count,
            base_vertex: slice.sig.base_vertex,
            material_index: material.index,
            base_color_index: material.base_color.unwrap_or(Self::WHITE_TEXTURE),
            normal_index: material.normal.unwrap_or(Self::FLAT_NORMAL_TEXTURE),
            metallic_roughness_index: material.metallic_roughness.unwrap_or(Self::WHITE_TEXTURE),
            emissive_index: material.emissive.unwrap_or(Self::WHITE_TEXTURE),
            flags: material.flags,
            user,
            pose_offset: 0,
            previous_pose_offset: 0,
        }
    }
}

/// The row of a static or rigidly moving draw.
#[inline]
pub fn geom_entry(draw: &DrawObject<GeomSlice, ResolvedMaterial>) -> RtGeomEntry {
    RtGeomEntry::pack(&draw.mesh, &draw.material, draw.model, draw.user)
}

/// The row of one instance of a cluster.
///
/// # Panics
/// If the cluster has no such instance.
#[inline]
pub fn cluster_geom_entry(
    cluster: &InstancedCluster<GeomSlice, ResolvedMaterial, impl Transforms>,
    instance: usize,
) -> RtGeomEntry {
    let model = cluster.transforms.model(instance);
    RtGeomEntry::pack(&cluster.mesh, &cluster.material, model, cluster.user)
}

/// The row of a posed mesh, which sends the shader to the deformed buffers.
#[inline]
pub fn skinned_geom_entry(draw: &SkinnedDrawObject<PosedSlice, ResolvedMaterial>) -> RtGeomEntry {
    let PosedSlice { slice, pose_offset, previous_pose_offset } = draw.skin;
    let entry = RtGeomEntry::pack(&slice, &draw.material, draw.model, draw.user);
    let normal_index = entry.normal_index | RtGeomEntry::SKINNED;
    RtGeomEntry { normal_index, pose_offset, previous_pose_offset, ..entry }
}

/// The size of the shared skinned index buffer: one `u32` an index, and never zero.
pub fn skinned_index_buffer_bytes(index_count: u32) -> u64 {
    u64::from(index_count.max(1)) * size_of::<u32>() as u64
}

#[cfg(test)]
mod tests {
    use glam::{Mat4, Vec3};

    use super::*;

    fn slice(base_vertex: u32) -> GeomSlice {
        let sig = GeomSig {
            base_vertex,
            vertex_offset: 40,
            index_offset: 12,
            index_count: 6,
            generation: 1,
        };
        GeomSlice { sig, vertex_count: 4 }
    }

    #[test]
    fn a_row_holds_its_slice_and_neutral_textures() {
        let material = ResolvedMaterial { index: 3, emissive: Some(9), ..Default::default() };
        let model = Mat4::from_translation(Vec3::new(1.0, 2.0, 3.0));
        let entry =
            geom_entry(&DrawObject { user: 7, ..DrawObject::new(slice(40), material, model) });
        assert_eq!([entry.index_offset, entry.index_count, entry.base_vertex], [12, 6, 40]);
        assert_eq!([entry.material_index, entry.emissive_index, entry.user], [3, 9, 7]);
        assert_eq!([entry.base_color_index, entry.metallic_roughness_index], [0, 0]);
        assert_eq!(entry.normal_index, RtGeomEntry::FLAT_NORMAL_TEXTURE);
        assert_eq!(entry.model.matrix().0, model);
        assert!(size_of::<RtGeomEntry>() <= 128);
    }

    #[test]
    fn a_cluster_row_takes_its_instance_and_keeps_a_hosts_base_vertex() {
        let transforms = [Mat4::IDENTITY, Mat4::from_scale(Vec3::splat(2.0))];
        for base_vertex in [0, 40] {
            let cluster = InstancedCluster::new(slice(base_vertex), Default::default(), transforms);
            let entry = cluster_geom_entry(&cluster, 1);
            assert_eq!((entry.base_vertex, entry.model), (base_vertex, Model::new(transforms[1])));
        }
    }

    #[test]
    fn a_skinned_row_is_flagged_above_its_normal_map() {
        let posed = PosedSlice { slice: slice(0), pose_offset: 4, previous_pose_offset: 0 };
        let material = ResolvedMaterial { normal: Some(5), ..Default::default() };
        let entry = skinned_geom_entry(&SkinnedDrawObject::new(posed, material, Mat4::IDENTITY));
        assert_eq!([entry.normal_index, entry.base_vertex, entry.pose_offset], [0x8000_0005, 0, 4]);
    }

    #[test]
    fn the_skinned_index_buffer_is_never_empty() {
        assert_eq!([0, 3, u32::MAX].map(skinned_index_buffer_bytes), [4, 12, (1 << 34) - 4]);
    }
}
