//! What to ask of an adapter, and what a device then allows.

use wgpu::{DownlevelFlags, Features};

use crate::{Error, Lack, gpu::version, plan::named_choices};

const CAPABILITIES: DownlevelFlags =
    DownlevelFlags::COMPUTE_SHADERS.union(DownlevelFlags::VIEW_FORMATS);
pub(crate) const TEXTURE_ARRAYS: Features = Features::TEXTURE_BINDING_ARRAY
    .union(Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING);
pub(crate) const TIMESTAMPS: Features =
    Features::TIMESTAMP_QUERY.union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);

/// How rays are traced. Parses from its lower-case name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tracer {
    /// `Query` if the device and the [`Builder`] allow it, and otherwise `Software`, which is faster
    /// than the pipelines of a GPU with no ray queries. `Pipeline` only for a builder that needs it.
    #[default]
    Auto,
    /// Ray queries in a compute shader.
    Query,
    /// A ray-tracing pipeline. wgpu 30 has none.
    Pipeline,
    /// Our own trees, walked in WGSL. It needs no feature, and runs in a browser.
    Software,
}

named_choices!(Tracer { Auto = "auto", Query = "query", Pipeline = "pipeline", Software = "software" });

impl Tracer {
    /// The device features that this tracer needs.
    pub fn features(self) -> Features {
        match self {
            Self::Auto | Self::Software => Features::empty(),
            Self::Query => Features::EXPERIMENTAL_RAY_QUERY,
            Self::Pipeline => version::PIPELINE_FEATURES,
        }
    }

    /// Whether this version of wgpu has it.
    pub(crate) fn exists(self) -> bool {
        self != Self::Pipeline || version::HAS_PIPELINES
    }

    pub(crate) fn resolve(self, features: Features, builder: Builder) -> Result<Self, Lack> {
        let usable = |tracer: &Self| tracer.exists() && features.contains(tracer.features());
        let choices: &[Self] = match builder {
            Builder::Auto => &[Self::Query, Self::Software, Self::Pipeline],
            Builder::Portable | Builder::Native => &[Self::Query, Self::Pipeline],
            Builder::Software => &[Self::Software],
        };
        match self {
            Self::Auto => choices.iter().copied().find(usable).ok_or(Lack::RayTracing),
            _ if !self.exists() => Err(Lack::Pipelines),
            _ if !usable(&self) => Err(Lack::Features(self.features() - features)),
            _ if !choices.contains(&self) => Err(Lack::MatchingBuilder),
            _ => Ok(self),
        }
    }

    /// It must not be `Auto`.
    pub(crate) fn check_limits(self, limits: &wgpu::Limits) -> Result<(), Lack> {
        check_common_limits(limits)?;
        if self == Self::Software { Ok(()) } else { check_driver_limits(limits) }
    }
}

/// How acceleration structures are built. Parses from its lower-case name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builder {
    /// Software for that tracer. For the others, native on Vulkan and portable elsewhere.
    #[default]
    Auto,
    /// Builds through wgpu's safe API, where any change costs a walk over every instance. Only
    /// sizes, compaction and Metal's ordering go through wgpu-hal.
    Portable,
    /// Keeps the instances on the GPU, and refits. For Vulkan and DX12.
    Native,
    /// Builds and refits our own trees in compute shaders, for [`Tracer::Software`].
    Software,
}

named_choices!(Builder { Auto = "auto", Portable = "portable", Native = "native", Software = "software" });

impl Builder {
    pub(crate) fn resolve(self, tracer: Tracer, backend: wgpu::Backend) -> Result<Self, Lack> {
        use wgpu::Backend::{Dx12, Vulkan};
        match (self, backend) {
            _ if tracer == Tracer::Software => Ok(Self::Software),
            (Self::Auto, Vulkan) | (Self::Native, Vulkan | Dx12) => Ok(Self::Native),
            (Self::Native, _) => Err(Lack::NativeBuilder),
            _ => Ok(Self::Portable),
        }
    }
}

/// The features and limits to request a device with.
///
/// If they include the driver's ray tracing, the device also needs wgpu's
/// `ExperimentalFeatures::enabled()` token, which is the host's to give. See [`Requirements::software`].
#[derive(Clone, Debug)]
pub struct Requirements {
    /// Add the host's own to these.
    pub features: Features,
    /// Merge the host's own into these with `or_better_values_from`.
    pub limits: wgpu::Limits,
}

/// Lists limits that we raise to the adapter's best, each with the least that we can work with.
macro_rules! raised_limits {
    ($raise:ident, $check:ident: $($name:ident >= $least:expr),+ $(,)?) => {
        fn $raise(limits: wgpu::Limits, best: &wgpu::Limits) -> wgpu::Limits {
            wgpu::Limits { $($name: best.$name,)+ ..limits }
        }

        fn $check(limits: &wgpu::Limits) -> Result<(), Lack> {
            $(if !($least..).contains(&limits.$name) {
                return Err(Lack::Limit(stringify!($name)));
            })+
            Ok(())
        }
    };
}

raised_limits! {
    raise_common_limits, check_common_limits:
    max_storage_buffers_per_shader_stage >= 8,
    max_buffers_and_acceleration_structures_per_shader_stage >= 12,
    max_sampled_textures_per_shader_stage >= 16,
    max_storage_buffer_binding_size >= 1 << 24,
    max_buffer_size >= 1 << 24,
    max_texture_dimension_2d >= 2048,
    max_binding_array_elements_per_shader_stage >= 0,
}

raised_limits! {
    raise_driver_limits, check_driver_limits:
    max_blas_primitive_count >= 1,
    max_blas_geometry_count >= 1,
    max_tlas_instance_count >= 1,
    max_acceleration_structures_per_shader_stage >= 1,
    max_ray_dispatch_count >= 0,
    max_ray_recursion_depth >= 0,
}

impl Requirements {
    /// What to request from `adapter`, for every tracer that it allows.
    ///
    /// # Errors
    /// [`Error::Unsupported`], which says what the adapter lacks. WebGPU's defaults are enough.
    pub fn of(adapter: &wgpu::Adapter) -> crate::Result<Self> {
        let Self { features, limits } = Self::software(adapter)?;
        let tracers =
            [Tracer::Query, Tracer::Pipeline].into_iter().filter(|tracer| tracer.exists());
        Ok(Self {
            features: features | offered(adapter, tracers.map(Tracer::features)),
            limits: raise_driver_limits(limits, &adapter.limits()),
        })
    }

    /// The same for [`Tracer::Software`] alone, which needs no experimental token.
    pub fn software(adapter: &wgpu::Adapter) -> crate::Result<Self> {
        let best = adapter.limits();
        let lacking = CAPABILITIES - adapter.get_downlevel_capabilities().flags;
        (if lacking.is_empty() {
            check_common_limits(&best)
        } else {
            Err(Lack::Capabilities(lacking))
        })
        .map_err(|lack| Error::Unsupported { device: adapter.get_info().name, lack })?;
        let partly_bound = TEXTURE_ARRAYS | Features::PARTIALLY_BOUND_BINDING_ARRAY;
        Ok(Self {
            features: offered(adapter, [TEXTURE_ARRAYS, partly_bound, TIMESTAMPS]),
            limits: raise_common_limits(
                wgpu::Limits::defaults().or_worse_values_from(&best),
                &best,
            ),
        })
    }
}

/// Those of `groups` that the adapter has whole.
fn offered(adapter: &wgpu::Adapter, groups: impl IntoIterator<Item = Features>) -> Features {
    groups
        .into_iter()
        .filter(|&group| adapter.features().contains(group))
        .fold(Features::empty(), Features::union)
}
