//! A naive model of a scene, and random edits that are made to both.

use glam::{DMat4, DVec3, Quat};

use super::*;
use crate::host::device::Gpu;

/// Something with a handle, which may have been removed.
struct Slot<Id, T> {
    id: Id,
    is_live: bool,
    value: T,
}

#[derive(Clone)]
enum Source {
    Mesh(usize),
    /// A rest shape, how far it is morphed along its normals, and its one joint.
    Posed(Shape, f32, Mat4),
}

#[derive(Clone)]
struct Draw {
    source: Source,
    material: usize,
    visibility: Visibility,
    user: u32,
    /// In the world.
    models: Vec<DMat4>,
}

#[derive(Default)]
pub struct Model {
    meshes: Vec<Slot<MeshId, Shape>>,
    materials: Vec<Slot<MaterialId, Material>>,
    skins: Vec<Slot<SkinId, Shape>>,
    draws: Vec<Slot<DrawId, Draw>>,
    synced: Vec<Draw>,
    origin: DVec3,
    /// Present if the builder takes transforms from a buffer.
    gpu: Option<Gpu>,
    gpu_clusters: Vec<ClusterId>,
    /// A hidden object that takes most of every pool, and leaves a hole that must be closed.
    ballast: Option<ObjectId>,
}

fn shape(random: &mut Random) -> Shape {
    let shape = match random.below(12) {
        0 => Shape::default(),
        1 => Shape::sphere(20),
        2..6 => Shape::cube(),
        rings => Shape::sphere(rings as u32 - 3),
    };
    shape.placed(transform(random, 0.5))
}

fn transform(random: &mut Random, spread: f32) -> Mat4 {
    let turn = Quat::from_scaled_axis(random.vector(-2.0, 2.0));
    Mat4::from_scale_rotation_translation(
        random.vector(0.5, 1.2),
        turn,
        random.vector(-spread, spread),
    )
}

fn model(random: &mut Random) -> Mat4 {
    let scale = [0.0, -1.0].get(random.below(12)).copied().unwrap_or(1.0);
    transform(random, 3.0) * Mat4::from_scale(vec3(scale, 1.0, 1.0))
}

fn material(random: &mut Random) -> Material {
    // A cut-off of 0 cuts nothing, but takes the path of those that do.
    let alpha = [AlphaMode::Opaque, AlphaMode::Mask(0.0)][random.below(2)];
    Material { double_sided: random.below(2) == 0, alpha, ..matte(random.vector(0.0, 1.0)) }
}

fn visibility(random: &mut Random) -> Visibility {
    use Visibility::*;
    [Hidden, ReflectionsOnly, ShadowsOnly].get(random.below(9)).copied().unwrap_or(All)
}

/// Mostly a live one.
fn pick<Id, T>(slots: &[Slot<Id, T>], random: &mut Random) -> usize {
    let tries = [(); 6].map(|()| random.below(slots.len()));
    tries.into_iter().find(|&at| slots[at].is_live).unwrap_or(tries[0])
}

/// The result's value, which there must be exactly if all the handles were live.
#[track_caller]
fn when<T>(are_live: bool, result: wgpu_rt_reflections::Result<T>) -> Option<T> {
    match &result {
        Ok(_) => assert!(are_live, "a stale handle was accepted"),
        Err(error) => assert!(!are_live && matches!(error, Error::StaleHandle(_)), "{error}"),
    }
    result.ok()
}

fn live<Id, T>(id: Id, value: T) -> Slot<Id, T> {
    Slot { id, is_live: true, value }
}

impl Model {
    /// Starts with one handle of each kind from another scene, which must never be accepted.
    pub fn new(Rig { scene: other, gpu, .. }: &mut Rig) -> Result<Self> {
        let mesh = other.add_mesh(MeshData::default())?;
        let material = other.add_material(Material::default())?;
        let skin = other.add_skin(mesh, SkinData::default())?;
        let object = other.add_object(DrawObject::new(mesh, material, Mat4::IDENTITY))?;
        let (source, models) = (Source::Mesh(0), vec![DMat4::IDENTITY]);
        let draw = Draw { source, material: 0, visibility: Visibility::All, user: 0, models };
        Ok(Self {
            meshes: vec![Slot { id: mesh, is_live: false, value: Shape::default() }],
            materials: vec![Slot { id: material, is_live: false, value: Material::default() }],
            skins: vec![Slot { id: skin, is_live: false, value: Shape::default() }],
            draws: vec![Slot { id: object.into(), is_live: false, value: draw }],
            gpu: (other.builder() != Builder::Portable).then(|| gpu.clone()),
            ..Default::default()
        })
    }

