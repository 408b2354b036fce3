//! The bottom-level structures, filed by the index of their geometry.

use wgpu::AccelerationStructureFlags as Flags;

use super::{Retired, Retirement, Sizes, native};
use crate::{Error, Result, gpu::Gpu, plan::GeomSlice};

/// The most triangles of a mesh that is built for speed where rays are traced in software.
const SMALL_MESH: u32 = 8192;

/// A pair of buffers that slices refer to.
#[derive(Clone, Debug)]
pub(crate) struct GeometryInput {
    pub vertices: wgpu::Buffer,
    pub stride: u64,
    pub indices: wgpu::Buffer,
    pub index_format: wgpu::IndexFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlasKind {
    Static { compactable: bool },
    Posed,
}

#[derive(Debug)]
pub(crate) struct Blas {
    pub raw: wgpu::Blas,
    pub address: u64,
    pub sizes: Sizes,
    pub generation: u64,
    /// The frame. With its slot, this tells a BLAS from one that was evicted before it.
    pub created_in: u64,
    flags: Flags,
    shape: wgpu::BlasTriangleGeometrySizeDescriptor,
}

impl Blas {
    pub fn label(generation: u64) -> String {
        format!("rt BLAS {generation}")
    }
}

/// One build or refit.
#[derive(Debug)]
pub(crate) struct BlasJob {
    pub(super) blas: wgpu::Blas,
    pub(super) flags: Flags,
    pub(super) shape: wgpu::BlasTriangleGeometrySizeDescriptor,
    pub(super) first_vertex: u32,
    pub(super) first_index: u32,
    pub(super) is_posed: bool,
    pub(super) scratch: u64,
}

impl BlasJob {
    pub(super) fn entry<'a>(&'a self, input: &'a GeometryInput) -> wgpu::BlasBuildEntry<'a> {
        let triangles = wgpu::BlasTriangleGeometry {
            size: &self.shape,
            vertex_buffer: &input.vertices,
            first_vertex: self.first_vertex,
            vertex_stride: input.stride,
            index_buffer: Some(&input.indices),
            first_index: Some(self.first_index),
            transform_buffer: None,
            transform_buffer_offset: None,
        };
        let geometry = wgpu::BlasGeometries::TriangleGeometries(vec![triangles]);
        wgpu::BlasBuildEntry { blas: &self.blas, geometry }
    }
}

#[derive(Debug)]
pub(crate) struct Blases {
    gpu: Gpu,
    slots: Vec<Option<Blas>>,
    /// For size queries.
    stand_in: wgpu::Buffer,
    pub can_refit: bool,
    count: u32,
    bytes: u64,
}

impl Blases {
    pub(super) fn new(gpu: &Gpu, can_refit: bool) -> Self {
        let stand_in = gpu.buffer("rt size query", 16, wgpu::BufferUsages::BLAS_INPUT);
        Self { gpu: gpu.clone(), slots: Vec::new(), stand_in, can_refit, count: 0, bytes: 0 }
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    #[inline]
    pub fn get(&self, id: u32) -> Option<&Blas> {
        self.slots.get(id as usize)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Blas)> {
        (0..).zip(&self.slots).filter_map(|(id, slot)| Some((id, slot.as_ref()?)))
    }

    fn flags(&self, slice: &GeomSlice, kind: BlasKind) -> Flags {
        // A GPU without ray queries traces in software, and small meshes as fast either way.
        let has_hardware = self.gpu.features.contains(wgpu::Features::EXPERIMENTAL_RAY_QUERY);
        let preference = if has_hardware || slice.triangles() > SMALL_MESH {
            preference(&self.gpu)
        } else {
            Flags::PREFER_FAST_BUILD
        };
        match kind {
            BlasKind::Posed if self.can_refit => Flags::PREFER_FAST_BUILD | Flags::ALLOW_UPDATE,
            BlasKind::Posed => Flags::PREFER_FAST_BUILD,
            BlasKind::Static { compactable: true } => preference | Flags::ALLOW_COMPACTION,
            BlasKind::Static { compactable: false } => preference,
        }
    }

    /// What `create` would take.
    pub fn sizes(&self, slice: &GeomSlice, input: &GeometryInput, kind: BlasKind) -> Result<Sizes> {
        native::blas_sizes(&self.gpu, &shape(slice, input), &self.stand_in, self.flags(slice, kind))
    }

    /// Files an unbuilt BLAS under `id`, which must be vacant.
    pub fn create(
        &mut self,
        id: u32,
        slice: &GeomSlice,
        input: &GeometryInput,
        kind: BlasKind,
        sizes: Sizes,
        created_in: u64,
    ) -> Result<()> {
        let (flags, shape, generation) =
            (self.flags(slice, kind), shape(slice, input), slice.sig.generation);
        let raw = self.gpu.device.create_blas(
            &wgpu::CreateBlasDescriptor {
                label: Some(&Blas::label(generation)),
                flags,
                update_mode: wgpu::AccelerationStructureUpdateMode::Build,
            },
            wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![shape.clone()] },
        );
        let address = address(&raw)?;
        if self.slots.len() <= id as usize {
            self.slots.resize_with(id as usize + 1, || None);
        }
        self.slots[id as usize] =
            Some(Blas { raw, address, sizes, generation, created_in, flags, shape });
        self.count += 1;
        self.bytes += sizes.structure;
        Ok(())
    }

