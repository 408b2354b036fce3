//! An object in the scene for each entity with a mesh and a standard material.

use bevy::{
    camera::{
        primitives::Aabb,
        visibility::{RenderLayers, VisibilityRange},
    },
    ecs::{entity_disabling::Disabled, query::QueryData, system::SystemParam},
    light::NotShadowCaster,
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    prelude::*,
    render::Extract,
};
use wgpu_rt_reflections::{self as rt, DrawObject, Matrix, ObjectId, SkinId, SkinnedDrawObject};

use super::{Traced, Viewer, changes::Changes, materials, meshes};
use crate::NotReflected;

const LEFT_OUT: &str = "An entity is left out of reflections";

#[derive(Clone, Copy)]
pub(super) struct Draw {
    entity: Entity,
    pub object: ObjectId,
    pub skin: Option<SkinId>,
}

/// By the index of the entity, as a move must not pay for a hash.
#[derive(Default)]
pub(super) struct Draws(Vec<Option<Draw>>);

impl Draws {
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&Draw> {
        self.0.get(entity.index_u32() as usize)?.as_ref().filter(|draw| draw.entity == entity)
    }

    /// It may hold an earlier entity with that index.
    fn slot(&mut self, entity: Entity) -> &mut Option<Draw> {
        let index = entity.index_u32() as usize;
        self.0.resize(self.0.len().max(index + 1), None);
        &mut self.0[index]
    }
}

/// All that decides an entity's object.
#[derive(QueryData)]
pub(super) struct Drawn {
    entity: Entity,
    mesh: &'static Mesh3d,
    material: &'static MeshMaterial3d<StandardMaterial>,
    transform: &'static GlobalTransform,
    visibility: &'static InheritedVisibility,
    layers: Option<&'static RenderLayers>,
    range: Option<&'static VisibilityRange>,
    bounds: Option<&'static Aabb>,
    casts_no_shadow: Has<NotShadowCaster>,
    is_skinned: Has<SkinnedMesh>,
    is_morphed: Has<MeshMorphWeights>,
}

impl DrawnItem<'_, '_> {
    fn rays(&self, viewer: &Viewer) -> rt::Visibility {
        // Levels of detail fade into each other across their margins. Rays see one or the other.
        let is_in_range = self.range.is_none_or(|range| {
            let centre =
                self.bounds.filter(|_| range.use_aabb).map_or(Vec3A::ZERO, |bounds| bounds.center);
            let [start, end] = [&range.start_margin, &range.end_margin]
                .map(|margin| margin.start.midpoint(margin.end));
            (start..end)
                .contains(&self.transform.transform_point(centre.into()).distance(viewer.position))
        });
        match self.visibility.get() && is_in_range && viewer.sees(self.layers) {
            false => rt::Visibility::Hidden,
            true if self.casts_no_shadow => rt::Visibility::ReflectionsOnly,
            true => rt::Visibility::All,
        }
    }
}

#[derive(SystemParam)]
pub(super) struct Edits<'w, 's> {
    meshes: Changes<'w, 's, Mesh3d>,
    materials: Changes<'w, 's, MeshMaterial3d<StandardMaterial>>,
    visibility: Changes<'w, 's, InheritedVisibility>,
    layers: Changes<'w, 's, RenderLayers>,
    ranges: Changes<'w, 's, VisibilityRange>,
    shadows: Changes<'w, 's, NotShadowCaster>,
    skins: Changes<'w, 's, SkinnedMesh>,
    opted_out: Changes<'w, 's, NotReflected>,
    disabled: Changes<'w, 's, Disabled>,
}

impl Edits<'_, '_> {
    fn list(&mut self, entities: &mut Vec<Entity>) {
        self.meshes.list(entities);
        self.materials.list(entities);
        self.visibility.list(entities);
        self.layers.list(entities);
        self.ranges.list(entities);
        self.shadows.list(entities);
        self.skins.list(entities);
        self.opted_out.list(entities);
        self.disabled.list(entities);
    }
}

#[inline]
pub(super) fn matrix(transform: impl Into<Mat4>) -> Matrix {
    transform.into().to_cols_array().into()
}

