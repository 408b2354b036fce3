//! Mesh assets. One is read when an entity first names it, or at once if the main world gives it up.

use bevy::{
    asset::RenderAssetUsages,
    ecs::system::SystemParam,
    platform::collections::{HashMap, hash_map},
    prelude::*,
    render::{Extract, mesh::RenderMesh, render_asset::ExtractedAssets},
};
use wgpu_rt_reflections::{self as rt, MeshData, MeshId, Scene, SkinId};

use super::{
    Traced,
    vertices::{PoseShape, Vertices},
};
use crate::log::Log;

struct Entry {
    handle: MeshId,
    has_loaded: bool,
    skin: Option<(SkinId, PoseShape)>,
}

#[derive(SystemParam)]
pub(super) struct Sources<'w, 's> {
    assets: Extract<'w, 's, Res<'static, Assets<Mesh>>>,
    extracted: Res<'w, ExtractedAssets<RenderMesh>>,
}

#[derive(Default)]
pub(super) struct Meshes(HashMap<AssetId<Mesh>, Entry>);

impl Meshes {
    fn entry(&mut self, id: AssetId<Mesh>, scene: &mut Scene) -> rt::Result<&mut Entry> {
        Ok(match self.0.entry(id) {
            hash_map::Entry::Occupied(entry) => entry.into_mut(),
            hash_map::Entry::Vacant(entry) => entry.insert(Entry {
                handle: scene.add_mesh(MeshData::default())?,
                has_loaded: false,
                skin: None,
            }),
        })
    }

    /// Starts to follow a mesh that an entity names.
    pub fn handle(
        &mut self,
        id: AssetId<Mesh>,
        sources: &Sources,
        scene: &mut Scene,
        log: &mut Log,
    ) -> rt::Result<MeshId> {
        if let Some(entry) = self.0.get(&id) {
            return Ok(entry.handle);
        }
        let is_on_its_way = sources.extracted.added.contains(&id);
        if let Some(mesh) =
            sources.assets.get(id).filter(|mesh| stays_in_main_world(mesh) && !is_on_its_way)
        {
            self.load_or_warn(id, mesh, scene, log);
        }
        Ok(self.entry(id, scene)?.handle)
    }

    fn load_or_warn(&mut self, id: AssetId<Mesh>, mesh: &Mesh, scene: &mut Scene, log: &mut Log) {
        log.ok(
            self.load(id, mesh, scene),
            format_args!("The mesh {id} is left out of reflections"),
        );
    }

    /// `None` until the mesh has loaded.
    pub fn skin(&self, id: AssetId<Mesh>) -> Option<Option<SkinId>> {
        self.0
            .get(&id)
            .filter(|entry| entry.has_loaded)
            .map(|entry| entry.skin.map(|(skin, _)| skin))
    }

    pub fn pose_shape(&self, id: AssetId<Mesh>) -> Option<PoseShape> {
        Some(self.0.get(&id)?.skin?.1)
    }

    fn load(&mut self, id: AssetId<Mesh>, mesh: &Mesh, scene: &mut Scene) -> rt::Result<()> {
        let entry = self.entry(id, scene)?;
        entry.has_loaded = true;
        entry.skin.take().map_or(Ok(()), |(skin, _)| scene.remove_skin(skin))?;
        let vertices = Vertices::new(mesh);
        let replaced = vertices.give_to(entry.handle, scene);
        replaced.inspect_err(|_| _ = scene.replace_mesh(entry.handle, MeshData::default()))?;
        entry.skin = vertices.add_skin(entry.handle, scene)?;
        Ok(())
    }

    fn remove(&mut self, id: AssetId<Mesh>, scene: &mut Scene) -> rt::Result<()> {
        let Some(Entry { handle, skin, .. }) = self.0.remove(&id) else { return Ok(()) };
        scene.remove_mesh(handle).and(skin.map_or(Ok(()), |(skin, _)| scene.remove_skin(skin)))
    }
}

pub(super) fn load(mut traced: ResMut<Traced>, extracted: Res<ExtractedAssets<RenderMesh>>) {
    let Traced { scene, log, meshes, .. } = &mut *traced;
    for &id in &extracted.removed {
        log.ok(meshes.remove(id, scene), "A mesh stays in reflections");
    }
    for (id, mesh) in &extracted.extracted {
        if meshes.0.contains_key(id) || !stays_in_main_world(mesh) {
            meshes.load_or_warn(*id, mesh, scene, log);
        }
    }
}

fn stays_in_main_world(mesh: &Mesh) -> bool {
    mesh.asset_usage.contains(RenderAssetUsages::MAIN_WORLD)
}
