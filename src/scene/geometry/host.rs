//! Geometry that stays in the host's own buffers.

use std::ops::Range;

use wgpu::{BufferUsages, IndexFormat, VertexFormat};

use super::{
    Geometries,
    attribute::{Encoding, Kind},
};
use crate::{
    Error, Result,
    accel::MeshBuffers,
    error::{check_end, check_limit, check_numbers, ensure},
    gpu::{Gpu, Linker},
    plan::{GeomSig, GeomSlice, inputs::Geometry, matrix::Aabb},
};

/// How to read the host's shared vertex and index buffers.
///
/// Each vertex must begin with its position as `Float32x3`.
/// The other attributes are given as (byte offset, format), and mean what they do in
/// [`MeshData`](super::MeshData).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostLayout {
    /// Bytes from one vertex to the next: a multiple of 4.
    pub stride: u32,
    /// The type of the indices.
    pub index_format: IndexFormat,
    /// Where the normal is.
    pub normal: Option<(u32, VertexFormat)>,
    /// Where the tangent is.
    pub tangent: Option<(u32, VertexFormat)>,
    /// Where the texture coordinates are.
    pub uv: Option<(u32, VertexFormat)>,
    /// Where the second set is.
    pub second_uv: Option<(u32, VertexFormat)>,
    /// Where the colour is.
    pub color: Option<(u32, VertexFormat)>,
}

impl HostLayout {
    /// Positions alone, with `u32` indices.
    pub const fn new(stride: u32) -> Self {
        let index_format = IndexFormat::Uint32;
        Self {
            stride,
            index_format,
            normal: None,
            tangent: None,
            uv: None,
            second_uv: None,
            color: None,
        }
    }

    fn attributes(&self) -> [(&str, Option<(u32, VertexFormat)>); 5] {
        let Self { normal, tangent, uv, second_uv, color, .. } = *self;
        [
            ("NORMAL", normal),
            ("TANGENT", tangent),
            ("UV", uv),
            ("SECOND_UV", second_uv),
            ("COLOR", color),
        ]
    }

    /// Declares the layout for `host.wgsl`.
    pub(super) fn link(&self, linker: Linker) -> Linker {
        let declare = |(name, attribute): (&str, Option<(u32, VertexFormat)>)| {
            let fields = attribute.and_then(|(offset, format)| {
                let Encoding { kind, bytes, count } = Encoding::of(format).ok()?;
                Some(format!("{offset}, {}, {bytes}, {count}", kind as u32))
            });
            format!("const RT_HOST_{name} = RtAttribute({});\n", fields.unwrap_or_default())
        };
        linker
            .define("generated/host_attributes", self.attributes().map(declare).concat())
            .constants(
                "generated/host_layout",
                &[
                    ("RT_HOST_STRIDE", self.stride),
                    ("RT_HOST_INDEX_BYTES", self.index_format.byte_size()),
                    ("RT_FLOAT", Kind::Float as u32),
                    ("RT_UNORM", Kind::Unorm as u32),
                    ("RT_SNORM", Kind::Snorm as u32),
                    ("RT_UINT", Kind::Uint as u32),
                ],
            )
    }
}

/// A triangle list in the host's buffers.
///
/// The ranges are checked against the buffers at once, and the contents on the GPU when the BLAS is
/// built: a triangle with an index outside `vertices`, or a position that is not finite, is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct HostSlice {
    /// The vertices that it uses.
    pub vertices: Range<u32>,
    /// Its indices.
    pub indices: Range<u32>,
    /// Added to every index: `vertices.start` for relative indices, and 0 for absolute ones.
    pub base_vertex: u32,
    /// Its lowest and highest corner, roughly. They only guide budgets, refits and the sampling of light.
    pub bounds: [[f32; 3]; 2],
}

pub(super) fn checked_bounds([low, high]: [[f32; 3]; 2]) -> Result<Aabb> {
    check_numbers("corner of the bounds", 0, &low).and(check_numbers(
        "corner of the bounds",
        1,
        &high,
    ))?;
    Ok(Aabb::between(low.into(), high.into()))
}

