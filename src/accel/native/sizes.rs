//! Asking the driver how large a structure will be, which wgpu does not tell.

use wgpu::{
    AccelerationStructureFlags as Flags, BlasTriangleGeometrySizeDescriptor as Shape,
    hal::{self, AccelerationStructureEntries as Entries, Device},
};

use super::{lost, on_backend, raw_buffer};
use crate::{Result, gpu::Gpu, plan::inputs::Sizes};

/// The largest alignment that Vulkan and DXR may ask of scratch.
const SCRATCH_ALIGNMENT: u64 = 256;

/// `placeholder` is any buffer: some back ends want one, and none reads it.
pub(in crate::accel) fn blas_sizes(
    gpu: &Gpu,
    shape: &Shape,
    placeholder: &wgpu::Buffer,
    flags: Flags,
) -> Result<Sizes> {
    on_backend!(gpu, query(gpu, Contents::Triangles(shape), placeholder, flags))
}

pub(in crate::accel) fn tlas_sizes(
    gpu: &Gpu,
    capacity: u32,
    placeholder: &wgpu::Buffer,
    flags: Flags,
) -> Result<Sizes> {
    on_backend!(gpu, query(gpu, Contents::Instances(capacity), placeholder, flags))
}

enum Contents<'a> {
    Triangles(&'a Shape),
    Instances(u32),
}

fn query<A: hal::Api>(
    gpu: &Gpu,
    contents: Contents,
    placeholder: &wgpu::Buffer,
    flags: Flags,
) -> Result<Sizes> {
    // SAFETY: the buffer is ours, and we destroy none.
    let buffer = unsafe { raw_buffer::<A>(placeholder)? };
    let entries = match contents {
        Contents::Triangles(shape) => triangles(shape, (buffer, 0, 0), (Some(buffer), 0)),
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
    // Never 0, since a build must name some scratch even if it needs none.
    let aligned = |bytes: u64| bytes.max(1).next_multiple_of(SCRATCH_ALIGNMENT);
    Ok(Sizes {
        structure: sizes.acceleration_structure_size,
        build_scratch: aligned(sizes.build_scratch_size),
        refit_scratch: aligned(sizes.update_scratch_size),
        staging: 0,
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
    (indices, first_index): (Option<&'a B>, u32),
) -> Entries<'a, B> {
    let indices = shape.index_format.zip(shape.index_count).map(|(format, count)| {
        let offset = first_index * format.byte_size();
        hal::AccelerationStructureTriangleIndices { format, buffer: indices, offset, count }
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
