//! One frame: shadows, opaque surfaces, reflections and indirect light, then the sky and what is translucent.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3, Vec4};
use wgpu::{BindingResource, TextureView};
use wgpu_rt_reflections::{
    Composite, F0, Hooks, Light, Normals, Reflections, Roughness, Settings, View, ViewInputs,
};

use super::{
    camera::{Camera, Lens},
    coat::Coat,
    device::{Gpu, begin_pass},
    raster::{DEPTH, HDR, Pass, Raster, Visible},
    stage::Stage,
};

const SHADOW_SIDE: u32 = 2048;
const MOST_LIGHTS: usize = 16;
const FOG_HOOK: &str = concat!(include_str!("frame.wgsl"), include_str!("fog_hook.wgsl"));

/// `Frame` in `frame.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Frame {
    clip_from_world: Mat4,
    world_from_clip: Mat4,
    shadow_from_world: Mat4,
    eye: Vec4,
    fog_density: f32,
    roughness_cutoff: f32,
    shadow_texel: f32,
    light_count: u32,
    lights: [[Vec4; 3]; MOST_LIGHTS],
    has_traced_light: [u32; 4],
}

fn pack_light(light: &Light) -> [Vec4; 3] {
    let (position, range, direction, intensity, [inner, outer]) = match *light {
        Light::Directional { direction, irradiance } => {
            ([0.0; 3], 0.0, direction, irradiance, [0.0; 2])
        }
        Light::Point { position, intensity, range } => {
            (position, range, [0.0; 3], intensity, [-0.5, -1.0])
        }
        Light::Spot { position, direction, intensity, range, cone } => {
            (position, range, direction, intensity, cone.map(f32::cos))
        }
    };
    let scale = 1.0 / (inner - outer).max(1e-3);
    let direction = Vec3::from(direction).normalize_or_zero();
    [
        Vec3::from(position).extend(range.min(1e9)),
        direction.extend(scale),
        Vec3::from(intensity).extend(-outer * scale),
    ]
}

impl Frame {
    /// Takes the suns, and then the nearest lights.
    fn new(stage: &Stage, camera: &Camera, size: [u32; 2], traced: Option<Settings>) -> Self {
        let position = camera.position();
        let mut lights: Vec<_> = stage.lights.values().map(pack_light).collect();
        let rank = |[at, _, intensity]: &[Vec4; 3]| {
            if at.w == 0.0 { -intensity.y } else { at.truncate().distance(position) }
        };
        lights.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        let sunlight = lights
            .first()
            .filter(|[at, ..]| at.w == 0.0)
            .map(|[_, direction, _]| direction.truncate());
        let clip_from_world = camera.clip_from_view(size) * camera.view_from_world;
        Self {
            clip_from_world,
            world_from_clip: clip_from_world.as_dmat4().inverse().as_mat4(),
            shadow_from_world: camera.shadow_from_world(sunlight.unwrap_or(Vec3::NEG_Y)),
            eye: match camera.lens {
                Lens::Perspective { .. } => position.extend(1.0),
                Lens::Orthographic { .. } => camera.view_from_world.inverse().z_axis,
            },
            fog_density: stage.fog_distance.recip(),
            roughness_cutoff: traced.map_or(0.0, |settings| settings.roughness_cutoff),
            has_traced_light: [traced.is_some_and(|settings| settings.diffuse).into(); 4],
            shadow_texel: sunlight.map_or(0.0, |_| 2.0 * camera.focus.1 / SHADOW_SIDE as f32),
            light_count: lights.len().min(MOST_LIGHTS) as u32,
            lights: std::array::from_fn(|at| lights.get(at).copied().unwrap_or_default()),
        }
    }
}

pub struct Targets {
    pub radiance: TextureView,
    normal_roughness: TextureView,
    f0: TextureView,
    ambient_albedo: TextureView,
    pub depth: TextureView,
}

impl Targets {
    fn new(gpu: &Gpu, size: [u32; 2]) -> Self {
        let [radiance, normal_roughness, f0, ambient_albedo, depth] =
            [HDR, HDR, HDR, HDR, DEPTH].map(|format| gpu.target(size, format, 1));
        Self { radiance, normal_roughness, f0, ambient_albedo, depth }
    }

    pub fn size(&self) -> [u32; 2] {
        [self.depth.texture().width(), self.depth.texture().height()]
    }

    /// What the reflection passes need to know of this renderer.
    pub fn inputs(&self, camera: &Camera) -> ViewInputs<'_> {
        ViewInputs {
            background_depth: 0.0,
            normals: Some(Normals::world(&self.normal_roughness)),
            roughness: Roughness::Channel(&self.normal_roughness, 3),
            f0: F0::Rgb(&self.f0),
            camera_cut: camera.has_cut,
            ..ViewInputs::new(
                &self.depth,
                camera.view_from_world,
                camera.clip_from_view(self.size()),
            )
        }
    }
}

pub struct Renderer {
    gpu: Gpu,
    raster: Raster,
    pub targets: Targets,
    shadow_map: TextureView,
    shadow_sampler: wgpu::Sampler,
    frame: wgpu::Buffer,
    pub frame_group: wgpu::BindGroup,
    pub reflections: Reflections,
    composite: Composite,
    pub view: View,
    /// Made when a clear coat is first seen.
    coat: Option<Coat>,
    pub reflects: bool,
}