#[derive(Debug)]
pub(super) struct HostBuffers {
    pub layout: HostLayout,
    pub buffers: Option<MeshBuffers>,
}

impl HostBuffers {
    pub fn new(layout: HostLayout) -> Result<Self> {
        let stride = layout.stride;
        ensure!(
            stride >= 12 && stride.is_multiple_of(4),
            "a vertex stride must be a multiple of 4 from 12 up, not {stride}"
        );
        for (offset, format) in
            layout.attributes().into_iter().filter_map(|(_, attribute)| attribute)
        {
            let fits = offset.is_multiple_of(Encoding::of(format)?.bytes)
                && u64::from(offset) + format.size() <= stride.into();
            ensure!(
                fits,
                "{format:?} at offset {offset} is misaligned, or overruns a stride of {stride}"
            );
        }
        Ok(Self { layout, buffers: None })
    }
}

fn check_slice(slice: &GeomSlice, buffers: &MeshBuffers) -> Result<()> {
    let index_capacity = buffers.indices.size() / u64::from(buffers.index_format.byte_size());
    check_end(
        "host vertex",
        slice.vertices().end.into(),
        buffers.vertices.size() / buffers.stride,
    )?;
    check_end("host index", slice.indices().end.into(), index_capacity)
}

fn no_layout() -> Error {
    Error::Invalid(
        "the host's buffers can only be used by a scene made with a `host_layout`".into(),
    )
}

impl Geometries {
    pub(super) fn host_geometry(&self, source: &HostSlice) -> Result<Geometry> {
        let HostSlice { vertices, indices, base_vertex, bounds } = source.clone();
        let buffers = self.host.as_ref().ok_or_else(no_layout)?.buffers.as_ref();
        let buffers = buffers.ok_or_else(|| {
            Error::Invalid("call `set_host_buffers` before adding a slice".into())
        })?;
        ensure!(
            vertices.start <= vertices.end && indices.start <= indices.end,
            "a range of {source:?} runs backwards"
        );
        ensure!(
            base_vertex <= vertices.start,
            "base vertex {base_vertex} lies past the start of {vertices:?}"
        );
        ensure!(indices.is_empty() || !vertices.is_empty(), "a slice has indices but no vertices");
        self.check_triangles(indices.len() as u64)?;
        let (vertex_offset, index_offset, index_count) =
            (vertices.start, indices.start, indices.len() as u32);
        let sig = GeomSig { base_vertex, vertex_offset, index_offset, index_count, generation: 0 };
        let slice = GeomSlice { sig, vertex_count: vertices.len() as u32 };
        check_slice(&slice, buffers)?;
        Ok(Geometry { slice, bounds: checked_bounds(bounds)?, ..Default::default() })
    }

    pub fn set_host_buffers(
        &mut self,
        gpu: &Gpu,
        vertices: &wgpu::Buffer,
        indices: &wgpu::Buffer,
    ) -> Result<()> {
        let host = self.host.as_mut().ok_or_else(no_layout)?;
        for (name, buffer) in [("vertex", vertices), ("index", indices)] {
            let is_storage = buffer.usage().contains(BufferUsages::STORAGE);
            ensure!(is_storage, "the host's {name} buffer lacks the usage STORAGE");
            let size = buffer.size();
            ensure!(
                size > 0 && size.is_multiple_of(4),
                "the host's {name} buffer needs a size that is a positive multiple of 4"
            );
            check_limit("bytes in a host buffer", size, gpu.max_buffer_bytes)?;
        }
        let HostLayout { stride, index_format, .. } = host.layout;
        let buffers = MeshBuffers {
            vertices: vertices.clone(),
            stride: stride.into(),
            indices: indices.clone(),
            index_format,
        };
        let mut slices = self.all.values().filter(|stored| stored.posed.is_none());
        slices.try_for_each(|stored| check_slice(&stored.geometry.slice, &buffers))?;
        host.buffers = Some(buffers);
        self.has_changed = true;
        Ok(())
    }
}
