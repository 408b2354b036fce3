//! The buffer that the small tables share: a header, the materials, the lights and their tree.

use encase::{ShaderSize, ShaderType};
use glam::DVec3;

use super::materials::{MaterialRow, Materials};
use crate::{
    Result,
    gpu::{Gpu, Table, Transfers, uniform_bytes},
    lighting::{
        Irradiance, LightTables, Lighting,
        light_tree::{RtLight, RtLightNode},
    },
    plan::ranges::next_capacity,
};

/// `RtTablesHeader` in WGSL.
#[derive(Clone, Copy, Debug, ShaderType)]
pub(crate) struct TablesHeader {
    irradiance: Irradiance,
    lights: u32,
    light_nodes: u32,
    directional_count: u32,
    local_count: u32,
}

/// Offsets count `vec4u`s.
const WORD_BYTES: usize = 16;
const HEADER_WORDS: u32 = (TablesHeader::SHADER_SIZE.get() as usize / WORD_BYTES) as u32;
/// Room for fewer materials would save nothing worth moving the lights for.
const MIN_MATERIALS: u64 = 64;

const fn words<T>(count: usize) -> u32 {
    (count * size_of::<T>() / WORD_BYTES) as u32
}

#[derive(Debug)]
pub(super) struct Tables {
    table: Table,
    material_capacity: u64,
}

impl Tables {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            table: Table::new(gpu, "shading tables", WORD_BYTES, wgpu::BufferUsages::empty()),
            material_capacity: 0,
        }
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.table.buffer
    }

    /// Materials and lights may each fill half the buffer.
    fn half(&self) -> u32 {
        (self.table.limit - HEADER_WORDS) / 2
    }

    pub fn material_limit(&self) -> u32 {
        self.half() / words::<MaterialRow>(1)
    }

    /// The tree has no more nodes than lights.
    pub fn light_limit(&self) -> u32 {
        self.half() / (words::<RtLight>(1) + words::<RtLightNode>(1))
    }

    /// Uploads what has changed.
    pub fn write(
        &mut self,
        materials: &mut Materials,
        lighting: &mut Lighting,
        origin: DVec3,
        transfers: &mut Transfers,
    ) -> Result<()> {
        let capacity =
            next_capacity(self.material_capacity, materials.all.end().into(), MIN_MATERIALS);
        if capacity.is_some() || lighting.is_dirty(origin) {
            self.material_capacity = capacity
                .unwrap_or(self.material_capacity)
                .clamp(MIN_MATERIALS, self.material_limit().into());
            let LightTables { lights, nodes, directional_count } = lighting.tables(origin);
            let first_light = words::<MaterialRow>(self.material_capacity as usize);
            let header = TablesHeader {
                irradiance: lighting.sky.irradiance,
                lights: first_light,
                light_nodes: first_light + words::<RtLight>(lights.len()),
                directional_count,
                local_count: lights.len() as u32 - directional_count,
            };
            let end = HEADER_WORDS + header.light_nodes + words::<RtLightNode>(nodes.len());
            self.table.fit(transfers, end.into())?;
            self.table.write(transfers, 0, &uniform_bytes(&header))?;
            let offset = u64::from(HEADER_WORDS + header.lights) * self.table.stride;
            transfers.write(
                &self.table.buffer,
                offset,
                &[bytemuck::cast_slice(&lights), bytemuck::cast_slice(&nodes)],
            )?;
        }
        for (first, rows) in materials.take_dirty() {
            self.table.write(
                transfers,
                HEADER_WORDS + words::<MaterialRow>(first as usize),
                &rows,
            )?;
        }
        Ok(())
    }
}
