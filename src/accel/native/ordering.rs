//! Making one submission wait for another, which Metal does not do by itself for builds.

use wgpu::{CommandBuffer, SubmissionIndex};

use crate::gpu::{Gpu, version};

#[cfg(not(all(feature = "metal", target_vendor = "apple")))]
pub(in crate::accel) fn submit_in_order(
    gpu: &Gpu,
    first: CommandBuffer,
    then: impl Iterator<Item = CommandBuffer>,
) -> Option<SubmissionIndex> {
    version::submit(&gpu.queue, [first].into_iter().chain(then))
}

#[cfg(all(feature = "metal", target_vendor = "apple"))]
pub(in crate::accel) fn submit_in_order(
    gpu: &Gpu,
    first: CommandBuffer,
    then: impl Iterator<Item = CommandBuffer>,
) -> Option<SubmissionIndex> {
    use wgpu::hal::{Device, api::Metal};

    // SAFETY: the fence is used only for its event, and on Metal dropping one destroys it.
    let fence =
        unsafe { gpu.device.as_hal::<Metal>().and_then(|device| device.create_fence().ok()) };
    let with_event =
        |stage: &dyn Fn(&wgpu::hal::metal::Queue, &wgpu::hal::metal::Fence) -> Option<()>| {
            // SAFETY: `stage` only adds to or takes from the queue's lists of events.
            stage(&*unsafe { gpu.queue.as_hal::<Metal>() }?, fence.as_ref()?)
        };
    with_event(&|queue, fence| {
        fence.raw_shared_event().map(|event| queue.add_signal_event(event.into(), 1))
    });
    gpu.queue.submit([first]);
    with_event(&|queue, fence| {
        // If that submission failed, the signal is still staged, and a wait would never end.
        let event = fence.raw_shared_event().filter(|&event| !queue.remove_signal_event(event));
        event.map(|event| queue.add_wait_event(event.into(), 1))
    });
    let index = version::submit(&gpu.queue, then);
    gpu.queue.on_submitted_work_done(move || drop(fence));
    index
}