    fn toggle_ballast(&mut self, scene: &mut Scene) -> Result<()> {
        if let Some(object) = self.ballast.take() {
            return Ok(scene.remove(object)?);
        }
        let positions = &vec![Vec3::ZERO; 40_000];
        let indices = (&[0u32, 1, 2][..]).into();
        let mesh = scene.add_mesh(MeshData {
            positions: positions.into(),
            indices,
            ..Default::default()
        })?;
        let morph_targets = &[MorphTarget { positions: positions.into(), ..Default::default() }];
        let skin = scene.add_skin(mesh, SkinData { morph_targets, ..Default::default() })?;
        let material = scene.add_material(Material::default())?;
        let draw = SkinnedDrawObject::new(skin, material, Mat4::IDENTITY);
        self.ballast =
            Some(scene.add_skinned(SkinnedDrawObject { visibility: Visibility::Hidden, ..draw })?);
        Ok(scene
            .remove_mesh(mesh)
            .and(scene.remove_skin(skin))
            .and(scene.remove_material(material))?)
    }

    /// Changes a few of a cluster's instances, and hands all of them over in a buffer.
    fn move_on_gpu(
        &mut self,
        scene: &mut Scene,
        (cluster, models): (ClusterId, &mut Vec<DMat4>),
        random: &mut Random,
    ) -> wgpu_rt_reflections::Result<()> {
        self.gpu_clusters.push(cluster);
        models.truncate(models.len().saturating_sub(random.below(3)));
        models.extend((0..random.below(3)).map(|_| self.to_world(model(random))));
        let relative =
            models.iter().map(|model| (DMat4::from_translation(-self.origin) * model).as_mat4());
        let matrices = Vec::from_iter(relative.chain([Mat4::NAN]));
        let buffer = self.gpu.as_ref().unwrap().buffer(&matrices, wgpu::BufferUsages::STORAGE);
        let count = models.len() as u32;
        scene.set_gpu_transforms(
            cluster,
            GpuTransforms { count, ..GpuTransforms::new(buffer.slice(..)) },
        )
    }

    fn to_world(&self, model: Mat4) -> DMat4 {
        DMat4::from_translation(self.origin) * model.as_dmat4()
    }

    fn edit_assets(&mut self, scene: &mut Scene, random: &mut Random) -> Result<()> {
        let (mesh, look) = (pick(&self.meshes, random), pick(&self.materials, random));
        let skin = pick(&self.skins, random);
        let (mesh, look, skin) =
            (&mut self.meshes[mesh], &mut self.materials[look], &mut self.skins[skin]);
        let (shape, material) = (shape(random), material(random));
        match random.below(14) {
            0..3 => self.meshes.push(live(scene.add_mesh(shape.data())?, shape)),
            3..5 => self.materials.push(live(scene.add_material(material)?, material)),
            5 | 6 => {
                when(mesh.is_live, scene.replace_mesh(mesh.id, shape.data()))
                    .inspect(|()| mesh.value = shape);
            }
            7 => {
                let bent =
                    mesh.value.clone().placed(Mat4::from_rotation_x(0.3) * at(0.1, 0.0, 0.0));
                when(mesh.is_live, scene.deform_mesh(mesh.id, bent.data()))
                    .inspect(|()| mesh.value = bent);
            }
            8 => {
                when(look.is_live, scene.replace_material(look.id, material))
                    .inspect(|()| look.value = material);
            }
            9 => _ = when(std::mem::take(&mut mesh.is_live), scene.remove_mesh(mesh.id)),
            10 => _ = when(std::mem::take(&mut look.is_live), scene.remove_material(look.id)),
            11 => _ = when(std::mem::take(&mut skin.is_live), scene.remove_skin(skin.id)),
            _ => {
                let count = shape.positions.len();
                let (joints, weights) = (vec![[0u16; 4]; count], vec![Vec4::X; count]);
                let data = SkinData {
                    joint_count: 1,
                    influences: &[Influences {
                        joints: (&joints).into(),
                        weights: (&weights).into(),
                    }],
                    morph_targets: &[MorphTarget {
                        positions: (&shape.normals).into(),
                        ..Default::default()
                    }],
                };
                let mesh = scene.add_mesh(shape.data())?;
                let skin = scene.add_skin(mesh, data)?;
                scene.remove_mesh(mesh)?;
                self.skins.push(live(skin, shape));
            }
        }
        Ok(())
    }

