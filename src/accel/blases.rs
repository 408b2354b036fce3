//! The driver's bottom-level structures, which the portable and the native back end keep alike.

use wgpu::{
    AccelerationStructureFlags as Flags, BlasTriangleGeometrySizeDescriptor as Shape, Buffer,
};

use super::{
    backend::{Capacity, Frame},
    driver::Held,
    gather::{self, Gather},
    native::{self, Compactions, SizeReadback},
};
use crate::{
    Error, Result,
    gpu::Gpu,
    plan::{
        GeomSlice,
        frame::{BlasBuild, BuildMode, ScratchOffset},
        index::{GeometryIndex, IndexVec},
        inputs::{BlasKind, Sizes},
    },
};

/// Triangles. Where rays are traced in software, a mesh up to this size traces as fast when it is
/// built for speed.
const SMALL_MESH: u32 = 8192;

#[derive(Debug)]
pub(super) struct Blas {
    pub raw: wgpu::Blas,
    pub address: u64,
    flags: Flags,
    shape: Shape,
}

/// Buffers that builds read.
#[derive(Debug)]
pub(super) struct BuildInput {
    pub vertices: Buffer,
    pub stride: u64,
    pub indices: Option<Buffer>,
}

/// One build or refit.
#[derive(Debug)]
pub(super) struct BlasJob {
    pub blas: wgpu::Blas,
    pub flags: Flags,
    pub shape: Shape,
    pub mode: BuildMode,
    pub scratch: ScratchOffset,
    /// A position in [`BlasJobs::inputs`].
    pub input: usize,
    pub first_vertex: u32,
    pub first_index: u32,
}

#[derive(Debug, Default)]
pub(super) struct BlasJobs {
    pub compactions: Compactions,
    pub inputs: Vec<BuildInput>,
    pub builds: Vec<BlasJob>,
}

impl BlasJobs {
    /// Each buffer that the builds read, once.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.inputs.iter().flat_map(|input| {
            [&input.vertices]
                .into_iter()
                .chain(input.indices.iter().filter(|&indices| *indices != input.vertices))
        })
    }

    fn input(&mut self, vertices: &Buffer, stride: u64, indices: Option<&Buffer>) -> usize {
        self.inputs.iter().position(|input| input.vertices == *vertices).unwrap_or_else(|| {
            self.inputs.push(BuildInput {
                vertices: vertices.clone(),
                stride,
                indices: indices.cloned(),
            });
            self.inputs.len() - 1
        })
    }
}

#[derive(Debug)]
pub(super) struct Blases {
    gpu: Gpu,
    live: IndexVec<GeometryIndex, Option<Blas>>,
    can_refit: bool,
    /// Present if static geometry must be checked on its way to the driver.
    gather: Option<Gather>,
    pub readback: SizeReadback,
    /// Any buffer: some drivers want one for a size query, and none reads it.
    pub placeholder: Buffer,
    /// What has been recorded, and what the GPU must finish it before freeing.
    pub jobs: BlasJobs,
    pub held: Vec<Held>,
}

/// A software adapter takes over ten times as long to build for fast tracing, and gains little.
pub(super) fn preference(gpu: &Gpu) -> Flags {
    if gpu.device_type == wgpu::DeviceType::Cpu {
        Flags::PREFER_FAST_BUILD
    } else {
        Flags::PREFER_FAST_TRACE
    }
}

/// A shape that the driver sizes by its triangles alone.
fn unindexed(triangles: u32) -> Shape {
    Shape {
        vertex_format: wgpu::VertexFormat::Float32x3,
        vertex_count: 3 * triangles,
        index_format: None,
        index_count: None,
        flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
    }
}

