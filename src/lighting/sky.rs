//! The sky as shaders read it: a panorama with levels, its irradiance, and a table of its bright
//! parts. The kernels in `shaders/sky` derive all of those from the first level.

use encase::{ShaderSize, ShaderType};
use glam::{Mat3, Vec3, Vec4};
use half::{f16, slice::HalfFloatSliceExt};
use wgpu::{BindingResource, Buffer, BufferUsages, TextureFormat, TextureUsages, TextureView};

use super::environment::{self, Environment, SkyTexture};
use crate::{
    Result,
    gpu::{
        Command, Gpu, Grid, Named, Pipeline, SharedGroups, Source, Transfers, image::check_image,
        kernel, texture_descriptor, uniform_bytes,
    },
};

const FORMAT: TextureFormat = TextureFormat::Rgba16Float;
/// The brightest texel is stored as at most this, which half floats hold.
const STORED_PEAK: u32 = 32768;
/// The grids that the harmonics, and the table of bright parts, are made on.
const HARMONICS_SIZE: [u32; 2] = [128, 64];
const TABLE_SIZE: [u32; 2] = [512, 256];
const MAX_FACE_SIDE: u32 = 1024;
/// A panorama is converted in strips of about this many texels, which share one small buffer.
const STRIP_TEXELS: u32 = 1 << 16;
/// Of a workgroup that covers an image.
const GROUP_SIDE: u32 = 8;

/// `RtSkySummary` in WGSL, which explains the fields.
#[derive(Clone, Copy, Debug, Default, ShaderType)]
pub(crate) struct Summary {
    irradiance: [Vec4; 9],
    scale: f32,
    is_bright: u32,
}

/// `RtSkyJob` in WGSL, which explains the fields.
#[derive(Clone, Copy, Debug, Default, ShaderType)]
pub(crate) struct SkyJob {
    sky_from_world: Mat3,
    intensity: f32,
    is_cube: u32,
    taps: u32,
}

pub(crate) const SUMMARY_BYTES: u64 = Summary::SHADER_SIZE.get();
/// Of `RtSkyWork`: the summary, a peak, and a sum for each row and each texel of the table.
pub(crate) const WORK_BYTES: u64 =
    SUMMARY_BYTES + 16 + 4 * ((TABLE_SIZE[0] + 1) * TABLE_SIZE[1]) as u64;

pub(crate) fn source() -> Source {
    let constants = [
        ("RT_SKY_GROUP_SIDE", GROUP_SIDE),
        ("RT_STORED_PEAK", STORED_PEAK),
        ("RT_HARMONICS_WIDTH", HARMONICS_SIZE[0]),
        ("RT_HARMONICS_HEIGHT", HARMONICS_SIZE[1]),
        ("RT_TABLE_WIDTH", TABLE_SIZE[0]),
        ("RT_TABLE_HEIGHT", TABLE_SIZE[1]),
    ];
    kernel::base_linker().constants("generated/sky", &constants).link("sky/kernels")
}

#[derive(Debug)]
pub(crate) struct Sky {
    gpu: Gpu,
    kernels: [Pipeline; 7],
    sampler: wgpu::Sampler,
    /// For whichever kind of source is absent: a panorama and a cube map.
    stubs: [TextureView; 2],
    /// Whether its bright parts get a table to be sampled from.
    is_sampled: bool,
    pub view: TextureView,
    /// `rt_sky_table` in WGSL.
    pub table: TextureView,
    /// It begins with the [`Summary`].
    pub work: Buffer,
    /// What the next frame runs to bring those three up to date, once `work` begins with these bytes.
    pending: Option<(Vec<u8>, Vec<Command>)>,
}

fn level(view: &TextureView, base_mip_level: u32) -> TextureView {
    let mip_level_count = Some(1);
    view.texture().create_view(&wgpu::TextureViewDescriptor {
        base_mip_level,
        mip_level_count,
        ..Default::default()
    })
}

fn size(view: &TextureView, level: u32) -> [u32; 2] {
    [view.texture().width(), view.texture().height()].map(|side| (side >> level).max(1))
}

fn cover(size: [u32; 2]) -> [u32; 2] {
    size.map(|side| side.div_ceil(GROUP_SIDE))
}