    fn add_draw(&mut self, scene: &mut Scene, random: &mut Random) {
        let (mesh, look) = (pick(&self.meshes, random), pick(&self.materials, random));
        let mut source = Source::Mesh(mesh);
        let (mesh, skin) = (&self.meshes[mesh], &self.skins[pick(&self.skins, random)]);
        let (material, visibility, user) =
            (self.materials[look].id, visibility(random), random.bits() as u32);
        let mut models = vec![model(random)];
        let (is_live, added) = match random.below(4) {
            0 => {
                source = Source::Posed(skin.value.clone(), 0.0, Mat4::IDENTITY);
                let draw = SkinnedDrawObject::new(skin.id, material, models[0]);
                let added = scene.add_skinned(SkinnedDrawObject { visibility, user, ..draw });
                (skin.is_live, added.map(DrawId::from))
            }
            1 => {
                // Enough, now and then, to outgrow the first TLAS. Those stand out of the way.
                let may_be_many = mesh.value.indices.len() < 99 && scene.stats().table_rows < 200;
                let is_many = random.below(8) == 0 && may_be_many;
                let count = if is_many { 300 } else { random.below(5) };
                let aside =
                    |k: usize| at(20.0, (k % 20) as f32 * 3.0 - 30.0, (k / 20) as f32 * 3.0);
                let place = |k| if is_many { aside(k) } else { Mat4::IDENTITY };
                models = (0..count).map(|k| place(k) * model(random)).collect();
                let cluster = InstancedCluster::new(mesh.id, material, models.clone());
                let added = scene.add_cluster(InstancedCluster { visibility, user, ..cluster });
                (mesh.is_live, added.map(DrawId::from))
            }
            _ => {
                let draw = DrawObject {
                    visibility,
                    user,
                    ..DrawObject::new(mesh.id, material, models[0])
                };
                (mesh.is_live, scene.add_object(draw).map(DrawId::from))
            }
        };
        if let Some(id) = when(is_live && self.materials[look].is_live, added) {
            let models = models.into_iter().map(|model| self.to_world(model)).collect();
            self.draws.push(live(id, Draw { source, material: look, visibility, user, models }));
        }
    }

    fn edit_draw(&mut self, scene: &mut Scene, random: &mut Random) {
        let (mesh, look) = (pick(&self.meshes, random), pick(&self.materials, random));
        let chosen = pick(&self.draws, random);
        let Slot { id, mut is_live, .. } = self.draws[chosen];
        let mut draw = self.draws[chosen].value.clone();
        let instance = random.below(draw.models.len());
        let result = match (random.below(11), id, &mut draw.source) {
            (0, ..) => {
                self.draws[chosen].is_live = false;
                scene.remove(id)
            }
            (1, ..) => {
                draw.visibility = visibility(random);
                scene.set_visibility(id, draw.visibility)
            }
            (2, ..) => {
                (draw.material, is_live) = (look, is_live && self.materials[look].is_live);
                scene.set_material(id, self.materials[look].id)
            }
            (3, ..) => {
                (draw.source, is_live) = (Source::Mesh(mesh), is_live && self.meshes[mesh].is_live);
                scene.set_mesh(id, self.meshes[mesh].id)
            }
            (4, ..) => {
                draw.user = random.bits() as u32;
                scene.set_user(id, draw.user)
            }
            (5..9, DrawId::Object(object), Source::Posed(_, morph, joint)) => {
                (*morph, *joint) = (random.between(0.0, 0.3), transform(random, 0.5));
                scene
                    .set_pose(object, Pose { joints: &[(*joint).into()], morph_weights: &[*morph] })
            }
            (kind, DrawId::Cluster(cluster), _)
                if self.gpu_clusters.contains(&cluster) || (kind > 8 && self.gpu.is_some()) =>
            {
                self.move_on_gpu(scene, (cluster, &mut draw.models), random)
            }
            (5, DrawId::Cluster(cluster), _) if !draw.models.is_empty() => {
                draw.models.remove(instance);
                scene.remove_instances(cluster, [instance])
            }
            (kind, DrawId::Cluster(cluster), _) if kind == 6 || draw.models.is_empty() => {
                let added = model(random);
                draw.models.push(self.to_world(added));
                scene.add_instances(cluster, &[added])
            }
            (kind, ..) => {
                let nudge =
                    DMat4::from_translation(random.vector(-0.1, 0.1).as_dvec3() - self.origin);
                let moved = if kind % 2 == 0 {
                    model(random)
                } else {
                    (nudge * draw.models[instance]).as_mat4()
                };
                draw.models[instance] = self.to_world(moved);
                match id {
                    DrawId::Object(object) => scene.set_transform(object, moved),
                    DrawId::Cluster(cluster) => scene.move_instances(cluster, instance, &[moved]),
                }
            }
        };
        when(is_live, result).inspect(|()| self.draws[chosen].value = draw);
    }

