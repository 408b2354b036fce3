//! Encoding builds and refits through wgpu-hal.

use wgpu::{
    AccelerationStructureFlags as Flags, Buffer, BufferUses, CommandEncoder,
    hal::{
        self, AccelerationStructureBuildMode as Mode, AccelerationStructureUses as Uses,
        CommandEncoder as _,
    },
};

use super::{
    barrier, create_buffer, lost, on_backend, raw_blas, raw_buffer,
    sizes::{instances, triangles},
    transition, unguarded,
};
use crate::{
    Result,
    accel::{blases::BlasJobs, driver::AT_REST},
    gpu::{Gpu, version},
    plan::frame::{BuildMode, ScratchOffset},
};

/// `None` for a size of 0.
pub(super) fn create_scratch(gpu: &Gpu, size: u64) -> Result<Option<Buffer>> {
    (size > 0).then(|| create_buffer(gpu, "rt scratch", size, version::SCRATCH_USES)).transpose()
}

/// The buffers of a plan's [`ScratchSizes`](crate::plan::frame::ScratchSizes).
pub(super) struct Scratch<'a> {
    pub kept: Option<&'a Buffer>,
    pub transient: Option<&'a Buffer>,
}

pub(super) struct TlasJob<'a> {
    pub tlas: &'a mut wgpu::Tlas,
    pub count: u32,
    pub is_refit: bool,
}

/// The flags that they were made with, their instances, and the TLAS to build one after another.
type Tlases<'a> = (Flags, &'a Buffer, [Option<TlasJob<'a>>; 2]);

/// An encoder that builds `blases` and then `tlases`, as a frame plan laid them out. Their inputs
/// must be [`AT_REST`], and are left so.
pub(super) fn encode(
    gpu: &Gpu,
    blases: &BlasJobs,
    tlases: Tlases,
    scratch: Scratch,
) -> Result<CommandEncoder> {
    let mut encoder = gpu.encoder("rt builds");
    on_backend!(gpu, encode_on(&mut encoder, blases, tlases, scratch))?;
    Ok(encoder)
}

fn encode_on<A: hal::Api>(
    encoder: &mut CommandEncoder,
    blases: &BlasJobs,
    (tlas_flags, instance_buffer, mut tlases): Tlases,
    scratch: Scratch,
) -> Result<()> {
    // SAFETY: the arguments hold every resource until we return, and we destroy none.
    let raw = |buffer| unsafe { raw_buffer::<A>(buffer) };
    let (kept, transient) =
        (scratch.kept.map(raw).transpose()?, scratch.transient.map(raw).transpose()?);
    let instance_buffer = raw(instance_buffer)?;
    let mut inputs = vec![(instance_buffer, BufferUses::TOP_LEVEL_ACCELERATION_STRUCTURE_INPUT)];
    for buffer in blases.buffers() {
        inputs.push((raw(buffer)?, BufferUses::BOTTOM_LEVEL_ACCELERATION_STRUCTURE_INPUT));
    }
    let meshes = blases.inputs.iter().map(|input| {
        Ok((raw(&input.vertices)?, input.stride, input.indices.as_ref().map(raw).transpose()?))
    });
    let meshes = meshes.collect::<Result<Vec<_>>>()?;

    let mut bottom = Vec::with_capacity(blases.builds.len());
    for job in &blases.builds {
        let (vertices, stride, indices) = meshes[job.input];
        let entries =
            triangles(&job.shape, (vertices, job.first_vertex, stride), (indices, job.first_index));
        let (buffer, offset) = match job.scratch {
            ScratchOffset::Kept(offset) => (kept, offset),
            ScratchOffset::Transient(offset) => (transient, offset),
        };

        let scratch = (buffer.ok_or_else(lost)?, offset);
        bottom.push((
            entries,
            job.flags,
            job.mode == BuildMode::Refit,
            raw_blas::<A>(&job.blas)?,
            scratch,
        ));
    }
    let mut top = Vec::new();
    for job in tlases.iter_mut().flatten() {
        // SAFETY: as above.
        let tlas = unsafe { unguarded(job.tlas.as_hal::<A>())? };
        top.push((
            instances(instance_buffer, job.count),
            tlas_flags,
            job.is_refit,
            tlas,
            (kept.ok_or_else(lost)?, 0),
        ));
    }

    let building = Uses::BUILD_INPUT | Uses::BUILD_OUTPUT;
    let record = |raw: Option<&mut A::CommandEncoder>| {
        let raw = raw.ok_or_else(lost)?;
        let stages = [&bottom[..]].into_iter().filter(|jobs| !jobs.is_empty()).chain(top.chunks(1));
        // SAFETY: the planner gave the BLAS their own ranges of scratch, and each TLAS has it to
        // itself. A refitted BLAS has the counts, flags and indices of its last build, and `FramePlan::allows_refit` holds
        // for a TLAS that is refitted. Indices and positions were checked when they were written,
        // and instances hold invertible matrices and live BLAS. Barriers, which order the uses of
        // scratch too, stand between earlier traces, each stage, and later traces.
        unsafe {
            raw.transition_buffers(
                inputs.iter().map(|&(input, state)| transition(input, AT_REST, state)),
            );
            let mut before = building | Uses::SHADER_INPUT;
            for jobs in stages {
                raw.place_acceleration_structure_barrier(barrier(
                    std::mem::replace(&mut before, building),
                    building,
                ));
                let descriptors = jobs.iter().map(
                    |&(
                        ref entries,
                        flags,
                        is_refit,
                        structure,
                        (scratch_buffer, scratch_buffer_offset),
                    )| {
                        hal::BuildAccelerationStructureDescriptor {
                            entries,
                            mode: if is_refit { Mode::Update } else { Mode::Build },
                            flags,
                            source_acceleration_structure: is_refit.then_some(structure),
                            destination_acceleration_structure: structure,
                            scratch_buffer,
                            scratch_buffer_offset,
                        }
                    },
                );
                raw.build_acceleration_structures(jobs.len() as u32, descriptors);
            }
            raw.place_acceleration_structure_barrier(barrier(
                building,
                building | Uses::SHADER_INPUT,
            ));
            raw.transition_buffers(
                inputs.iter().map(|&(input, state)| transition(input, state, AT_REST)),
            );
        }
        Ok(())
    };
    // SAFETY: `record` neither ends nor keeps the encoder.
    unsafe { encoder.as_hal_mut::<A, _, _>(record) }
}
