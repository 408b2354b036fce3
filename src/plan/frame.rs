//! The frame plan: all that one frame does to the acceleration structures, as plain data.

use std::{borrow::Cow, num::NonZeroU32};

use glam::Vec3;

use super::{
    GeomSlice, RtGeomEntry, Visibility,
    index::{ClusterIndex, GeometryIndex, Row, TlasIndex},
    inputs::{BlasKind, PoseSlot, Sizes},
};

/// A back end carries the fields out in their order.
#[derive(Debug, Default)]
pub(crate) struct FramePlan<'a> {
    pub frame: u64,
    /// The memory cap left no room for this frame. The plan is empty, and the change set must be kept.
    pub is_deferred: bool,
    /// Under [`RtDynamicMode::Off`](super::RtDynamicMode::Off), this is the frame that stands.
    pub freezes: bool,
    /// Geometry whose vertices the scene must keep from now on.
    pub acquired: Vec<GeometryIndex>,

    /// BLAS of earlier frames whose compacted size is to be queried.
    pub measure: Vec<GeometryIndex>,
    /// BLAS of earlier frames to replace by compacted copies of this many bytes.
    pub compact: Vec<(GeometryIndex, u64)>,
    pub builds: Vec<BlasBuild>,

    pub tlas: TlasShape,
    /// The length of the entry table.
    pub row_count: u32,
    /// How far the origin has moved since the last plan.
    pub origin_shift: Vec3,
    /// Moves apply to rows that are in the live TLAS, at the index that they have there.
    pub moves: Cow<'a, [Row]>,
    /// Clusters whose rows, traced or not, take their transforms from the host's buffers.
    pub gpu_moves: &'a [ClusterIndex],
    /// At most one for each row, and for each TLAS index.
    pub writes: Vec<InstanceWrite>,
    /// Rows that have left the TLAS.
    pub departures: Vec<Row>,
    pub tlas_work: TlasWork,
    pub scratch: ScratchSizes,

    /// BLAS that no instance uses after this frame. They are freed once the GPU has finished it.
    pub retired: Vec<GeometryIndex>,
    /// Geometry that the scene need no longer keep.
    pub released: Vec<GeometryIndex>,
}

impl FramePlan<'_> {
    pub fn has_moves(&self) -> bool {
        !(self.moves.is_empty() && self.gpu_moves.is_empty())
    }

    /// Whether a ray can tell this frame from the last, if the TLAS had the shape `before`.
    pub fn is_visible(&self, before: TlasShape) -> bool {
        self.has_moves() || !self.writes.is_empty() || self.tlas.count != before.count
    }

    /// Whether the back end has anything to submit.
    pub fn has_work(&self) -> bool {
        let blases =
            self.measure.len() + self.compact.len() + self.builds.len() + self.retired.len();
        blases + self.writes.len() > 0 || self.tlas_work != TlasWork::None
    }

    /// The refit rule: a TLAS that had the shape `before` may be refitted only if no instance
    /// came, went, or changed in anything but its transform. The native back end's `unsafe` rests on it.
    pub fn allows_refit(&self, before: TlasShape) -> bool {
        self.tlas == before && self.writes.iter().all(|write| write.change == InstanceChange::None)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TlasShape {
    /// A new capacity means a new TLAS, which takes over the instances of the old.
    pub capacity: u32,
    /// Instances fill the indices below this, with no gaps.
    pub count: u32,
}

/// What a frame does to the TLAS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum TlasWork {
    #[default]
    None,
    Refit,
    Rebuild,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BlasBuild {
    pub geometry: GeometryIndex,
    pub slice: GeomSlice,
    pub kind: BlasKind,
    pub pose: Option<PoseSlot>,
    pub mode: BuildMode,
    /// The share of the work that this frame does, from and to, counted in triangles. It is all of
    /// it, unless the back end [builds in parts](super::inputs::Capabilities::least_part).
    pub part: [u32; 2],
    pub sizes: Sizes,
    pub scratch: ScratchOffset,
}

impl BlasBuild {
    pub fn is_finished(&self) -> bool {
        self.part[1] == self.slice.triangles()
    }

    pub fn scratch_bytes(&self) -> u64 {
        if self.mode == BuildMode::Refit {
            self.sizes.refit_scratch
        } else {
            self.sizes.build_scratch
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BuildMode {
    /// The geometry has no BLAS yet.
    Create,
    /// A later part of that.
    Continue,
    Rebuild,
    Refit,
}

/// The bytes of a frame's two scratch buffers. The TLAS takes the kept one from its start, after
/// the BLAS builds; or the transient one, if none is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ScratchSizes {
    /// A new size means a new buffer.
    pub kept: u64,
    /// For this frame alone.
    pub transient: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScratchOffset {
    Kept(u64),
    Transient(u64),
}

/// Tells a geometry's BLAS from the others that it has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BlasSerial(pub NonZeroU32);

/// A TLAS instance, without its transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instance {
    pub index: TlasIndex,
    /// An older one than the row draws, while that awaits its BLAS.
    pub geometry: GeometryIndex,
    pub blas: BlasSerial,
    /// Never `Hidden`: some drivers mishandle a mask of 0.
    pub visibility: Visibility,
    /// As in [`Draw`](super::inputs::Draw).
    pub flags: u8,
}

impl Instance {
    /// Bits of the mask. A ray can ask for the opaque or the layered things, whose holes or
    /// translucency let it on; and a reflection ray for the double-sided ones of each.
    pub const REFLECTED_OPAQUE: u8 = 0b11;
    pub const REFLECTED_LAYERED: u8 = 0b1100;
    pub const REFLECTED_DOUBLE_SIDED: u8 = 0b1010;
    pub const SHADOWING_OPAQUE: u8 = 0b1_0000;
    pub const SHADOWING_LAYERED: u8 = 0b100_0000;
    /// No ray has this bit. It is the mask of an instance whose transform the GPU finds untraceable.
    pub const UNSEEN: u8 = 0b1000_0000;

    pub fn has(&self, flag: u32) -> bool {
        u32::from(self.flags) & flag != 0
    }

    /// Whether a driver can take a hit on it without asking for an alpha test.
    #[inline]
    pub fn is_opaque(&self) -> bool {
        !self.has(RtGeomEntry::CUT_OUT)
    }

    #[inline]
    pub fn mask(&self) -> u8 {
        let is_seen = |kind: Visibility| u8::from(self.visibility as u8 & kind as u8 != 0);
        let reflected =
            is_seen(Visibility::ReflectionsOnly) << u8::from(self.has(RtGeomEntry::DOUBLE_SIDED));
        let opaque = reflected | (is_seen(Visibility::ShadowsOnly) * Self::SHADOWING_OPAQUE);
        opaque << (2 * u8::from(self.has(RtGeomEntry::CUT_OUT | RtGeomEntry::TRANSLUCENT)))
    }
}

/// How an instance differs from what the same draw has in the live TLAS, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum InstanceChange {
    None,
    Altered,
    Arrived,
}

impl InstanceChange {
    #[inline]
    pub fn between(previous: Option<Instance>, instance: Instance) -> Self {
        match previous {
            Some(previous) if previous == instance => Self::None,
            Some(_) => Self::Altered,
            None => Self::Arrived,
        }
    }
}

/// A row whose table entry and TLAS instance are written whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct InstanceWrite {
    pub row: Row,
    pub instance: Instance,
    pub change: InstanceChange,
    /// For posed geometry: the pose that is traced, and that of the frame before.
    pub poses: Option<[PoseSlot; 2]>,
}
