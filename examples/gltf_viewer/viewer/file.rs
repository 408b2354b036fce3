//! Opening a glTF file and reading its accessors. Nothing in the file is trusted.

use std::{
    borrow::Cow,
    collections::HashMap,
    ffi::OsString,
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use gltf::{
    Accessor, Document, Glb,
    accessor::{DataType, sparse::IndexType},
};

/// An accessor with no buffer view takes no room in the file, so its length needs a limit of its own.
const MOST_VALUES: usize = 1 << 28;

/// Where files come from.
#[derive(Clone, Debug, Default)]
pub enum Files {
    #[default]
    Disk,
    /// By name, as they were dropped on a page.
    #[cfg_attr(not(target_family = "wasm"), expect(dead_code))]
    Dropped(HashMap<OsString, Vec<u8>>),
}

impl Files {
    fn has(&self, path: &Path) -> bool {
        match self {
            Self::Disk => path.is_file(),
            Self::Dropped(_) => self.read(path).is_ok(),
        }
    }

    pub fn read(&self, path: &Path) -> Result<Cow<'_, [u8]>> {
        Ok(match self {
            Self::Disk => std::fs::read(path)?.into(),
            Self::Dropped(files) => {
                path.file_name().and_then(|name| files.get(name)).context("it is missing")?.into()
            }
        })
    }
}

pub struct File {
    pub document: Document,
    buffers: Vec<Vec<u8>>,
    folder: PathBuf,
    files: Rc<Files>,
}

impl File {
    pub fn open(path: &Path, files: &Rc<Files>) -> Result<Self> {
        let bytes = files.read(path)?;
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let (mut text, mut blob) = (Cow::Borrowed(bytes), None);
        if let Some((b"glTF", rest)) = bytes.split_first_chunk() {
            let length = rest.get(4..8).map_or(0, bytemuck::pod_read_unaligned::<u32>) as usize;
            ensure!(
                (20..=bytes.len()).contains(&length),
                "it is cut off: its header says {length} bytes, and it has {}",
                bytes.len()
            );
            Glb { json: text, bin: blob, .. } =
                Glb::from_slice(&bytes[..length]).context("it is damaged")?;
        }
        let document = super::schema::parse(&text)?;

        let mut file = Self {
            document,
            buffers: Vec::new(),
            folder: path.parent().unwrap_or(path).into(),
            files: files.clone(),
        };
        for buffer in file.document.buffers() {
            let data = match buffer.source() {
                gltf::buffer::Source::Bin => {
                    blob.take().context("its binary chunk is missing")?.into()
                }
                gltf::buffer::Source::Uri(uri) => file.fetch(uri)?,
            };
            let (index, length) = (buffer.index(), buffer.length());
            ensure!(
                data.len() >= length,
                "buffer {index} is cut off: it has {} of {length} bytes",
                data.len()
            );
            file.buffers.push(data);
        }
        Ok(file)
    }

    fn fetch(&self, uri: &str) -> Result<Vec<u8>> {
        let unescape = |text| percent_encoding::percent_decode_str(text);
        if let Some((kind, data)) = uri.strip_prefix("data:").and_then(|rest| rest.split_once(','))
        {
            let data: Vec<u8> = unescape(data).collect();
            let decoded =
                kind.ends_with(";base64").then(|| base64::prelude::BASE64_STANDARD.decode(&data));
            return decoded.unwrap_or(Ok(data)).context("a data URI is damaged");
        }
        let path = self.folder.join(&*unescape(uri).decode_utf8()?);
        ensure!(self.files.has(&path), "it refers to {}, which is missing", path.display());
        self.files
            .read(&path)
            .map(Vec::from)
            .with_context(|| format!("cannot read {}", path.display()))
    }

    fn view(&self, view: &gltf::buffer::View) -> Result<&[u8]> {
        let bytes = self.buffers[view.buffer().index()]
            .get(view.offset()..)
            .and_then(|rest| rest.get(..view.length()));
        bytes.with_context(|| format!("buffer view {} overruns its buffer", view.index()))
    }

