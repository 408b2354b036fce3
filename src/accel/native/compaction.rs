//! Querying compacted sizes and making compacted copies, through wgpu-hal.
//!
//! wgpu's own compaction reads the size with no barrier after the build, and then trusts it.

use wgpu::{
    Blas, Buffer, BufferUses, CommandEncoder,
    hal::{self, AccelerationStructureUses as Uses, CommandEncoder as _, Device as _},
};

use super::{barrier, create_buffer, lost, on_backend, raw_blas, raw_buffer, transition};
use crate::{Error, Result, gpu::Gpu};

const SIZE_BYTES: u64 = size_of::<u64>() as u64;
const QUERY: BufferUses = BufferUses::ACCELERATION_STRUCTURE_QUERY;

/// Where the GPU writes a batch's sizes. hal wants a buffer for each.
#[derive(Debug, Default)]
pub(in crate::accel) struct SizeReadback(Vec<Buffer>);

impl SizeReadback {
    /// Makes sure of `count` buffers.
    pub fn reserve(&mut self, gpu: &Gpu, count: usize) -> Result<()> {
        while self.0.len() < count {
            let usage = QUERY | BufferUses::MAP_READ;
            self.0.push(create_buffer(gpu, "rt compacted size", SIZE_BYTES, usage)?);
        }
        Ok(())
    }

    /// Gives each BLAS the buffer at its position.
    pub fn pair(&mut self, gpu: &Gpu, batch: Vec<Blas>) -> Result<Vec<(Blas, Buffer)>> {
        self.reserve(gpu, batch.len())?;
        Ok(batch.into_iter().zip(self.0.iter().cloned()).collect())
    }

    /// The GPU must have finished the last batch.
    pub fn read(&self, gpu: &Gpu, position: usize) -> Result<u64> {
        on_backend!(gpu, read_on(gpu, &self.0[position]))
    }
}

fn read_on<A: hal::Api>(gpu: &Gpu, buffer: &Buffer) -> Result<u64> {
    // SAFETY: the buffer is ours, holds eight bytes, was made for reading, and the GPU is done with it.
    unsafe {
        let (buffer, device) =
            (raw_buffer::<A>(buffer)?, gpu.device.as_hal::<A>().ok_or_else(lost)?);
        let mapping = device
            .map_buffer(buffer, 0..SIZE_BYTES)
            .map_err(|error| Error::Gpu(error.to_string()))?;
        if !mapping.is_coherent {
            device.invalidate_mapped_ranges(buffer, std::iter::once(0..SIZE_BYTES));
        }
        let size = mapping.ptr.cast::<u64>().read_unaligned();
        device.unmap_buffer(buffer);
        Ok(size)
    }
}

/// One frame's compaction. Every original was built with `ALLOW_COMPACTION` in an earlier frame.
#[derive(Debug, Default)]
pub(in crate::accel) struct Compactions {
    pub measure: Vec<(Blas, Buffer)>,
    /// An original, and a new BLAS of at least its compacted size.
    pub copies: Vec<[Blas; 2]>,
}

impl Compactions {
    /// `None` if there is nothing to do.
    pub fn encode(&self, gpu: &Gpu) -> Result<Option<CommandEncoder>> {
        if self.measure.is_empty() && self.copies.is_empty() {
            return Ok(None);
        }
        let mut encoder = gpu.encoder("rt compaction");
        on_backend!(gpu, encode_on(&mut encoder, self))?;
        Ok(Some(encoder))
    }
}

fn encode_on<A: hal::Api>(encoder: &mut CommandEncoder, jobs: &Compactions) -> Result<()> {
    // SAFETY: `jobs` holds the buffers until we return, and we destroy none.
    let measure = jobs
        .measure
        .iter()
        .map(|(blas, size)| Ok((raw_blas::<A>(blas)?, unsafe { raw_buffer::<A>(size)? })));
    let copies =
        jobs.copies.iter().map(|[from, to]| Ok((raw_blas::<A>(from)?, raw_blas::<A>(to)?)));
    let (measure, copies) =
        (measure.collect::<Result<Vec<_>>>()?, copies.collect::<Result<Vec<_>>>()?);
    let record = |raw: Option<&mut A::CommandEncoder>| {
        let raw = raw.ok_or_else(lost)?;
        // SAFETY: the jobs are as `Compactions` says. The barriers stand after the originals'
        // builds, and before whatever reads the sizes or the copies.
        unsafe {
            raw.place_acceleration_structure_barrier(barrier(
                Uses::BUILD_OUTPUT,
                Uses::QUERY_INPUT | Uses::COPY_SRC,
            ));
            raw.transition_buffers(
                measure.iter().map(|&(_, size)| transition(size, BufferUses::MAP_READ, QUERY)),
            );
            measure
                .iter()
                .for_each(|&(blas, size)| raw.read_acceleration_structure_compact_size(blas, size));
            raw.transition_buffers(
                measure.iter().map(|&(_, size)| transition(size, QUERY, BufferUses::MAP_READ)),
            );
            for &(from, to) in &copies {
                raw.copy_acceleration_structure_to_acceleration_structure(
                    from,
                    to,
                    wgpu::wgt::AccelerationStructureCopy::Compact,
                );
            }
            raw.place_acceleration_structure_barrier(barrier(
                Uses::COPY_DST,
                Uses::BUILD_INPUT | Uses::SHADER_INPUT,
            ));
        }
        Ok(())
    };
    // SAFETY: `record` neither ends nor keeps the encoder, and it fills the copies that are marked.
    unsafe {
        encoder.as_hal_mut::<A, _, _>(record)?;
        encoder.mark_acceleration_structures_built(jobs.copies.iter().map(|[_, to]| to), []);
    }
    Ok(())
}
