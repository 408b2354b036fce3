//! Posed geometry, and the one pass that poses all of it.
//!
//! Each has room for two poses. The BLAS traces one; the kernel writes the other; a refit swaps
//! them. So what is traced stays whole however long it waits, and the pose before stays at hand.

use bytemuck::{Pod, Zeroable};

use super::{Geometries, Geometry, HostLayout};
use crate::{
    Matrix, Result,
    gpu::{Binding, Kernel, Slot, Transfers, Wgsl, shader},
    plan::{GeomSlice, Model, PosedSlice},
};

/// Orders are sent in pieces of about this many `vec4`s.
const ORDERS_PER_DISPATCH: usize = 1 << 18;

#[derive(Debug, Default)]
pub(in crate::scene) struct Posed {
    /// The geometry that it is a pose of.
    pub source: u32,
    /// Without one, the source's vertices are copied as they are.
    pub skin: Option<u32>,
    pub joints: Vec<Model>,
    pub morph_weights: Vec<f32>,
    is_queued: bool,
    has_indices: bool,
    /// Which of the two poses the BLAS traces.
    traced: bool,
    /// The frame since which the other one has been newer.
    pub lagging_since: Option<u64>,
    /// The last frame in which a built BLAS went over to a newer pose.
    pub swapped_in: u64,
    pub refits: u32,
}

impl Posed {
    /// Goes over to the newest pose.
    pub fn catch_up(&mut self) {
        self.traced ^= self.lagging_since.take().is_some();
    }

    /// The offset of the pose that the kernel wrote last.
    pub fn newest_offset(&self, slice: &GeomSlice) -> u32 {
        u32::from(self.traced ^ self.lagging_since.is_some()) * slice.vertex_count
    }

    pub fn slice(&self, slice: GeomSlice, frame: u64) -> PosedSlice {
        let offset = |pose: bool| u32::from(pose) * slice.vertex_count;
        let previous_pose_offset = offset(self.traced ^ (self.swapped_in == frame));
        PosedSlice { slice, pose_offset: offset(self.traced), previous_pose_offset }
    }
}

/// `RtPoseJob` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub(crate) struct PoseJob {
    pub first_thread: u32,
    pub vertex_count: u32,
    pub source_vertex: u32,
    pub target_vertex: u32,
    pub skin_word: u32,
    pub influences: u32,
    /// Where its active morph targets begin among the values. Its joints follow them.
    pub first_value: u32,
    pub active_morphs: u32,
    pub source_index: u32,
    pub source_base_vertex: u32,
    pub target_index: u32,
    /// 0 once the indices have been written.
    pub index_count: u32,
    /// What the written indices start from.
    pub first_posed_vertex: u32,
    pub padding: [u32; 3],
}

pub(crate) fn pose_source(host_layout: Option<HostLayout>) -> Wgsl {
    let mut wgsl = Kernel::source();
    super::add_source(wgsl.add(shader!("upkeep/pose")), host_layout);
    wgsl
}

impl Geometries {
    /// Makes a geometry in the rest pose, whose one reference the caller holds.
    pub(super) fn add_posed(
        &mut self,
        transfers: &mut Transfers,
        source: u32,
        skin: Option<u32>,
    ) -> Result<u32> {
        if self.pose_kernel.is_none() {
            let wgsl = pose_source(self.host.as_ref().map(|host| host.layout));
            let slots = [Slot::Read, Slot::Read, Slot::Read, Slot::ReadWrite, Slot::ReadWrite];
            self.pose_kernel = Some(Kernel::new(&transfers.gpu, "rt_pose", &wgsl, &slots)?);
        }
        let Geometry { slice: GeomSlice { sig, vertex_count }, bounds, .. } = self.all[source];
        let both = self.posed_pool.allocate(
            transfers,
            2 * u64::from(vertex_count),
            sig.index_count.into(),
        )?;
        let mut posed = Posed { source, skin, ..Default::default() };
        self.all.retain(source);
        if let Some(skin) = skin {
            self.skins.retain(skin);
            posed.joints =
                vec![Model::new(Matrix::IDENTITY); self.skins[skin].joint_count as usize];
            posed.morph_weights = vec![0.0; self.skins[skin].morph_count as usize];
        }
        let slice = GeomSlice { vertex_count, ..both };
        let id = self.insert(Geometry {
            slice,
            bounds,
            posed: Some(Box::new(posed)),
            ..Default::default()
        });
        self.queue_pose(id);
        Ok(id)
    }

