//! The loop that a careful user would write against wgpu's safe API: one BLAS a mesh, a table of
//! rows for shading, one upload of the range that changed, and no work when nothing did.

use anyhow::Result;
use glam::Mat4;
use wgpu::{AccelerationStructureFlags as Flags, BufferUsages};
use wgpu_rt_reflections::plan::dxr_transform;

use super::{
    Peer,
    field::{Edit, Field, height_field},
};
use crate::host::{device::Gpu, shape::Shape};

pub struct Mesh {
    pub blas: wgpu::Blas,
    pub size: wgpu::BlasTriangleGeometrySizeDescriptor,
    pub vertices: wgpu::Buffer,
    pub indices: wgpu::Buffer,
    pub first_vertex: u32,
}

/// A position and a normal, each padded to four floats.
pub fn vertices(shape: &Shape) -> Vec<[glam::Vec4; 2]> {
    shape
        .positions
        .iter()
        .zip(&shape.normals)
        .map(|(position, normal)| [position.extend(1.0), normal.extend(0.0)])
        .collect()
}

pub const INPUT: BufferUsages = BufferUsages::BLAS_INPUT.union(BufferUsages::STORAGE);

impl Mesh {
    pub fn on(
        gpu: &Gpu,
        shape: &Shape,
        [vertices, indices]: [wgpu::Buffer; 2],
        flags: Flags,
    ) -> Self {
        let size = wgpu::BlasTriangleGeometrySizeDescriptor {
            vertex_format: wgpu::VertexFormat::Float32x3,
            vertex_count: shape.positions.len() as u32,
            index_format: Some(wgpu::IndexFormat::Uint32),
            index_count: Some(shape.indices.len() as u32),
            flags: wgpu::AccelerationStructureGeometryFlags::OPAQUE,
        };
        let blas = gpu.device.create_blas(
            &wgpu::CreateBlasDescriptor {
                label: None,
                flags,
                update_mode: wgpu::AccelerationStructureUpdateMode::Build,
            },
            wgpu::BlasGeometrySizeDescriptors::Triangles { descriptors: vec![size.clone()] },
        );
        Self { blas, size, vertices, indices, first_vertex: 0 }
    }

    /// With the flags that the crate chooses.
    fn new(gpu: &Gpu, shape: &Shape) -> Self {
        let has_queries = gpu.device.features().contains(wgpu::Features::EXPERIMENTAL_RAY_QUERY);
        Self::on(
            gpu,
            shape,
            [gpu.buffer(&vertices(shape), INPUT), gpu.buffer(&shape.indices, INPUT)],
            if has_queries { preference(gpu) } else { Flags::PREFER_FAST_BUILD },
        )
    }

    pub fn entry(&self) -> wgpu::BlasBuildEntry<'_> {
        let triangles = wgpu::BlasTriangleGeometry {
            size: &self.size,
            vertex_buffer: &self.vertices,
            first_vertex: self.first_vertex,
            vertex_stride: 32,
            index_buffer: Some(&self.indices),
            first_index: Some(0),
            transform_buffer: None,
            transform_buffer_offset: None,
        };
        wgpu::BlasBuildEntry {
            blas: &self.blas,
            geometry: wgpu::BlasGeometries::TriangleGeometries(vec![triangles]),
        }
    }

    pub fn instance(&self, row: usize, model: Mat4) -> Option<wgpu::TlasInstance> {
        Some(wgpu::TlasInstance::new(
            &self.blas,
            dxr_transform(model),
            row as u32,
            0xff,
            #[cfg(feature = "wgpu-31")]
            0,
            #[cfg(feature = "wgpu-31")]
            wgpu::AccelerationStructureInstanceFlags::empty(),
        ))
    }
}

fn preference(gpu: &Gpu) -> Flags {
    if gpu.is_software() { Flags::PREFER_FAST_BUILD } else { Flags::PREFER_FAST_TRACE }
}

pub fn tlas(gpu: &Gpu, instances: usize) -> wgpu::Tlas {
    let (max_instances, update_mode) =
        (instances as u32, wgpu::AccelerationStructureUpdateMode::Build);
    gpu.device.create_tlas(&wgpu::CreateTlasDescriptor {
        label: None,
        max_instances,
        flags: preference(gpu),
        update_mode,
    })
}

pub struct Plain {
    gpu: Gpu,
    meshes: Vec<Mesh>,
    tlas: wgpu::Tlas,
    /// Each instance's mesh. Shaders get its matrix from the hit.
    rows: Vec<u32>,
    table: wgpu::Buffer,
}

impl Plain {
    pub fn new(gpu: &Gpu, field: &Field) -> Result<Self> {
        let meshes: Vec<_> =
            field.seeds.iter().map(|&seed| Mesh::new(gpu, &height_field(seed))).collect();
        let mut tlas = tlas(gpu, field.cells.len());
        for (row, cell) in field.cells.iter().enumerate() {
            tlas[row] = meshes[cell.mesh].instance(row, cell.model());
        }
        let mut encoder = gpu.encoder();
        encoder.build_acceleration_structures(
            &meshes.iter().map(Mesh::entry).collect::<Vec<_>>(),
            [&tlas],
        );
        gpu.queue.submit([encoder.finish()]);
        let rows: Vec<_> = field.cells.iter().map(|cell| cell.mesh as u32).collect();
        Ok(Self {
            gpu: gpu.clone(),
            meshes,
            tlas,
            table: gpu.buffer(&rows, BufferUsages::STORAGE | BufferUsages::COPY_DST),
            rows,
        })
    }
}

impl Peer for Plain {
    fn frame(&mut self, edits: &[Edit]) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let (mut new_meshes, mut first, mut end) = (Vec::new(), usize::MAX, 0);
        for edit in edits {
            match *edit {
                Edit::Move { cell, model } => self.tlas[cell as usize]
                    .iter_mut()
                    .for_each(|instance| instance.transform = dxr_transform(model)),
                Edit::Respawn { cell, mesh, model, ref shape } => {
                    let (cell, mesh) = (cell as usize, usize::from(mesh));
                    if let Some(shape) = shape {
                        self.meshes[mesh] = Mesh::new(&self.gpu, shape);
                        new_meshes.push(mesh);
                    }
                    self.tlas[cell] = self.meshes[mesh].instance(cell, model);
                    self.rows[cell] = mesh as u32;
                    (first, end) = (first.min(cell), end.max(cell + 1));
                }
            }
        }
        if first < end {
            self.gpu.queue.write_buffer(
                &self.table,
                4 * first as u64,
                bytemuck::cast_slice(&self.rows[first..end]),
            );
        }
        let mut encoder = self.gpu.encoder();
        encoder.build_acceleration_structures(
            &new_meshes.iter().map(|&mesh| self.meshes[mesh].entry()).collect::<Vec<_>>(),
            [&self.tlas],
        );
        self.gpu.queue.submit([encoder.finish()]);
        Ok(())
    }

    /// It has no tracer, so this looks at what it gave wgpu.
    fn check(&self, field: &Field) -> Result<()> {
        let given = self
            .tlas
            .get()
            .iter()
            .map(|instance| instance.as_ref().map(|instance| instance.transform));
        let expected = field.cells.iter().map(|cell| Some(dxr_transform(cell.model())));
        anyhow::ensure!(given.eq(expected), "the plain loop lost an edit");
        Ok(())
    }
}
