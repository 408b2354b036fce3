//! A camera's ambient light, sky, fog and exposure, for the hooks.

use bevy::{
    camera::Exposure,
    ecs::{query::QueryData, system::SystemParam},
    light::{GeneratedEnvironmentMapLight, GlobalAmbientLight, Skybox},
    prelude::*,
    render::render_resource::ShaderType,
};

use super::sky::Sky;

#[derive(QueryData)]
pub(super) struct Source {
    pub camera: &'static Camera,
    exposure: Option<&'static Exposure>,
    ambient: Option<&'static AmbientLight>,
    environment: Option<&'static EnvironmentMapLight>,
    generated: Option<&'static GeneratedEnvironmentMapLight>,
    skybox: Option<&'static Skybox>,
    fog: Option<&'static DistanceFog>,
}

#[derive(SystemParam)]
pub(super) struct Surroundings<'w, 's> {
    ambient: Option<Res<'w, GlobalAmbientLight>>,
    clear_color: Option<Res<'w, ClearColor>>,
    suns: Query<
        'w,
        's,
        (&'static DirectionalLight, &'static GlobalTransform, &'static InheritedVisibility),
    >,
}

/// `Look` in `hooks.wgsl`, which explains the fields.
#[derive(Clone, Default, ShaderType)]
pub(super) struct Uniform {
    cube_from_world: Mat3,
    ambient: Vec3,
    pub sky_intensity: f32,
    backdrop: Vec3,
    pub light_intensity: f32,
    emission_scale: f32,
    fog: Fog,
}

/// `Fog` there.
#[derive(Clone, Default, ShaderType)]
struct Fog {
    color: Vec3,
    opacity: f32,
    extinction: Vec3,
    start: f32,
    inscattering: Vec3,
    falloff: u32,
    glow: Vec3,
    glow_exponent: f32,
    to_sun: Vec3,
}

#[derive(Default)]
pub(super) struct Look {
    pub uniform: Uniform,
    /// The camera's exposure over the scene's.
    pub pre_exposure: f32,
    /// What rays that hit nothing see, and what lights diffuse hits.
    pub cubes: [Option<AssetId<Image>>; 2],
    /// The first of those, before any filtering.
    pub source_sky: Option<Sky>,
}

impl Look {
    /// Light in the scene has been multiplied by `scene_exposure`.
    pub fn new(source: &SourceItem, surroundings: &Surroundings, scene_exposure: f32) -> Self {
        let pre_exposure = source.exposure.copied().unwrap_or_default().exposure() / scene_exposure;
        let sky = |image: &Handle<Image>, rotation, intensity: f32| Sky {
            image: image.id(),
            rotation,
            intensity: intensity * scene_exposure,
        };
        let lighting =
            source.environment.map(|map| sky(&map.specular_map, map.rotation, map.intensity));
        let skybox = source.skybox.and_then(|skybox| {
            Some(sky(skybox.image.as_ref()?, skybox.rotation, skybox.brightness))
        });
        let seen = lighting.clone().or(skybox);
        let unfiltered =
            source.generated.map(|map| sky(&map.environment_map, map.rotation, map.intensity));

        let global = surroundings.ambient.as_ref().map(|light| (light.color, light.brightness));
        let (color, brightness) = source
            .ambient
            .map(|light| (light.color, light.brightness))
            .or(global)
            .unwrap_or_default();
        let ambient = color.to_linear().to_vec3() * brightness * scene_exposure;
        let clear_color = match source.camera.clear_color {
            ClearColorConfig::Default => surroundings.clear_color.as_ref().map(|clear| clear.0),
            ClearColorConfig::Custom(color) => Some(color),
            ClearColorConfig::None => None,
        };
        let backdrop = match (&lighting, &seen, clear_color) {
            (None, Some(_), _) => Vec3::ZERO,
            (None, None, Some(color)) => color.to_linear().to_vec3() / pre_exposure,
            _ => ambient,
        };
        let fog = source.fog.map(|fog| Fog::new(fog, surroundings, pre_exposure, scene_exposure));
        Self {
            uniform: Uniform {
                cube_from_world: seen
                    .as_ref()
                    .map_or(Mat3::IDENTITY, |sky| sky.world_from_cube().transpose()),
                ambient,
                backdrop,
                sky_intensity: seen.as_ref().map_or(0.0, |sky| sky.intensity),
                light_intensity: lighting.map_or(0.0, |sky| sky.intensity),
                emission_scale: pre_exposure.recip(),
                fog: fog.unwrap_or_default(),
            },
            pre_exposure,
            cubes: [
                seen.as_ref().map(|sky| sky.image),
                source.environment.map(|map| map.diffuse_map.id()),
            ],
            source_sky: unfiltered.or(seen),
        }
    }
}

impl Fog {
    fn new(
        fog: &DistanceFog,
        surroundings: &Surroundings,
        pre_exposure: f32,
        scene_exposure: f32,
    ) -> Self {
        const LINEAR: u32 = 0;
        const EXPONENTIAL: u32 = 1;
        const SQUARED: u32 = 2;
        let both = |density| [Vec3::splat(density); 2];
        let (falloff, start, [extinction, inscattering]) = match fog.falloff {
            FogFalloff::Linear { start, end } => {
                (LINEAR, start, both((end - start).max(1e-6).recip()))
            }
            FogFalloff::Exponential { density } => (EXPONENTIAL, 0.0, both(density)),
            FogFalloff::ExponentialSquared { density } => (SQUARED, 0.0, both(density)),
            FogFalloff::Atmospheric { extinction, inscattering } => {
                (EXPONENTIAL, 0.0, [extinction, inscattering])
            }
        };
        let suns = surroundings.suns.iter().filter(|(.., visibility)| visibility.get());
        let sun = suns.max_by(|a, b| a.0.illuminance.total_cmp(&b.0.illuminance));
        let sunlight =
            sun.map_or(Vec3::ZERO, |(sun, ..)| sun.color.to_linear().to_vec3() * sun.illuminance);
        let (color, glow) = (fog.color.to_linear(), fog.directional_light_color.to_linear());
        Self {
            color: color.to_vec3() / pre_exposure,
            opacity: color.alpha,
            extinction,
            start,
            inscattering,
            falloff,
            glow: glow.to_vec3() * glow.alpha * sunlight * scene_exposure,
            glow_exponent: fog.directional_light_exponent,
            to_sun: sun.map_or(Vec3::Y, |(_, transform, _)| transform.back().into()),
        }
    }
}