impl Sky {
    /// A black one. Call it within [`Gpu::checked`].
    pub(super) fn new(gpu: &Gpu, is_sampled: bool) -> Result<Self> {
        let entry_points = [
            "rt_find_peak",
            "rt_copy_sky",
            "rt_halve_sky",
            "rt_project_sky",
            "rt_weigh_sky",
            "rt_sum_weights",
            "rt_fill_table",
        ];
        let stub = |depth_or_array_layers, dimension| {
            let mut descriptor =
                texture_descriptor("rt absent sky", [1, 1], FORMAT, TextureUsages::empty());
            descriptor.size.depth_or_array_layers = depth_or_array_layers;
            let view = wgpu::TextureViewDescriptor { dimension, ..Default::default() };
            gpu.device.create_texture(&descriptor).create_view(&view)
        };
        let stubs = [stub(1, None), stub(6, Some(wgpu::TextureViewDimension::Cube))];
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        Ok(Self {
            gpu: gpu.clone(),
            kernels: kernel::compile(gpu, &source(), entry_points)?,
            sampler: gpu.linear_sampler("rt sky", wgpu::AddressMode::Repeat),
            is_sampled,
            view: stubs[0].clone(),
            table: stubs[0].clone(),
            work: gpu.buffer("rt sky work", WORK_BYTES, usage),
            stubs,
            pending: None,
        })
    }

    pub(super) fn set(&mut self, environment: Environment) -> Result<()> {
        let mut summary = Summary::default();
        let (view, table, commands) = self.gpu.checked(|| {
            let (view, mut commands) = match environment {
                Environment::Uniform(radiance) => {
                    summary.irradiance[0] = Vec3::from(radiance).max(Vec3::ZERO).extend(0.0);
                    let view = self.upload([1, 1], &[radiance], &mut summary)?;
                    return Ok((view, self.stubs[0].clone(), Vec::new()));
                }
                Environment::Equirectangular { size, pixels } => {
                    (self.upload(size, pixels, &mut summary)?, Vec::new())
                }
                Environment::Panorama(source) => self.copy(source, false)?,
                Environment::CubeMap(source) => self.copy(source, true)?,
            };
            let table = self.derive(&view, &mut commands);
            Ok((view, table, commands))
        })?;
        // The peak, which follows the summary, starts at 0.
        let bytes = [uniform_bytes(&summary), vec![0; 4]].concat();
        (self.view, self.table, self.pending) = (view, table, Some((bytes, commands)));
        Ok(())
    }

    pub(super) fn refresh(&mut self, transfers: &mut Transfers) -> Result<()> {
        let Some((bytes, commands)) = self.pending.take() else { return Ok(()) };
        transfers.write(&self.work, 0, &[&bytes])?;
        commands.into_iter().for_each(|command| transfers.push(command));
        Ok(())
    }

    fn create(&self, size: [u32; 2]) -> TextureView {
        let usage = TextureUsages::STORAGE_BINDING | TextureUsages::COPY_DST;
        let mut descriptor = texture_descriptor("rt sky", size, FORMAT, usage);
        descriptor.mip_level_count = descriptor.size.max_mips(descriptor.dimension);
        self.gpu.device.create_texture(&descriptor).create_view(&Default::default())
    }

    /// A new sky with `pixels` as its first level. Sets the summary's scale.
    fn upload(
        &self,
        size: [u32; 2],
        pixels: &[[f32; 3]],
        summary: &mut Summary,
    ) -> Result<TextureView> {
        check_image(&self.gpu, size, pixels.len())?;
        let peak = environment::peak(pixels)?.max(1e-20);
        summary.scale = peak.log2().ceil().exp2() / STORED_PEAK as f32;
        let gain = summary.scale.recip();
        let stored = |&[r, g, b]: &[f32; 3]| Vec4::new(r, g, b, 0.0).max(Vec4::ZERO) * gain;
        let (view, rows) = (self.create(size), STRIP_TEXELS.div_ceil(size[0]));
        let (mut floats, mut halves) = (Vec::new(), Vec::new());
        for (strip, pixels) in (0..).zip(pixels.chunks((rows * size[0]) as usize)) {
            floats.clear();
            floats.extend(pixels.iter().map(stored));
            halves.resize(4 * pixels.len(), f16::ZERO);
            halves.convert_from_f32_slice(bytemuck::cast_slice(&floats));
            self.gpu.write_rows(view.texture(), 0, strip * rows, bytemuck::cast_slice(&halves));
        }
        Ok(view)
    }

