//! Copies of the pool's textures, for devices that cannot bind an array of them.

mod sheet;

use std::{cmp::Reverse, collections::VecDeque};

use encase::ShaderType;
use glam::{UVec2, UVec4};
use sheet::{Place, Sheet, area};
use wgpu::{BindGroup, BindingResource, TextureFormat, TextureUsages, TextureView};

use crate::{
    Result,
    error::check_limit,
    gpu::{Gpu, Linker, Pipeline, SharedGroups, Source, Transfers, kernel, texture_descriptor},
    plan::{
        index::{Index, IndexSet, IndexVec, TextureIndex},
        registry::Registry,
    },
};

/// The names of [`Atlas::views`] in WGSL.
pub(super) const BINDINGS: [&str; 4] =
    ["rt_atlas_places", "rt_atlas_linear", "rt_atlas_srgb", "rt_atlas_float"];
/// The most that a texture can have.
const LEVELS: usize = 16;
/// The formats of the two sheets.
const FORMATS: [TextureFormat; 2] = [TextureFormat::Rgba8Unorm, TextureFormat::Rgba16Float];
/// How much of the host's textures a frame copies again, in case it has drawn to them.
const REFRESHED_TEXELS: u64 = 1 << 20;
/// A small texture counts as this many, for its dispatch.
const LEAST_TEXELS: u64 = REFRESHED_TEXELS / 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    Linear,
    Srgb,
    Float,
}

impl Encoding {
    /// wgpu does not tell a view's format, and a host's may be the sRGB twin of its texture's.
    fn of(view: &TextureView, is_hosts: bool) -> Self {
        use TextureFormat::{Bc4RUnorm, Bc5RgUnorm, R8Unorm, Rg8Unorm};
        match view.texture().format() {
            format if format.remove_srgb_suffix() != format => Self::Srgb,
            format if format.add_srgb_suffix() != format && !is_hosts => Self::Linear,
            R8Unorm | Rg8Unorm | Bc4RUnorm | Bc5RgUnorm => Self::Linear,
            _ => Self::Float,
        }
    }

    fn sheet(self) -> usize {
        usize::from(self == Self::Float)
    }
}

fn live(textures: &Registry<TextureIndex, TextureView>) -> Vec<TextureIndex> {
    textures.indices().filter(|&index| textures.get(index).is_some()).collect()
}

fn level_sizes(view: &TextureView) -> impl Iterator<Item = UVec2> + use<> {
    let texture = view.texture();
    let size = UVec2::new(texture.width(), texture.height());
    (0..texture.mip_level_count()).map(move |level| (size >> level).max(UVec2::ONE))
}

/// `RtAtlasJob` in WGSL.
#[derive(Clone, Copy, Debug, ShaderType)]
pub(crate) struct AtlasJob {
    places: [UVec4; LEVELS],
    index: u32,
}

pub(super) fn link(linker: Linker) -> Linker {
    linker.constants(
        "generated/atlas",
        &[
            ("RT_ATLAS_LEVELS", LEVELS as u32),
            ("RT_ATLAS_SRGB", Encoding::Srgb as u32),
            ("RT_ATLAS_FLOAT", Encoding::Float as u32),
        ],
    )
}

pub(crate) fn source() -> Source {
    kernel::link(link(kernel::base_linker()), "upkeep/fill_atlas")
}

/// One texture's share of the atlas.
#[derive(Debug)]
struct AtlasEntry {
    encoding: Encoding,
    levels: Vec<Place>,
    /// For the kernel that fills it. Made on first use.
    group: Option<BindGroup>,
}

impl AtlasEntry {
    fn texels(&self) -> u64 {
        self.levels.iter().map(|place| area(place.size)).sum()
    }

    fn job(&self, index: TextureIndex) -> AtlasJob {
        let halves = |pair: UVec2| pair.x | pair.y << 16;
        let common = halves(UVec2::new(self.encoding as u32, self.levels.len() as u32));
        let pack = |at: &Place| UVec4::new(halves(at.corner), halves(at.size), at.layer, common);
        let places = std::array::from_fn(|level| self.levels.get(level).map_or(UVec4::ZERO, pack));
        AtlasJob { places, index: index.get() }
    }
}

/// The sheets, and all that is in them. It is replaced whole when one is full.
#[derive(Debug)]
struct Packing {
    sheets: [Sheet; 2],
    entries: IndexVec<TextureIndex, Option<AtlasEntry>>,
    /// In the order of [`BINDINGS`].
    views: [TextureView; 4],
}

