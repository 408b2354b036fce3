//! One frame of upkeep: change set, planner, frame plan, back end, bindings.

use glam::{DVec3, Vec3};

use super::{
    Limits, Scene, Stats, bindings::Resources, draws::SceneView, emitters, geometry::MAX_JOINTS,
};
use crate::{Budget, Builds, Error, Result, gpu::Gpu};

/// What passes need to know of the scene's last frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SceneFrame {
    /// Tells this scene's frames from another's.
    pub id: u64,
    /// Counts calls of `prepare`.
    pub number: u64,
    /// The last frame that changed anything a ray can see.
    pub changed_in: u64,
    pub traced_origin: DVec3,
    /// The first viewer, relative to `traced_origin`.
    pub viewer: Vec3,
}

/// About a millisecond of building on a GPU.
fn suitable_triangles(gpu: &Gpu) -> u64 {
    match gpu.device_type {
        wgpu::DeviceType::DiscreteGpu => 131_072,
        wgpu::DeviceType::Cpu => 12_288,
        _ => 32_768,
    }
}

impl Scene {
    /// Brings the scene up to date, as far as its [`Budget`] allows. It never waits for the GPU.
    ///
    /// # Errors
    /// [`Error::BuildsHeld`]. After [`Error::Gpu`], or [`Error::Invalid`] for a buffer that the host
    /// has destroyed, the scene is of no more use. In a browser, this also returns the errors
    /// that WebGPU has since found in earlier calls, and they end the scene too.
    pub fn prepare(&mut self) -> Result<Builds> {
        self.prepare_within(self.budget())
    }

    /// As [`Scene::prepare`], with no budget: for loading screens and screenshots. Only the memory
    /// cap can leave work for later frames.
    pub fn prepare_complete(&mut self) -> Result<Builds> {
        self.prepare_within(Budget::UNLIMITED)
    }

    /// Changes how much each frame may build.
    pub fn set_budget(&mut self, budget: Budget) {
        self.settings.budget = budget;
    }

    /// How much each frame may build, with a figure in place of [`Budget::AUTO`].
    pub fn budget(&self) -> Budget {
        match self.settings.budget {
            budget @ Budget { build_triangles: Budget::AUTO, .. } => {
                Budget { build_triangles: suitable_triangles(&self.gpu), ..budget }
            }
            budget => budget,
        }
    }

    /// Whether the last `prepare` left nothing waiting, and nothing has been edited since.
    pub fn is_complete(&self) -> bool {
        self.planner.is_complete(&self.changes)
            && !self.assets.geometries.has_poses_to_write()
            && !self.is_shading_dirty()
            && (self.planner.is_frozen() || !self.draws.has_stale_levels(&self.changes.viewers))
    }

    /// Counts and sizes. Cheap enough for every frame.
    pub fn stats(&self) -> Stats {
        let table_bytes = self.accel.entries.table.buffer.size() + self.tables.buffer().size();
        let cache_bytes = self.cache().map_or(0, |cache| cache.buffer.size());
        let atlas_bytes = self.assets.textures.atlas_bytes();
        let pool_bytes = self.assets.geometries.pool_bytes();
        Stats {
            pool_bytes,
            table_bytes,
            cache_bytes,
            atlas_bytes,
            ..Stats::new(self.planner.status())
        }
    }

    /// The most that this scene can hold.
    pub fn limits(&self) -> Limits {
        let geometries = &self.assets.geometries;
        Limits {
            instances: self.planner.instance_limit(),
            mesh_triangles: geometries.capacity.mesh_triangles,
            triangles: geometries.capacity.triangles,
            pool_vertices: geometries.pool.vertices.table.limit,
            pool_indices: geometries.pool.indices.table.limit,
            textures: Some(self.assets.textures.limit),
            joints: MAX_JOINTS,
            image_side: self.gpu.device.limits().max_texture_dimension_2d,
        }
    }

    pub(crate) fn frame(&self) -> SceneFrame {
        let (number, traced_origin) = (self.planner.frame(), self.planner.traced_origin());
        SceneFrame {
            id: self.id,
            number,
            changed_in: self.changed_in,
            traced_origin,
            viewer: self.changes.viewers.0[0] + (self.changes.origin - traced_origin).as_vec3(),
        }
    }

    fn is_shading_dirty(&self) -> bool {
        self.assets.materials.is_dirty()
            || self.assets.textures.is_dirty
            || self.lighting.is_dirty(self.planner.traced_origin())
    }

