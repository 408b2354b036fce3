//! The one buffer that holds every tree.

use wgpu::{Buffer, BufferUsages};

use super::shape::BLOCK_BYTES;
use crate::{
    Result,
    gpu::{Command, Gpu, Pool, STAGING_CHUNK_BYTES, Table, Transfers},
    plan::ranges::Runs,
};

/// Its first block is the header.
#[derive(Debug)]
pub(super) struct Heap {
    pool: Pool,
    /// Under a memory cap it has its full size from the start, unless the cap has room for the two
    /// buffers that growing takes.
    pub is_reserved: bool,
}

impl Heap {
    pub fn new(gpu: &Gpu, memory_cap: Option<u64>) -> Self {
        let (what, usage) = ("BVH blocks", BufferUsages::empty());
        let most = gpu.max_buffer_bytes;
        let reserved = memory_cap.filter(|&cap| cap < 2 * most).map(|cap| cap.min(most));
        let table = match reserved {
            Some(cap) => Table::reserved(gpu, what, BLOCK_BYTES as usize, cap.max(BLOCK_BYTES)),
            None => Table::new(gpu, what, BLOCK_BYTES as usize, usage),
        };
        let pool = Pool { table, ranges: Default::default() };
        let mut heap = Self { pool, is_reserved: reserved.is_some() };
        heap.allocate(1);
        heap
    }

    pub fn buffer(&self) -> &Buffer {
        &self.pool.table.buffer
    }

    /// The most bytes that it can have.
    pub fn limit(&self) -> u64 {
        u64::from(self.pool.table.limit) * BLOCK_BYTES
    }

    /// Whether to [`compact`](Self::compact) before allocating `lengths`.
    pub fn is_fragmented(&mut self, lengths: impl Iterator<Item = u32>) -> bool {
        let Pool { ranges, table } = &mut self.pool;
        let unused = u64::from(ranges.end() - ranges.used()) * BLOCK_BYTES;
        let is_wasteful = unused > STAGING_CHUNK_BYTES.max(u64::from(ranges.used()) * BLOCK_BYTES);
        let tried: Vec<_> = lengths.map(|length| (ranges.allocate(length), length)).collect();
        let overflows = ranges.end() > table.limit;
        tried.into_iter().for_each(|(start, length)| ranges.free(start..start + length));
        overflows || (is_wasteful && !self.is_reserved)
    }

    /// The blocks exist only after [`Heap::fit`].
    pub fn allocate(&mut self, length: u32) -> u32 {
        self.pool.ranges.allocate(length)
    }

    /// They can be used again at once, since builds queue up behind earlier traces.
    pub fn free(&mut self, start: u32, length: u32) {
        self.pool.ranges.free(start..start + length);
    }

    /// Resizes the buffer to suit what is allocated.
    pub fn fit(&mut self, transfers: &mut Transfers) -> Result<()> {
        if self.is_reserved { self.pool.check(0) } else { self.pool.trim(transfers) }
    }

    /// Closes every hole.
    pub fn compact(&mut self, transfers: &mut Transfers) -> Runs {
        let runs = self.pool.ranges.close_holes();
        for run in runs.0.iter().filter(|run| run.shift > 0) {
            self.copy(run.start, run.start - run.shift, run.length, transfers);
        }
        runs
    }

    /// The two ranges may overlap if `to` is the lower. A buffer cannot be copied to itself, so the
    /// blocks go by way of another.
    pub fn copy(&self, from: u32, to: u32, length: u32, transfers: &mut Transfers) {
        let [from, to, bytes] = [from, to, length].map(|blocks| u64::from(blocks) * BLOCK_BYTES);
        let relay = transfers.parameter_buffer(bytes.min(STAGING_CHUNK_BYTES));
        for done in (0..bytes).step_by(relay.size() as usize) {
            let size = relay.size().min(bytes - done);
            let ends = [(self.buffer(), from + done), (&relay, 0), (self.buffer(), to + done)];
            for &[(from, from_offset), (to, to_offset)] in ends.array_windows() {
                let (from, to) = (from.clone(), to.clone());
                transfers.push(Command::Copy { from, from_offset, to, to_offset, size });
            }
        }
    }
}
