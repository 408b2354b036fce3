//! The escape hatch to wgpu-hal: size queries, scratch, refits and TLAS builds from a buffer.
//!
//! All of the crate's `unsafe` is below this module.

#![allow(unsafe_code)]

mod build;
mod sizes;

use std::{ops::Deref, ptr::NonNull};

pub(super) use build::{build, create_scratch};
pub(crate) use sizes::Sizes;
pub(super) use sizes::{blas_sizes, tlas_sizes};
use wgpu::{AccelerationStructureInstanceFlags, hal};

use crate::{Builds, Error, Result, Submissions};

impl Builds {
    /// Hands over the command buffers, for hosts that cannot use [`Builds::submit`].
    ///
    /// # Safety
    /// Before the scene's next `prepare`, submit all of them in order, or drop all of them. wgpu
    /// does not tell when a buffer has been submitted, and later builds rest on these.
    pub unsafe fn into_submissions(self) -> Submissions {
        self.take()
    }
}

/// Calls a function that is generic over `hal::Api` with the device's back end.
macro_rules! on_backend {
    ($gpu:expr, $function:ident($($argument:expr),*)) => {
        match $gpu.backend {
            #[cfg(not(target_vendor = "apple"))]
            wgpu::Backend::Vulkan => $function::<wgpu::hal::api::Vulkan>($($argument),*),
            #[cfg(windows)]
            wgpu::Backend::Dx12 => $function::<wgpu::hal::api::Dx12>($($argument),*),
            #[cfg(target_vendor = "apple")]
            wgpu::Backend::Metal => $function::<wgpu::hal::api::Metal>($($argument),*),
            _ => Err($gpu.lacks($crate::Lack::RayTracing)),
        }
    };
}
use on_backend;

/// The last four words of a Vulkan or DXR instance; the two layouts agree.
#[inline]
pub(super) fn instance_tail(
    address: u64,
    row: u32,
    mask: u8,
    flags: AccelerationStructureInstanceFlags,
) -> [u32; 4] {
    // Both put wgpu's three flags, in order, above a culling flag that wgpu does not have.
    let flags = u32::from(flags.bits()) << 1;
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

#[cfg(test)]
mod tests {
    use hal::Device;

    use super::*;
    use crate::{gpu::Gpu, plan::dxr_transform};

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
        for flags in AccelerationStructureInstanceFlags::all() {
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
                    bytemuck::bytes_of(&instance_tail(blas_address, custom_data, mask, flags))
                );
            }
        }
    }
}
