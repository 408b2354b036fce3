//! How much one frame may do.

/// A BLAS costs a frame about as much as this many triangles do, however small it is.
const TRIANGLES_PER_MESH: u64 = 1024;
const LEAST_MESHES: u64 = 64;
/// The same for an instance that joins the TLAS.
const TRIANGLES_PER_INSTANCE: u64 = 16;
const LEAST_INSTANCES: u64 = 8192;

/// The most work for one frame. A frame with anything waiting serves at least one mesh.
///
/// The software builder spreads a static mesh over frames if it is larger than both
/// `build_triangles` and 65,536.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Triangles of new BLAS, nearest first. Default: [`Budget::AUTO`].
    ///
    /// It bounds two counts too. A frame builds one BLAS for each 1,024 of these, and adds one
    /// instance for each 16; but it may always build 64 and add 8,192.
    pub build_triangles: u64,
    /// Triangles of deformed meshes brought up to date, nearest and stalest first. Default: all.
    pub deform_triangles: u64,
}

impl Budget {
    /// As `build_triangles`, this stands for what suits the adapter: 131,072 on a discrete GPU,
    /// 12,288 on a CPU, and 32,768 on any other. [`Scene::budget`](crate::Scene::budget) gives the figure.
    pub const AUTO: u64 = u64::MAX - 1;
    /// Nothing ever waits.
    pub const UNLIMITED: Self = Self { build_triangles: u64::MAX, deform_triangles: u64::MAX };
}

impl Default for Budget {
    fn default() -> Self {
        Self { build_triangles: Self::AUTO, ..Self::UNLIMITED }
    }
}

/// An amount of building.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Work {
    pub triangles: u64,
    pub meshes: u64,
}

/// A budget with every count spelled out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub builds: Work,
    pub instances: u32,
    pub deform_triangles: u64,
}

impl From<Budget> for Allowance {
    fn from(Budget { build_triangles: triangles, deform_triangles }: Budget) -> Self {
        let meshes = (triangles / TRIANGLES_PER_MESH).max(LEAST_MESHES);
        let instances =
            (triangles / TRIANGLES_PER_INSTANCE).clamp(LEAST_INSTANCES, u32::MAX.into());
        Self { builds: Work { triangles, meshes }, instances: instances as u32, deform_triangles }
    }
}
