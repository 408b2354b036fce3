//! Bevy's lights.

use std::f32::consts::{FRAC_PI_2, PI};

use bevy::{
    camera::visibility::RenderLayers,
    ecs::{
        entity::EntityHashMap, entity_disabling::Disabled, query::QueryData, system::SystemParam,
    },
    light::RectLight,
    prelude::*,
    render::Extract,
};
use wgpu_rt_reflections::{self as rt, Light, LightId};

use super::{Traced, Viewer, changes::Changes};
use crate::NotReflected;

/// Bevy squares the window that glTF fades a light with. glTF's comes nearest at this share of the range.
const RANGE_SHARE: f32 = 0.86;
/// A cone that gives out as much light as a flat emitter of the same head-on intensity.
const PANEL_CONE: [f32; 2] = [0.72, FRAC_PI_2];

pub(super) type Lights = EntityHashMap<LightId>;
type IsLight = Or<(With<DirectionalLight>, With<PointLight>, With<SpotLight>, With<RectLight>)>;

#[derive(QueryData)]
pub(super) struct Shining {
    entity: Entity,
    kind: AnyOf<(
        &'static DirectionalLight,
        &'static PointLight,
        &'static SpotLight,
        &'static RectLight,
    )>,
    transform: &'static GlobalTransform,
    visibility: &'static InheritedVisibility,
    layers: Option<&'static RenderLayers>,
}

impl ShiningItem<'_, '_> {
    /// The light, and whether it casts shadows.
    fn light(&self, viewer: &Viewer) -> Option<(Light, bool)> {
        let (position, direction) =
            (self.transform.translation().into(), self.transform.forward().to_array());
        let exposed = |color: Color, power: f32| {
            (color.to_linear().to_vec3() * power * viewer.exposure).into()
        };
        let spot = |intensity, range: f32, cone| Light::Spot {
            position,
            direction,
            intensity,
            range: RANGE_SHARE * range,
            cone,
        };
        let light = match self.kind {
            (Some(sun), ..) => (
                Light::Directional { direction, irradiance: exposed(sun.color, sun.illuminance) },
                sun.shadow_maps_enabled,
            ),
            (_, Some(bulb), ..) if bulb.range > 0.0 => {
                let intensity = exposed(bulb.color, bulb.intensity / (4.0 * PI));
                (
                    Light::Point { position, intensity, range: RANGE_SHARE * bulb.range },
                    bulb.shadow_maps_enabled,
                )
            }
            (.., Some(beam), _) if beam.range > 0.0 => {
                let intensity = exposed(beam.color, beam.intensity / (4.0 * PI));
                (
                    spot(intensity, beam.range, [beam.inner_angle, beam.outer_angle]),
                    beam.shadow_maps_enabled,
                )
            }
            (.., Some(panel)) if panel.range > 0.0 => {
                (spot(exposed(panel.color, panel.intensity / PI), panel.range, PANEL_CONE), false)
            }
            _ => return None,
        };
        (self.visibility.get() && viewer.sees(self.layers)).then_some(light)
    }
}

#[derive(SystemParam)]
pub(super) struct Edits<'w, 's> {
    suns: Changes<'w, 's, DirectionalLight, ()>,
    bulbs: Changes<'w, 's, PointLight, ()>,
    beams: Changes<'w, 's, SpotLight, ()>,
    panels: Changes<'w, 's, RectLight, ()>,
    layers: Changes<'w, 's, RenderLayers, IsLight>,
    opted_out: Changes<'w, 's, NotReflected, IsLight>,
    disabled: Changes<'w, 's, Disabled, IsLight>,
    moved: Query<
        'w,
        's,
        Entity,
        (IsLight, Or<(Changed<GlobalTransform>, Changed<InheritedVisibility>)>),
    >,
}

pub(super) fn extract(
    mut traced: ResMut<Traced>,
    mut edits: Extract<Edits>,
    shining: Extract<Query<Shining, Without<NotReflected>>>,
) {
    let mut edited: Vec<_> = edits.moved.iter().collect();
    edits.suns.list(&mut edited);
    edits.bulbs.list(&mut edited);
    edits.beams.list(&mut edited);
    edits.panels.list(&mut edited);
    edits.layers.list(&mut edited);
    edits.opted_out.list(&mut edited);
    edits.disabled.list(&mut edited);
    if traced.has_new(|viewer| &viewer.exposure) || traced.has_new(|viewer| &viewer.layers) {
        edited.extend(shining.iter().map(|found| found.entity));
    }
    for entity in edited {
        let light = shining.get(entity).ok().and_then(|found| found.light(&traced.viewer));
        let followed = traced.follow_light(entity, light);
        traced.log.ok(followed, "A light is left out of reflections");
    }
}

impl Traced {
    fn follow_light(&mut self, entity: Entity, light: Option<(Light, bool)>) -> rt::Result<()> {
        let Self { scene, lights, .. } = self;
        let Some((light, casts_shadows)) = light else {
            return lights.remove(&entity).map_or(Ok(()), |id| scene.remove_light(id));
        };
        match lights.get(&entity) {
            Some(&id) => scene.replace_light(id, light)?,
            None => _ = lights.insert(entity, scene.add_light(light)?),
        }
        scene.set_light_shadows(lights[&entity], casts_shadows)
    }
}