impl Packing {
    fn new(
        gpu: &Gpu,
        textures: &Registry<TextureIndex, TextureView>,
        encoding: impl Fn(TextureIndex) -> Encoding,
        rows: u32,
    ) -> Result<Self> {
        let mut indices = live(textures);
        let limits = gpu.device.limits();
        let mut sheets = [0, 1].map(|sheet| {
            let own = indices.iter().filter(|&&index| encoding(index).sheet() == sheet);
            Sheet::new(
                own.flat_map(|&index| level_sizes(&textures[index])),
                limits.max_texture_dimension_2d,
            )
        });
        indices.sort_by_key(|&index| Reverse(level_sizes(&textures[index]).map(area).next()));
        let mut entries = IndexVec::<_, Option<AtlasEntry>>::default();
        for index in indices {
            let encoding = encoding(index);
            let sheet = &mut sheets[encoding.sheet()];
            let place = |size| {
                let found = sheet.allocate(size).or_else(|| {
                    sheet.add_layers(1);
                    sheet.allocate(size)
                });
                found.expect("a layer holds the largest level")
            };
            let levels = level_sizes(&textures[index]).map(place).collect();
            *entries.entry(index) = Some(AtlasEntry { encoding, levels, group: None });
        }
        for sheet in &mut sheets {
            let (used, most) = (sheet.layers(), limits.max_texture_array_layers);
            check_limit("layers of the texture atlas", used.into(), most)?;
            sheet.add_layers((used / 4).min(most - used));
        }

        let storage = TextureUsages::STORAGE_BINDING;
        let size = [LEVELS as u32, rows];
        let places =
            texture_descriptor("rt atlas places", size, TextureFormat::Rgba32Uint, storage);
        let [bytes, floats] = [0, 1].map(|at| {
            let mut descriptor =
                texture_descriptor("rt atlas", sheets[at].layer_size.into(), FORMATS[at], storage);
            descriptor.size.depth_or_array_layers = sheets[at].layers();
            let view_formats = &[FORMATS[at].add_srgb_suffix()];
            gpu.device.create_texture(&wgpu::TextureDescriptor { view_formats, ..descriptor })
        });
        let layered = wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2Array),
            ..Default::default()
        };
        let srgb = wgpu::TextureViewDescriptor {
            format: Some(TextureFormat::Rgba8UnormSrgb),
            usage: Some(TextureUsages::TEXTURE_BINDING),
            ..layered
        };
        let views = [
            gpu.device.create_texture(&places).create_view(&Default::default()),
            bytes.create_view(&layered),
            bytes.create_view(&srgb),
            floats.create_view(&layered),
        ];
        Ok(Self { sheets, entries, views })
    }

    fn remove(&mut self, index: TextureIndex) {
        if let Some(AtlasEntry { encoding, levels, .. }) = self.entries.entry(index).take() {
            levels.into_iter().for_each(|place| self.sheets[encoding.sheet()].free(place));
        }
    }

    /// `None` if there is no room, which leaves the packing fit only to be replaced.
    fn insert(
        &mut self,
        index: TextureIndex,
        view: &TextureView,
        encoding: Encoding,
    ) -> Option<()> {
        let sheet = &mut self.sheets[encoding.sheet()];
        let levels = level_sizes(view).map(|size| sheet.allocate(size)).collect::<Option<_>>()?;
        *self.entries.entry(index) = Some(AtlasEntry { encoding, levels, group: None });
        Some(())
    }
}

#[derive(Debug)]
pub(super) struct Atlas {
    gpu: Gpu,
    rows: u32,
    kernel: Pipeline,
    sampler: wgpu::Sampler,
    packing: Option<Packing>,
    /// Added, replaced or removed since the last frame.
    changed: IndexSet<TextureIndex>,
    /// The host's own textures, in the order in which they will be copied again.
    refresh_queue: VecDeque<TextureIndex>,
    /// Those that this frame and the one before it added. The host may fill one after the builds.
    recent: [Vec<TextureIndex>; 2],
    /// Texels that the queue may copy.
    allowance: u64,
    is_hosts: IndexVec<TextureIndex, bool>,
}

impl Atlas {
    /// For textures with indices below `rows`.
    pub fn new(gpu: &Gpu, rows: u32) -> Result<Self> {
        let [kernel] = kernel::compile(gpu, &source(), ["rt_fill_atlas"])?;
        Ok(Self {
            gpu: gpu.clone(),
            rows,
            kernel,
            sampler: gpu.linear_sampler("rt atlas", wgpu::AddressMode::ClampToEdge),
            packing: None,
            changed: IndexSet::default(),
            refresh_queue: VecDeque::new(),
            recent: Default::default(),
            allowance: 0,
            is_hosts: IndexVec::default(),
        })
    }

