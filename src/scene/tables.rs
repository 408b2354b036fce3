//! The buffer that the small tables share: a header, and then a section for each array.

use encase::{ShaderSize, ShaderType};
use glam::{UVec4, Vec3};

use super::materials::{MaterialRow, Materials};
use crate::{
    Result,
    gpu::{Gpu, Table, TrackedBytes, Transfers, uniform_bytes},
    lighting::{Lighting, cache, light_tree::RtLightNode, lights::RtLight, sky::SUMMARY_BYTES},
    plan::ranges::next_capacity,
};

/// `RtTablesHeader` in WGSL, which explains the fields.
#[derive(Clone, Copy, Debug, ShaderType)]
pub(crate) struct TablesHeader {
    cache_origins: [UVec4; cache::LEVELS],
    ambient: Vec3,
    suns: u32,
    local_lights: u32,
    light_nodes: u32,
    emitter_nodes: u32,
    emitter_leaves: u32,
    directional_count: u32,
    local_count: u32,
    emitter_count: u32,
    emitter_row_end: u32,
}

/// Offsets and capacities count `vec4u`s.
const WORD_BYTES: usize = 16;
const SKY_WORDS: u32 = (SUMMARY_BYTES as usize / WORD_BYTES) as u32;
/// With the sky's summary, which goes before it.
const HEADER_WORDS: u32 =
    SKY_WORDS + (TablesHeader::SHADER_SIZE.get() as usize / WORD_BYTES) as u32;
/// A smaller section would save nothing worth moving the others for.
const MIN_SECTION_WORDS: u64 = 256;

/// In their order in the buffer.
#[derive(Clone, Copy)]
enum Section {
    Materials,
    Suns,
    LocalLights,
    LightNodes,
    EmitterNodes,
    EmitterLeaves,
}

/// The 32nds of the largest buffer that each section may fill. One is left for the header.
const SHARES: [u32; 6] = [16, 2, 2, 4, 6, 1];

#[derive(Debug)]
pub(super) struct Tables {
    table: Table,
    capacities: [u32; SHARES.len()],
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            table: Table::new(gpu, "shading tables", WORD_BYTES, wgpu::BufferUsages::empty()),
            capacities: Default::default(),
        }
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.table.buffer
    }

    fn limit<T>(&self, section: Section) -> u32 {
        self.table.limit / 32 * SHARES[section as usize] / (size_of::<T>() / WORD_BYTES) as u32
    }

    pub fn material_limit(&self) -> u32 {
        self.limit::<MaterialRow>(Section::Materials)
    }

    pub fn light_limit(&self) -> u32 {
        self.limit::<RtLight>(Section::LocalLights)
    }

    /// A tree has two nodes for each source.
    pub fn emitter_limit(&self) -> u32 {
        self.limit::<[RtLightNode; 2]>(Section::EmitterNodes)
    }

    fn start(&self, section: usize) -> u32 {
        self.capacities[..section].iter().sum()
    }

    /// Uploads what has changed. The header is sent only if `is_lighting_edited` or a section moves.
    pub fn write(
        &mut self,
        materials: &mut Materials,
        lighting: &mut Lighting,
        is_lighting_edited: bool,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let Lighting { lights, emitters, .. } = lighting;
        let sections: [&mut dyn TrackedBytes; SHARES.len()] = [
            &mut materials.rows,
            &mut lights.suns,
            &mut lights.locals,
            &mut lights.tree.nodes,
            &mut emitters.nodes,
            &mut emitters.leaves,
        ];
        let before = self.capacities;
        for ((capacity, share), section) in self.capacities.iter_mut().zip(SHARES).zip(&sections) {
            let words = section.bytes().len().div_ceil(WORD_BYTES) as u64;
            if let Some(next) = next_capacity((*capacity).into(), words, MIN_SECTION_WORDS) {
                *capacity = next.min((self.table.limit / 32 * share).into()) as u32;
            }
        }
        self.table.fit(transfers, (HEADER_WORDS + self.start(SHARES.len())).into())?;
        for (at, section) in sections.into_iter().enumerate() {
            let (changes, bytes) = (section.take_changes(), section.bytes());
            let whole = 0..bytes.len();
            let has_moved = before[..at] != self.capacities[..at];
            for range in if has_moved { std::slice::from_ref(&whole) } else { &changes } {
                let offset = (HEADER_WORDS + self.start(at)) as usize * WORD_BYTES + range.start;
                transfers.write(&self.table.buffer, offset as u64, &[&bytes[range.clone()]])?;
            }
        }
        if is_lighting_edited || before != self.capacities {
            transfers.copy(&lighting.sky.work, &self.table.buffer, SUMMARY_BYTES);
            self.table.write(transfers, SKY_WORDS, &uniform_bytes(&self.header(lighting)))?;
        }
        Ok(())
    }

    fn header(&self, lighting: &Lighting) -> TablesHeader {
        let Lighting { lights, emitters, .. } = lighting;
        let start = |section: Section| self.start(section as usize);
        TablesHeader {
            cache_origins: cache::level_origins(lighting.origin),
            ambient: lighting.ambient,
            suns: start(Section::Suns),
            local_lights: start(Section::LocalLights),
            light_nodes: start(Section::LightNodes),
            emitter_nodes: start(Section::EmitterNodes),
            emitter_leaves: start(Section::EmitterLeaves),
            directional_count: lights.suns.len() as u32,
            local_count: lights.tree.count(),
            emitter_count: emitters.count(),
            emitter_row_end: emitters.leaves.len() as u32,
        }
    }
}
