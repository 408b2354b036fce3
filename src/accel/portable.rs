//! The back end that builds through wgpu's safe API, which walks every instance and never refits.

use wgpu::CommandEncoder;

use super::{
    backend::{Backend, Capacity, Encoders, Frame, Recording},
    blases::{BlasJob, BlasJobs, Blases, preference},
    driver::{DriverWork, bring_to_rest},
    tlas::{Tlas, TlasFactory},
};
use crate::{
    Result,
    gpu::{Command, Gpu, Grid, Named, Pipeline, SharedGroups, kernel, version},
    plan::{
        GeomSlice,
        frame::TlasWork,
        index::{GeometryIndex, Index, IndexVec, Row, TlasIndex},
        inputs::{BlasKind, Capabilities, CompactionSupport, SizeQueries, Sizes},
    },
};

/// So many stay in the cache until they are applied.
const MOVES_AT_ONCE: usize = 128;

#[derive(Debug)]
pub(super) struct Portable {
    gpu: Gpu,
    blases: Blases,
    factory: TlasFactory,
    tlas: Option<Tlas>,
    count: usize,
    /// Where each row was last written.
    indices: IndexVec<Row, Option<TlasIndex>>,
    /// All of the next recording but what `blases` holds.
    work: DriverWork,
    /// On Metal, an empty kernel. wgpu makes a TLAS's BLAS resident only in encoders that bind it.
    metal_residency: Option<Pipeline>,
}

impl Portable {
    pub fn new(gpu: &Gpu, checks_input: bool) -> Result<Self> {
        let factory = TlasFactory::new(gpu, preference(gpu));
        let residency = || {
            let shader =
                kernel::base_linker().link("upkeep/nothing").compile(gpu, "rt residency")?;
            let shared = SharedGroups { scene: Some(&factory.layout.raw), host: None };
            Ok(Pipeline::compute(gpu, &shader, "rt_nothing", &shared, &[]))
        };
        Ok(Self {
            gpu: gpu.clone(),
            blases: Blases::new(gpu, false, checks_input)?,
            metal_residency: (gpu.backend == wgpu::Backend::Metal).then(residency).transpose()?,
            factory,
            tlas: None,
            count: 0,
            indices: IndexVec::default(),
            work: DriverWork::default(),
        })
    }
}

fn build_entry<'a>(jobs: &'a BlasJobs, job: &'a BlasJob) -> wgpu::BlasBuildEntry<'a> {
    let input = &jobs.inputs[job.input];
    let triangles = wgpu::BlasTriangleGeometry {
        size: &job.shape,
        vertex_buffer: &input.vertices,
        first_vertex: job.first_vertex,
        vertex_stride: input.stride,
        index_buffer: input.indices.as_ref(),
        first_index: input.indices.as_ref().map(|_| job.first_index),
        transform_buffer: None,
        transform_buffer_offset: None,
    };
    wgpu::BlasBuildEntry {
        blas: &job.blas,
        geometry: wgpu::BlasGeometries::TriangleGeometries(vec![triangles]),
    }
}

impl SizeQueries for Portable {
    fn blas_sizes(&self, slice: &GeomSlice, kind: BlasKind) -> Result<Sizes> {
        self.blases.sizes(slice, kind)
    }

    fn tlas_sizes(&self, capacity: u32) -> Result<Sizes> {
        self.factory.sizes(&self.gpu, capacity, &self.blases)
    }

    fn compacted_size(&self, position: usize, geometry: GeometryIndex) -> Result<u64> {
        self.blases.compacted_size(position, geometry)
    }
}

impl Backend for Portable {
    /// After building a BLAS that can be compacted, wgpu queries its size without the barrier that
    /// Vulkan and DXR require. We never use that answer, but do not cause the query unasked.
    fn capabilities(&self) -> Capabilities {
        let is_metal = self.gpu.backend == wgpu::Backend::Metal;
        let compaction =
            if is_metal { CompactionSupport::None } else { CompactionSupport::OnRequest };
        Capabilities { refits: false, keeps_scratch: false, compaction, least_part: None }
    }

    fn capacity(&self) -> Capacity {
        self.blases.capacity()
    }

