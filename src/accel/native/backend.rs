//! The back end that keeps the instances on the GPU, and builds and refits through wgpu-hal.

use rustc_hash::FxHashSet;
use wgpu::{AccelerationStructureFlags as Flags, Buffer, BufferUsages, CommandEncoder};

use super::{
    build::{self, Scratch, TlasJob},
    instance_tail,
};
use crate::{
    Compaction, Matrix, Result,
    accel::{
        AccelSettings,
        backend::{Backend, Capacity, Encoders, Frame, Recording},
        blases::{BlasJobs, Blases, preference},
        driver::{DriverWork, Held, bring_to_rest},
        entry_table::{InstanceArray, InstanceForm},
        tlas::{INSTANCE_BYTES, Tlas, TlasFactory},
    },
    gpu::{Command, Gpu, Named, Transfers, on_outcome, version},
    plan::{
        GeomSlice, Model,
        frame::{BuildMode, TlasWork},
        index::{GeometryIndex, Index, IndexVec, TlasIndex},
        inputs::{BlasKind, Capabilities, CompactionSupport, SizeQueries, Sizes},
    },
};

/// A TLAS, and the instances that the scatter kernel writes for it.
#[derive(Debug)]
struct Top {
    tlas: Tlas,
    instances: Buffer,
}

#[derive(Debug)]
pub(in crate::accel) struct Native {
    gpu: Gpu,
    blases: Blases,
    factory: TlasFactory,
    top: Option<Top>,
    /// What each instance traces.
    geometries: IndexVec<TlasIndex, Option<GeometryIndex>>,
    kept_scratch: Option<Buffer>,
    /// All of the next recording but what `blases` holds.
    work: DriverWork,
}

impl Native {
    pub fn new(gpu: &Gpu, settings: AccelSettings) -> Result<Self> {
        let mut blases = Blases::new(gpu, true, settings.checks_input)?;
        if settings.compaction != Compaction::Never {
            // The first one opens a block of readable memory, which would stall a frame.
            blases.readback.reserve(gpu, 1)?;
        }
        Ok(Self {
            gpu: gpu.clone(),
            blases,
            factory: TlasFactory::new(gpu, preference(gpu) | Flags::ALLOW_UPDATE),
            top: None,
            geometries: IndexVec::default(),
            kept_scratch: None,
            work: DriverWork::default(),
        })
    }

    /// Returns the instance buffer of a TLAS with this capacity.
    fn fit_tlas(&mut self, capacity: u32, transfers: &mut Transfers) -> Buffer {
        let old = self.top.take_if(|top| top.tlas.capacity() != capacity);
        let top = self.top.get_or_insert_with(|| {
            let usage = BufferUsages::TLAS_INPUT
                | BufferUsages::STORAGE
                | BufferUsages::COPY_SRC
                | BufferUsages::COPY_DST;
            let instances =
                self.gpu.buffer("rt instances", u64::from(capacity) * INSTANCE_BYTES, usage);
            Top { tlas: self.factory.create(&self.gpu, capacity), instances }
        });
        if let Some(Top { tlas, instances }) = old {
            transfers.copy(
                &instances,
                &top.instances,
                u64::from(self.geometries.len()) * INSTANCE_BYTES,
            );
            self.blases.held.push(Held::Tlas(tlas.group));
            self.work.old_tlas = Some(tlas.raw);
        }
        top.instances.clone()
    }

    /// What a TLAS build uses.
    fn tlas_resources(&self) -> impl Iterator<Item = Held> {
        let tlas = self.top.iter().map(|top| Held::Tlas(top.tlas.group.clone()));
        tlas.chain(self.kept_scratch.iter().cloned().map(Held::Buffer))
    }
}

impl SizeQueries for Native {
    fn blas_sizes(&self, slice: &GeomSlice, kind: BlasKind) -> Result<Sizes> {
        self.blases.sizes(slice, kind)
    }

    fn tlas_sizes(&self, capacity: u32) -> Result<Sizes> {
        let sizes = self.factory.sizes(&self.gpu, capacity, &self.blases)?;
        Ok(Sizes { structure: sizes.structure + u64::from(capacity) * INSTANCE_BYTES, ..sizes })
    }

    fn compacted_size(&self, position: usize, geometry: GeometryIndex) -> Result<u64> {
        self.blases.compacted_size(position, geometry)
    }
}

