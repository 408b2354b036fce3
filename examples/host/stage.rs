//! The host's own record of the world, which it keeps in step with the ray-traced scene.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use glam::{DVec3, Mat4, Vec3};
use wgpu_rt_reflections::{
    ClusterId, DrawId, DrawObject, InstancedCluster, Light, LightId, Material, MaterialId, MeshId,
    ObjectId, Scene, SceneDescriptor, SkinnedDrawObject,
};

use super::{device::Gpu, shape::Shape};

/// What the rasteriser draws.
#[derive(Clone, Debug)]
pub struct Drawn {
    pub source: Source,
    pub material: MaterialId,
    pub transforms: Vec<Mat4>,
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Mesh(MeshId),
    /// At the level of detail that the scene has chosen for it.
    Rigid(ObjectId, MeshId),
    Posed(ObjectId),
}

pub struct Stage {
    pub scene: Scene,
    pub draws: BTreeMap<DrawId, Drawn>,
    pub synced: Vec<Drawn>,
    pub materials: HashMap<MaterialId, Material>,
    /// The centre and radius of meshes that may be culled.
    pub bounds: HashMap<MeshId, (Vec3, f32)>,
    pub lights: BTreeMap<LightId, Light>,
    /// The distance at which the world has faded into the sky.
    pub fog_distance: f32,
    pub exposure: f32,
}

impl Stage {
    pub fn new(gpu: &Gpu, descriptor: SceneDescriptor) -> Result<Self> {
        Ok(Self {
            scene: Scene::new(&gpu.device, &gpu.queue, descriptor)?,
            draws: BTreeMap::new(),
            synced: Vec::new(),
            materials: HashMap::new(),
            bounds: HashMap::new(),
            lights: BTreeMap::new(),
            fog_distance: f32::INFINITY,
            exposure: 1.0,
        })
    }

    pub fn add_shape(&mut self, shape: &Shape) -> Result<MeshId> {
        let mesh = self.scene.add_mesh(shape.data())?;
        let low = shape.positions.iter().copied().fold(Vec3::MAX, Vec3::min);
        let high = shape.positions.iter().copied().fold(Vec3::MIN, Vec3::max);
        self.bounds.insert(mesh, (low.midpoint(high), low.distance(high) / 2.0));
        Ok(mesh)
    }

    pub fn remove_mesh(&mut self, mesh: MeshId) -> Result<()> {
        self.bounds.remove(&mesh);
        Ok(self.scene.remove_mesh(mesh)?)
    }

    pub fn add_material(&mut self, material: Material) -> Result<MaterialId> {
        let id = self.scene.add_material(material)?;
        self.materials.insert(id, material);
        Ok(id)
    }

    pub fn replace_material(&mut self, id: MaterialId, material: Material) -> Result<()> {
        self.materials.insert(id, material);
        Ok(self.scene.replace_material(id, material)?)
    }

    pub fn add_object(
        &mut self,
        mesh: MeshId,
        material: MaterialId,
        model: Mat4,
    ) -> Result<ObjectId> {
        let id = self.scene.add_object(DrawObject::new(mesh, material, model))?;
        self.draws.insert(
            id.into(),
            Drawn { source: Source::Rigid(id, mesh), material, transforms: vec![model] },
        );
        Ok(id)
    }

    pub fn add_skinned(&mut self, draw: SkinnedDrawObject) -> Result<ObjectId> {
        let id = self.scene.add_skinned(draw)?;
        self.draws.insert(
            id.into(),
            Drawn {
                source: Source::Posed(id),
                material: draw.material,
                transforms: vec![draw.model.0],
            },
        );
        Ok(id)
    }

    pub fn add_cluster(
        &mut self,
        mesh: MeshId,
        material: MaterialId,
        transforms: Vec<Mat4>,
    ) -> Result<ClusterId> {
        let id = self.scene.add_cluster(InstancedCluster::new(
            mesh,
            material,
            transforms.iter().copied(),
        ))?;
        self.draws.insert(id.into(), Drawn { source: Source::Mesh(mesh), material, transforms });
        Ok(id)
    }

    /// Moves an object, or every instance of a cluster.
    pub fn set_transforms(&mut self, draw: impl Into<DrawId>, transforms: Vec<Mat4>) -> Result<()> {
        let draw = draw.into();
        match draw {
            DrawId::Object(object) => self.scene.set_transform(object, transforms[0])?,
            DrawId::Cluster(cluster) => self.scene.move_instances(cluster, 0, &transforms)?,
        }
        self.draws.entry(draw).and_modify(|drawn| drawn.transforms = transforms);
        Ok(())
    }

    pub fn remove(&mut self, draw: DrawId) -> Result<()> {
        self.draws.remove(&draw);
        Ok(self.scene.remove(draw)?)
    }

    pub fn sync(&mut self, list: &[DrawObject]) -> Result<()> {
        let drawn = |draw: &DrawObject| Drawn {
            source: Source::Mesh(draw.mesh),
            material: draw.material,
            transforms: vec![draw.model.0],
        };
        self.synced = list.iter().map(drawn).collect();
        Ok(self.scene.sync(list)?)
    }

    pub fn add_light(&mut self, light: Light) -> Result<LightId> {
        let id = self.scene.add_light(light)?;
        self.lights.insert(id, light);
        Ok(id)
    }

    pub fn replace_light(&mut self, id: LightId, light: Light) -> Result<()> {
        self.lights.insert(id, light);
        Ok(self.scene.replace_light(id, light)?)
    }

    pub fn remove_light(&mut self, id: LightId) -> Result<()> {
        self.lights.remove(&id);
        Ok(self.scene.remove_light(id)?)
    }

    /// A point of the world, relative to the origin.
    pub fn relative(&self, position: DVec3) -> Vec3 {
        (position - DVec3::from(self.scene.origin())).as_vec3()
    }

    pub fn set_origin(&mut self, origin: DVec3) -> Result<()> {
        let shift = self.relative(origin);
        for model in self.draws.values_mut().flat_map(|drawn| &mut drawn.transforms) {
            model.w_axis -= shift.extend(0.0);
        }
        for light in self.lights.values_mut() {
            if let Light::Point { position, .. } | Light::Spot { position, .. } = light {
                *position = (Vec3::from(*position) - shift).into();
            }
        }
        Ok(self.scene.set_origin(origin)?)
    }
}
