//! Reading strided vertex data in the usual formats.

use bytemuck::{Pod, pod_read_unaligned as read};
use glam::{Vec2, Vec3, Vec4};
use wgpu::VertexFormat;

use crate::{Error, MAX_COORDINATE, Result, error::ensure};

/// One value for each vertex, in the host's memory. The default is absent.
///
/// Slices of `[f32; N]`, `[u16; 4]` and glam's vectors convert with `into()`.
#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    bytes: &'a [u8],
    stride: usize,
    format: VertexFormat,
}

impl Default for Attribute<'_> {
    fn default() -> Self {
        Self { bytes: &[], stride: 12, format: VertexFormat::Float32x3 }
    }
}

impl<'a> Attribute<'a> {
    /// The field that lies `offset` bytes into each of `vertices`.
    pub fn field<V: Pod>(vertices: &'a [V], offset: usize, format: VertexFormat) -> Self {
        let bytes: &[u8] = bytemuck::cast_slice(vertices);
        Self::strided(bytes.get(offset..).unwrap_or_default(), size_of::<V>(), format)
    }

    /// Values that begin every `stride` bytes. Formats of 8-, 16- and 32-bit components will do.
    pub fn strided(bytes: &'a [u8], stride: usize, format: VertexFormat) -> Self {
        Self { bytes, stride, format }
    }

    pub(super) fn len(&self) -> usize {
        let after_first = self.bytes.len().checked_sub(self.format.size() as usize);
        after_first.map_or(0, |bytes| bytes / self.stride.max(1) + 1)
    }

    /// Calls `store` for each of `targets` with its value, padded from (0, 0, 0, 1). Does nothing
    /// if the attribute is absent.
    pub(super) fn read_into<T>(
        &self,
        what: &'static str,
        targets: &mut [T],
        store: impl FnMut(&mut T, Vec4),
    ) -> Result<()> {
        if self.bytes.is_empty() {
            return Ok(());
        }
        let Self { stride, format, .. } = *self;
        ensure!(
            stride as u64 >= format.size(),
            "a {what} stride of {stride} is too small for {format:?}"
        );
        let (given, wanted) = (self.len(), targets.len());
        ensure!(given == wanted, "there are {wanted} vertices, but {given} values of {what}");
        let encoding = Encoding::of(format)?;
        match (encoding.kind, encoding.bytes, encoding.count) {
            // By far the commonest, so they get loops of their own.
            (Kind::Float, 4, 2) => {
                self.each(what, targets, store, |b| read::<Vec2>(&b[..8]).extend(0.0).extend(1.0))
            }
            (Kind::Float, 4, 3) => {
                self.each(what, targets, store, |b| read::<Vec3>(&b[..12]).extend(1.0))
            }
            (Kind::Float, 4, 4) => self.each(what, targets, store, |b| read::<Vec4>(&b[..16])),
            (_, 1, _) => self.each(what, targets, store, |bytes| encoding.decode::<1>(bytes)),
            (_, 2, _) => self.each(what, targets, store, |bytes| encoding.decode::<2>(bytes)),
            _ => self.each(what, targets, store, |bytes| encoding.decode::<4>(bytes)),
        }
    }

    fn each<T>(
        &self,
        what: &'static str,
        targets: &mut [T],
        mut store: impl FnMut(&mut T, Vec4),
        decode: impl Fn(&[u8]) -> Vec4,
    ) -> Result<()> {
        for (index, (target, bytes)) in
            targets.iter_mut().zip(self.bytes.chunks(self.stride)).enumerate()
        {
            let value = decode(bytes);
            if !value.abs().cmple(Vec4::splat(MAX_COORDINATE)).all() {
                return Err(Error::BadNumber { what, index });
            }
            store(target, value);
        }
        Ok(())
    }
}

/// A type whose slices convert to an [`Attribute`].
pub trait Element: Pod {
    /// How its bytes are read.
    const FORMAT: VertexFormat;
}

macro_rules! elements {
    ($($type:ty => $format:ident),+) => {$(
        impl Element for $type {
            const FORMAT: VertexFormat = VertexFormat::$format;
        }
    )+};
}

