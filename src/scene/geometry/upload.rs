//! Geometry on its way into the pools.
//!
//! Only the newest contents of what still exists wait for the next frame. The staging memory of
//! the rest is used again, so memory follows what is in the scene however many edits come first.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    Geometries,
    decode::{self, Decode},
    relay::Delivery,
};
use crate::{
    Result,
    gpu::{Pool, Staged, Transfers},
    plan::index::{GeometryIndex, SkinIndex},
};

/// Staging is handed out in this many sizes between one power of two and the next.
const SIZES_PER_OCTAVE: u64 = 16;

#[derive(Debug)]
pub(super) enum Upload {
    /// Vertices and indices, or a skin's words; each with its size in bytes, unless that is 0.
    Staged([Option<(Staged, u64)>; 2]),
    Decoded(Decode),
}

/// What an upload fills. They run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    /// The first contents of new geometry.
    New(GeometryIndex),
    /// Vertices that replace those.
    Refill(GeometryIndex),
    Skin(SkinIndex),
}

#[derive(Debug, Default)]
pub(super) struct Uploads {
    pending: BTreeMap<Target, Upload>,
    /// By capacity.
    spare: FxHashMap<u64, Vec<Staged>>,
}

impl Uploads {
    pub fn stage(&mut self, parts: [&[u8]; 2], transfers: &mut Transfers) -> Result<Upload> {
        let [first, second] =
            parts.map(|part| (!part.is_empty()).then(|| self.stage_part(part, transfers)));
        Ok(Upload::Staged([first.transpose()?, second.transpose()?]))
    }

    fn stage_part(&mut self, bytes: &[u8], transfers: &mut Transfers) -> Result<(Staged, u64)> {
        let size = bytes.len() as u64;
        let step = (size.next_power_of_two() / 2 / SIZES_PER_OCTAVE).max(wgpu::MAP_ALIGNMENT);
        let capacity = size.next_multiple_of(step).min(transfers.gpu.max_buffer_bytes);
        let staged = match self.spare.get_mut(&capacity).and_then(Vec::pop) {
            Some(staged) => staged,
            None => transfers.gpu.clone().checked(|| Ok(transfers.allocate(capacity)))?,
        };
        staged.fill(&[bytes])?;
        Ok((staged, size))
    }

    /// Takes the place of any upload that waits for the same target.
    pub fn insert(&mut self, target: Target, upload: Upload) {
        self.cancel(target);
        self.pending.insert(target, upload);
    }

    pub fn cancel(&mut self, target: Target) {
        if let Some(Upload::Staged(parts)) = self.pending.remove(&target) {
            for (staged, _) in parts.into_iter().flatten() {
                self.spare.entry(staged.capacity).or_default().push(staged);
            }
        }
    }
}

impl Geometries {
    /// Call it once a frame.
    pub fn upload(&mut self, transfers: &mut Transfers) -> Result<()> {
        self.frames += 1;
        self.flush_uploads(transfers)
    }

    /// Hands everything that waits to `transfers`.
    pub(super) fn flush_uploads(&mut self, transfers: &mut Transfers) -> Result<()> {
        let Uploads { pending, .. } = std::mem::take(&mut self.uploads);
        let (new, later): (Vec<_>, _) =
            pending.into_iter().partition(|(target, _)| matches!(target, Target::New(_)));
        for uploads in [new, later] {
            let (mut deliveries, mut decodes) = (Vec::new(), Vec::new());
            for (target, upload) in uploads {
                let places = self.places(target);
                match upload {
                    Upload::Staged(parts) => {
                        for (part, (Pool { table, .. }, at)) in parts.into_iter().zip(places) {
                            let Some((staged, size)) = part else { continue };
                            let (to, to_offset) =
                                (table.buffer.clone(), u64::from(at) * table.stride);
                            deliveries.push(Delivery { staged, size, to, to_offset });
                        }
                    }
                    Upload::Decoded(decode) => decodes.push((decode, places.map(|(_, at)| at))),
                }
            }
            self.relay.deliver(deliveries, transfers)?;
            decode::run(&decodes, &self.pool, transfers)?;
        }
        Ok(())
    }

    /// Where each of an upload's two parts goes.
    fn places(&self, target: Target) -> [(&Pool, u32); 2] {
        match target {
            Target::New(geometry) | Target::Refill(geometry) => {
                let sig = self.get(geometry).slice.sig;
                [(&self.pool.vertices, sig.vertex_offset), (&self.pool.indices, sig.index_offset)]
            }
            Target::Skin(skin) => [(&self.skin_pool, self.skins[skin].words.start); 2],
        }
    }
}