    /// A sky, and the commands that fill its first level from the host's texture.
    fn copy(&self, source: SkyTexture, is_cube: bool) -> Result<(TextureView, Vec<Command>)> {
        source.check_texture(self.gpu.features, is_cube)?;
        let (sky_from_world, texture) = (source.sky_from_world()?, source.view.texture());
        let (target_size, taps) = if is_cube {
            let most = MAX_FACE_SIDE.min(self.gpu.device.limits().max_texture_dimension_2d / 4);
            let side = texture.width().clamp(4, most);
            ([4 * side, 2 * side], 1 + texture.width().div_ceil(side))
        } else {
            let is_upright = sky_from_world.y_axis.abs().abs_diff_eq(Vec3::Y, 1e-4);
            (size(source.view, 0), if is_upright { 1 } else { 2 })
        };
        let is_reused = self.view != self.stubs[0] && size(&self.view, 0) == target_size;
        let view = if is_reused { self.view.clone() } else { self.create(target_size) };

        let job =
            SkyJob { sky_from_world, intensity: source.intensity, is_cube: is_cube.into(), taps };
        let (job, first) = (self.gpu.uniform_buffer("rt sky job", &job), level(&view, 0));
        let mut sources = self.stubs.each_ref();
        sources[usize::from(is_cube)] = source.view;
        let resources = [
            ("rt_sky_job", job.as_entire_binding()),
            ("rt_host_panorama", BindingResource::TextureView(sources[0])),
            ("rt_host_cube", BindingResource::TextureView(sources[1])),
            ("rt_level_out", BindingResource::TextureView(&first)),
        ];
        let [find_peak, copy, ..] = &self.kernels;
        Ok((
            view,
            [find_peak, copy].map(|kernel| self.run(kernel, cover(target_size), &resources)).into(),
        ))
    }

    /// Adds the commands that derive the rest from the first level. Returns the table that they fill.
    fn derive(&self, view: &TextureView, commands: &mut Vec<Command>) -> TextureView {
        use BindingResource::TextureView as Bound;
        let [.., halve, project, weigh, sum, fill] = &self.kernels;
        let levels: Vec<_> =
            (0..view.texture().mip_level_count()).map(|at| level(view, at)).collect();
        for (at, [from, to]) in (1..).zip(levels.array_windows()) {
            let resources = [("rt_level", Bound(from)), ("rt_level_out", Bound(to))];
            commands.push(self.run(halve, cover(size(view, at)), &resources));
        }
        let first_within = |most: [u32; 2]| {
            let fits = |at| size(view, at).iter().zip(most).all(|(&side, most)| side <= most);
            ("rt_level", Bound(&levels[(0..).take_while(|&at| !fits(at)).count()]))
        };
        commands.extend([
            self.run(project, [1, 1], &[first_within(HARMONICS_SIZE)]),
            self.run(weigh, cover(TABLE_SIZE), &[first_within(TABLE_SIZE)]),
            self.run(sum, [1, 1], &[]),
        ]);
        if !self.is_sampled {
            return self.table.clone();
        }
        let table = if self.table == self.stubs[0] {
            let (format, usage) = (TextureFormat::Rgba32Float, TextureUsages::STORAGE_BINDING);
            let descriptor = texture_descriptor("rt sky table", TABLE_SIZE, format, usage);
            self.gpu.device.create_texture(&descriptor).create_view(&Default::default())
        } else {
            self.table.clone()
        };
        commands.push(self.run(fill, cover(TABLE_SIZE), &[("rt_table_out", Bound(&table))]));
        table
    }

    fn run(&self, kernel: &Pipeline, workgroups: [u32; 2], own: &[Named]) -> Command {
        let shared = [
            ("rt_sky_work", self.work.as_entire_binding()),
            ("rt_sky_sampler", BindingResource::Sampler(&self.sampler)),
        ];
        let group = kernel.layout.bind(&self.gpu, own.iter().chain(&shared));
        kernel.run(&group, &SharedGroups::NONE, Grid::Direct(workgroups))
    }
}