    /// The encoded bytes of an image.
    pub fn image(&self, index: usize) -> Result<Cow<'_, [u8]>> {
        let image = &self.document.as_json().images[index];
        match (
            &image.uri,
            image.buffer_view.and_then(|view| self.document.views().nth(view.value())),
        ) {
            (Some(uri), _) => Ok(self.fetch(uri)?.into()),
            (_, Some(view)) => Ok(self.view(&view)?.into()),
            _ => bail!("it has no data"),
        }
    }

    /// Reads any accessor, sparse or quantised, as a flat list.
    pub fn read<T: Clone + Default>(
        &self,
        accessor: &Accessor,
        convert: impl Fn(f64) -> T,
    ) -> Result<Vec<T>> {
        let (count, width) = (accessor.count(), accessor.dimensions().multiplicity());
        let decode =
            |bytes: &[u8]| convert(component(bytes, accessor.data_type(), accessor.normalized()));
        let elements = |view: &gltf::buffer::View, offset: usize, size: usize, count: usize| {
            let (bytes, stride) = (self.view(view)?, view.stride().unwrap_or(size).max(size));
            let length = count
                .checked_sub(1)
                .map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
            let bytes = bytes.get(offset..).and_then(|rest| rest.get(..length));
            let bytes = bytes.with_context(|| {
                format!("accessor {} overruns its buffer view", accessor.index())
            })?;
            anyhow::Ok(bytes.chunks(stride).map(move |element| &element[..size]))
        };
        let size = accessor.data_type().size();
        ensure!(
            count <= MOST_VALUES / width,
            "accessor {} has {count} elements, which is too many",
            accessor.index()
        );
        let mut values: Vec<T> = match accessor.view() {
            Some(view) => elements(&view, accessor.offset(), size * width, count)?
                .flat_map(|bytes| bytes.chunks(size))
                .map(decode)
                .collect(),
            None => vec![T::default(); count * width],
        };
        if let Some(sparse) = accessor.sparse() {
            let (indices, changes) = (sparse.indices(), sparse.values());
            let index_type = match indices.index_type() {
                IndexType::U8 => DataType::U8,
                IndexType::U16 => DataType::U16,
                IndexType::U32 => DataType::U32,
            };
            let indices =
                elements(&indices.view(), indices.offset(), index_type.size(), sparse.count())?;
            for (index, bytes) in indices.zip(elements(
                &changes.view(),
                changes.offset(),
                size * width,
                sparse.count(),
            )?) {
                let index = component(index, index_type, false) as usize;
                ensure!(
                    index < count,
                    "a sparse index of accessor {} is out of range",
                    accessor.index()
                );
                values[index * width..]
                    .iter_mut()
                    .zip(bytes.chunks(size))
                    .for_each(|(value, bytes)| *value = decode(bytes));
            }
        }
        Ok(values)
    }

    /// Reads an accessor whose elements must have `N` components.
    pub fn arrays<const N: usize>(&self, accessor: &Accessor) -> Result<Vec<[f64; N]>> {
        ensure!(
            accessor.dimensions().multiplicity() == N,
            "accessor {} should have {N} components",
            accessor.index()
        );
        Ok(self.read(accessor, |value| value)?.as_chunks().0.to_vec())
    }
}

fn component(bytes: &[u8], kind: DataType, normalized: bool) -> f64 {
    use bytemuck::pod_read_unaligned as read;
    let (value, largest): (f64, f64) = match kind {
        DataType::I8 => (read::<i8>(bytes).into(), i8::MAX.into()),
        DataType::U8 => (bytes[0].into(), u8::MAX.into()),
        DataType::I16 => (read::<i16>(bytes).into(), i16::MAX.into()),
        DataType::U16 => (read::<u16>(bytes).into(), u16::MAX.into()),
        DataType::U32 => (read::<u32>(bytes).into(), u32::MAX.into()),
        DataType::F32 => return read::<f32>(bytes).into(),
    };
    if normalized { (value / largest).max(-1.0) } else { value }
}
