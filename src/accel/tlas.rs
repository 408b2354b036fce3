//! The top-level structure and its instances, which are packed without gaps.

use wgpu::{AccelerationStructureFlags as Flags, AccelerationStructureInstanceFlags, BufferUsages};

use super::{
    Retired, Retirement, Sizes,
    blas::{Blas, preference},
    native,
};
use crate::{
    Result,
    gpu::{Gpu, Slot, Transfers},
    plan::{Model, ranges::next_capacity},
};

/// The size of an instance on Vulkan and DX12.
const INSTANCE_BYTES: u64 = 64;
const LEAST_CAPACITY: u32 = 256;

/// What an instance holds besides its transform.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instance<'a> {
    pub blas: &'a Blas,
    /// Its row in the entry table.
    pub row: u32,
    pub mask: u8,
    pub alpha_tested: bool,
}

impl Instance<'_> {
    pub(super) fn flags(&self) -> AccelerationStructureInstanceFlags {
        let mut flags = AccelerationStructureInstanceFlags::empty();
        flags.set(AccelerationStructureInstanceFlags::FORCE_NO_OPAQUE, self.alpha_tested);
        flags
    }
}

#[derive(Debug)]
pub(crate) struct Tlas {
    pub raw: wgpu::Tlas,
    /// Keeps `raw` alive, which cannot be cloned itself.
    pub(super) keeper: wgpu::BindGroup,
    /// The native builder's instances, which the scatter kernel writes. A stub otherwise.
    pub instances: wgpu::Buffer,
    pub is_native: bool,
    pub(super) flags: Flags,
    pub(super) count: u32,
    sizes: Sizes,
}

impl Tlas {
    pub(super) fn new(gpu: &Gpu, is_native: bool) -> Result<Self> {
        Self::with_capacity(
            gpu,
            is_native,
            LEAST_CAPACITY.min(gpu.device.limits().max_tlas_instance_count),
        )
    }

    fn with_capacity(gpu: &Gpu, is_native: bool, capacity: u32) -> Result<Self> {
        let flags = preference(gpu) | if is_native { Flags::ALLOW_UPDATE } else { Flags::empty() };
        let raw = gpu.device.create_tlas(&wgpu::CreateTlasDescriptor {
            label: Some("rt TLAS"),
            max_instances: capacity,
            flags,
            update_mode: wgpu::AccelerationStructureUpdateMode::Build,
        });
        let usage = BufferUsages::TLAS_INPUT
            | BufferUsages::STORAGE
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST;
        let size = if is_native { u64::from(capacity) * INSTANCE_BYTES } else { INSTANCE_BYTES };
        let instances = gpu.buffer("rt instances", size, usage);
        let sizes = native::tlas_sizes(gpu, capacity, &instances, flags)?;
        let layout = gpu.layout("rt TLAS", wgpu::ShaderStages::COMPUTE, [(0, Slot::Tlas)]);
        let keeper = gpu.group("rt TLAS", &layout, [(0, raw.as_binding())]);
        Ok(Self { raw, keeper, instances, is_native, flags, count: 0, sizes })
    }

    pub fn capacity(&self) -> u32 {
        self.raw.get().len() as u32
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_at(self.capacity(), self.sizes)
    }

    /// wgpu gives every TLAS an instance buffer; the native builder has its own as well.
    fn bytes_at(&self, capacity: u32, sizes: Sizes) -> u64 {
        sizes.structure + u64::from(capacity) * INSTANCE_BYTES * (1 + u64::from(self.is_native))
    }

    pub fn scratch_bytes(&self) -> u64 {
        self.sizes.most_scratch()
    }

    /// The capacity that would suit `needed` instances better.
    pub fn next_capacity(&self, needed: u32, limit: u32) -> Option<u32> {
        let (capacity, needed) = (self.capacity().into(), needed.max(self.count).into());
        Some(next_capacity(capacity, needed, LEAST_CAPACITY.into())?.min(limit.into()) as u32)
    }

    /// The bytes, and the scratch, of one with another capacity.
    pub fn bytes_for(&self, gpu: &Gpu, capacity: u32) -> Result<(u64, u64)> {
        let sizes = native::tlas_sizes(gpu, capacity, &self.instances, self.flags)?;
        Ok((self.bytes_at(capacity, sizes), sizes.most_scratch()))
    }

    /// Carries the instances over to a new, unbuilt TLAS.
    pub fn resize(
        &mut self,
        capacity: u32,
        transfers: &mut Transfers,
        retirement: &mut Retirement,
    ) -> Result<()> {
        let resized = Self::with_capacity(&transfers.gpu, self.is_native, capacity)?;
        let mut old = std::mem::replace(self, Self { count: self.count, ..resized });
        let used = 0..self.count as usize;
        if self.is_native {
            transfers.copy(&old.instances, &self.instances, u64::from(self.count) * INSTANCE_BYTES);
        } else {
            self.raw[used.clone()].swap_with_slice(&mut old.raw[used]);
        }
        retirement.retire(old.bytes(), Retired::Tlas(old.raw));
        Ok(())
    }

    /// Sets the instance at `place`. Returns the words that follow a native instance's transform.
    #[inline]
    pub fn set(&mut self, place: u32, model: &Model, instance: Instance) -> [u32; 4] {
        if !self.is_native {
            let Instance { blas, row, mask, .. } = instance;
            let transform = bytemuck::cast(*model);
            let portable =
                wgpu::TlasInstance::new(&blas.raw, transform, row, mask, 0, instance.flags());
            self.raw[place as usize] = Some(portable);
        }
        native::instance_tail(instance.blas.address, instance.row, instance.mask, instance.flags())
    }

    /// For the portable builder.
    pub fn set_model(&mut self, place: u32, model: &Model) {
        if let Some(instance) = &mut self.raw[place as usize] {
            instance.transform = bytemuck::cast(*model);
        }
    }

    pub fn set_count(&mut self, count: u32) {
        if !self.is_native && count < self.count {
            self.raw[count as usize..self.count as usize].fill(None);
        }
        self.count = count;
    }
}
