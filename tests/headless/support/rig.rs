//! A scene on each tracer and builder, and ways to look at it.

use std::{io::Write, ops::RangeBounds, sync::Once};

use anyhow::Context;

use super::*;
use crate::host::device::{Gpu, begin_pass};

pub struct Rig {
    pub gpu: Gpu,
    pub scene: Scene,
    indirect: Indirect,
    pub white: MaterialId,
    pub view: View,
    /// Compiled on first use, unless a test brings its own.
    pub reflections: Option<Reflections>,
    casters: [Option<RayCaster>; 3],
}

/// Runs `test` with every pair of tracer and builder that the adapter offers.
pub fn each_pair(descriptor: SceneDescriptor, test: impl FnMut(Rig) -> Result<()>) -> Result<()> {
    let pairs = each_of(&[Builder::Portable, Builder::Native], descriptor, test)?;
    static NAMED: Once = Once::new();
    // Past the test harness, which hides what a passing test prints.
    NAMED.call_once(|| _ = writeln!(std::io::stderr(), "Testing on {}", pairs.join(", ")));
    Ok(())
}

/// For tests that render, and need no traced light. Its shaders take far longer to compile.
pub fn sky_lit() -> SceneDescriptor {
    SceneDescriptor { indirect: Indirect::Sky, ..Default::default() }
}

/// Under an unoccluded sky, whose light is exact and needs no frames to settle.
pub fn each_tracer(test: impl FnMut(Rig) -> Result<()>) -> Result<()> {
    each_tracer_with(Indirect::Sky, test)
}

pub fn each_tracer_with(indirect: Indirect, test: impl FnMut(Rig) -> Result<()>) -> Result<()> {
    each_of(&[Builder::Auto], SceneDescriptor { indirect, ..Default::default() }, test).map(drop)
}

/// For what depends on neither the tracer nor the builder.
pub fn on_best(test: impl FnOnce(Rig) -> Result<()>) -> Result<()> {
    on_best_with(Indirect::Sky, test)
}

pub fn on_best_with(indirect: Indirect, test: impl FnOnce(Rig) -> Result<()>) -> Result<()> {
    let descriptor = SceneDescriptor { indirect, ..Default::default() };
    with_gpu(wgpu::Features::empty(), |gpu| test(Rig::new(gpu, descriptor)?))
}

fn each_of(
    builders: &[Builder],
    descriptor: SceneDescriptor,
    mut test: impl FnMut(Rig) -> Result<()>,
) -> Result<Vec<String>> {
    let mut names = Vec::new();
    // Each tracer gets a device without the other, as barriers differ there.
    let offered = super::validation::FIRST.device.features();
    for [tracer, other] in [[Tracer::Query, Tracer::Pipeline], [Tracer::Pipeline, Tracer::Query]] {
        for &builder in builders.iter().filter(|_| offered.contains(tracer.features())) {
            let name = format!("{tracer} tracer with {builder} builder");
            let run = |gpu: &Gpu| {
                let backend = gpu.adapter.get_info().backend;
                if builder == Builder::Native && backend == wgpu::Backend::Metal {
                    return Ok(());
                }
                println!("{name}");
                names.push(name.clone());
                test(Rig::new(gpu, SceneDescriptor { tracer, builder, ..descriptor })?)
            };
            with_gpu(other.features(), run).context(name)?;
        }
    }
    let name = "software tracer";
    println!("{name}");
    with_plain_gpu(|gpu| test(Rig::new(gpu, descriptor)?)).context(name)?;
    names.push(name.into());
    Ok(names)
}

impl Rig {
    pub fn new(gpu: &Gpu, descriptor: SceneDescriptor) -> Result<Self> {
        let mut scene = Scene::new(&gpu.device, &gpu.queue, descriptor)?;
        let white = scene.add_material(Material::default())?;
        let (view, casters) = Default::default();
        Ok(Self {
            gpu: gpu.clone(),
            scene,
            indirect: descriptor.indirect,
            white,
            view,
            reflections: None,
            casters,
        })
    }

