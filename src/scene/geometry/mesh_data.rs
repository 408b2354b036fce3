//! Checking and packing meshes from the host's memory.

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3, Vec4, Vec4Swizzles};
use half::{f16, slice::HalfFloatSliceExt};

use super::Attribute;
use crate::{
    Result,
    error::{check_index, ensure},
    plan::matrix::Aabb,
};

/// A mesh in the host's memory. Positions alone suffice.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeshData<'a> {
    /// In model space.
    pub positions: Attribute<'a>,
    /// Without them, triangles are flat.
    pub normals: Attribute<'a>,
    /// As in glTF, with the handedness in `w`. Without them, normal maps follow the UVs.
    pub tangents: Attribute<'a>,
    /// Texture coordinates.
    pub uvs: Attribute<'a>,
    /// A second set, for maps that ask for it.
    pub second_uvs: Attribute<'a>,
    /// Linear RGB or RGBA, multiplied into the base colour.
    pub colors: Attribute<'a>,
    /// How vertices make triangles.
    pub indices: Indices<'a>,
}

/// How a mesh's vertices make triangles. Slices of `u16` and `u32` convert with `into()`.
#[derive(Clone, Copy, Debug, Default)]
pub enum Indices<'a> {
    /// Every three vertices are a triangle.
    #[default]
    Triangles,
    /// Every four are a quad, in order around it.
    Quads,
    /// A triangle list.
    U16(&'a [u16]),
    /// A triangle list.
    U32(&'a [u32]),
}

macro_rules! indices_from {
    ($($type:ty => $variant:ident),+) => {$(
        impl<'a> From<&'a [$type]> for Indices<'a> {
            fn from(indices: &'a [$type]) -> Self {
                Self::$variant(indices)
            }
        }

        impl<'a> From<&'a Vec<$type>> for Indices<'a> {
            fn from(indices: &'a Vec<$type>) -> Self {
                Self::$variant(indices)
            }
        }
    )+};
}

indices_from!(u16 => U16, u32 => U32);

fn quad(number: u32) -> [u32; 6] {
    [0, 1, 2, 0, 2, 3].map(|corner| 4 * number + corner)
}

impl Indices<'_> {
    pub(super) fn count(&self, vertices: u64) -> Result<u64> {
        Ok(match self {
            Self::Triangles => vertices,
            Self::Quads => {
                ensure!(vertices.is_multiple_of(4), "{vertices} vertices do not make whole quads");
                vertices / 4 * 6
            }
            Self::U16(indices) => indices.len() as u64,
            Self::U32(indices) => indices.len() as u64,
        })
    }

    /// Whether it makes the triangle list `list`, which has the right length.
    pub(super) fn matches(&self, list: &[u32]) -> bool {
        match *self {
            Self::Triangles => (0..).zip(list).all(|(index, &other)| index == other),
            Self::Quads => (0..).zip(list.chunks(6)).all(|(number, other)| quad(number) == other),
            // With no early exit, this is compiled to vector instructions.
            Self::U16(indices) => indices
                .iter()
                .zip(list)
                .fold(true, |same, (&index, &other)| same & (u32::from(index) == other)),
            Self::U32(indices) => indices == list,
        }
    }

    /// A triangle list whose indices are all below `vertices`.
    pub(super) fn checked_list(&self, vertices: u32) -> Result<Vec<u32>> {
        let list: Vec<u32> = match *self {
            Self::Triangles => (0..vertices).collect(),
            Self::Quads => (0..vertices / 4).map(quad).collect::<Vec<_>>().into_flattened(),
            Self::U16(indices) => indices.iter().map(|&index| index.into()).collect(),
            Self::U32(indices) => indices.into(),
        };
        if let Some(highest) = list.iter().copied().max() {
            check_index("vertex index", highest.into(), vertices.into())?;
        }
        Ok(list)
    }
}

/// The layout of the pool's vertices and of all posed ones, for hosts that rasterise from them.
///
/// Locations 0 to 5 are position, tangent, normal, colour, UV and second UV. An absent normal or
/// tangent is zero.
pub const POOL_VERTEX_LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
    array_stride: size_of::<PackedVertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![
        0 => Float32x3, 1 => Snorm8x4, 2 => Snorm16x4, 3 => Float16x4, 4 => Float32x2, 5 => Float32x2,
    ],
};

/// `RtPackedVertex` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct PackedVertex {
    pub position: Vec3,
    pub tangent: [i8; 4],
    pub normal: [i16; 4],
    pub color: [f16; 4],
    pub uv: Vec2,
    pub second_uv: Vec2,
}

/// Scales a direction to `length` and readies it for truncation to integers.
fn quantised(direction: Vec4, length: f32) -> [f32; 4] {
    let unit = glam::Vec3A::from_vec4(direction).normalize_or_zero().extend(direction.w.signum());
    (unit * length + Vec4::splat(0.5).copysign(unit)).into()
}

impl MeshData<'_> {
    pub(super) fn pack_vertices(&self) -> Result<(Vec<PackedVertex>, Aabb)> {
        let plain = PackedVertex { color: [f16::ONE; 4], ..Zeroable::zeroed() };
        let mut vertices = vec![plain; self.positions.len()];
        let (mut low, mut high) = (Vec4::MAX, Vec4::MIN);
        self.positions.read_into("vertex position", &mut vertices, |vertex, position| {
            (low, high) = (low.min(position), high.max(position));
            vertex.position = position.xyz();
        })?;
        self.normals.read_into("vertex normal", &mut vertices, |vertex, normal| {
            vertex.normal = quantised(normal, 32767.0).map(|value| value as i16);
        })?;
        self.tangents.read_into("vertex tangent", &mut vertices, |vertex, tangent| {
            vertex.tangent = quantised(tangent, 127.0).map(|value| value as i8);
        })?;
        self.colors.read_into("vertex colour", &mut vertices, |vertex, color| {
            vertex.color.convert_from_f32_slice(
                color.clamp(Vec4::ZERO, Vec4::splat(f16::MAX.into())).as_ref(),
            );
        })?;
        self.uvs.read_into("vertex UV", &mut vertices, |vertex, uv| vertex.uv = uv.xy())?;
        self.second_uvs
            .read_into("second UV", &mut vertices, |vertex, uv| vertex.second_uv = uv.xy())?;
        let bounds = if vertices.is_empty() {
            Aabb::default()
        } else {
            Aabb::between(low.xyz(), high.xyz())
        };
        Ok((vertices, bounds))
    }
}