    /// The job that builds or refits `id`. A posed slice comes with the offset of its pose.
    pub fn job(
        &self,
        id: u32,
        slice: &GeomSlice,
        pose_offset: Option<u32>,
        refit: bool,
    ) -> Option<BlasJob> {
        let blas = self.get(id)?;
        Some(BlasJob {
            blas: blas.raw.clone(),
            flags: blas.flags,
            shape: blas.shape.clone(),
            first_vertex: slice.sig.base_vertex + pose_offset.unwrap_or(0),
            first_index: slice.sig.index_offset,
            is_posed: pose_offset.is_some(),
            scratch: if refit { blas.sizes.refit_scratch } else { blas.sizes.build_scratch },
        })
    }

    /// Puts a compacted copy in the place of `id`'s BLAS.
    pub(super) fn swap(
        &mut self,
        id: u32,
        raw: wgpu::Blas,
        bytes: u64,
        retirement: &mut Retirement,
    ) -> Result<()> {
        if let Some(blas) = &mut self.slots[id as usize] {
            blas.address = address(&raw)?;
            let old_bytes = std::mem::replace(&mut blas.sizes.structure, bytes);
            self.bytes = self.bytes + bytes - old_bytes;
            retirement.retire(old_bytes, Retired::Blas(std::mem::replace(&mut blas.raw, raw)));
        }
        Ok(())
    }

    /// Returns whether there was a BLAS.
    pub fn retire(&mut self, id: u32, retirement: &mut Retirement) -> bool {
        let Some(blas) = self.slots.get_mut(id as usize).and_then(Option::take) else {
            return false;
        };
        self.count -= 1;
        self.bytes -= blas.sizes.structure;
        retirement.retire(blas.sizes.structure, Retired::Blas(blas.raw));
        true
    }

    pub(super) fn retire_all(&mut self, retirement: &mut Retirement) {
        for id in 0..self.slots.len() as u32 {
            self.retire(id, retirement);
        }
    }
}

/// A software adapter takes over ten times as long to build for fast tracing, and gains little.
pub(super) fn preference(gpu: &Gpu) -> Flags {
    if gpu.is_software { Flags::PREFER_FAST_BUILD } else { Flags::PREFER_FAST_TRACE }
}

fn address(blas: &wgpu::Blas) -> Result<u64> {
    blas.handle().ok_or_else(|| Error::Gpu("a BLAS could not be created".into()))
}

fn shape(slice: &GeomSlice, input: &GeometryInput) -> wgpu::BlasTriangleGeometrySizeDescriptor {
    wgpu::BlasTriangleGeometrySizeDescriptor {
        vertex_format: wgpu::VertexFormat::Float32x3,
        // One past the largest index.
        vertex_count: slice.vertices().end - slice.sig.base_vertex,
        index_format: Some(input.index_format),
        index_count: Some(slice.sig.index_count),
        flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
    }
}