elements!([f32; 2] => Float32x2, [f32; 3] => Float32x3, [f32; 4] => Float32x4, [u16; 4] => Uint16x4);
elements!(Vec2 => Float32x2, Vec3 => Float32x3, Vec4 => Float32x4);

impl<'a, T: Element> From<&'a [T]> for Attribute<'a> {
    fn from(values: &'a [T]) -> Self {
        Self::field(values, 0, T::FORMAT)
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Attribute<'a> {
    fn from(values: &'a Vec<T>) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Attribute<'a> {
    fn from(values: &'a [T; N]) -> Self {
        values.as_slice().into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Float,
    Unorm,
    Snorm,
    Uint,
    Sint,
}

/// A vertex format taken apart.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    pub kind: Kind,
    /// Of one component.
    pub bytes: u32,
    pub count: u32,
}

impl Encoding {
    pub fn of(format: VertexFormat) -> Result<Self> {
        use VertexFormat::*;
        let (kind, bytes) = match format {
            Float32 | Float32x2 | Float32x3 | Float32x4 => (Kind::Float, 4),
            Float16 | Float16x2 | Float16x4 => (Kind::Float, 2),
            Unorm16 | Unorm16x2 | Unorm16x4 => (Kind::Unorm, 2),
            Unorm8 | Unorm8x2 | Unorm8x4 => (Kind::Unorm, 1),
            Snorm16 | Snorm16x2 | Snorm16x4 => (Kind::Snorm, 2),
            Snorm8 | Snorm8x2 | Snorm8x4 => (Kind::Snorm, 1),
            Uint32 | Uint32x2 | Uint32x3 | Uint32x4 => (Kind::Uint, 4),
            Uint16 | Uint16x2 | Uint16x4 => (Kind::Uint, 2),
            Uint8 | Uint8x2 | Uint8x4 => (Kind::Uint, 1),
            Sint32 | Sint32x2 | Sint32x3 | Sint32x4 => (Kind::Sint, 4),
            Sint16 | Sint16x2 | Sint16x4 => (Kind::Sint, 2),
            Sint8 | Sint8x2 | Sint8x4 => (Kind::Sint, 1),
            _ => {
                return Err(Error::Invalid(format!(
                    "{format:?} cannot be read directly: use a `Decoder`"
                )));
            }
        };
        Ok(Self { kind, bytes, count: format.size() as u32 / bytes })
    }

    /// `BYTES` is `self.bytes`.
    #[inline]
    fn decode<const BYTES: usize>(self, bytes: &[u8]) -> Vec4 {
        let (components, spare) = (bytes.as_chunks::<BYTES>().0, 32 - 8 * BYTES);
        let component = |at: u32| {
            let Some(bytes) = components.get(at as usize).filter(|_| at < self.count) else {
                return f32::from(at == 3);
            };
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let signed = ((bits << spare).cast_signed() >> spare) as f32;
            match self.kind {
                Kind::Float if BYTES == 2 => half::f16::from_bits(bits as u16).to_f32_const(),
                Kind::Float => f32::from_bits(bits),
                Kind::Unorm => bits as f32 / (u32::MAX >> spare) as f32,
                Kind::Snorm => (signed / (i32::MAX >> spare) as f32).max(-1.0),
                Kind::Uint => bits as f32,
                Kind::Sint => signed,
            }
        };
        Vec4::new(component(0), component(1), component(2), component(3))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_decode_as_a_vertex_fetch_does() {
        let decode = |format, bytes: &[u8]| {
            let (attribute, mut values) = (Attribute::strided(bytes, 4, format), [[0.0; 4]]);
            attribute.read_into("", &mut values, |slot, value| *slot = value.into()).unwrap();
            values[0]
        };
        assert_eq!(decode(VertexFormat::Snorm8x4, &[127, 128, 129, 0]), [1.0, -1.0, -1.0, 0.0]);
        assert_eq!(decode(VertexFormat::Unorm16x2, &[255, 255, 0, 0]), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(decode(VertexFormat::Sint16x2, &[254, 255, 1, 1]), [-2.0, 257.0, 0.0, 1.0]);
        assert_eq!(decode(VertexFormat::Float16x2, &[0, 0x38, 0, 0xc0]), [0.5, -2.0, 0.0, 1.0]);
    }
}