impl Blases {
    pub fn new(gpu: &Gpu, can_refit: bool, checks_input: bool) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            live: IndexVec::default(),
            can_refit,
            gather: checks_input.then(|| Gather::new(gpu, "rt_gather")).transpose()?,
            readback: SizeReadback::default(),
            placeholder: gpu.buffer("rt size query", 16, wgpu::BufferUsages::BLAS_INPUT),
            jobs: BlasJobs::default(),
            held: Vec::new(),
        })
    }

    pub fn capacity(&self) -> Capacity {
        let limits = self.gpu.device.limits();
        let most = limits.max_blas_primitive_count;
        // A checked copy has no indices, and wgpu holds its vertices against that limit.
        let gathered = (most / 3).min((self.gpu.max_buffer_bytes / gather::TRIANGLE_BYTES) as u32);
        Capacity {
            instances: limits.max_tlas_instance_count,
            mesh_triangles: if self.gather.is_some() { gathered } else { most },
            triangles: u64::MAX,
            capped_bytes: u64::MAX,
            // It holds a BLAS's highest index against it too.
            vertices: most,
            input_usage: wgpu::BufferUsages::BLAS_INPUT,
            has_gpu_instances: false,
        }
    }

    /// # Panics
    /// If the geometry has no BLAS. A plan names only geometry that has.
    #[inline]
    pub fn get(&self, geometry: GeometryIndex) -> &Blas {
        self.live[geometry].as_ref().expect("a plan names only live BLAS")
    }

    fn is_gathered(&self, kind: BlasKind) -> bool {
        self.gather.is_some() && kind != BlasKind::Posed
    }

    fn describe(&self, slice: &GeomSlice, kind: BlasKind) -> (Shape, Flags) {
        let has_hardware = self.gpu.features.contains(wgpu::Features::EXPERIMENTAL_RAY_QUERY);
        let is_worth_quality = has_hardware || slice.triangles() > SMALL_MESH;
        let preference =
            if is_worth_quality { preference(&self.gpu) } else { Flags::PREFER_FAST_BUILD };
        let flags = match kind {
            BlasKind::Posed if self.can_refit => Flags::PREFER_FAST_BUILD | Flags::ALLOW_UPDATE,
            BlasKind::Posed => Flags::PREFER_FAST_BUILD,
            BlasKind::Static { is_compactable: true } => preference | Flags::ALLOW_COMPACTION,
            BlasKind::Static { is_compactable: false } => preference,
        };
        let mut shape = unindexed(slice.triangles());
        if !self.is_gathered(kind) {
            // Our own indices are absolute, so this is one past the largest.
            shape.vertex_count = slice.vertices().end;
            (shape.index_format, shape.index_count) =
                (Some(wgpu::IndexFormat::Uint32), Some(slice.sig.index_count));
        }
        (shape, flags)
    }

    pub fn sizes(&self, slice: &GeomSlice, kind: BlasKind) -> Result<Sizes> {
        let (shape, flags) = self.describe(slice, kind);
        let staging = if self.is_gathered(kind) {
            gather::TRIANGLE_BYTES * u64::from(slice.triangles())
        } else {
            0
        };
        Ok(Sizes { staging, ..native::blas_sizes(&self.gpu, &shape, &self.placeholder, flags)? })
    }

    pub fn compacted_size(&self, position: usize, geometry: GeometryIndex) -> Result<u64> {
        let bytes = self.readback.read(&self.gpu, position)?;
        Ok(self.smallest_holding(bytes, self.get(geometry))?.1)
    }

    /// wgpu sizes a BLAS by its triangles alone. This finds the fewest of `blas`'s that take at
    /// least `bytes`, and what they take. If `bytes` makes no sense, that is all of them.
    fn smallest_holding(&self, bytes: u64, blas: &Blas) -> Result<(Shape, u64)> {
        let Shape { vertex_count, index_count, .. } = blas.shape;
        let shape = |triangles: u32| match index_count {
            Some(_) => Shape { index_count: Some(3 * triangles), ..blas.shape.clone() },
            None => unindexed(triangles),
        };
        let size = |triangles| {
            Ok(native::blas_sizes(&self.gpu, &shape(triangles), &self.placeholder, blas.flags)?
                .structure)
        };
        let (mut least, mut most) = (1, index_count.unwrap_or(vertex_count) / 3);
        while least < most && bytes > 0 {
            let middle = least.midpoint(most);
            if size(middle)? >= bytes { most = middle } else { least = middle + 1 }
        }
        Ok((shape(most), size(most)?))
    }

    fn create(&self, shape: Shape, flags: Flags) -> Result<Blas> {
        let raw = self.gpu.device.create_blas(
            &wgpu::CreateBlasDescriptor {
                label: Some("rt BLAS"),
                flags,
                update_mode: wgpu::AccelerationStructureUpdateMode::Build,
            },
            wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![shape.clone()] },
        );
        let address =
            raw.handle().ok_or_else(|| Error::Gpu("a BLAS could not be created".into()))?;
        Ok(Blas { raw, address, flags, shape })
    }

    /// Carries out the plan's compaction, builds and retirements.
    pub fn record(&mut self, frame: &mut Frame) -> Result<()> {
        let plan = frame.plan;
        let measured =
            plan.measure.iter().map(|&geometry| self.get(geometry).raw.clone()).collect();
        self.jobs.compactions.measure = self.readback.pair(&self.gpu, measured)?;
        for &(geometry, bytes) in &plan.compact {
            let original = self.get(geometry);
            let copy = self.create(self.smallest_holding(bytes, original)?.0, original.flags)?;
            self.jobs.compactions.copies.push([original.raw.clone(), copy.raw.clone()]);
            self.replace(geometry, Some(copy));
        }
        if !plan.builds.is_empty() {
            self.record_builds(frame)?;
        }
        plan.retired.iter().for_each(|&geometry| self.replace(geometry, None));
        Ok(())
    }

    fn replace(&mut self, geometry: GeometryIndex, new: Option<Blas>) {
        let old = std::mem::replace(self.live.entry(geometry), new);
        self.held.extend(old.map(|old| Held::Blas(old.raw)));
    }

    fn record_builds(&mut self, Frame { plan, scene, transfers, .. }: &mut Frame) -> Result<()> {
        let buffers = scene.geometry_buffers();
        let gathered = plan
            .builds
            .iter()
            .filter(|build| self.is_gathered(build.kind))
            .map(|build| build.slice);
        let copies = match &self.gather {
            Some(gather) => {
                gather.copy(&gathered.collect::<Vec<_>>(), &buffers.shared, transfers)?
            }
            None => Vec::new(),
        };
        let mut copies = copies.into_iter();
        for &BlasBuild { geometry, slice, kind, pose, mode, scratch, .. } in &plan.builds {
            // A slice only ever moves down, so this shape fits a BLAS that was made before it did.
            let (shape, flags) = self.describe(&slice, kind);
            if mode == BuildMode::Create {
                self.replace(geometry, Some(self.create(shape.clone(), flags)?));
            }
            let (input, first_vertex) =
                match self.is_gathered(kind).then(|| copies.next()).flatten() {
                    Some((buffer, first_vertex)) => {
                        (self.jobs.input(&buffer, gather::TRIANGLE_BYTES / 3, None), first_vertex)
                    }
                    None => {
                        let mesh = if pose.is_some() { &buffers.posed } else { &buffers.shared };
                        let input =
                            self.jobs.input(&mesh.vertices, mesh.stride, Some(&mesh.indices));
                        (input, pose.map_or(0, |pose| pose.offset(&slice)))
                    }
                };
            let (blas, first_index) = (self.get(geometry).raw.clone(), slice.sig.index_offset);
            self.jobs.builds.push(BlasJob {
                blas,
                flags,
                shape,
                mode,
                scratch,
                input,
                first_vertex,
                first_index,
            });
        }
        Ok(())
    }
}

impl Drop for Blases {
    /// wgpu does not know what the commands in flight need, so everything waits for the queue.
    fn drop(&mut self) {
        let mut held = std::mem::take(&mut self.held);
        held.extend(self.live.values_mut().filter_map(|blas| Some(Held::Blas(blas.take()?.raw))));
        let readback = std::mem::take(&mut self.readback);
        self.gpu.queue.on_submitted_work_done(move || drop((held, readback)));
    }
}