    fn binding(&self) -> Option<Named<'_>> {
        self.tlas.as_ref().map(Tlas::binding)
    }

    fn record(&mut self, mut frame: Frame) -> Result<()> {
        let plan = frame.plan;
        self.blases.record(&mut frame)?;
        let old = self.tlas.take_if(|tlas| tlas.capacity() != plan.tlas.capacity);
        let tlas = &mut self
            .tlas
            .get_or_insert_with(|| self.factory.create(&self.gpu, plan.tlas.capacity))
            .raw;
        if let Some(mut old) = old {
            tlas[0..self.count].swap_with_slice(&mut old.raw[0..self.count]);
            self.work.old_tlas = Some(old.raw);
        }

        let mut moves = Vec::new();
        for rows in plan.moves.chunks(MOVES_AT_ONCE) {
            frame.scene.pack_moves(rows, &mut moves);
            for (&row, new) in rows.iter().zip(moves.drain(..)) {
                if let Some(instance) =
                    self.indices[row].and_then(|at| tlas[at.position()].as_mut())
                {
                    instance.transform = bytemuck::cast(new.model);
                }
            }
        }
        frame.write_rows(None, |write, &model| {
            let (instance, row) = (write.instance, write.row.get());
            let (blas, mask) = (&self.blases.get(instance.geometry).raw, instance.mask());
            let portable = version::tlas_instance(
                blas,
                bytemuck::cast(model),
                (row, mask),
                instance.is_opaque(),
            );
            tlas[instance.index.position()] = Some(portable);
            *self.indices.entry(write.row) = Some(instance.index);
            [0; 4]
        })?;
        let count = plan.tlas.count as usize;
        if count < self.count {
            tlas[count..self.count].fill(None);
        }
        self.indices.truncate(plan.row_count);
        (self.count, self.work.tlas_work) = (count, plan.tlas_work);
        Ok(())
    }

    fn take_recording(&mut self) -> Recording {
        let driver = DriverWork {
            blases: std::mem::take(&mut self.blases.jobs),
            held: std::mem::take(&mut self.blases.held),
            ..std::mem::take(&mut self.work)
        };
        Recording { driver, ..Default::default() }
    }

    fn encode(
        &mut self,
        recording: &mut Recording,
        mut encoder: CommandEncoder,
    ) -> Result<Encoders> {
        let (jobs, gpu) = (&recording.driver.blases, &self.gpu);
        let middle = [jobs.compactions.encode(gpu)?, None];
        Command::encode_all(&recording.transfers, "rt upkeep", &mut encoder);
        let entries: Vec<_> = jobs.builds.iter().map(|job| build_entry(jobs, job)).collect();
        let tlas = self.tlas.as_ref().filter(|_| recording.driver.tlas_work != TlasWork::None);
        let tlas_with_blases = tlas.filter(|_| self.metal_residency.is_none());
        if !entries.is_empty() || tlas_with_blases.is_some() {
            bring_to_rest(&mut encoder, jobs.buffers());
            encoder.build_acceleration_structures(&entries, tlas_with_blases.map(|tlas| &tlas.raw));
            bring_to_rest(&mut encoder, jobs.buffers());
        }

        if let Some(emptied) = &recording.driver.old_tlas {
            encoder.build_acceleration_structures([], [emptied]);
        }
        let mut first = None;
        if let Some((tlas, residency)) = tlas.zip(self.metal_residency.as_ref()) {
            if !entries.is_empty() {
                first = Some(std::mem::replace(&mut encoder, gpu.encoder("rt TLAS")));
            }
            encoder.build_acceleration_structures([], [&tlas.raw]);
            let shared = SharedGroups { scene: Some(&tlas.group), host: None };
            let bind =
                residency.run(&residency.layout.bind(gpu, &[]), &shared, Grid::Direct([1, 1]));
            Command::encode_all(&[bind], "rt residency", &mut encoder);
        }
        Ok(Encoders { first, middle, last: encoder })
    }

    /// A TLAS that wgpu has built keeps its BLAS alive.
    fn close(&mut self, _: bool, _: Option<&Recording>) -> Result<()> {
        Ok(())
    }
}
