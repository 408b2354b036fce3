//! The escape hatch to wgpu-hal: the native back end, and the size queries, compaction and
//! ordering that the portable one needs too.
//!
//! All of the crate's `unsafe` is below this module.

#![allow(unsafe_code)]
// With no back end compiled in, nothing calls the generic functions.
#![cfg_attr(
    not(any(
        all(
            feature = "vulkan",
            any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")
        ),
        all(feature = "dx12", windows),
        all(feature = "metal", target_vendor = "apple"),
    )),
    allow(unused)
)]

mod backend;
mod build;
mod compaction;
mod handover;
mod ordering;
mod sizes;

use std::{ops::Deref, ptr::NonNull};

pub(super) use backend::Native;
pub(super) use compaction::{Compactions, SizeReadback};
pub(super) use ordering::submit_in_order;
pub(super) use sizes::{blas_sizes, tlas_sizes};
use wgpu::{
    BufferUses,
    hal::{self, Device as _},
};

use crate::{
    Error, Result,
    gpu::{Gpu, version},
};

/// Calls a function that is generic over `hal::Api` with the device's back end.
macro_rules! on_backend {
    ($gpu:expr, $function:ident($($argument:expr),*)) => {
        match $gpu.backend {
            #[cfg(all(feature = "vulkan", any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")))]
            wgpu::Backend::Vulkan => $function::<wgpu::hal::api::Vulkan>($($argument),*),
            #[cfg(all(feature = "dx12", windows))]
            wgpu::Backend::Dx12 => $function::<wgpu::hal::api::Dx12>($($argument),*),
            #[cfg(all(feature = "metal", target_vendor = "apple"))]
            wgpu::Backend::Metal => $function::<wgpu::hal::api::Metal>($($argument),*),
            backend => Err($gpu.lacks($crate::Lack::Backend(backend))),
        }
    };
}
use on_backend;

/// The last four words of a Vulkan or DXR instance; the two layouts agree.
#[inline]
fn instance_tail(address: u64, row: u32, mask: u8, is_opaque: bool) -> [u32; 4] {
    const FORCE_NO_OPAQUE: u32 = 8;
    let flags = if is_opaque { 0 } else { FORCE_NO_OPAQUE };
    [row | u32::from(mask) << 24, flags << 24, address as u32, (address >> 32) as u32]
}

fn lost() -> Error {
    Error::Gpu("the device is lost, or a resource was destroyed".into())
}

/// Lets go of an `as_hal` guard at once, because two live guards can deadlock.
///
/// # Safety
/// The resource must outlive `'a`, and must not be destroyed meanwhile.
unsafe fn unguarded<'a, T>(guard: Option<impl Deref<Target = T>>) -> Result<&'a T> {
    let raw = NonNull::from(&*guard.ok_or_else(lost)?);
    // SAFETY: the hal object is boxed inside its resource, and only destruction moves it out.
    Ok(unsafe { raw.as_ref() })
}

/// # Safety
/// The buffer must not be destroyed while the result is in use.
unsafe fn raw_buffer<A: hal::Api>(buffer: &wgpu::Buffer) -> Result<&A::Buffer> {
    // SAFETY: the result borrows from `buffer`, and the caller rules out destruction.
    unsafe { unguarded(buffer.as_hal::<A>()) }
}

fn raw_blas<A: hal::Api>(blas: &wgpu::Blas) -> Result<&A::AccelerationStructure> {
    // SAFETY: the clone shares the resource that the result borrows from, and only wgpu's own
    // compaction, which we never start, takes a BLAS's contents away.
    unsafe { unguarded(blas.clone().as_hal::<A>()) }
}

/// A buffer with a use that wgpu has no name for.
fn create_buffer(gpu: &Gpu, label: &str, size: u64, usage: BufferUses) -> Result<wgpu::Buffer> {
    on_backend!(gpu, create_buffer_on(gpu, label, size, usage))
}

fn create_buffer_on<A: hal::Api>(
    gpu: &Gpu,
    label: &str,
    size: u64,
    usage: BufferUses,
) -> Result<wgpu::Buffer> {
    let label = Some(label);
    let descriptor =
        hal::BufferDescriptor { label, size, usage, memory_flags: hal::MemoryFlags::empty() };
    // SAFETY: no caller asks for 0 bytes, and wgpu takes the buffer over below.
    let created = unsafe { gpu.device.as_hal::<A>().ok_or_else(lost)?.create_buffer(&descriptor) };
    let raw = version::hal_buffer(created.map_err(|error| Error::Gpu(error.to_string()))?);
    let usage = wgpu::BufferUsages::empty();
    let descriptor = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
    // SAFETY: it comes from this device with this size, and with no usage wgpu can never read it.
    Ok(unsafe { gpu.device.create_buffer_from_hal::<A>(raw, &descriptor) })
}

fn barrier(
    from: hal::AccelerationStructureUses,
    to: hal::AccelerationStructureUses,
) -> hal::AccelerationStructureBarrier {
    hal::AccelerationStructureBarrier { usage: hal::StateTransition { from, to } }
}

fn transition<B: hal::DynBuffer>(
    buffer: &B,
    from: BufferUses,
    to: BufferUses,
) -> hal::BufferBarrier<'_, B> {
    hal::BufferBarrier { buffer, usage: hal::StateTransition { from, to } }
}

// The layouts are the drivers', so one version's hal will do as their witness.
#[cfg(all(test, feature = "wgpu-31"))]
mod tests {
    use wgpu::AccelerationStructureInstanceFlags as Flags;

    use super::*;
    use crate::plan::dxr_transform;

    fn hal_bytes<A: hal::Api>(gpu: &Gpu, instance: hal::TlasInstance) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        // SAFETY: the call only formats bytes.
        unsafe { gpu.device.as_hal::<A>() }
            .ok_or_else(lost)?
            .tlas_instance_to_bytes(instance, &mut bytes);
        Ok(bytes)
    }

    #[test]
    fn instances_are_laid_out_as_hal_does() {
        let instance =
            wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))
            .expect("no adapter: run the tests through scripts/with-driver");
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Default::default())).unwrap();
        let gpu = Gpu::new(&device, &queue);

        let model = glam::Mat4::from_cols_array(&std::array::from_fn(|k| k as f32));
        let (blas_address, custom_data, mask) = (0x0123_4567_89ab_cdef, 0xfe_dcba, 3);
        for (is_opaque, flags) in [(true, Flags::empty()), (false, Flags::FORCE_NO_OPAQUE)] {
            let transform = dxr_transform(model);
            let instance = hal::TlasInstance {
                transform,
                custom_data,
                mask,
                flags,
                blas_address,
                pipeline_intersection_data_offset: 0,
            };
            let theirs = on_backend!(gpu, hal_bytes(&gpu, instance)).unwrap();
            if gpu.backend == wgpu::Backend::Metal {
                assert_eq!(&theirs[..48], bytemuck::bytes_of(&crate::plan::metal_transform(model)));
            } else {
                assert_eq!(&theirs[..48], bytemuck::bytes_of(&crate::plan::Model::new(model)));
                assert_eq!(
                    &theirs[48..],
                    bytemuck::bytes_of(&instance_tail(blas_address, custom_data, mask, is_opaque))
                );
            }
        }
    }
}
