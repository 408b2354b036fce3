//! GPU commands as data, so that they can be checked before an encoder is touched, and encoded twice.

use wgpu::{BindGroup, Buffer, CommandEncoder};

use super::pipeline::{GroupNumbers, RawPipeline};

/// The workgroups of a dispatch, or the rays of a launch.
#[derive(Clone, Debug)]
pub(crate) enum Grid {
    Direct([u32; 2]),
    /// A buffer that starts with three `u32`.
    Indirect(Buffer),
}

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Copy {
        from: Buffer,
        from_offset: u64,
        to: Buffer,
        to_offset: u64,
        size: u64,
    },
    Clear(Buffer),
    /// `offset` belongs to the pipeline's own group, in its usual place.
    Run {
        pipeline: RawPipeline,
        groups: [Option<BindGroup>; 4],
        offset: Option<u32>,
        grid: Grid,
    },
}

impl Command {
    /// Consecutive dispatches share a pass: on Metal each pass takes a command buffer, and a queue
    /// has only 4,096.
    pub fn encode_all(commands: &[Self], label: &str, encoder: &mut CommandEncoder) {
        let label = Some(label);
        let mut compute = None;
        for command in commands {
            if !matches!(command, Self::Run { pipeline: RawPipeline::Compute(_), .. }) {
                compute = None;
            }
            match command {
                Self::Copy { from, from_offset, to, to_offset, size } => {
                    encoder.copy_buffer_to_buffer(from, *from_offset, to, *to_offset, *size);
                }
                Self::Clear(buffer) => encoder.clear_buffer(buffer, 0, None),
                Self::Run { pipeline: RawPipeline::Compute(pipeline), groups, offset, grid } => {
                    let pass = compute.get_or_insert_with(|| {
                        let descriptor =
                            wgpu::ComputePassDescriptor { label, timestamp_writes: None };
                        encoder.begin_compute_pass(&descriptor).forget_lifetime()
                    });
                    pass.set_pipeline(pipeline);
                    for (index, group) in (0..).zip(groups).filter(|(_, group)| group.is_some()) {
                        let offset = offset.filter(|_| index == GroupNumbers::USUAL.own);
                        pass.set_bind_group(index, group, offset.as_slice());
                    }
                    match grid {
                        Grid::Direct([x, y]) => pass.dispatch_workgroups(*x, *y, 1),
                        Grid::Indirect(buffer) => pass.dispatch_workgroups_indirect(buffer, 0),
                    }
                }
                Self::Run { pipeline: RawPipeline::RayTracing(pipeline), groups, grid, .. } => {
                    pipeline.launch(encoder, label, groups, grid);
                }
            }
        }
    }
}