pub(super) fn extract(
    mut traced: ResMut<Traced>,
    mut edits: Extract<Edits>,
    mut lost_morphs: Extract<RemovedComponents<MeshMorphWeights>>,
    drawn: Extract<Query<Drawn, Without<NotReflected>>>,
    sources: (meshes::Sources, Extract<materials::Sources>),
    posed: Extract<Query<(Entity, &Mesh3d), Or<(With<SkinnedMesh>, With<MeshMorphWeights>)>>>,
) {
    let traced = &mut *traced;
    let mut edited: Vec<_> = lost_morphs.read().collect();
    edits.list(&mut edited);
    if traced.materials.has_turned || traced.has_new(|viewer| &viewer.layers) {
        edited.extend(drawn.iter().map(|found| found.entity));
    }
    let lacks_its_skin = |&(entity, mesh): &(Entity, &Mesh3d)| {
        traced.draws.get(entity).map(|draw| draw.skin) != traced.meshes.skin(mesh.id())
    };
    edited.extend(posed.iter().filter(lacks_its_skin).map(|(entity, _)| entity));
    edited.sort_unstable();
    edited.dedup();
    for entity in edited {
        let followed = traced.follow(entity, drawn.get(entity).ok(), (&sources.0, &sources.1));
        traced.log.ok(followed, LEFT_OUT);
    }

    traced.materials.has_turned = false;
}

pub(super) fn extract_moves(
    mut traced: ResMut<Traced>,
    moves: Extract<Changes<GlobalTransform>>,
    drawn: Extract<Query<Drawn>>,
    ranged: Extract<Query<Entity, With<VisibilityRange>>>,
    ranged_moves: Extract<Changes<GlobalTransform, With<VisibilityRange>>>,
) {
    let has_viewer_moved = traced.has_new(|viewer| &viewer.position);
    let Traced { scene, log, draws, viewer, .. } = &mut *traced;
    moves.each(|entity, transform| {
        if let Some(draw) = draws.get(entity).filter(|draw| draw.skin.is_none())
            && log
                .ok(scene.set_transform(draw.object, matrix(transform.affine())), LEFT_OUT)
                .is_none()
        {
            _ = scene.set_transform(draw.object, FLAT);
        }
    });
    let mut check_range = |entity| {
        if let Some((draw, found)) = draws.get(entity).zip(drawn.get(entity).ok()) {
            log.ok(scene.set_visibility(draw.object, found.rays(viewer)), LEFT_OUT);
        }
    };
    if has_viewer_moved {
        ranged.iter().for_each(check_range);
    } else {
        ranged_moves.each(|entity, _| check_range(entity));
    }
}

/// It leaves an object with no volume, which no ray hits.
const FLAT: [f32; 16] = Mat4::from_diagonal(Vec4::W).to_cols_array();

impl Traced {
    /// Makes an entity's object match it.
    fn follow(
        &mut self,
        entity: Entity,
        found: Option<DrawnItem>,
        (meshes, materials): (&meshes::Sources, &materials::Sources),
    ) -> rt::Result<()> {
        let mesh = found
            .as_ref()
            .map(|found| {
                self.meshes.handle(found.mesh.id(), meshes, &mut self.scene, &mut self.log)
            })
            .transpose()?;
        // Until its mesh has loaded, there is no telling whether an entity is posed.
        let found = found.and_then(|found| {
            let skin = if found.is_skinned || found.is_morphed {
                self.meshes.skin(found.mesh.id())?
            } else {
                None
            };
            Some((found, skin))
        });
        let is_outdated = |draw: &mut Draw| match &found {
            Some((_, skin)) => (draw.entity, draw.skin) != (entity, *skin),
            None => draw.entity == entity,
        };
        if let Some(draw) = self.draws.slot(entity).take_if(is_outdated) {
            self.scene.remove(draw.object)?;
        }
        let Some(((found, skin), mesh)) = found.zip(mesh) else { return Ok(()) };

        let material = self.material(found.material.id(), materials)?;
        let user = self.materials.inside_out.contains(&found.material.id()).into();
        let Self { scene, draws, viewer, .. } = self;
        let visibility = found.rays(viewer);
        if let Some(&Draw { object, .. }) = draws.get(entity) {
            scene.set_material(object, material)?;
            scene.set_visibility(object, visibility)?;
            scene.set_user(object, user)?;
            return if skin.is_none() { scene.set_mesh(object, mesh) } else { Ok(()) };
        }
        let object = match skin {
            Some(skin) => scene.add_skinned(SkinnedDrawObject {
                visibility,
                user,
                ..SkinnedDrawObject::new(skin, material, FLAT)
            })?,
            None => scene.add_object(DrawObject {
                visibility,
                user,
                ..DrawObject::new(mesh, material, FLAT)
            })?,
        };
        *draws.slot(entity) = Some(Draw { entity, object, skin });
        scene.set_transform(object, matrix(found.transform.affine()))
    }
}