    fn prepare_within(&mut self, budget: Budget) -> Result<Builds> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let result = self.run_frame(budget);
        self.failure = result.as_ref().err().filter(|&error| *error != Error::BuildsHeld).cloned();
        result
    }

    fn run_frame(&mut self, budget: Budget) -> Result<Builds> {
        self.gpu.late_error()?;
        self.accel.settle()?;
        if !self.planner.is_frozen() {
            self.editor().choose_levels();
        }
        let is_quiet = self.planner.is_quiet(&self.changes, self.draws.count())
            && !(self.assets.geometries.has_work() || self.is_shading_dirty());
        if self.planner.awaits_gpu(is_quiet) {
            self.accel.poll()?;
        }
        self.planner.begin_frame(self.accel.finished_frame());
        let has_plan_work = !is_quiet && self.gpu.clone().checked(|| self.update(budget))?;
        self.assets.textures.follow_hosts(&mut self.transfers);
        let builds = self.accel.finish(self.planner.frame(), has_plan_work, &mut self.transfers)?;
        self.transfers.end_frame();
        Ok(builds)
    }

    /// Returns whether the back end has work.
    fn update(&mut self, budget: Budget) -> Result<bool> {
        let Self { assets, draws, lighting, changes, planner, accel, transfers, tables, .. } = self;
        assets.geometries.upload(transfers)?;
        for moved in assets.geometries.close_holes(transfers)? {
            accel.entries.follow_indices(&moved, planner.status().rows, transfers)?;
        }
        assets.geometries.pose(transfers, |geometry| planner.traced_pose(geometry), changes)?;

        let tlas_before = planner.tlas();
        let (list, sizes) = (SceneView { draws, assets }, accel.sizes());
        let plan = planner.plan(changes, &list, sizes, budget.into())?;
        plan.acquired.iter().for_each(|&geometry| assets.geometries.retain(geometry));
        assets.geometries.trim(transfers)?;
        accel.record(&plan, &SceneView { draws, assets }, transfers)?;
        let follows_emitters = lighting.cache.is_some() && assets.materials.may_glow;
        let mut are_emitters_edited = false;
        if !plan.is_deferred {
            if follows_emitters && (plan.freezes || !planner.is_frozen()) {
                let (tree, scene) = (&mut lighting.emitters, SceneView { draws, assets });
                are_emitters_edited =
                    emitters::update(tree, tables.emitter_limit(), &scene, planner, &plan);
            }
            assets.materials.relit.clear();
        }
        // Only now, since a plan may refit geometry and release it too.
        plan.released.iter().for_each(|&geometry| assets.geometries.release(geometry));

        if plan.freezes {
            // The rows that stand name these for good.
            assets.materials.all.retain_all();
            assets.textures.all.retain_all();
        }
        let (has_work, is_visible) = (plan.has_work(), plan.is_visible(tlas_before));
        let has_new_tlas = plan.tlas.capacity != tlas_before.capacity;
        // Rows that were left as they are still need the materials and lights that they had.
        if plan.is_deferred {
            self.bindings.publish_geometry(assets.geometries.buffers());
        } else {
            changes.clear(draws.end());
            if is_visible || self.is_shading_dirty() {
                self.changed_in = self.planner.frame();
            }
            self.publish(has_new_tlas, are_emitters_edited)?;
        }
        Ok(has_work)
    }

    /// Brings the tables and the bind group up to date.
    fn publish(&mut self, has_new_tlas: bool, are_emitters_edited: bool) -> Result<()> {
        let Self { assets, lighting, tables, transfers, .. } = self;
        let origin = self.planner.traced_origin();
        let is_edited = are_emitters_edited || lighting.is_dirty(origin);
        lighting.refresh(origin, transfers)?;
        tables.write(&mut assets.materials, lighting, is_edited, transfers)?;
        let atlas = assets.textures.update_atlas(transfers)?;
        let resources = Resources {
            atlas,
            traced: self.accel.buffer(),
            entries: self.accel.entries.table.buffer.clone(),
            tables: tables.buffer().clone(),
            geometry: assets.geometries.buffers(),
            sky: lighting.sky.view.clone(),
            sky_table: lighting.sky.table.clone(),
            cache: lighting.cache.as_ref().map(|cache| cache.buffer.clone()),
            brdf_table: lighting.brdf_table.clone(),
        };
        self.bindings.publish(resources, &mut assets.textures, has_new_tlas);
        self.bindings.get(&self.bindings.whole, &self.accel).map(drop)
    }
}
