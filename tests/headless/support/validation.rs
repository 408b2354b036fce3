//! Opening a device, and failing on whatever Vulkan's validation layer says about it.
//!
//! wgpu turns the layer on, with synchronisation checks, in debug builds wherever it is installed.

use std::{
    cell::RefCell,
    sync::{LazyLock, Mutex},
};

use anyhow::{Result, ensure};
use wgpu_rt_reflections::Requirements;

use crate::host::device::Gpu;

thread_local! {
    /// The layer reports on the thread that made the call, and each test has its own device.
    static MESSAGES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

struct Listener;

impl log::Log for Listener {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let message = record.args().to_string();
        // naga 30 logs some of the errors that it returns.
        let is_error = record.level() == log::Level::Error && !record.target().starts_with("naga");
        if is_error || message.starts_with("VALIDATION") {
            MESSAGES.with_borrow_mut(|messages| messages.push(message));
        }
    }

    fn flush(&self) {}
}

/// The adapter, with everything that it offers. With `RT_PLAIN` set it offers only WebGPU's
/// defaults, so that every test runs on the software tracer.
pub(super) static FIRST: LazyLock<Gpu> = LazyLock::new(|| {
    log::set_logger(&Listener).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    let is_plain = std::env::var_os("RT_PLAIN").is_some();
    let open =
        |gpu: Gpu| if is_plain { Gpu::open(gpu.instance, gpu.adapter, plain()) } else { Ok(gpu) };
    Gpu::new().and_then(open).unwrap_or_else(|error| panic!("{error:#}"))
});

/// Runs `test` on a device of its own, which lacks `features`.
pub fn with_gpu(features: wgpu::Features, test: impl FnOnce(&Gpu) -> Result<()>) -> Result<()> {
    let device = &FIRST.device;
    with_device(
        Requirements { features: device.features() - features, limits: device.limits() },
        test,
    )
}

/// Runs `test` on a device that has `features` too. It does nothing on an adapter without them.
pub fn with_features(
    features: wgpu::Features,
    test: impl FnOnce(&Gpu) -> Result<()>,
) -> Result<()> {
    let Gpu { adapter, device, .. } = &*FIRST;
    let needs = Requirements { features: device.features() | features, limits: device.limits() };
    if adapter.features().contains(features) { with_device(needs, test) } else { Ok(()) }
}

/// For what only a driver's ray tracing has. It does nothing on an adapter without that.
pub fn with_driver_tracing(test: impl FnOnce(&Gpu) -> Result<()>) -> Result<()> {
    let is_offered = FIRST.device.limits().max_blas_primitive_count > 0;
    if is_offered { with_gpu(wgpu::Features::empty(), test) } else { Ok(()) }
}

fn plain() -> Requirements {
    Requirements { features: wgpu::Features::empty(), limits: wgpu::Limits::defaults() }
}

/// Runs `test` on a device with no features and default limits.
pub fn with_plain_gpu(test: impl FnOnce(&Gpu) -> Result<()>) -> Result<()> {
    with_device(plain(), test)
}

/// Runs `test` on a device of its own.
pub fn with_device(needs: Requirements, test: impl FnOnce(&Gpu) -> Result<()>) -> Result<()> {
    // NVIDIA's driver hangs when threads open and close devices at once.
    static TURN: Mutex<()> = Mutex::new(());
    let Gpu { instance, adapter, .. } = &*FIRST;
    let _turn = (!FIRST.is_software()).then(|| TURN.lock());
    let gpu = Gpu::open(instance.clone(), adapter.clone(), needs)?;
    // The loader complains of drivers that are installed for other hardware.
    MESSAGES.take();
    test(&gpu)?;
    drop(gpu);
    let messages = MESSAGES.take();
    ensure!(messages.is_empty(), "{} messages, from {}", messages.len(), messages[0]);
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the validation layer"]
fn the_layer_reports_a_missing_barrier() {
    use wgpu::hal::{CommandEncoder, api::Vulkan};
    let outcome = with_gpu(wgpu::Features::empty(), |gpu| {
        let buffer = gpu.buffer(&[0u32; 4], wgpu::BufferUsages::COPY_DST);
        let mut encoder = gpu.encoder();
        // SAFETY: both writes lie inside a live buffer, and they are never submitted.
        unsafe {
            let buffer = buffer.as_hal::<Vulkan>().unwrap();
            encoder.as_hal_mut::<Vulkan, _, _>(|raw| {
                let raw = raw.unwrap();
                (0..2).for_each(|_| raw.clear_buffer(&*buffer, 0..16));
            });
        }
        Ok(())
    });
    assert!(outcome.unwrap_err().to_string().contains("SYNC-HAZARD"));
}

#[test]
#[ignore = "for machines that are meant to test both tracers"]
fn the_adapter_has_ray_queries() {
    assert!(FIRST.device.features().contains(wgpu::Features::EXPERIMENTAL_RAY_QUERY));
}
