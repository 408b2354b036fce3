//! Geometry on its way into the pools.
//!
//! Only the newest contents of what still exists are kept until the next frame, so memory follows
//! what is in the scene however many edits come first.

use std::collections::BTreeMap;

use super::{
    Geometries,
    decode::{self, Decode},
    mesh_data::PackedVertex,
};
use crate::{
    Result,
    gpu::Transfers,
    plan::index::{GeometryIndex, SkinIndex},
};

#[derive(Debug)]
pub(super) enum Upload {
    /// With no indices, those in the pool are left alone.
    Packed {
        vertices: Vec<PackedVertex>,
        indices: Vec<u32>,
    },
    Decoded(Decode),
}

#[derive(Debug, Default)]
pub(super) struct Uploads {
    /// The first contents of new geometry.
    pub new: BTreeMap<GeometryIndex, Upload>,
    /// Vertices that replace those.
    pub refills: BTreeMap<GeometryIndex, Upload>,
    pub skins: BTreeMap<SkinIndex, Vec<u32>>,
    /// Counts calls of [`Geometries::upload`].
    pub flushes: u64,
}

impl Uploads {
    pub fn cancel(&mut self, geometry: GeometryIndex) {
        self.new.remove(&geometry);
        self.refills.remove(&geometry);
    }
}

impl Geometries {
    /// Hands everything that waits to `transfers`.
    pub fn upload(&mut self, transfers: &mut Transfers) -> Result<()> {
        let Self { uploads, pool, .. } = self;
        uploads.flushes += 1;
        for batch in [&mut uploads.new, &mut uploads.refills].map(std::mem::take) {
            let mut decodes = Vec::new();
            for (geometry, upload) in batch {
                let sig = self.all[geometry].geometry.slice.sig;
                match upload {
                    Upload::Packed { vertices, indices } => {
                        pool.vertices.table.write(transfers, sig.vertex_offset, &vertices)?;
                        pool.indices.table.write(transfers, sig.index_offset, &indices)?;
                    }
                    Upload::Decoded(decode) => decodes.push((decode, sig)),
                }
            }
            decode::run(&decodes, pool, transfers)?;
        }
        for (skin, words) in std::mem::take(&mut uploads.skins) {
            self.skin_pool.table.write(transfers, self.skins[skin].words.start, &words)?;
        }
        Ok(())
    }
}
