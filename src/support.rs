//! What to ask of an adapter, and what a device then allows.

use wgpu::Features;

use crate::{Error, Lack, Result, plan::named_choices};

const PIPELINES: Features = Features::EXPERIMENTAL_RAY_TRACING_PIPELINES
    .union(Features::EXPERIMENTAL_RAY_TRACING_PIPELINES_INDIRECT)
    .union(Features::PRIMITIVE_INDEX);
pub(crate) const TEXTURE_ARRAYS: Features = Features::TEXTURE_BINDING_ARRAY
    .union(Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING);
pub(crate) const TIMESTAMPS: Features =
    Features::TIMESTAMP_QUERY.union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);

/// How rays are traced. Parses from its lower-case name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tracer {
    /// Ray queries if the device has them, otherwise pipelines.
    #[default]
    Auto,
    /// Ray queries in a compute shader.
    Query,
    /// A ray-tracing pipeline.
    Pipeline,
}

named_choices!(Tracer { Auto = "auto", Query = "query", Pipeline = "pipeline" });

impl Tracer {
    /// The device features that this tracer needs. `Auto` needs those of either.
    pub fn features(self) -> Features {
        match self {
            Self::Auto => Features::empty(),
            Self::Query => Features::EXPERIMENTAL_RAY_QUERY,
            Self::Pipeline => PIPELINES,
        }
    }

    pub(crate) fn resolve(self, features: Features) -> std::result::Result<Self, Lack> {
        let usable = |tracer: &Self| features.contains(tracer.features());
        match self {
            Self::Auto => {
                [Self::Query, Self::Pipeline].into_iter().find(usable).ok_or(Lack::RayTracing)
            }
            _ if usable(&self) => Ok(self),
            _ => Err(Lack::Features(self.features() - features)),
        }
    }
}

/// How acceleration structures are built. Parses from its lower-case name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Builder {
    /// Native on Vulkan, portable elsewhere.
    #[default]
    Auto,
    /// Builds through wgpu's safe API, where any change costs a walk over every instance. Only
    /// sizes, compaction and Metal's ordering go through wgpu-hal.
    Portable,
    /// Keeps the instances on the GPU, and refits. For Vulkan and DX12.
    Native,
}

named_choices!(Builder { Auto = "auto", Portable = "portable", Native = "native" });

impl Builder {
    pub(crate) fn resolve(self, backend: wgpu::Backend) -> std::result::Result<Self, Lack> {
        use wgpu::Backend::{Dx12, Vulkan};
        match (self, backend) {
            (Self::Auto, Vulkan) | (Self::Native, Vulkan | Dx12) => Ok(Self::Native),
            (Self::Native, _) => Err(Lack::NativeBuilder),
            _ => Ok(Self::Portable),
        }
    }
}

/// The features and limits to request a device with.
///
/// The device also needs wgpu's `ExperimentalFeatures::enabled()` token, which is the host's to give.
#[derive(Clone, Debug)]
pub struct Requirements {
    /// Add the host's own to these.
    pub features: Features,
    /// Merge the host's own into these with `or_better_values_from`.
    pub limits: wgpu::Limits,
}

/// Lists the limits that we raise to the adapter's best, each with the least that we can work with.
macro_rules! raised_limits {
    ($($name:ident >= $least:expr),+ $(,)?) => {
        fn raise_limits(best: &wgpu::Limits) -> wgpu::Limits {
            wgpu::Limits { $($name: best.$name,)+ ..wgpu::Limits::defaults() }
        }

        pub(crate) fn check_limits(limits: &wgpu::Limits) -> std::result::Result<(), Lack> {
            $(if !($least..).contains(&limits.$name) {
                return Err(Lack::Limit(stringify!($name)));
            })+
            Ok(())
        }
    };
}

raised_limits! {
    max_blas_primitive_count >= 1,
    max_blas_geometry_count >= 1,
    max_tlas_instance_count >= 1,
    max_acceleration_structures_per_shader_stage >= 1,
    max_buffers_and_acceleration_structures_per_shader_stage >= 12,
    max_storage_buffers_per_shader_stage >= 8,
    max_sampled_textures_per_shader_stage >= 16,
    max_storage_buffer_binding_size >= 1 << 24,
    max_buffer_size >= 1 << 24,
    max_texture_dimension_2d >= 2048,
    max_binding_array_elements_per_shader_stage >= 0,
    max_ray_dispatch_count >= 0,
    max_ray_recursion_depth >= 0,
}

impl Requirements {
    /// What to request from `adapter`.
    ///
    /// # Errors
    /// [`Error::Unsupported`], which says what the adapter lacks.
    pub fn of(adapter: &wgpu::Adapter) -> Result<Self> {
        let (offered, best) = (adapter.features(), adapter.limits());
        (Tracer::Auto.resolve(offered).and_then(|_| check_limits(&best)))
            .map_err(|lack| Error::Unsupported { device: adapter.get_info().name, lack })?;
        let useful = [
            Tracer::Query.features(),
            PIPELINES,
            TEXTURE_ARRAYS,
            TEXTURE_ARRAYS | Features::PARTIALLY_BOUND_BINDING_ARRAY,
            TIMESTAMPS,
        ];
        let features = useful
            .into_iter()
            .filter(|&group| offered.contains(group))
            .fold(Features::empty(), Features::union);
        Ok(Self { features, limits: raise_limits(&best) })
    }
}
