//! Asking the driver how large a structure will be, which wgpu does not tell.

use wgpu::{
    AccelerationStructureFlags as Flags, BlasTriangleGeometrySizeDescriptor as Shape,
    hal::{self, AccelerationStructureEntries as Entries, Device},
};

use super::{lost, on_backend, raw_buffer};
use crate::{Result, gpu::Gpu};

/// The largest alignment that Vulkan and DXR may ask of scratch.
const SCRATCH_ALIGNMENT: u64 = 256;

/// In bytes. Scratch sizes are aligned, so that they can be laid end to end.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sizes {
    pub structure: u64,
    pub build_scratch: u64,
    pub refit_scratch: u64,
}

impl Sizes {
    pub fn most_scratch(&self) -> u64 {
        self.build_scratch.max(self.refit_scratch).max(SCRATCH_ALIGNMENT)
    }
}

/// `stand_in` is any buffer: some back ends want one, and none reads it.
pub(in crate::accel) fn blas_sizes(
    gpu: &Gpu,
    shape: &Shape,
    stand_in: &wgpu::Buffer,
    flags: Flags,
) -> Result<Sizes> {
    on_backend!(gpu, query(gpu, Contents::Triangles(shape), stand_in, flags))
}

pub(in crate::accel) fn tlas_sizes(
    gpu: &Gpu,
    capacity: u32,
    stand_in: &wgpu::Buffer,
    flags: Flags,
) -> Result<Sizes> {
    on_backend!(gpu, query(gpu, Contents::Instances(capacity), stand_in, flags))
}

enum Contents<'a> {
    Triangles(&'a Shape),
    Instances(u32),
}

fn query<A: hal::Api>(
    gpu: &Gpu,
    contents: Contents,
    stand_in: &wgpu::Buffer,
    flags: Flags,
) -> Result<Sizes> {
    // SAFETY: the buffer is ours, and we destroy none.
    let buffer = unsafe { raw_buffer::<A>(stand_in)? };
    let entries = match contents {
        Contents::Triangles(shape) => triangles(shape, (buffer, 0, 0), (buffer, 0)),
        Contents::Instances(count) => instances(buffer, count),
    };
    let descriptor = hal::GetAccelerationStructureBuildSizesDescriptor { entries: &entries, flags };
    // SAFETY: the device has acceleration structures, the counts are within its limits, and a
    // query changes nothing.
    let sizes = unsafe {
        gpu.device
            .as_hal::<A>()
            .ok_or_else(lost)?
            .get_acceleration_structure_build_sizes(&descriptor)
    };
    Ok(Sizes {
        structure: sizes.acceleration_structure_size,
        build_scratch: sizes.build_scratch_size.next_multiple_of(SCRATCH_ALIGNMENT),
        refit_scratch: sizes.update_scratch_size.next_multiple_of(SCRATCH_ALIGNMENT),
    })
}

pub(super) fn instances<B: hal::DynBuffer>(buffer: &B, count: u32) -> Entries<'_, B> {
    Entries::Instances(hal::AccelerationStructureInstances {
        buffer: Some(buffer),
        offset: 0,
        count,
    })
}

pub(super) fn triangles<'a, B: hal::DynBuffer>(
    shape: &Shape,
    (vertices, first_vertex, vertex_stride): (&'a B, u32, u64),
    (indices, first_index): (&'a B, u32),
) -> Entries<'a, B> {
    let indices = shape.index_format.zip(shape.index_count).map(|(format, count)| {
        let offset = first_index * format.byte_size();
        hal::AccelerationStructureTriangleIndices { format, buffer: Some(indices), offset, count }
    });
    Entries::Triangles(vec![hal::AccelerationStructureTriangles {
        vertex_buffer: Some(vertices),
        vertex_format: shape.vertex_format,
        first_vertex,
        vertex_count: shape.vertex_count,
        vertex_stride,
        indices,
        transform: None,
        flags: shape.flags,
    }])
}