impl Renderer {
    pub fn new(gpu: &Gpu, stage: &Stage, size: [u32; 2], settings: Settings) -> Result<Self> {
        let raster = Raster::new(gpu, &stage.scene);
        let [.., frame_layout] = &raster.layouts;
        let fog = stage.fog_distance.is_finite().then_some("fog_along");
        let hooks = Hooks { wgsl: FOG_HOOK, layout: Some(frame_layout), fog, ..Default::default() };
        let reflections = Reflections::with_hooks(&stage.scene, &hooks)?;
        let shadow_map = gpu.target([SHADOW_SIDE; 2], DEPTH, 1);
        let shadow_sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            compare: Some(wgpu::CompareFunction::GreaterEqual),
            ..Default::default()
        });
        let frame = gpu
            .buffer(&[Frame::zeroed()], wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
        Ok(Self {
            gpu: gpu.clone(),
            targets: Targets::new(gpu, size),
            shadow_sampler,
            shadow_map,
            frame_group: gpu.group(frame_layout, [frame.as_entire_binding()]),
            frame,
            composite: Composite::new(&reflections, HDR, 1, Some(DEPTH))?,
            reflections,
            view: View::new(settings),
            coat: None,
            reflects: true,
            raster,
        })
    }

    pub fn resize(&mut self, size: [u32; 2]) {
        self.targets = Targets::new(&self.gpu, size);
        self.coat = None;
    }

    /// Draws the stage, whose scene has been prepared, into `targets.radiance`.
    pub fn draw(&mut self, stage: &Stage, camera: &Camera) -> Result<wgpu::CommandBuffer> {
        let Self { gpu, raster, targets, .. } = self;
        let frame =
            Frame::new(stage, camera, targets.size(), self.reflects.then_some(self.view.settings));
        gpu.queue.write_buffer(&self.frame, 0, bytemuck::bytes_of(&frame));
        let mut encoder = gpu.encoder();
        let scene_group = stage.scene.bind_group(&encoder)?;
        let (white, light_layout) = (raster.white.clone(), raster.layouts[2].clone());
        let bind = |pass: &mut wgpu::RenderPass, traced_light: Option<[&TextureView; 2]>| {
            let shadows = [
                BindingResource::TextureView(&self.shadow_map),
                BindingResource::Sampler(&self.shadow_sampler),
            ];
            let traced_light =
                traced_light.unwrap_or([&white; 2]).map(BindingResource::TextureView);
            pass.set_bind_group(0, scene_group, &[]);
            pass.set_bind_group(
                2,
                &gpu.group(&light_layout, shadows.into_iter().chain(traced_light)),
                &[],
            );
            pass.set_bind_group(3, &self.frame_group, &[]);
        };

        if frame.shadow_texel > 0.0 {
            let casters = Visible::new(gpu, stage, frame.shadow_from_world)?;
            let mut pass = begin_pass(&mut encoder, &[], Some(&self.shadow_map), Some(0.0));
            pass.set_bind_group(3, &self.frame_group, &[]);
            for batch in casters.batches.iter().filter(|batch| !batch.is_translucent) {
                raster.draw(&mut pass, Pass::Shadow, stage, &casters, batch)?;
            }
        }

        let visible = Visible::new(gpu, stage, frame.clip_from_world)?;
        let colors =
            [&targets.radiance, &targets.normal_roughness, &targets.f0, &targets.ambient_albedo];
        let mut pass = begin_pass(&mut encoder, &colors, Some(&targets.depth), Some(0.0));
        bind(&mut pass, None);
        for batch in visible.batches.iter().filter(|batch| !batch.is_translucent) {
            raster.draw(&mut pass, Pass::Opaque, stage, &visible, batch)?;
        }
        drop(pass);

        let inputs =
            ViewInputs { hook_bindings: Some(&self.frame_group), ..targets.inputs(camera) };
        let mut layers = Vec::new();
        layers.extend(self.reflects.then_some((&mut self.view, inputs)));
        let coated =
            || visible.batches.iter().filter(|batch| batch.is_coated && !batch.is_translucent);
        if let Some((base, _)) = layers.first().filter(|_| coated().next().is_some()) {
            let coat = self.coat.get_or_insert_with(|| Coat::new(gpu, targets.size()));
            coat.follow(base.settings);
            coat.surfaces.draw(&mut encoder, raster, &targets.depth, |raster, pass| {
                bind(pass, None);
                coated().try_for_each(|batch| raster.draw(pass, Pass::Coat, stage, &visible, batch))
            })?;
            layers.push((&mut coat.view, coat.surfaces.inputs(&inputs)));
        }
        for (view, inputs) in &mut layers {
            self.reflections.render(&mut encoder, &stage.scene, view, inputs)?;
        }
        let mut pass = begin_pass(&mut encoder, &[&targets.radiance], Some(&targets.depth), None);
        for (view, inputs) in &layers {
            self.composite.draw(&mut pass, view, inputs)?;
        }
        let irradiance = self.view.diffuse().filter(|_| self.reflects);
        bind(&mut pass, irradiance.map(|irradiance| [irradiance, &targets.ambient_albedo]));
        if irradiance.is_some() {
            raster.draw_full_screen(&mut pass, Pass::Ambient);
        }
        raster.draw_full_screen(&mut pass, Pass::Sky);
        for batch in visible.batches.iter().rev().filter(|batch| batch.is_translucent) {
            raster.draw(&mut pass, Pass::Tint, stage, &visible, batch)?;
            raster.draw(&mut pass, Pass::Glow, stage, &visible, batch)?;
        }
        drop(pass);
        Ok(encoder.finish())
    }
}