    fn edit_list(&mut self, scene: &mut Scene, random: &mut Random) {
        let (mesh, material) = (pick(&self.meshes, random), pick(&self.materials, random));
        let (models, user) = (vec![self.to_world(model(random))], random.bits() as u32);
        let fresh = Draw {
            source: Source::Mesh(mesh),
            material,
            visibility: Visibility::All,
            user,
            models,
        };
        let mut draws = self.synced.clone();
        draws.retain(|_| random.below(5) > 0);
        draws.insert(random.below(draws.len() + 1), fresh);
        let [a, b] = [(); 2].map(|()| random.below(draws.len()));
        draws.swap(a, b);
        let mut are_live = true;
        let listed = draws.iter().map(|draw| {
            let Source::Mesh(mesh) = draw.source else { unreachable!() };
            let (mesh, material) = (&self.meshes[mesh], &self.materials[draw.material]);
            are_live &= mesh.is_live && material.is_live;
            let model = (DMat4::from_translation(-self.origin) * draw.models[0]).as_mat4();
            DrawObject { user: draw.user, ..DrawObject::new(mesh.id, material.id, model) }
        });
        let result = scene.sync(&listed.collect::<Vec<_>>());
        when(are_live, result).inspect(|()| self.synced = draws);
    }

    pub fn edit(&mut self, scene: &mut Scene, random: &mut Random) -> Result<()> {
        match random.below(21) {
            0..6 => self.edit_assets(scene, random)?,
            6..9 => self.add_draw(scene, random),
            9..16 => self.edit_draw(scene, random),
            16 => self.edit_list(scene, random),
            17 => scene.set_viewer(random.vector(-9.0, 9.0))?,
            18 => {
                let [build_triangles, deform_triangles] =
                    [(); 2].map(|()| [0, 200, u64::MAX][random.below(3)]);
                scene.set_budget(Budget { build_triangles, deform_triangles });
            }
            19 => self.toggle_ballast(scene)?,
            _ => {
                self.origin = random.vector(-1.0, 1.0).as_dvec3();
                scene.set_origin(self.origin)?;
            }
        }
        Ok(())
    }

    /// Each with the index of its material, whose factors may yet change.
    pub fn solids(&self) -> Vec<(Solid, usize)> {
        let draws = self.draws.iter().filter(|slot| slot.is_live).map(|slot| &slot.value);
        let mut solids = Vec::new();
        for Draw { source, material, visibility, user, models } in
            draws.chain(&self.synced).cloned()
        {
            let shape = match source {
                Source::Mesh(mesh) => self.meshes[mesh].value.clone(),
                Source::Posed(mut shape, morph, joint) => {
                    shape
                        .positions
                        .iter_mut()
                        .zip(&shape.normals)
                        .for_each(|(at, normal)| *at += normal * morph);
                    shape.placed(joint)
                }
            };
            solids.extend(models.into_iter().map(|model| {
                let model = (DMat4::from_translation(-self.origin) * model).as_mat4();
                let look = self.materials[material].value;
                (Solid { shape: shape.clone(), model, material: look, visibility, user }, material)
            }));
        }
        solids
    }

    pub fn base_color(&self, material: usize) -> [f32; 4] {
        self.materials[material].value.base_color
    }

    pub fn clear(self, scene: &mut Scene) {
        scene.sync(&[]).unwrap();
        self.ballast.into_iter().for_each(|object| scene.remove(object).unwrap());
        self.draws.iter().for_each(|slot| _ = when(slot.is_live, scene.remove(slot.id)));
        self.meshes.iter().for_each(|slot| _ = when(slot.is_live, scene.remove_mesh(slot.id)));
        self.skins.iter().for_each(|slot| _ = when(slot.is_live, scene.remove_skin(slot.id)));
        self.materials
            .iter()
            .for_each(|slot| _ = when(slot.is_live, scene.remove_material(slot.id)));
    }
}
