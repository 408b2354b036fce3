//! Buffers that grow and shrink at their end, and keep their contents.

use std::ops::Range;

use bytemuck::Pod;
use wgpu::{Buffer, BufferUsages};

use super::{Gpu, Transfers};
use crate::{
    Result,
    error::check_limit,
    plan::ranges::{Ranges, fitting_capacity, next_capacity},
};

/// Smaller tables are not worth resizing.
const LEAST_BYTES: u64 = 1 << 16;
/// Fewer bytes of holes are not worth closing.
const LEAST_WASTE: u64 = 1 << 20;

/// An array of equal elements on the GPU.
#[derive(Debug)]
pub(crate) struct Table {
    pub buffer: Buffer,
    /// Plural: names the elements in labels and errors.
    what: &'static str,
    pub stride: u64,
    /// The most elements it can ever hold.
    pub limit: u32,
}

impl Table {
    pub fn new(gpu: &Gpu, what: &'static str, stride: usize, usage: BufferUsages) -> Self {
        Self::sized(gpu, what, (stride as u64, usage), LEAST_BYTES..gpu.max_buffer_bytes)
    }

    /// One that has all of its `bytes` from the start.
    pub fn reserved(gpu: &Gpu, what: &'static str, stride: usize, bytes: u64) -> Self {
        Self::sized(gpu, what, (stride as u64, BufferUsages::empty()), bytes..bytes)
    }

    fn sized(
        gpu: &Gpu,
        what: &'static str,
        (stride, usage): (u64, BufferUsages),
        bytes: Range<u64>,
    ) -> Self {
        let usage = usage | BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = gpu.buffer(&format!("rt {what}"), bytes.start / stride * stride, usage);
        Self { buffer, what, stride, limit: (bytes.end / stride) as u32 }
    }

    /// Resizes, if need be, to suit `count` elements. Those below `count` keep their values.
    pub fn fit(&mut self, transfers: &mut Transfers, count: u64) -> Result<()> {
        check_limit(self.what, count, self.limit)?;
        let capacity = self.buffer.size() / self.stride;
        let next = next_capacity(capacity, count, LEAST_BYTES / self.stride);
        next.map_or(Ok(()), |_| self.replace(transfers, count))
    }

    /// Moves the elements below `count` to a new buffer that suits so many.
    pub fn replace(&mut self, transfers: &mut Transfers, count: u64) -> Result<()> {
        let capacity = fitting_capacity(count, LEAST_BYTES / self.stride).min(self.limit.into());
        let (gpu, label) = (&transfers.gpu, format!("rt {}", self.what));
        let new =
            gpu.checked(|| Ok(gpu.buffer(&label, capacity * self.stride, self.buffer.usage())))?;
        transfers.copy(&self.buffer, &new, self.buffer.size().min(count * self.stride));
        self.buffer = new;
        Ok(())
    }

    /// Uploads `values` to element `first` and those after it.
    pub fn write(&self, transfers: &mut Transfers, first: u32, values: &[impl Pod]) -> Result<()> {
        transfers.write(
            &self.buffer,
            u64::from(first) * self.stride,
            &[bytemuck::cast_slice(values)],
        )
    }
}

/// A table that is handed out in ranges.
#[derive(Debug)]
pub(crate) struct Pool {
    pub table: Table,
    pub ranges: Ranges,
}

impl Pool {
    pub fn new(gpu: &Gpu, what: &'static str, stride: usize, usage: BufferUsages) -> Self {
        Self { table: Table::new(gpu, what, stride, usage), ranges: Ranges::default() }
    }

    /// Refuses a length that would not fit even with the holes closed.
    pub fn check(&self, length: u64) -> Result<()> {
        check_limit(self.table.what, u64::from(self.ranges.used()) + length, self.table.limit)
    }

    /// Whether `length` fits only once the holes are closed.
    pub fn is_too_fragmented(&self, length: u64) -> bool {
        self.ranges.end_after(length) > self.table.limit.into()
    }

    /// Whether only its holes keep the buffer from shrinking.
    pub fn is_wasteful(&self) -> bool {
        let [used, end] = [self.ranges.used(), self.ranges.end()].map(u64::from);
        end > 4 * used && (end - used) * self.table.stride > LEAST_WASTE
    }

    /// Makes sure that `ranges.allocate(length)` will lie inside the buffer.
    pub fn reserve(&mut self, transfers: &mut Transfers, length: u64) -> Result<()> {
        let end = self.ranges.end_after(length);
        check_limit(self.table.what, end, self.table.limit)?;
        if end * self.table.stride <= self.table.buffer.size() {
            return Ok(());
        }
        // Doubling, because a load grows it many times before any copy has run.
        self.table.fit(
            transfers,
            end.max(u64::from(self.ranges.end()) * 8 / 5).min(self.table.limit.into()),
        )
    }

    pub fn trim(&mut self, transfers: &mut Transfers) -> Result<()> {
        self.table.fit(transfers, self.ranges.end().into())
    }
}