impl Backend for Native {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            refits: true,
            keeps_scratch: true,
            compaction: CompactionSupport::Full,
            least_part: None,
        }
    }

    fn capacity(&self) -> Capacity {
        Capacity { has_gpu_instances: true, ..self.blases.capacity() }
    }

    fn binding(&self) -> Option<Named<'_>> {
        self.top.as_ref().map(|top| top.tlas.binding())
    }

    fn record(&mut self, mut frame: Frame) -> Result<()> {
        let plan = frame.plan;
        self.blases.record(&mut frame)?;
        let instances = self.fit_tlas(plan.tlas.capacity, frame.transfers);
        let instances = InstanceArray { buffer: &instances, offset: 0, form: InstanceForm::Model };
        frame.write_rows(Some(instances), |write, _| {
            let instance = write.instance;
            *self.geometries.entry(instance.index) = Some(instance.geometry);
            let address = self.blases.get(instance.geometry).address;
            instance_tail(address, write.row.get(), instance.mask(), instance.is_opaque())
        })?;
        self.geometries.truncate(plan.tlas.count);

        if self.kept_scratch.as_ref().map_or(0, Buffer::size) != plan.scratch.kept {
            self.blases.held.extend(self.kept_scratch.take().map(Held::Buffer));
            self.kept_scratch = build::create_scratch(&self.gpu, plan.scratch.kept)?;
        }
        self.work.transient_scratch = build::create_scratch(&self.gpu, plan.scratch.transient)?;
        self.work.tlas_work = plan.tlas_work;
        Ok(())
    }

    fn take_recording(&mut self) -> Recording {
        let (work, mut held) =
            (std::mem::take(&mut self.work), std::mem::take(&mut self.blases.held));
        held.extend(self.tlas_resources());
        let driver = DriverWork { blases: std::mem::take(&mut self.blases.jobs), held, ..work };
        Recording { driver, ..Default::default() }
    }

    fn encode(
        &mut self,
        recording: &mut Recording,
        mut encoder: CommandEncoder,
    ) -> Result<Encoders> {
        let DriverWork { blases, tlas_work, transient_scratch, old_tlas, .. } =
            &mut recording.driver;
        let compaction = blases.compactions.encode(&self.gpu)?;
        Command::encode_all(&recording.transfers, "rt upkeep", &mut encoder);
        let has_builds = *tlas_work != TlasWork::None || !blases.builds.is_empty();
        let Some(Top { tlas, instances }) = self.top.as_mut().filter(|_| has_builds) else {
            return Ok(Encoders { first: None, middle: [compaction, None], last: encoder });
        };
        bring_to_rest(&mut encoder, blases.buffers().chain([&*instances]));

        let emptied = old_tlas.as_mut().map(|tlas| TlasJob { tlas, count: 0, is_refit: false });
        let (count, is_refit) = (self.geometries.len(), *tlas_work == TlasWork::Refit);
        let built = (*tlas_work != TlasWork::None).then_some(TlasJob {
            tlas: &mut tlas.raw,
            count,
            is_refit,
        });
        let scratch =
            Scratch { kept: self.kept_scratch.as_ref(), transient: transient_scratch.as_ref() };
        let tlases = (self.factory.flags, &*instances, [emptied, built]);
        let last = build::encode(&self.gpu, blases, tlases, scratch)?;

        let new =
            blases.builds.iter().filter(|job| job.mode == BuildMode::Create).map(|job| &job.blas);
        // SAFETY: `last` builds them.
        unsafe {
            last.mark_acceleration_structures_built(
                new,
                (*tlas_work != TlasWork::None).then_some(&tlas.raw),
            )
        };
        Ok(Encoders { first: None, middle: [compaction, Some(encoder)], last })
    }

    /// wgpu makes a TLAS own the BLAS that it was last built from through the safe API. So it is
    /// built that way from one instance of each, and then natively from its real instances.
    fn close(&mut self, is_intact: bool, failed: Option<&Recording>) -> Result<()> {
        let held: Vec<_> = self.tlas_resources().collect();
        let Some(Top { tlas, instances }) = &mut self.top else { return Ok(()) };
        let traced: FxHashSet<_> = self
            .geometries
            .iter()
            .filter_map(|(_, &geometry)| geometry.filter(|_| is_intact))
            .collect();
        for (at, &geometry) in traced.iter().enumerate() {
            let (blas, transform) =
                (&self.blases.get(geometry).raw, bytemuck::cast(Model::new(Matrix::IDENTITY)));
            tlas.raw[at] = Some(version::tlas_instance(blas, transform, (0, u8::MAX), true));
        }
        let mut encoder = self.gpu.encoder("rt closing");
        // After a failed frame, every TLAS is left empty.
        let old = failed
            .map(|recording| &recording.driver)
            .into_iter()
            .chain([&self.work])
            .filter_map(|work| work.old_tlas.as_ref());
        encoder.build_acceleration_structures([], old.chain([&tlas.raw]));
        bring_to_rest(&mut encoder, [&*instances].into_iter());
        on_outcome(&encoder, move |_| drop(held));
        let mut buffers = vec![encoder.finish()];
        if !traced.is_empty() {
            let job =
                TlasJob { tlas: &mut tlas.raw, count: self.geometries.len(), is_refit: false };
            let scratch = Scratch { kept: self.kept_scratch.as_ref(), transient: None };
            let tlases = (self.factory.flags, &*instances, [Some(job), None]);
            buffers.push(build::encode(&self.gpu, &BlasJobs::default(), tlases, scratch)?.finish());
        }
        self.gpu.queue.submit(buffers);
        Ok(())
    }
}
