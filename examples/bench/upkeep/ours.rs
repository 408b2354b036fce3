//! The workload through this crate.

use anyhow::{Result, ensure};
use glam::{Mat4, Vec3, vec3};
use wgpu_rt_reflections::{
    Budget, Builder, Cast, DrawObject, Material, MaterialId, MeshId, ObjectId, Ray, Scene,
    SceneDescriptor,
};

use super::{
    Peer,
    field::{Edit, Field, height, height_field, model},
};
use crate::{host::device::Gpu, measure::Rays};

pub struct Ours {
    gpu: Gpu,
    pub scene: Scene,
    pub material: MaterialId,
    meshes: Vec<MeshId>,
    objects: Vec<ObjectId>,
    /// The object of each coming edit, which a host has at hand beside its transform.
    edited: Vec<ObjectId>,
}

impl Ours {
    pub fn empty(gpu: &Gpu, builder: Builder) -> Result<Self> {
        Self::with(gpu, SceneDescriptor { builder, ..Default::default() })
    }

    pub fn with(gpu: &Gpu, descriptor: SceneDescriptor) -> Result<Self> {
        let descriptor = SceneDescriptor { budget: Budget::UNLIMITED, ..descriptor };
        let mut scene = Scene::new(&gpu.device, &gpu.queue, descriptor)?;
        let material = scene.add_material(Material::default())?;
        Ok(Self {
            gpu: gpu.clone(),
            scene,
            material,
            meshes: Vec::new(),
            objects: Vec::new(),
            edited: Vec::new(),
        })
    }

    pub fn new(gpu: &Gpu, builder: Builder, field: &Field) -> Result<Self> {
        let mut ours = Self::empty(gpu, builder)?;
        ours.objects = ours
            .draw_list(field)?
            .iter()
            .map(|&draw| ours.scene.add_object(draw))
            .collect::<Result<_, _>>()?;
        ours.objects.shrink_to_fit();
        ours.frame(&[])?;
        Ok(ours)
    }

    /// Adds the field's meshes.
    pub fn draw_list(&mut self, field: &Field) -> Result<Vec<DrawObject>> {
        self.meshes = field
            .seeds
            .iter()
            .map(|&seed| self.scene.add_mesh(height_field(seed).data()))
            .collect::<Result<_, _>>()?;
        let draws = field.cells.iter().map(|cell| {
            DrawObject::new(
                self.meshes[cell.mesh],
                self.material,
                Mat4::from_translation(cell.position),
            )
        });
        Ok(draws.collect())
    }

    pub fn sync(&mut self, list: &[DrawObject]) -> Result<()> {
        self.scene.sync(list)?;
        self.frame(&[])
    }
}

impl Peer for Ours {
    fn look_up(&mut self, edits: &[Edit]) {
        let object =
            |(Edit::Move { cell, .. } | Edit::Respawn { cell, .. }): &Edit| self.objects[*cell];
        self.edited = edits.iter().map(object).collect();
    }

    fn frame(&mut self, edits: &[Edit]) -> Result<()> {
        for (edit, &object) in edits.iter().zip(&self.edited) {
            match *edit {
                Edit::Move { position, .. } => self.scene.set_transform(object, model(position))?,
                Edit::Respawn { cell, mesh, position, ref shape } => {
                    let (mesh, model) = (usize::from(mesh), model(position));
                    self.scene.remove(object)?;
                    if let Some(shape) = shape {
                        self.scene.remove_mesh(self.meshes[mesh])?;
                        self.meshes[mesh] = self.scene.add_mesh(shape.data())?;
                    }
                    self.objects[cell] = self.scene.add_object(DrawObject::new(
                        self.meshes[mesh],
                        self.material,
                        model,
                    ))?;
                }
            }
        }
        self.scene.prepare()?.submit([]);
        Ok(())
    }

    /// Drops a ray on a vertex of every cell.
    fn check(&self, field: &Field) -> Result<()> {
        let rays: Vec<_> = field
            .cells
            .iter()
            .map(|cell| {
                Ray::new(cell.position.with_y(2.0) + vec3(0.5001, 0.0, 0.5002), Vec3::NEG_Y)
            })
            .collect();
        for (at, (hit, cell)) in Rays::new(&self.gpu, &rays)
            .hits(&self.gpu, &self.scene, Cast::Closest)?
            .iter()
            .zip(&field.cells)
            .enumerate()
        {
            let expected = 2.0 - cell.position.y - height(field.seeds[cell.mesh], 0.5, 0.5);
            ensure!(
                (hit.distance - expected).abs() < 1e-3,
                "cell {at} is at {}, not at {expected}",
                hit.distance
            );
        }
        Ok(())
    }
}