    pub(super) fn queue_pose(&mut self, id: u32) {
        if let Some(posed) = &mut self.all[id].posed
            && !std::mem::replace(&mut posed.is_queued, true)
        {
            self.unposed.push(self.all.key(id));
        }
    }

    /// Poses everything whose pose changed.
    pub fn pose(&mut self, transfers: &mut Transfers, frame: u64) -> Result<()> {
        let (mut jobs, mut values, mut threads) = (Vec::new(), Vec::new(), 0);
        for key in std::mem::take(&mut self.unposed) {
            let Ok(id) = self.all.resolve(key) else { continue };
            let Geometry { slice, posed: Some(posed), .. } = &mut self.all[id] else { continue };
            posed.is_queued = false;
            if posed.lagging_since.is_none() {
                posed.lagging_since = Some(frame);
                self.lagging.push(key);
            }
            let first_value = values.len() as u32;
            let active = (0..).zip(&posed.morph_weights).filter(|&(_, &weight)| weight != 0.0);
            values.extend(active.map(|(target, weight)| [target, weight.to_bits(), 0, 0]));
            let mut job = PoseJob {
                first_thread: threads,
                vertex_count: slice.vertex_count,
                target_vertex: slice.sig.vertex_offset + posed.newest_offset(slice),
                first_value,
                active_morphs: values.len() as u32 - first_value,
                target_index: slice.sig.index_offset,
                index_count: if std::mem::replace(&mut posed.has_indices, true) {
                    0
                } else {
                    slice.sig.index_count
                },
                first_posed_vertex: slice.sig.vertex_offset,
                ..Default::default()
            };
            values.extend_from_slice(bytemuck::cast_slice(&posed.joints));
            if let Some(skin) = posed.skin {
                (job.skin_word, job.influences) =
                    (self.skins[skin].words.start, self.skins[skin].influences);
            }
            let source = posed.source;
            let source = self.all[source].slice.sig;
            job.source_vertex = source.vertex_offset;
            job.source_index = source.index_offset;
            job.source_base_vertex = source.base_vertex;
            threads += job.vertex_count;
            jobs.push(job);
            if values.len() + 4 * jobs.len() > ORDERS_PER_DISPATCH {
                self.dispatch(transfers, &jobs, &values, threads)?;
                (jobs, values, threads) = (Vec::new(), Vec::new(), 0);
            }
        }
        self.dispatch(transfers, &jobs, &values, threads)
    }

    fn dispatch(
        &mut self,
        transfers: &mut Transfers,
        jobs: &[PoseJob],
        values: &[[u32; 4]],
        threads: u32,
    ) -> Result<()> {
        let [shared, posed] = self.inputs();
        let Some(kernel) = self.pose_kernel.as_mut().filter(|_| threads > 0) else { return Ok(()) };
        let buffers = [
            &shared.vertices,
            &shared.indices,
            &self.skin_pool.table.buffer,
            &posed.vertices,
            &posed.indices,
        ];
        let header = [jobs.len() as u32, threads, 0, 0];
        let orders =
            [bytemuck::bytes_of(&header), bytemuck::cast_slice(jobs), bytemuck::cast_slice(values)];
        transfers.dispatch(kernel, &orders, &buffers.map(Binding::whole), threads)
    }
}