    /// Notes that a texture was added, replaced or removed, and whether it is now one of the host's.
    pub fn invalidate(&mut self, index: TextureIndex, is_hosts: bool) {
        self.changed.insert(index);
        match (std::mem::replace(self.is_hosts.entry(index), is_hosts), is_hosts) {
            (false, true) => self.refresh_queue.push_back(index),
            (true, false) => self.refresh_queue.retain(|&other| other != index),
            _ => {}
        }
    }

    pub fn bytes(&self) -> u64 {
        let sheets = self.packing.iter().flat_map(|packing| packing.sheets.iter().zip(FORMATS));
        let bytes = |(sheet, format): (&Sheet, TextureFormat)| {
            let layers = sheet.layers() * format.block_copy_size(None).unwrap_or(0);
            area(sheet.layer_size) * u64::from(layers)
        };
        sheets.map(bytes).sum()
    }

    /// Copies what has changed, and returns the views of [`BINDINGS`].
    pub fn update(
        &mut self,
        textures: &Registry<TextureIndex, TextureView>,
        transfers: &mut Transfers,
    ) -> Result<[TextureView; 4]> {
        let changed = self.changed.members().to_vec();
        self.changed.clear();
        let mut stale: Vec<_> =
            changed.iter().copied().filter(|&index| textures.get(index).is_some()).collect();
        self.recent[0].extend(stale.iter().filter(|&&index| self.is_hosts[index]));
        let encoding =
            |index| Encoding::of(&textures[index], self.is_hosts.get(index) == Some(&true));
        self.packing.take_if(|packing| {
            changed.iter().for_each(|&index| packing.remove(index));
            !stale
                .iter()
                .all(|&index| packing.insert(index, &textures[index], encoding(index)).is_some())
                || packing.sheets.iter().any(Sheet::is_wasteful)
        });
        let views = match &self.packing {
            Some(packing) => packing.views.clone(),
            None => {
                stale = live(textures);
                self.packing
                    .insert(Packing::new(&self.gpu, textures, encoding, self.rows)?)
                    .views
                    .clone()
            }
        };
        stale.into_iter().for_each(|index| self.fill(index, textures, transfers));
        Ok(views)
    }

    /// Copies some of the host's textures again. Call it once a frame, after any `update`.
    pub fn refresh(
        &mut self,
        textures: &Registry<TextureIndex, TextureView>,
        transfers: &mut Transfers,
    ) {
        for index in std::mem::take(&mut self.recent[1]) {
            self.fill(index, textures, transfers);
        }
        self.recent.swap(0, 1);
        self.allowance += REFRESHED_TEXELS;
        for _ in 0..self.refresh_queue.len() {
            let index = self.refresh_queue[0];
            let texels = level_sizes(&textures[index]).map(area).sum::<u64>().max(LEAST_TEXELS);
            let Some(left) = self.allowance.checked_sub(texels) else { return };
            self.allowance = left;
            self.fill(index, textures, transfers);
            self.refresh_queue.rotate_left(1);
        }
        self.allowance = 0;
    }

    /// Does nothing for a texture whose change awaits an `update`.
    fn fill(
        &mut self,
        index: TextureIndex,
        textures: &Registry<TextureIndex, TextureView>,
        transfers: &mut Transfers,
    ) {
        let packing = self.packing.as_mut().filter(|_| !self.changed.contains(index));
        let Some(Packing { entries, views: [places, bytes, _, floats], .. }) = packing else {
            return;
        };
        let Some(entry) = entries.entry(index) else { return };
        let (job, threads) = (entry.job(index), entry.texels() as u32);
        let group = entry.group.get_or_insert_with(|| {
            let job = self.gpu.uniform_buffer("rt atlas job", &job);
            let resources = [
                ("rt_atlas_job", job.as_entire_binding()),
                ("rt_source", BindingResource::TextureView(&textures[index])),
                ("rt_source_sampler", BindingResource::Sampler(&self.sampler)),
                ("rt_places_out", BindingResource::TextureView(places)),
                ("rt_bytes_out", BindingResource::TextureView(bytes)),
                ("rt_floats_out", BindingResource::TextureView(floats)),
            ];
            self.kernel.layout.bind(&self.gpu, &resources)
        });
        let grid = kernel::grid(kernel::workgroups(threads));
        transfers.push(self.kernel.run(group, &SharedGroups::NONE, grid));
    }
}
