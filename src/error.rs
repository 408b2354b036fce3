//! Everything that can go wrong.

use crate::plan::matrix::MAX_COORDINATE;

/// A result with this crate's error.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call was refused. The scene is as it was before the call, except that any error from
/// [`Scene::prepare`](crate::Scene::prepare) but [`Error::BuildsHeld`] ends it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The adapter or device cannot do what was asked.
    #[error("{device} lacks {lack}")]
    Unsupported {
        /// The adapter's name, as a rule.
        device: String,
        /// What it lacks.
        lack: Lack,
    },
    /// A handle was removed, or belongs to another scene.
    #[error("the {0} handle was removed or belongs to another scene")]
    StaleHandle(&'static str),
    /// A NaN, an infinity, or a magnitude above [`MAX_COORDINATE`].
    #[error("{what} {index} is not finite, or is larger than {MAX_COORDINATE:e}")]
    BadNumber {
        /// The kind of value.
        what: &'static str,
        /// Its position in the input.
        index: usize,
    },
    /// A matrix has a projective bottom row.
    #[error("{what} {index} is not affine: its bottom row must be 0, 0, 0, 1 (is it transposed?)")]
    NotAffine {
        /// The kind of matrix.
        what: &'static str,
        /// Its position in the input.
        index: usize,
    },
    /// An index, or the end of a range, points past what there is.
    #[error("{what} {value} is out of range: there are only {count}")]
    OutOfRange {
        /// The kind of index.
        what: &'static str,
        /// Its value.
        value: u64,
        /// How many things there are to name.
        count: u64,
    },
    /// The input is past one of the scene's [`Limits`](crate::Limits).
    #[error("{needed} {what} would be needed, and the limit is {limit}")]
    OverLimit {
        /// What is counted.
        what: &'static str,
        /// The total that the call would lead to.
        needed: u64,
        /// The most there can be.
        limit: u64,
    },
    /// The input contradicts itself or the scene's set-up.
    #[error("{0}")]
    Invalid(String),
    /// The host's WGSL has a mistake.
    #[error("{report}")]
    Shader {
        /// The line of the host's source, from 1, if the mistake lies on one.
        line: Option<u32>,
        /// The compiler's message.
        report: String,
    },
    /// The last frame's [`Builds`](crate::Builds) still exist.
    #[error("submit or drop the last frame's `Builds` before preparing the next")]
    BuildsHeld,
    /// The scene has no TLAS yet.
    #[error("call `Scene::prepare` before tracing the scene")]
    NotPrepared,
    /// The GPU ran out of memory or was lost.
    #[error("the GPU failed: {0}")]
    Gpu(String),
}

/// What an adapter or device lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Lack {
    /// Either kind of the driver's ray tracing, which the builder that was asked for needs.
    #[error(
        "ray tracing: neither ray queries nor ray-tracing pipelines are enabled \
         (request `Requirements::features`; DX12 needs DXC, and lavapipe needs Mesa 24.1)"
    )]
    RayTracing,
    /// A version of wgpu with ray-tracing pipelines.
    #[error("ray-tracing pipelines, which need wgpu 31")]
    Pipelines,
    /// These features.
    #[error("the features {0}")]
    Features(wgpu::Features),
    /// These parts of WebGPU.
    #[error("the capabilities {0:?}")]
    Capabilities(wgpu::DownlevelFlags),
    /// Enough of the limit with this name.
    #[error("a sufficient `{0}` (request `Requirements::limits`)")]
    Limit(&'static str),
    /// A tracer that can run in the host's own shaders.
    #[error("the query tracer or the software one")]
    QueryTracer,
    /// A builder for the tracer that was asked for.
    #[error("a builder for that tracer: the software ones go only with each other")]
    MatchingBuilder,
    /// A back end that the native builder knows.
    #[error("a back end with a native builder (Vulkan or DX12)")]
    NativeBuilder,
    /// A builder that keeps its instances on the GPU.
    #[error("a builder that takes transforms from a GPU buffer: choose `Native` or `Software`")]
    GpuTransforms,
    /// This crate's Cargo feature for the device's back end.
    #[error("support for its back end: turn on the feature \"{0}\" of wgpu-rt-reflections")]
    Backend(wgpu::Backend),
}

/// Returns [`Error::Invalid`] with the given message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    }};
}
pub(crate) use ensure;

pub(crate) fn check_limit(what: &'static str, needed: u64, limit: impl Into<u64>) -> Result<()> {
    let limit = limit.into();
    if needed > limit { Err(Error::OverLimit { what, needed, limit }) } else { Ok(()) }
}

/// Refuses an index that is not below `count`.
pub(crate) fn check_index(what: &'static str, value: u64, count: u64) -> Result<()> {
    if value >= count { Err(Error::OutOfRange { what, value, count }) } else { Ok(()) }
}

/// Refuses a range whose last element is not below `count`.
pub(crate) fn check_end(what: &'static str, end: u64, count: u64) -> Result<()> {
    end.checked_sub(1).map_or(Ok(()), |last| check_index(what, last, count))
}

#[inline]
pub(crate) fn check_numbers(what: &'static str, index: usize, values: &[f32]) -> Result<()> {
    let sane = values.iter().all(|value| value.abs() <= MAX_COORDINATE);
    if sane { Ok(()) } else { Err(Error::BadNumber { what, index }) }
}
