//! Reading a Bevy mesh, in any of its formats and topologies.

use bevy::{
    mesh::{
        Indices, MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues as Values,
        VertexFormat, octahedral_decode_signed, octahedral_decode_tangent,
    },
    prelude::*,
};
use wgpu_rt_reflections::{
    self as rt, Attribute, Influences, MeshData, MeshId, MorphTarget, Scene, SkinData, SkinId,
};

/// How many of each a pose of a mesh has.
#[derive(Clone, Copy)]
pub(super) struct PoseShape {
    pub joints: usize,
    pub morph_targets: usize,
}

fn whole_triangles<T>(indices: &[T]) -> &[T] {
    indices.as_chunks::<3>().0.as_flattened()
}

/// The triangle list of a mesh that does not come with one. Lines and points have an empty one.
fn unrolled(mesh: &Mesh, vertex_count: usize) -> Option<Vec<u32>> {
    let in_order = || (0..vertex_count as u32).collect::<Vec<_>>();
    match (mesh.primitive_topology(), mesh.indices()) {
        (PrimitiveTopology::TriangleList, None) if !vertex_count.is_multiple_of(3) => {
            Some(whole_triangles(&in_order()).into())
        }
        (PrimitiveTopology::TriangleList, _) => None,
        (PrimitiveTopology::TriangleStrip, indices) => {
            let strip = indices.map_or_else(in_order, |indices| {
                indices.iter().map(|index| index as u32).collect()
            });
            // The largest index of its type starts another strip.
            let strips = strip.split(|&index| index as usize >= vertex_count);
            let triangles = strips.flat_map(|strip| strip.array_windows().enumerate());
            Some(
                triangles
                    .flat_map(|(at, &[a, b, c])| if at % 2 == 0 { [a, b, c] } else { [b, a, c] })
                    .collect(),
            )
        }
        _ => Some(Vec::new()),
    }
}

pub(super) struct Vertices<'a> {
    mesh: &'a Mesh,
    /// That of the shortest attribute, as Bevy draws it.
    count: usize,
    /// The attributes that Bevy had compressed.
    expanded: Vec<(MeshVertexAttribute, Vec<[f32; 4]>)>,
}

impl<'a> Vertices<'a> {
    pub fn new(mesh: &'a Mesh) -> Self {
        let signed = |value: i16| f32::from(value) / f32::from(i16::MAX);
        let expand = |(attribute, values): (&MeshVertexAttribute, &Values)| {
            let is = |other: MeshVertexAttribute| attribute.id == other.id;
            let floats: Vec<Vec4> = match values {
                Values::Snorm16x4(values) if is(Mesh::ATTRIBUTE_POSITION) => {
                    let bounds = mesh.final_aabb?;
                    let place = |value: &[i16; 4]| {
                        (bounds.min + bounds.max) / 2.0
                            + (bounds.max - bounds.min) / 2.0
                                * Vec3A::from_slice(&value.map(signed))
                    };
                    values.iter().map(|value| place(value).extend(1.0)).collect()
                }
                Values::Snorm16x2(values) if is(Mesh::ATTRIBUTE_NORMAL) => values
                    .iter()
                    .map(|value| octahedral_decode_signed(value.map(signed).into()).extend(0.0))
                    .collect(),
                Values::Snorm16x2(values) if is(Mesh::ATTRIBUTE_TANGENT) => {
                    let tangents = values
                        .iter()
                        .map(|value| octahedral_decode_tangent(value.map(signed).into()));
                    tangents.map(|(tangent, sign)| tangent.extend(sign)).collect()
                }
                Values::Unorm16x2(values)
                    if is(Mesh::ATTRIBUTE_UV_0) || is(Mesh::ATTRIBUTE_UV_1) =>
                {
                    let range = mesh.final_uv_ranges[usize::from(is(Mesh::ATTRIBUTE_UV_1))]?;
                    let shares = values
                        .iter()
                        .map(|value| Vec2::from(value.map(f32::from)) / f32::from(u16::MAX));
                    shares
                        .map(|share| {
                            (range.min + share * (range.max - range.min)).extend(0.0).extend(0.0)
                        })
                        .collect()
                }
                _ => return None,
            };
            Some((*attribute, floats.into_iter().map(Vec4::into).collect()))
        };
        let has_positions = mesh.contains_attribute(Mesh::ATTRIBUTE_POSITION);
        let lengths = mesh.attributes().map(|(_, values)| values.len());
        Self {
            mesh,
            count: lengths.min().filter(|_| has_positions).unwrap_or(0),
            expanded: mesh.attributes().filter_map(expand).collect(),
        }
    }

