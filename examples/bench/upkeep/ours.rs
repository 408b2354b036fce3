//! The workload through this crate.

use anyhow::{Result, ensure};
use glam::{Vec3, vec3};
use wgpu_rt_reflections::{
    Budget, Builder, Cast, DrawObject, Material, MaterialId, MeshId, ObjectId, Ray, Scene,
    SceneDescriptor,
};

use super::{
    Peer,
    field::{Cell, Edit, Field, height, height_field},
};
use crate::{host::device::Gpu, measure::Rays};

pub struct Ours {
    gpu: Gpu,
    pub scene: Scene,
    pub material: MaterialId,
    pub meshes: Vec<MeshId>,
    objects: Vec<ObjectId>,
}

impl Ours {
    pub fn empty(gpu: &Gpu, builder: Builder) -> Result<Self> {
        Self::with(gpu, SceneDescriptor { builder, ..Default::default() })
    }

    pub fn with(gpu: &Gpu, descriptor: SceneDescriptor) -> Result<Self> {
        let descriptor = SceneDescriptor { budget: Budget::UNLIMITED, ..descriptor };
        let mut scene = Scene::new(&gpu.device, &gpu.queue, descriptor)?;
        let material = scene.add_material(Material::default())?;
        Ok(Self { gpu: gpu.clone(), scene, material, meshes: Vec::new(), objects: Vec::new() })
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
        let draws = field
            .cells
            .iter()
            .map(|cell| DrawObject::new(self.meshes[cell.mesh], self.material, cell.model()));
        Ok(draws.collect())
    }

    /// Applies the moves among `edits` in one call.
    pub fn move_in_bulk(&mut self, edits: &[Edit]) -> Result<()> {
        self.scene.set_transforms(edits.iter().filter_map(|edit| match *edit {
            Edit::Move { cell, model } => Some((self.objects[cell as usize], model)),
            Edit::Respawn { .. } => None,
        }))?;
        self.frame(&[])
    }

    pub fn sync(&mut self, list: &[DrawObject]) -> Result<()> {
        self.scene.sync(list)?;
        self.frame(&[])
    }
}

impl Peer for Ours {
    fn frame(&mut self, edits: &[Edit]) -> Result<()> {
        for edit in edits {
            match *edit {
                Edit::Move { cell, model } => {
                    self.scene.set_transform(self.objects[cell as usize], model)?
                }
                Edit::Respawn { cell, mesh, model, ref shape } => {
                    let (cell, mesh) = (cell as usize, usize::from(mesh));
                    self.scene.remove(self.objects[cell])?;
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

    /// Drops a very short ray through a vertex of every cell, since cells overlap.
    fn check(&self, field: &Field) -> Result<()> {
        let ray = |cell: &Cell| {
            let vertex = vec3(0.5001, height(field.seeds[cell.mesh], 0.5, 0.5), 0.5002);
            let above = cell.model().transform_point3(vertex) + Vec3::Y * 1e-3;
            Ray { far: 2e-3, ..Ray::new(above, Vec3::NEG_Y) }
        };
        let rays = Rays::new(&self.gpu, &field.cells.iter().map(ray).collect::<Vec<_>>());
        let missed = rays
            .hits(&self.gpu, &self.scene, Cast::Closest)?
            .iter()
            .position(|hit| hit.distance < 0.0);
        ensure!(missed.is_none(), "cell {missed:?} is not where it should be");
        Ok(())
    }
}
