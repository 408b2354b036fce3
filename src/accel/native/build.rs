//! Refits, and TLAS builds from an instance buffer that stays on the GPU.

use wgpu::{
    BufferUses, CommandEncoder,
    hal::{
        self, AccelerationStructureBuildMode as Mode, AccelerationStructureUses as Uses,
        CommandEncoder as _, Device,
    },
};

use super::{
    lost, on_backend, raw_buffer,
    sizes::{instances, triangles},
    unguarded,
};
use crate::{
    Error, Result,
    accel::{Recording, Tlas, recording::AT_REST},
    gpu::Gpu,
    plan::drift::TlasWork,
};

/// wgpu has no buffer usage for scratch.
pub(in crate::accel) fn create_scratch(gpu: &Gpu, size: u64) -> Result<wgpu::Buffer> {
    on_backend!(gpu, create_scratch_on(gpu, size))
}

fn create_scratch_on<A: hal::Api>(gpu: &Gpu, size: u64) -> Result<wgpu::Buffer> {
    let (label, usage) = (Some("rt scratch"), BufferUses::ACCELERATION_STRUCTURE_SCRATCH);
    let descriptor =
        hal::BufferDescriptor { label, size, usage, memory_flags: hal::MemoryFlags::empty() };
    // SAFETY: the size is not zero, and wgpu takes the buffer over below.
    let created = unsafe { gpu.device.as_hal::<A>().ok_or_else(lost)?.create_buffer(&descriptor) };
    let (raw, _) = created.map_err(|error| Error::Gpu(error.to_string()))?;
    let usage = wgpu::BufferUsages::empty();
    let descriptor = wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false };
    // SAFETY: it comes from this device with this size, and with no usage wgpu can never read it.
    Ok(unsafe { gpu.device.create_buffer_from_hal::<A>(raw, &descriptor) })
}

/// Records the recording's refits and TLAS work into `raw`, which must hold nothing else.
/// The inputs must be [`AT_REST`], and are left so.
pub(in crate::accel) fn build(
    gpu: &Gpu,
    raw: &mut CommandEncoder,
    recording: &Recording,
    tlas: &mut Tlas,
    scratch: &wgpu::Buffer,
) -> Result<()> {
    on_backend!(gpu, build_on(raw, recording, tlas, scratch))
}

fn build_on<A: hal::Api>(
    encoder: &mut CommandEncoder,
    recording: &Recording,
    tlas: &mut Tlas,
    scratch: &wgpu::Buffer,
) -> Result<()> {
    // SAFETY: the arguments hold these resources until we return, and we destroy none.
    let (scratch, instance_buffer, raw_tlas) = unsafe {
        let raw_tlas = unguarded(tlas.raw.as_hal::<A>())?;
        (raw_buffer::<A>(scratch)?, raw_buffer::<A>(&tlas.instances)?, raw_tlas)
    };
    let descriptor = |entries, mode, flags, structure, scratch_buffer_offset| {
        hal::BuildAccelerationStructureDescriptor {
            entries,
            mode,
            flags,
            source_acceleration_structure: (mode == Mode::Update).then_some(structure),
            destination_acceleration_structure: structure,
            scratch_buffer: scratch,
            scratch_buffer_offset,
        }
    };

    let mut inputs = vec![(instance_buffer, BufferUses::TOP_LEVEL_ACCELERATION_STRUCTURE_INPUT)];
    let mut refits = Vec::with_capacity(recording.refits.len());
    if let Some(input) = recording.refits.first().map(|job| recording.input(job)) {
        // SAFETY: as above.
        let (vertices, indices) =
            unsafe { (raw_buffer::<A>(&input.vertices)?, raw_buffer::<A>(&input.indices)?) };
        let state = BufferUses::BOTTOM_LEVEL_ACCELERATION_STRUCTURE_INPUT;
        inputs.extend([(vertices, state), (indices, state)]);
        let mut offset = 0;
        for job in &recording.refits {
            // SAFETY: as above; the clone shares the job's resource.
            let blas = unsafe { unguarded(job.blas.clone().as_hal::<A>())? };
            let entries = triangles(
                &job.shape,
                (vertices, job.first_vertex, input.stride),
                (indices, job.first_index),
            );
            refits.push((entries, job.flags, blas, offset));
            offset += job.scratch;
        }
    }
    let entries = instances(instance_buffer, tlas.count);
    let mode = if recording.tlas == TlasWork::Refit { Mode::Update } else { Mode::Build };

    // These are memory barriers, so they order the uses of scratch as well.
    let barrier =
        |from, to| hal::AccelerationStructureBarrier { usage: hal::StateTransition { from, to } };
    let building = Uses::BUILD_INPUT | Uses::BUILD_OUTPUT;
    let transition =
        |buffer, from, to| hal::BufferBarrier { buffer, usage: hal::StateTransition { from, to } };
    let record = |raw: Option<&mut A::CommandEncoder>| {
        let raw = raw.ok_or_else(lost)?;
        // SAFETY: the inputs start at rest, and the scratch holds the refits side by side or
        // the TLAS. Each refit has the counts and flags of its structure's last build: any change
        // of instances is a `Rebuild`. Instances hold invertible matrices and live BLAS, which
        // the frame's lease keeps. Barriers stand between earlier traces, each stage, and later ones.
        unsafe {
            raw.transition_buffers(
                inputs.iter().map(|&(input, state)| transition(input, AT_REST, state)),
            );
            raw.place_acceleration_structure_barrier(barrier(
                building | Uses::SHADER_INPUT,
                building,
            ));
            if !refits.is_empty() {
                let jobs = (refits.iter()).map(|(entries, flags, blas, offset)| {
                    descriptor(entries, Mode::Update, *flags, *blas, *offset)
                });
                raw.build_acceleration_structures(refits.len() as u32, jobs);
                raw.place_acceleration_structure_barrier(barrier(building, building));
            }
            raw.build_acceleration_structures(
                1,
                [descriptor(&entries, mode, tlas.flags, raw_tlas, 0)],
            );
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
    // SAFETY: `record` neither ends nor keeps the encoder, and it builds the TLAS that is marked.
    unsafe {
        encoder.as_hal_mut::<A, _, _>(record)?;
        encoder.mark_acceleration_structures_built([], [&tlas.raw]);
    }
    Ok(())
}