    fn get(&self, wanted: MeshVertexAttribute) -> Attribute<'_> {
        if let Some((_, floats)) =
            self.expanded.iter().find(|(attribute, _)| attribute.id == wanted.id)
        {
            return floats[..self.count].into();
        }
        self.mesh.attribute(wanted).map_or_else(default, |values| {
            let format = VertexFormat::from(values);
            let stride = format.size() as usize;
            Attribute::strided(&values.get_bytes()[..self.count * stride], stride, format)
        })
    }

    /// Makes them the contents of one of the scene's meshes.
    pub fn give_to(&self, handle: MeshId, scene: &mut Scene) -> rt::Result<()> {
        let list = unrolled(self.mesh, self.count);
        let data = self.data(match (&list, self.mesh.indices()) {
            (Some(list), _) => list.into(),
            (None, Some(Indices::U16(indices))) => whole_triangles(indices).into(),
            (None, Some(Indices::U32(indices))) => whole_triangles(indices).into(),
            (None, None) => rt::Indices::Triangles,
        });
        scene.replace_mesh(handle, data)
    }

    fn data(&'a self, indices: rt::Indices<'a>) -> MeshData<'a> {
        if self.count == 0 {
            return default();
        }
        MeshData {
            positions: self.get(Mesh::ATTRIBUTE_POSITION),
            normals: self.get(Mesh::ATTRIBUTE_NORMAL),
            tangents: self.get(Mesh::ATTRIBUTE_TANGENT),
            uvs: self.get(Mesh::ATTRIBUTE_UV_0),
            second_uvs: self.get(Mesh::ATTRIBUTE_UV_1),
            colors: self.get(Mesh::ATTRIBUTE_COLOR),
            indices,
        }
    }

    /// `None` if the mesh has neither joints nor morph targets.
    pub fn add_skin(
        &self,
        handle: MeshId,
        scene: &mut Scene,
    ) -> rt::Result<Option<(SkinId, PoseShape)>> {
        let highest_joint = match self.mesh.attribute(Mesh::ATTRIBUTE_JOINT_INDEX) {
            Some(Values::Uint16x4(indices))
                if self.mesh.contains_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT) =>
            {
                indices.as_flattened().iter().max()
            }
            _ => None,
        };
        let joint_count = highest_joint.map_or(0, |&index| u32::from(index) + 1);
        let influences = highest_joint.map(|_| Influences {
            joints: self.get(Mesh::ATTRIBUTE_JOINT_INDEX),
            weights: self.get(Mesh::ATTRIBUTE_JOINT_WEIGHT),
        });
        let targets =
            self.mesh.get_morph_targets().unwrap_or_default().chunks_exact(self.count.max(1));
        let morph_targets: Vec<_> = targets
            .map(|target| {
                use bevy::mesh::morph::MorphAttributes as Moves;
                use std::mem::offset_of;
                let field = |offset| Attribute::field(target, offset, VertexFormat::Float32x3);
                MorphTarget {
                    positions: field(offset_of!(Moves, position)),
                    normals: field(offset_of!(Moves, normal)),
                    tangents: field(offset_of!(Moves, tangent)),
                }
            })
            .collect();
        if self.count == 0 || (influences.is_none() && morph_targets.is_empty()) {
            return Ok(None);
        }
        let data = SkinData {
            joint_count,
            influences: influences.as_slice(),
            morph_targets: &morph_targets,
        };
        let shape = PoseShape { joints: joint_count as usize, morph_targets: morph_targets.len() };
        Ok(Some((scene.add_skin(handle, data)?, shape)))
    }
}
