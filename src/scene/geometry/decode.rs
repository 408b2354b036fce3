//! Copying a mesh from a host's buffer into the pool on the GPU, through the host's WGSL.

use bytemuck::{Pod, Zeroable};
use wgpu::BufferSlice;

use super::{Indices, SlicePool};
use crate::{
    Result, Scene,
    error::{check_limit, ensure},
    gpu::{Binding, Kernel, Slot, Transfers, Wgsl, shader},
    plan::GeomSlice,
};

/// A compiled vertex decoder, from [`Scene::create_decoder`].
#[derive(Clone, Debug)]
pub struct Decoder(Kernel);

/// A mesh in the host's GPU buffers, which need the usage `STORAGE`.
///
/// It is read when the next frame's [`Builds`](crate::Builds) run. Indices that are out of range
/// make empty triangles, and numbers that are not finite become 0.
#[derive(Clone, Copy, Debug)]
pub struct GpuMeshData<'a> {
    /// Unpacks one vertex.
    pub decoder: &'a Decoder,
    /// What the decoder reads as `rt_source(word)`. It must start at a multiple of 4.
    pub vertices: BufferSlice<'a>,
    /// How many vertices to decode.
    pub vertex_count: u32,
    /// How they make triangles.
    pub indices: GpuIndices<'a>,
    /// Handed to the decoder: a scale and an offset, say.
    pub parameters: [f32; 4],
    /// Its lowest and highest corner, roughly. They only guide budgets and refits.
    pub bounds: [[f32; 3]; 2],
}

/// As [`Indices`], on the GPU. Index 0 names the first decoded vertex.
#[derive(Clone, Copy, Debug)]
pub enum GpuIndices<'a> {
    /// Every three vertices are a triangle.
    Triangles,
    /// Every four are a quad, in order around it.
    Quads,
    /// A triangle list.
    List(BufferSlice<'a>, wgpu::IndexFormat),
}

/// `RtDecodeOrders` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(crate) struct DecodeOrders {
    pub parameters: [f32; 4],
    pub source_word: u32,
    pub source_words: u32,
    pub vertex_offset: u32,
    pub vertex_count: u32,
    pub index_byte: u32,
    /// 0 if there is no list.
    pub index_bytes: u32,
    pub index_offset: u32,
    /// 0 to leave the indices alone.
    pub index_count: u32,
    pub is_quads: u32,
    pub padding: [u32; 3],
}

pub(crate) fn decode_source(host: &str) -> Wgsl {
    let mut wgsl = Kernel::source();
    super::add_vertex_source(&mut wgsl).add(shader!("upkeep/decode")).host(host);
    wgsl
}

impl Scene {
    /// Compiles a decoder for packed vertices. `wgsl` must declare
    /// `fn decode(vertex: u32, parameters: vec4f) -> RtVertex`, and can start from
    /// `rt_plain_vertex(position)`.
    ///
    /// # Errors
    /// [`Error::Shader`](crate::Error::Shader), with the line of `wgsl` at fault.
    pub fn create_decoder(&self, wgsl: &str) -> Result<Decoder> {
        let slots = [Slot::Read, Slot::Read, Slot::ReadWrite, Slot::ReadWrite];
        Kernel::new(&self.gpu, "rt_decode", &decode_source(wgsl), &slots).map(Decoder)
    }
}

impl GpuMeshData<'_> {
    pub(super) fn index_count(&self) -> Result<u64> {
        let count = match self.indices {
            GpuIndices::Triangles => Indices::Triangles.count(self.vertex_count.into())?,
            GpuIndices::Quads => Indices::Quads.count(self.vertex_count.into())?,
            GpuIndices::List(list, format) => list.size() / u64::from(format.byte_size()),
        };
        ensure!(count == 0 || self.vertex_count > 0, "a mesh has indices but no vertices");
        Ok(count)
    }

    /// Fills `slice`'s vertices, and as many indices as it has.
    pub(super) fn decode(
        &self,
        transfers: &mut Transfers,
        pool: &SlicePool,
        slice: &GeomSlice,
    ) -> Result<()> {
        if self.vertex_count == 0 {
            return Ok(());
        }
        let (list, index_bytes) = match self.indices {
            GpuIndices::List(list, format) if list.size() > 0 => (list, format.byte_size()),
            _ => (self.vertices, 0),
        };
        let targets = [&pool.vertices.table.buffer, &pool.indices.table.buffer];
        let (vertices, source_byte) = bind(transfers, self.vertices, 4, targets)?;
        let (indices, index_byte) = bind(transfers, list, index_bytes.max(1), targets)?;
        let orders = DecodeOrders {
            parameters: self.parameters,
            source_word: source_byte / 4,
            source_words: self.vertices.size().div_ceil(4) as u32,
            vertex_offset: slice.sig.vertex_offset,
            vertex_count: slice.vertex_count,
            index_byte,
            index_bytes,
            index_offset: slice.sig.index_offset,
            index_count: slice.sig.index_count,
            is_quads: matches!(self.indices, GpuIndices::Quads).into(),
            padding: [0; 3],
        };
        let resources = [vertices, indices, Binding::whole(targets[0]), Binding::whole(targets[1])];
        let threads = slice.vertex_count.max(slice.triangles());
        transfers.dispatch(
            &mut self.decoder.0.clone(),
            &[bytemuck::bytes_of(&orders)],
            &resources,
            threads,
        )
    }
}

/// Binds from the aligned offset at or before `range`, and says how many bytes in it begins.
fn bind(
    transfers: &Transfers,
    range: BufferSlice,
    alignment: u32,
    targets: [&wgpu::Buffer; 2],
) -> Result<(Binding, u32)> {
    let (buffer, start) = (range.buffer(), range.offset());
    ensure!(
        buffer.usage().contains(wgpu::BufferUsages::STORAGE),
        "a buffer to decode from lacks the usage STORAGE"
    );
    ensure!(!targets.contains(&buffer), "the pool cannot be decoded into itself");
    ensure!(range.size() > 0, "a range to decode vertices from is empty");
    ensure!(
        start.is_multiple_of(alignment.into()),
        "a range to decode starts at {start}, not at a multiple of {alignment}"
    );
    let skipped =
        start % u64::from(transfers.gpu.device.limits().min_storage_buffer_offset_alignment);
    let size = (skipped + range.size()).next_multiple_of(4);
    check_limit("bytes in a range to decode", size, transfers.gpu.max_buffer_bytes)?;
    let binding = Binding {
        buffer: buffer.clone(),
        offset: start - skipped,
        size: wgpu::BufferSize::new(size),
    };
    Ok((binding, skipped as u32))
}
