//! Moving many ranges into a pool at once, through a small buffer and a kernel.
//!
//! wgpu puts a barrier between any two copies to one buffer, so each costs some microseconds.

use wgpu::{Buffer, BufferUsages};

use crate::{
    Result,
    gpu::{Command, Gpu, Pipeline, Source, Staged, Transfers, kernel},
};

/// The size of the buffer.
pub(super) const WORDS: u32 = 1 << 20;
/// Fewer uploads than this are quicker as plain copies.
const LEAST_BATCH: usize = 32;

pub(crate) fn source() -> Source {
    kernel::link(kernel::base_linker(), "upkeep/relay")
}

/// A range for the kernel to copy, in words.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub from: u32,
    pub to: u32,
    pub length: u32,
    /// Taken from each word: for indices, how far their vertices move.
    pub taken: u32,
}

/// Staged bytes, and where they go. All are whole words.
#[derive(Debug)]
pub(super) struct Delivery {
    pub staged: Staged,
    pub size: u64,
    pub to: Buffer,
    pub to_offset: u64,
}

/// Part of a staging buffer, and where it lies in the relay. In bytes.
struct Stretch<'a> {
    first: &'a Staged,
    size: u64,
    relay_offset: u64,
}

#[derive(Debug)]
pub(super) struct Relay {
    pipeline: Pipeline,
    buffer: Option<Buffer>,
}

impl Relay {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let [pipeline] = kernel::compile(gpu, &source(), ["rt_copy_ranges"])?;
        Ok(Self { pipeline, buffer: None })
    }

    /// Call it each frame, so that a scene at rest holds no buffer.
    pub fn release(&mut self) {
        self.buffer = None;
    }

    fn buffer(&mut self, gpu: &Gpu) -> Buffer {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let create = || gpu.buffer("rt pool relay", 4 * u64::from(WORDS), usage);
        self.buffer.get_or_insert_with(create).clone()
    }

    /// Returns the number of words.
    fn run(
        &self,
        [from, to]: [&Buffer; 2],
        moves: impl Iterator<Item = Move>,
        transfers: &mut Transfers,
    ) -> Result<u32> {
        let (mut jobs, mut words) = (Vec::new(), 0);
        for Move { from, to, length, taken } in moves {
            jobs.push(kernel::job(&[words, from, to, taken]));
            words += length;
        }
        let header = kernel::jobs_header(jobs.len(), words);
        let parameters = [bytemuck::bytes_of(&header), bytemuck::cast_slice(&jobs)];
        let buffers = [("rt_from", from), ("rt_to", to)];
        transfers.dispatch(&self.pipeline, ("rt_jobs", &parameters), &buffers, words)?;
        Ok(words)
    }

    /// Fills `to` from word `start` on. The moves count from there, and leave no gap in at most
    /// [`WORDS`]. The two buffers may be the same.
    pub fn gather(
        &mut self,
        [from, to]: [&Buffer; 2],
        start: u32,
        moves: impl Iterator<Item = Move>,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let relay = self.buffer(&transfers.gpu);
        let words = self.run([from, &relay], moves, transfers)?;
        let [to_offset, size] = [start, words].map(|words| 4 * u64::from(words));
        let to = to.clone();
        transfers.push(Command::Copy { from: relay, from_offset: 0, to, to_offset, size });
        Ok(())
    }

    /// Uploads them in any order, so no two may overlap.
    pub fn deliver(&mut self, mut all: Vec<Delivery>, transfers: &mut Transfers) -> Result<()> {
        all.sort_unstable_by(|a, b| a.staged.place().cmp(&b.staged.place()));
        let mut rest = &all[..];
        while !rest.is_empty() {
            let (stretches, offsets) = lay_out(rest);
            let batch;
            (batch, rest) = rest.split_at(offsets.len().max(1));
            if batch.len() < LEAST_BATCH {
                for Delivery { staged, size, to, to_offset } in batch {
                    transfers.push(staged.copy(*size, to, *to_offset));
                }
                continue;
            }
            let relay = self.buffer(&transfers.gpu);
            for Stretch { first, size, relay_offset } in stretches {
                transfers.push(first.copy(size, &relay, relay_offset));
            }
            let mut placed = Vec::from_iter(batch.iter().zip(offsets));
            placed.sort_by_key(|(delivery, _)| &delivery.to);
            for alike in placed.chunk_by(|(a, _), (b, _)| a.to == b.to) {
                let moves = alike.iter().map(|&(delivery, offset)| {
                    let bytes = [offset, delivery.to_offset, delivery.size];
                    let [from, to, length] = bytes.map(|bytes| (bytes / 4) as u32);
                    Move { from, to, length, taken: 0 }
                });
                self.run([&relay, &alike[0].0.to], moves, transfers)?;
            }
        }
        Ok(())
    }
}

/// The stretches that hold as many of `sorted` as fit in the relay, and the offset of each of those.
fn lay_out(sorted: &[Delivery]) -> (Vec<Stretch<'_>>, Vec<u64>) {
    let (mut stretches, mut offsets) = (Vec::<Stretch>::new(), Vec::new());
    for Delivery { staged, size, .. } in sorted {
        let end = stretches.last().map_or(0, |last| last.relay_offset + last.size);
        let open = stretches.last_mut().filter(|last| last.first.place().0 == staged.place().0);
        let offset = (open.as_ref())
            .map_or(end, |last| last.relay_offset + staged.place().1 - last.first.place().1);
        if offset + size > 4 * u64::from(WORDS) {
            break;
        }
        match open {
            Some(last) => last.size = offset + size - last.relay_offset,
            None => stretches.push(Stretch { first: staged, size: *size, relay_offset: offset }),
        }
        offsets.push(offset);
    }
    (stretches, offsets)
}
