//! glTF primitives.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use glam::{IVec3, Vec3};
use gltf::{Semantic, mesh::Mode};
use wgpu::VertexFormat;
use wgpu_rt_reflections::{
    Attribute, Influences, MaterialId, MeshData, MeshId, MorphTarget, SkinData, SkinId,
};

use super::{file::File, materials::Materials};
use crate::host::stage::Stage;

#[derive(Clone, Debug)]
pub struct Primitive {
    pub mesh: MeshId,
    pub material: MaterialId,
    /// Present if it has joints or morph targets.
    pub skin: Option<SkinId>,
    pub joint_count: usize,
    pub morph_count: usize,
    /// Its outermost vertices, each with the joint that moves it most.
    pub hull: Vec<(Vec3, usize)>,
}

/// An accessor's values. Absent, it has none.
#[derive(Default)]
struct Values {
    floats: Vec<f32>,
    width: usize,
}

impl Values {
    fn read(file: &File, accessor: Option<gltf::Accessor>) -> Result<Self> {
        let Some(accessor) = accessor else { return Ok(Self::default()) };
        let width = accessor.dimensions().multiplicity();
        ensure!((2..=4).contains(&width), "accessor {} is not a vector", accessor.index());
        Ok(Self { floats: file.read(&accessor, |value| value as f32)?, width })
    }

    fn attribute(&self) -> Attribute<'_> {
        let format = [VertexFormat::Float32x2, VertexFormat::Float32x3, VertexFormat::Float32x4]
            [self.width.max(2) - 2];
        Attribute::strided(bytemuck::cast_slice(&self.floats), 4 * self.width, format)
    }
}

/// `None` for points and lines.
fn triangle_list(mode: Mode, mut order: Vec<u32>) -> Option<Vec<u32>> {
    let triangles = 0..order.len().saturating_sub(2);
    match mode {
        Mode::Triangles => {
            order.truncate(order.len() / 3 * 3);
            Some(order)
        }
        Mode::TriangleStrip => Some(
            triangles.flat_map(|k| [k, k + 1 + k % 2, k + 2 - k % 2]).map(|at| order[at]).collect(),
        ),
        Mode::TriangleFan => {
            Some(triangles.flat_map(|k| [k + 1, k + 2, 0]).map(|at| order[at]).collect())
        }
        Mode::Points | Mode::Lines | Mode::LineLoop | Mode::LineStrip => None,
    }
}

/// For each joint, the farthest of its vertices in each of 26 directions.
fn hull(positions: &[[f32; 3]], [joints, weights]: [&[f32]; 2]) -> Vec<(Vec3, usize)> {
    let directions: [Vec3; 27] =
        std::array::from_fn(|k| (IVec3::splat(k as i32) / IVec3::new(1, 3, 9) % 3 - 1).as_vec3());
    let mut farthest = HashMap::new();
    for (at, &position) in positions.iter().enumerate() {
        let slots = (4 * at..4 * at + 4).filter_map(|slot| joints.get(slot).zip(weights.get(slot)));
        let joint = slots.max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(&joint, _)| joint as usize);
        let position = Vec3::from(position);
        for (best, direction) in
            farthest.entry(joint).or_insert([position; 27]).iter_mut().zip(directions)
        {
            if (position - *best).dot(direction) > 0.0 {
                *best = position;
            }
        }
    }
    farthest.into_iter().flat_map(|(joint, points)| points.map(|point| (point, joint))).collect()
}

impl Primitive {
    /// `joint_count` is that of the node's skin, or 0. Returns `None` for what cannot be drawn.
    pub fn load(
        file: &File,
        source: &gltf::Primitive,
        joint_count: usize,
        materials: &mut Materials,
        stage: &mut Stage,
    ) -> Result<Option<Self>> {
        let read = |semantic| Values::read(file, source.get(&semantic));
        let positions = read(Semantic::Positions)?;
        match positions.width {
            0 => return Ok(None),
            3 => {}
            _ => bail!("its positions are not 3D"),
        }
        let order = match source.indices() {
            Some(indices) => file.read(&indices, |index| index as u32)?,
            None => (0..positions.floats.len() as u32 / 3).collect(),
        };
        let Some(indices) = triangle_list(source.mode(), order) else {
            eprintln!("Skipping a primitive of {:?}: only triangles can be traced.", source.mode());
            return Ok(None);
        };
        let material = materials.get(file, &source.material(), stage)?;
        let uvs = |slot: usize| {
            material
                .uv_sets
                .get(slot)
                .map_or(Ok(Values::default()), |&set| read(Semantic::TexCoords(set)))
        };
        let mesh = stage.scene.add_mesh(MeshData {
            positions: positions.attribute(),
            normals: read(Semantic::Normals)?.attribute(),
            tangents: read(Semantic::Tangents)?.attribute(),
            uvs: uvs(0)?.attribute(),
            second_uvs: uvs(1)?.attribute(),
            colors: read(Semantic::Colors(0))?.attribute(),
            indices: (&indices).into(),
        })?;

        if source.get(&Semantic::Joints(2)).is_some() {
            eprintln!("Using only the first eight joints of each vertex.");
        }
        let sets = (0..2)
            .take_while(|&set| joint_count > 0 && source.get(&Semantic::Joints(set)).is_some());
        let sets = sets
            .map(|set| Ok([read(Semantic::Joints(set))?, read(Semantic::Weights(set))?]))
            .collect::<Result<Vec<_>>>()?;
        let target = |target: gltf::mesh::MorphTarget| {
            Ok([
                Values::read(file, target.positions())?,
                Values::read(file, target.normals())?,
                Values::read(file, target.tangents())?,
            ])
        };
        let targets = source.morph_targets().map(target).collect::<Result<Vec<_>>>()?;
        let influences: Vec<_> = sets
            .iter()
            .map(|[joints, weights]| Influences {
                joints: joints.attribute(),
                weights: weights.attribute(),
            })
            .collect();
        let morph_targets: Vec<_> =
            (targets.iter().map(|target| target.each_ref().map(Values::attribute)))
                .map(|[positions, normals, tangents]| MorphTarget { positions, normals, tangents })
                .collect();
        let joint_count = if sets.is_empty() { 0 } else { joint_count };
        let data = SkinData {
            joint_count: joint_count as u32,
            influences: &influences,
            morph_targets: &morph_targets,
        };
        let skin = (joint_count + targets.len() > 0)
            .then(|| stage.scene.add_skin(mesh, data))
            .transpose()?;

        let first_set = sets
            .first()
            .map_or([&[][..]; 2], |set| set.each_ref().map(|values| &values.floats[..]));
        let hull = hull(positions.floats.as_chunks().0, first_set);
        Ok(Some(Self {
            mesh,
            material: material.id,
            skin,
            joint_count,
            morph_count: targets.len(),
            hull,
        }))
    }
}
