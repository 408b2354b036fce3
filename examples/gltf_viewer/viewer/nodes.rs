//! The node tree, in double precision, and what hangs from it on the stage.

use std::collections::{HashMap, hash_map::Entry};

use anyhow::{Context, Result, ensure};
use glam::{DMat4, DQuat, DVec3, Mat4, Vec3};
use gltf::{animation::Property, camera::Projection, khr_lights_punctual::Kind};
use wgpu_rt_reflections::{DrawId, Light, LightId, Matrix, Pose, SkinnedDrawObject};

use super::{animation::Animation, file::File, materials::Materials, meshes::Primitive};
use crate::host::{camera::Lens, stage::Stage};

struct Node {
    parent: Option<usize>,
    /// Used as it is unless the node is animated, since it may not decompose exactly.
    matrix: Option<DMat4>,
    parts: (DVec3, DQuat, DVec3),
    morph_weights: Vec<f32>,
    world: DMat4,
}

/// One primitive on one node.
struct Piece {
    node: usize,
    primitive: Primitive,
    /// Each joint's node and inverse bind matrix.
    joints: Vec<(usize, DMat4)>,
    instances: Vec<DMat4>,
    draw: DrawId,
}

pub struct Nodes {
    nodes: Vec<Node>,
    /// Parents before children.
    order: Vec<usize>,
    pieces: Vec<Piece>,
    /// Each as it would be on a node at the origin.
    lights: Vec<(usize, LightId, Light)>,
    camera: Option<(usize, Lens)>,
}

impl Node {
    fn new(source: &gltf::Node) -> Self {
        let (translation, rotation, scale) = source.transform().decomposed();
        let is_matrix = matches!(source.transform(), gltf::scene::Transform::Matrix { .. });
        Self {
            parent: None,
            matrix: is_matrix
                .then(|| Mat4::from_cols_array_2d(&source.transform().matrix()).as_dmat4()),
            parts: (
                Vec3::from(scale).into(),
                DQuat::from_array(rotation.map(f64::from)),
                Vec3::from(translation).into(),
            ),
            morph_weights: source
                .weights()
                .or(source.mesh().and_then(|mesh| mesh.weights()))
                .unwrap_or_default()
                .into(),
            world: DMat4::IDENTITY,
        }
    }
}

/// The transforms of `EXT_mesh_gpu_instancing`.
fn instances(file: &File, node: &gltf::Node) -> Result<Vec<DMat4>> {
    let Some(extension) = node.extension_value("EXT_mesh_gpu_instancing") else {
        return Ok(vec![DMat4::IDENTITY]);
    };
    fn read<const N: usize>(file: &File, index: &serde_json::Value) -> Result<Vec<[f64; N]>> {
        let Some(index) = index.as_u64() else { return Ok(Vec::new()) };
        file.arrays(
            &file
                .document
                .accessors()
                .nth(index as usize)
                .context("an instancing accessor is missing")?,
        )
    }
    let attributes = &extension["attributes"];
    let (translations, scales) =
        (read(file, &attributes["TRANSLATION"])?, read(file, &attributes["SCALE"])?);
    let rotations = read(file, &attributes["ROTATION"])?;
    let instance = |at: usize| {
        let rotation = rotations
            .get(at)
            .map_or(DQuat::IDENTITY, |&rotation| DQuat::from_array(rotation).normalize());
        let (scale, translation) =
            (scales.get(at).unwrap_or(&[1.0; 3]), translations.get(at).unwrap_or(&[0.0; 3]));
        DMat4::from_scale_rotation_translation((*scale).into(), rotation, (*translation).into())
    };
    Ok((0..translations.len().max(rotations.len()).max(scales.len())).map(instance).collect())
}

fn joints(file: &File, node: &gltf::Node) -> Result<Vec<(usize, DMat4)>> {
    let Some(skin) = node.skin() else { return Ok(Vec::new()) };
    let matrices =
        skin.inverse_bind_matrices().map_or(Ok(Vec::new()), |accessor| file.arrays(&accessor))?;
    let inverse_bind = |at: usize| matrices.get(at).map_or(DMat4::IDENTITY, DMat4::from_cols_array);
    Ok(skin.joints().enumerate().map(|(at, joint)| (joint.index(), inverse_bind(at))).collect())
}

fn light(source: &gltf::khr_lights_punctual::Light) -> Light {
    let (position, direction, range) =
        ([0.0; 3], [0.0, 0.0, -1.0], source.range().unwrap_or(f32::INFINITY));
    let intensity = source.color().map(|channel| channel * source.intensity());
    match source.kind() {
        Kind::Directional => Light::Directional { direction, irradiance: intensity },
        Kind::Point => Light::Point { position, intensity, range },
        Kind::Spot { inner_cone_angle, outer_cone_angle } => Light::Spot {
            position,
            direction,
            intensity,
            range,
            cone: [inner_cone_angle, outer_cone_angle],
        },
    }
}

