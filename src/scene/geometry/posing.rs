//! Posed geometry, and the one pass that poses all of it.

use bytemuck::{Pod, Zeroable};

use super::{Geometries, HostLayout, Stored, pool::posed_length, repack::Destination};
use crate::{
    Matrix, Result,
    gpu::{GroupNumbers, Source, Transfers, kernel},
    plan::{
        Model,
        changes::ChangeSet,
        index::{GeometryIndex, SkinIndex},
        inputs::{Geometry, PoseSlot},
    },
};

/// A dispatch takes about this many `vec4`s of jobs and values, which bounds its parameter buffer.
const WORDS_PER_DISPATCH: usize = 1 << 18;

#[derive(Debug)]
pub(super) struct Posed {
    /// The geometry that it is a pose of.
    pub source: GeometryIndex,
    /// Without one, the source's vertices are copied as they are.
    pub skin: Option<SkinIndex>,
    pub joints: Vec<Model>,
    pub morph_weights: Vec<f32>,
    /// For a mesh that is deformed from the host's memory: the indices that it must keep.
    pub indices: Option<Vec<u32>>,
    has_written_indices: bool,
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
    pub unused: [u32; 3],
}

/// The jobs of one dispatch.
#[derive(Default)]
struct Batch {
    jobs: Vec<PoseJob>,
    values: Vec<[u32; 4]>,
    threads: u32,
}

pub(crate) fn source(host_layout: Option<HostLayout>) -> Source {
    // The shared buffers keep their binding numbers, in the kernel's own group.
    let linker = kernel::base_linker()
        .constants("generated/group", &[("RT_GROUP", GroupNumbers::USUAL.own)]);
    kernel::link(super::link(linker, host_layout), "upkeep/pose")
}

impl Geometries {
    /// Makes a geometry in the rest pose, whose one reference the caller holds.
    pub(super) fn add_posed(
        &mut self,
        source: GeometryIndex,
        skin: Option<SkinIndex>,
        transfers: &mut Transfers,
    ) -> Result<GeometryIndex> {
        let Geometry { slice, bounds, .. } = self.all[source].geometry;
        self.check_room(slice.sig.index_count.into())?;
        self.posed_pool.0.check(posed_length(&slice))?;
        if self.posed_pool.0.is_too_fragmented(posed_length(&slice)) {
            transfers
                .gpu
                .clone()
                .checked(|| self.repack_posed(Destination::SameBuffer, transfers))?;
        }
        let slice = self.posed_pool.allocate(transfers, &slice)?;
        self.all.retain(source);
        skin.into_iter().for_each(|skin| self.skins.retain(skin));
        let (joints, morphs) = skin
            .map_or((0, 0), |skin| (self.skins[skin].joint_count, self.skins[skin].morph_count));
        let posed = Posed {
            source,
            skin,
            joints: vec![Model::new(Matrix::IDENTITY); joints as usize],
            morph_weights: vec![0.0; morphs as usize],
            indices: None,
            has_written_indices: false,
        };
        let index = self.insert(
            Geometry { slice, bounds, pose: Some(PoseSlot::default()), ..Default::default() },
            Some(posed),
        );
        self.unposed.insert(index);
        Ok(index)
    }

    /// Writes every pose that has changed, beside the one that `traced_pose` says a BLAS holds.
    pub fn pose(
        &mut self,
        transfers: &mut Transfers,
        traced_pose: impl Fn(GeometryIndex) -> Option<PoseSlot>,
        changes: &mut ChangeSet,
    ) -> Result<()> {
        let mut batch = Batch::default();
        for at in 0..self.unposed.members().len() {
            let index = self.unposed.members()[at];
            // It may have been removed since, and its index reused.
            let Some(Stored { geometry, posed: Some(_), .. }) = self.all.get_mut(index) else {
                continue;
            };
            geometry.pose = traced_pose(index).map(PoseSlot::other).or(geometry.pose);
            changes.posed.insert(index);
            self.add_job(index, &mut batch);
            if batch.values.len() + 4 * batch.jobs.len() > WORDS_PER_DISPATCH {
                self.dispatch(&std::mem::take(&mut batch), transfers)?;
            }
        }
        self.unposed.clear();
        self.dispatch(&batch, transfers)
    }

    fn add_job(&mut self, index: GeometryIndex, Batch { jobs, values, threads }: &mut Batch) {
        let Stored {
            geometry: Geometry { slice, pose: Some(pose), .. }, posed: Some(posed), ..
        } = &mut self.all[index]
        else {
            return;
        };
        let first_value = values.len() as u32;
        let active = (0..).zip(&posed.morph_weights).filter(|&(_, &weight)| weight != 0.0);
        values.extend(active.map(|(target, weight)| [target, weight.to_bits(), 0, 0]));
        let active_morphs = values.len() as u32 - first_value;
        values.extend_from_slice(bytemuck::cast_slice(&posed.joints));
        let has_indices = std::mem::replace(&mut posed.has_written_indices, true);
        let (slice, pose, skin, source) =
            (*slice, *pose, posed.skin.map(|skin| &self.skins[skin]), posed.source);
        let source = self.all[source].geometry.slice.sig;
        jobs.push(PoseJob {
            first_thread: *threads,
            vertex_count: slice.vertex_count,
            source_vertex: source.vertex_offset,
            target_vertex: slice.sig.vertex_offset + pose.offset(&slice),
            skin_word: skin.map_or(0, |skin| skin.words.start),
            influences: skin.map_or(0, |skin| skin.influences),
            first_value,
            active_morphs,
            source_index: source.index_offset,
            source_base_vertex: source.base_vertex,
            target_index: slice.sig.index_offset,
            index_count: if has_indices { 0 } else { slice.sig.index_count },
            first_posed_vertex: slice.sig.vertex_offset,
            unused: [0; 3],
        });
        *threads += slice.vertex_count;
    }

    fn dispatch(
        &self,
        Batch { jobs, values, threads }: &Batch,
        transfers: &mut Transfers,
    ) -> Result<()> {
        if *threads == 0 {
            return Ok(());
        }
        let pipeline = &self.pose_kernel;
        let geometry = self.buffers();
        let buffers = [
            ("rt_vertices", &geometry.shared.vertices),
            ("rt_indices", &geometry.shared.indices),
            ("rt_skins", &self.skin_pool.table.buffer),
            ("rt_posed_out", &geometry.posed.vertices),
        ];
        let header = kernel::jobs_header(jobs.len(), *threads);
        let parameters =
            [bytemuck::bytes_of(&header), bytemuck::cast_slice(jobs), bytemuck::cast_slice(values)];
        transfers.dispatch(pipeline, ("rt_jobs", &parameters), &buffers, *threads)
    }
}