    /// `descriptor` with this rig's tracer, builder and indirect light.
    pub fn alike(&self, descriptor: SceneDescriptor) -> SceneDescriptor {
        SceneDescriptor {
            tracer: self.scene.tracer(),
            builder: self.scene.builder(),
            indirect: self.indirect,
            ..descriptor
        }
    }

    /// Starts again with an empty scene, and keeps the shaders.
    pub fn restart(self, descriptor: SceneDescriptor) -> Result<Self> {
        let fresh = Self::new(&self.gpu, self.alike(descriptor))?;
        Ok(Self { reflections: self.reflections, casters: self.casters, ..fresh })
    }

    pub fn draw(&mut self, mesh: MeshId, model: Mat4) -> Result<ObjectId> {
        Ok(self.scene.add_object(DrawObject::new(mesh, self.white, model))?)
    }

    /// Adds an object that takes its mesh and material with it when it goes.
    pub fn add(&mut self, shape: &Shape, material: Material, model: Mat4) -> Result<ObjectId> {
        let mesh = self.scene.add_mesh(shape.data())?;
        let material = self.scene.add_material(material)?;
        let object = self.scene.add_object(DrawObject::new(mesh, material, model))?;
        self.scene.remove_mesh(mesh)?;
        self.scene.remove_material(material)?;
        Ok(object)
    }

    /// Submits a frame, and leaves it in flight.
    pub fn frame(&mut self) -> Result<Stats> {
        self.scene.prepare()?.submit([]);
        Ok(self.scene.stats())
    }

    /// Runs frames until nothing is pending or awaits release.
    pub fn settle(&mut self) -> Result<Stats> {
        for _ in 0..2000 {
            let stats = self.frame()?;
            self.gpu.wait()?;
            let waiting = stats.memory.awaiting_release + u64::from(stats.pending_compactions);
            if self.scene.is_complete() && waiting == 0 {
                return self.frame();
            }
        }
        anyhow::bail!("the scene never settles: {:#?}", self.scene.stats())
    }

    pub fn is_software(&self) -> bool {
        self.scene.tracer() == Tracer::Software
    }

    pub fn refits(&self) -> bool {
        self.scene.builder() != Builder::Portable
    }