fn lens(camera: &gltf::Camera) -> Lens {
    match camera.projection() {
        Projection::Perspective(lens) => {
            Lens::Perspective { vertical_fov: lens.yfov(), near: lens.znear() }
        }
        Projection::Orthographic(lens) => {
            Lens::Orthographic { half_height: lens.ymag(), near: lens.znear(), far: lens.zfar() }
        }
    }
}

impl Nodes {
    pub fn load(
        file: &File,
        scene: Option<usize>,
        animation: &Animation,
        stage: &mut Stage,
    ) -> Result<Self> {
        let document = &file.document;
        let sources: Vec<_> = document.nodes().collect();
        let mut nodes: Vec<_> = sources.iter().map(Node::new).collect();
        for (parent, child) in sources
            .iter()
            .flat_map(|parent| parent.children().map(|child| (parent.index(), child.index())))
        {
            ensure!(nodes[child].parent.replace(parent).is_none(), "node {child} has two parents");
        }
        let below = |mut order: Vec<usize>| {
            let mut at = 0;
            while let Some(&node) = order.get(at) {
                order.extend(sources[node].children().map(|child| child.index()));
                at += 1;
            }
            order
        };
        let order = below((0..nodes.len()).filter(|&node| nodes[node].parent.is_none()).collect());
        ensure!(order.len() == nodes.len(), "its nodes form a loop");
        let scene = match scene {
            Some(index) => Some(
                document.scenes().nth(index).with_context(|| format!("it has no scene {index}"))?,
            ),
            None => document.default_scene().or(document.scenes().next()),
        };
        let shown = scene
            .map_or(order.clone(), |scene| below(scene.nodes().map(|node| node.index()).collect()));

        let cameras = shown.iter().filter_map(|&node| Some((node, sources[node].camera()?)));
        let camera = cameras
            .min_by_key(|(_, camera)| camera.index())
            .map(|(node, camera)| (node, lens(&camera)));
        let mut tree = Self { nodes, order, pieces: Vec::new(), lights: Vec::new(), camera };
        tree.sample(animation, 0.0);
        // An origin among the nodes keeps single precision enough for a model that is far from its own.
        let anchor = camera
            .map(|(node, _)| node)
            .or(shown.iter().copied().find(|&node| sources[node].mesh().is_some()));
        stage.set_origin(
            anchor.map_or(DVec3::ZERO, |node| tree.nodes[node].world.w_axis.truncate()),
        )?;

        let (mut materials, mut primitives) = (Materials::default(), HashMap::new());
        for node in shown {
            if let Some(light) = sources[node].light().as_ref().map(light) {
                tree.lights.push((node, stage.add_light(light)?, light));
            }
            let Some(mesh) = sources[node].mesh() else { continue };
            let (joints, instances) =
                (joints(file, &sources[node])?, instances(file, &sources[node])?);
            for source in mesh.primitives() {
                let primitive = match primitives.entry((mesh.index(), source.index(), joints.len()))
                {
                    Entry::Occupied(loaded) => loaded.into_mut(),
                    Entry::Vacant(slot) => {
                        let loaded =
                            Primitive::load(file, &source, joints.len(), &mut materials, stage);
                        slot.insert(loaded.with_context(|| format!("in mesh {}", mesh.index()))?)
                    }
                };
                if let Some(primitive) = primitive {
                    tree.add_pieces(
                        node,
                        primitive,
                        &joints[..primitive.joint_count],
                        &instances,
                        stage,
                    )?;
                }
            }
        }
        tree.place(stage)?;
        Ok(tree)
    }

    fn add_pieces(
        &mut self,
        node: usize,
        primitive: &Primitive,
        joints: &[(usize, DMat4)],
        instances: &[DMat4],
        stage: &mut Stage,
    ) -> Result<()> {
        let Primitive { mesh, material, skin, .. } = *primitive;
        // Each posed instance is an object of its own.
        for instances in instances.chunks(if skin.is_some() { 1 } else { usize::MAX }) {
            let draw = match (skin, instances.len()) {
                (Some(skin), _) => stage
                    .add_skinned(SkinnedDrawObject::new(skin, material, Mat4::IDENTITY))?
                    .into(),
                (None, 1) => stage.add_object(mesh, material, Mat4::IDENTITY)?.into(),
                (None, count) => {
                    stage.add_cluster(mesh, material, vec![Mat4::IDENTITY; count])?.into()
                }
            };
            self.pieces.push(Piece {
                node,
                primitive: primitive.clone(),
                joints: joints.into(),
                instances: instances.into(),
                draw,
            });
        }
        Ok(())
    }

