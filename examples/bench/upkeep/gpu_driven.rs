//! The field as one cluster for each mesh, whose transforms stay in one GPU buffer.

use anyhow::Result;
use glam::Mat4;
use wgpu::BufferUsages;
use wgpu_rt_reflections::{Builder, GpuTransforms, InstancedCluster};

use super::{Peer, Run, field::Field, ours::Ours};
use crate::{
    host::device::Gpu,
    measure::{Report, heap_bytes, time},
};

pub fn run(gpu: &Gpu, builder: Builder, run: &Run, report: &mut Report) -> Result<()> {
    let mut field = Field::new(run.instances as usize);
    let mut by_mesh = Vec::from_iter(0..field.cells.len());
    by_mesh.sort_by_key(|&cell| field.cells[cell].mesh);
    let models =
        |field: &Field| Vec::from_iter(by_mesh.iter().map(|&cell| field.cells[cell].model()));
    let buffer = gpu.buffer(&models(&field), BufferUsages::STORAGE | BufferUsages::COPY_DST);

    let (heap, mut ours) = (heap_bytes(), Ours::empty(gpu, builder)?);
    ours.draw_list(&field)?;
    let (mut clusters, mut end) = (Vec::new(), 0);
    for cells in by_mesh.chunk_by(|&a, &b| field.cells[a].mesh == field.cells[b].mesh) {
        let (mesh, start) = (ours.meshes[field.cells[cells[0]].mesh], end);
        end += (cells.len() * size_of::<Mat4>()) as u64;
        let cluster = InstancedCluster::new(mesh, ours.material, [Mat4::IDENTITY; 0]);
        clusters.push((ours.scene.add_cluster(cluster)?, start..end));
    }
    run.measure(report, heap, || {
        // This stands for the host's own kernel.
        field.change(run.workload);
        gpu.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(&models(&field)));
        gpu.queue.submit([]);
        gpu.wait()?;
        time(gpu, || {
            for (cluster, range) in &clusters {
                let transforms = GpuTransforms::new(buffer.slice(range.clone()));
                ours.scene.set_gpu_transforms(*cluster, transforms)?;
            }
            ours.frame(&[])
        })
    })?;
    ours.check(&field)
}
