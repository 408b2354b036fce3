//! What the planner may ask of the scene and of the back end. It changes neither.

use super::{
    GeomSlice, Model, Visibility,
    index::{GeometryIndex, Row},
    matrix::Aabb,
};
use crate::Result;

/// The draws as they are after the change set.
pub(crate) trait DrawList {
    /// How many rows hold a draw.
    fn count(&self) -> u32;

    /// One past the highest of them.
    fn end(&self) -> u32;

    fn draw(&self, row: Row) -> Option<Draw>;

    /// The row must hold a draw.
    fn model(&self, row: Row) -> &Model;

    /// Whether only the GPU knows where the row is. Its model is then the identity.
    fn is_placed_on_gpu(&self, row: Row) -> bool;

    /// It must be drawn, or have been acquired by a frame plan and not yet released.
    fn geometry(&self, index: GeometryIndex) -> &Geometry;

    /// How many rows draw this geometry, and which.
    fn users(&self, index: GeometryIndex) -> (usize, impl Iterator<Item = Row>);
}

/// What of a draw its TLAS instance depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Draw {
    pub geometry: GeometryIndex,
    pub visibility: Visibility,
    /// [`RtGeomEntry::flags`](super::RtGeomEntry::flags), which all fit.
    pub flags: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Geometry {
    pub slice: GeomSlice,
    pub bounds: Aabb,
    /// For geometry in the deformed buffers, the pose that was written last.
    pub pose: Option<PoseSlot>,
    pub contents: Contents,
}

/// One of the two poses that deformed geometry has room for. A BLAS traces one while the other
/// is written, so what is traced stays whole however long its refit waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PoseSlot(bool);

impl PoseSlot {
    pub fn other(self) -> Self {
        Self(!self.0)
    }

    /// In vertices, from the start of `slice`.
    pub fn offset(self, slice: &GeomSlice) -> u32 {
        u32::from(self.0) * slice.vertex_count
    }
}

/// Whether a slice still holds what its BLAS was built from. Only a host's own slices can fail to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Contents {
    #[default]
    Intact,
    /// The host is free to write over it, so it cannot stand in for a successor.
    Surrendered,
    /// Its successor was written over it, and so cannot wait for the budget.
    Rewritten,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlasKind {
    Static { is_compactable: bool },
    Posed,
}

/// The bytes that an acceleration structure takes. Scratch sizes are aligned, so that they can be
/// laid end to end.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sizes {
    pub structure: u64,
    pub build_scratch: u64,
    pub refit_scratch: u64,
    /// For a copy of the build's input.
    pub staging: u64,
}

impl Sizes {
    /// What a build holds until the GPU has run it.
    pub fn build_transient(&self) -> u64 {
        self.build_scratch + self.staging
    }

    /// Enough for a build or a refit.
    pub fn max_scratch(&self) -> u64 {
        self.build_scratch.max(self.refit_scratch)
    }
}

/// What a back end can do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Capabilities {
    pub refits: bool,
    /// Whether one scratch buffer can serve frame after frame.
    pub keeps_scratch: bool,
    pub compaction: CompactionSupport,
    /// If a static BLAS can be built over several frames, the fewest triangles worth a frame.
    pub least_part: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum CompactionSupport {
    #[default]
    None,
    /// Only for [`Compaction::Always`](crate::Compaction::Always).
    OnRequest,
    Full,
}

/// How a back end sizes its structures.
pub(crate) trait SizeQueries {
    fn blas_sizes(&self, slice: &GeomSlice, kind: BlasKind) -> Result<Sizes>;

    /// Its instance buffers count as part of the structure.
    fn tlas_sizes(&self, capacity: u32) -> Result<Sizes>;

    /// The size of a compacted copy, for the BLAS at `position` in the last plan that had any to
    /// `measure`. The GPU must have finished that frame.
    fn compacted_size(&self, position: usize, geometry: GeometryIndex) -> Result<u64>;
}