    pub fn animate(&mut self, animation: &Animation, time: f64, stage: &mut Stage) -> Result<()> {
        if animation.duration > 0.0 {
            self.sample(animation, time % animation.duration);
            self.place(stage)?;
        }
        Ok(())
    }

    fn sample(&mut self, animation: &Animation, time: f64) {
        for channel in &animation.channels {
            let (node, value) = (&mut self.nodes[channel.node], channel.sample(time));
            match channel.property {
                Property::Scale => node.parts.0 = DVec3::from_slice(&value),
                Property::Rotation => node.parts.1 = DQuat::from_slice(&value),
                Property::Translation => node.parts.2 = DVec3::from_slice(&value),
                Property::MorphTargetWeights => {
                    node.morph_weights = value.into_iter().map(|weight| weight as f32).collect()
                }
            }
            node.matrix.take_if(|_| channel.property != Property::MorphTargetWeights);
        }
        for &at in &self.order {
            let Node { parent, matrix, parts: (scale, rotation, translation), .. } = self.nodes[at];
            let local = matrix.unwrap_or_else(|| {
                DMat4::from_scale_rotation_translation(scale, rotation.normalize(), translation)
            });
            self.nodes[at].world = parent.map_or(local, |parent| self.nodes[parent].world * local);
        }
    }

    /// A piece's model matrix, and its joints in that model's space. A skin ignores its own node.
    fn pose(&self, piece: &Piece) -> (DMat4, Vec<DMat4>) {
        let Some(&(root, _)) = piece.joints.first() else {
            return (self.nodes[piece.node].world, Vec::new());
        };
        let place = self.nodes[root].world.w_axis.truncate();
        let joint = |&(node, inverse_bind): &(usize, DMat4)| {
            DMat4::from_translation(-place) * self.nodes[node].world * inverse_bind
        };
        (DMat4::from_translation(place), piece.joints.iter().map(joint).collect())
    }

    fn relative(stage: &Stage, world: DMat4) -> Mat4 {
        (DMat4::from_translation(-DVec3::from(stage.scene.origin())) * world).as_mat4()
    }

    fn place(&self, stage: &mut Stage) -> Result<()> {
        for piece in &self.pieces {
            let (model, joints) = self.pose(piece);
            let transforms = piece
                .instances
                .iter()
                .map(|&instance| Self::relative(stage, model * instance))
                .collect();
            stage
                .set_transforms(piece.draw, transforms)
                .with_context(|| format!("in node {}", piece.node))?;
            if let (Some(_), DrawId::Object(object)) = (piece.primitive.skin, piece.draw) {
                let joints: Vec<Matrix> =
                    joints.iter().map(|joint| joint.as_mat4().into()).collect();
                let mut morph_weights = self.nodes[piece.node].morph_weights.clone();
                morph_weights.resize(piece.primitive.morph_count, 0.0);
                stage
                    .scene
                    .set_pose(object, Pose { joints: &joints, morph_weights: &morph_weights })?;
            }
        }
        for &(node, id, mut light) in &self.lights {
            let model = Self::relative(stage, self.nodes[node].world);
            if let Light::Point { position, .. } | Light::Spot { position, .. } = &mut light {
                *position = model.w_axis.truncate().into();
            }
            if let Light::Directional { direction, .. } | Light::Spot { direction, .. } = &mut light
            {
                *direction = (-model.z_axis.truncate()).normalize_or(Vec3::NEG_Z).into();
            }
            stage.replace_light(id, light)?;
        }
        Ok(())
    }

    /// The first camera's place, without scale, and its lens.
    pub fn camera(&self, stage: &Stage) -> Option<(Mat4, Lens)> {
        let (node, lens) = self.camera?;
        let (_, rotation, position) =
            Self::relative(stage, self.nodes[node].world).to_scale_rotation_translation();
        Some((Mat4::from_rotation_translation(rotation.normalize(), position), lens))
    }

    /// The lowest and highest corner of all that is drawn, in the world.
    pub fn bounds(&self) -> Option<[DVec3; 2]> {
        let mut bounds = None;
        for piece in &self.pieces {
            let (model, joints) = self.pose(piece);
            for &(point, joint) in &piece.primitive.hull {
                let posed =
                    joints.get(joint).unwrap_or(&DMat4::IDENTITY).transform_point3(point.into());
                for instance in &piece.instances {
                    let point = model.transform_point3(instance.transform_point3(posed));
                    let [low, high] = bounds.get_or_insert([point; 2]);
                    (*low, *high) = (low.min(point), high.max(point));
                }
            }
        }
        bounds
    }
}