    /// The label of what holds the BLAS.
    pub fn blas_label(&self) -> &'static str {
        if self.is_software() { "rt BVH" } else { "rt BLAS" }
    }

    /// The bytes that wgpu holds for resources whose labels begin so. Metal does not tell.
    pub fn allocated(&self, label: &str) -> Option<u64> {
        let report = self.gpu.device.generate_allocator_report();
        assert_eq!(report.is_none(), self.gpu.adapter.get_info().backend == wgpu::Backend::Metal);
        let allocations = report?.allocations.into_iter();
        Some(
            allocations.filter(|found| found.name.starts_with(label)).map(|found| found.size).sum(),
        )
    }

    #[track_caller]
    pub fn assert_allocated(&self, label: &str, bytes: impl RangeBounds<u64> + std::fmt::Debug) {
        let found = self.allocated(label);
        assert!(
            found.is_none_or(|found| bytes.contains(&found)),
            "{label}: {found:?} is not in {bytes:?}"
        );
    }

    /// Records a cast, whose hits the returned buffer will hold.
    pub fn record(
        &mut self,
        cast: Cast,
        rays: &[Ray],
    ) -> Result<(wgpu::CommandBuffer, wgpu::Buffer)> {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        let hits = self.gpu.buffer(&vec![0xffu8; rays.len() * size_of::<Hit>()], usage);
        let (rays, mut encoder) = (self.gpu.buffer(rays, usage), self.gpu.encoder());
        let caster = match &mut self.casters[cast as usize] {
            Some(caster) => caster,
            vacant => vacant.insert(RayCaster::new(&self.scene, cast)?),
        };
        caster.cast(&mut encoder, &self.scene, rays.slice(..), hits.slice(..))?;
        Ok((encoder.finish(), hits))
    }

    /// Traces the scene as of its last frame.
    pub fn cast(&mut self, cast: Cast, rays: &[Ray]) -> Result<Vec<Hit>> {
        let (commands, hits) = self.record(cast, rays)?;
        self.gpu.queue.submit([commands]);
        self.gpu.read_buffer(&hits)
    }

    /// Runs a frame, and finds how high the first thing above each `x` is, to a hundredth. The sky
    /// is at -1.
    pub fn heights<const N: usize>(&mut self, xs: [f32; N]) -> Result<[f32; N]> {
        self.frame()?;
        let hits = self.cast(Cast::Surface, &xs.map(up))?;
        Ok(std::array::from_fn(|at| (hits[at].distance * 100.0).round() / 100.0))
    }

    /// Runs a frame, and reads the view's output.
    pub fn render(&mut self, inputs: &ViewInputs) -> Result<Image> {
        let (builds, mut encoder) = (self.scene.prepare()?, self.gpu.encoder());
        let reflections = match &mut self.reflections {
            Some(reflections) => reflections,
            vacant => vacant.insert(Reflections::new(&self.scene)?),
        };
        reflections.render(&mut encoder, &self.scene, &mut self.view, inputs)?;
        builds.submit([encoder.finish()]);
        self.gpu.read_radiance(self.view.output().context("there is no output")?)
    }

    /// A texture of 32-bit floats, which no sampler need filter.
    pub fn upload(&self, image: &Image) -> wgpu::TextureView {
        let view = self.gpu.target(image.dimensions().into(), wgpu::TextureFormat::Rgba32Float, 1);
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(16 * image.width()),
            ..Default::default()
        };
        let (texture, bytes) = (view.texture(), bytemuck::cast_slice(image));
        self.gpu.queue.write_texture(texture.as_image_copy(), bytes, layout, texture.size());
        view
    }

    /// The last of several frames.
    pub fn render_frames(&mut self, inputs: &ViewInputs, frames: u32) -> Result<Image> {
        (0..frames).try_fold(Image::default(), |_, _| self.render(inputs))
    }

    /// What the composite adds to black for the view as it was last rendered.
    pub fn composite(&self, inputs: &ViewInputs) -> Result<Image> {
        let (size, format) = (inputs.depth.texture().size(), wgpu::TextureFormat::Rgba16Float);
        let (target, mut encoder) =
            (self.gpu.target([size.width, size.height], format, 1), self.gpu.encoder());
        let composite = Composite::new(self.reflections.as_ref().unwrap(), format, 1, None)?;
        composite.draw(
            &mut begin_pass(&mut encoder, &[&target], None, Some(0.0)),
            &self.view,
            inputs,
        )?;
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.read_radiance(&target)
    }

    /// The mean of many unfiltered frames, in a view of its own.
    pub fn truth(&mut self, inputs: &ViewInputs, frames: u32) -> Result<Image> {
        let settings = Settings { quality: Quality::Reference, raw: false, ..self.view.settings };
        let view = std::mem::replace(&mut self.view, View::new(settings));
        let image = self.render_frames(inputs, frames);
        self.view = view;
        image
    }

    /// What a mirror floor from -1 to 1 shows from straight above, with X to the right.
    pub fn overhead(&mut self, side: u32) -> Result<Image> {
        let mut canvas = Canvas::new(&self.gpu, Format::new([side; 2]));
        canvas.draw(Lens::overhead(), &[Surface::floor(0.0)]);
        self.render(&canvas.inputs())
    }

    /// The mean colour of [`Rig::overhead`].
    pub fn color(&mut self) -> Result<Vec3> {
        Ok(mean(&self.overhead(4)?))
    }
}
