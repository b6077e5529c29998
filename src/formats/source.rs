//! A file's bytes for the time it takes to parse them, and safe ways to find the files beside it.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;

use crate::model::{Constant, Extent, FileId, WeightFile};

/// Smaller files are read whole, so that overwriting one during parsing cannot fault.
const MAP_FROM_BYTES: u64 = 4 << 20;

/// An open file. Large ones are mapped, so nothing that outlives parsing may keep a slice of [`Source::bytes`].
pub struct Source {
    file: WeightFile,
    bytes: Bytes,
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Asked before opening, because opening a pipe blocks.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let bytes = if metadata.len() < MAP_FROM_BYTES {
            Bytes::from(std::fs::read(path)?)
        } else {
            // SAFETY: the map is read-only and is dropped once parsing ends. Another process can still truncate the
            // file within those milliseconds; no portable call rules that out.
            #[allow(unsafe_code, reason = "mapping is the only way to skip gigabytes of weights for free")]
            Bytes::from_owner(unsafe { memmap2::Mmap::map(&File::open(path)?) }?)
        };
        let file = WeightFile { path: path.to_owned(), length: bytes.len() as u64, modified: metadata.modified().ok() };
        Ok(Self { file, bytes })
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Cloning these and decoding them with prost copies nothing.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The content as text, whatever its byte-order mark.
    pub fn text(&self) -> Cow<'_, str> {
        Self::decode(&self.bytes)
    }

    /// As [`Source::text`], for the first bytes of a file that is being recognised.
    pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode(bytes).0
    }

    /// What [`Builder::add_file`](crate::model::Builder::add_file) takes.
    pub fn weight_file(&self) -> WeightFile {
        self.file.clone()
    }

    /// Where a slice of [`Source::bytes`] lies in the file; None for any other memory.
    pub fn extent(&self, file: FileId, slice: &[u8]) -> Option<Extent> {
        let offset = slice.as_ptr().addr().checked_sub(self.bytes.as_ptr().addr())?;
        (offset + slice.len() <= self.bytes.len()).then_some(Extent {
            file,
            offset: offset as u64,
            length: slice.len() as u64,
        })
    }

    /// The constant whose elements are a slice of [`Source::bytes`].
    pub fn constant(&self, file: FileId, slice: &[u8]) -> Constant {
        match self.extent(file, slice) {
            Some(extent) => Constant::at(file, extent.offset, slice),
            None => Constant::Inline(slice.into()),
        }
    }

    /// The file with the same stem as `path` and this extension, in lower or upper case.
    pub fn companion(path: &Path, extension: &str) -> Option<PathBuf> {
        [extension.to_owned(), extension.to_uppercase()]
            .iter()
            .map(|e| path.with_extension(e))
            .find(|path| path.is_file())
    }

    /// Resolves a path named inside the model, which must not lead out of the model's folder. The file need not exist.
    ///
    /// Links may also lead to where the model file's own link does, as they do in a Hugging Face cache.
    pub fn inside_folder(&self, named: &str) -> Result<PathBuf, String> {
        let outside = || format!("\"{named}\" leads outside the model's folder, so it is not read");
        if !Path::new(named).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(outside());
        }
        let path = self.path().with_file_name("").join(named);
        let Ok(real) = path.canonicalize() else { return Ok(path) };
        let folder = self.path().with_file_name(".").canonicalize().ok();
        let linked_folder = self.path().canonicalize().ok().and_then(|model| Some(model.parent()?.to_owned()));
        if folder.iter().chain(&linked_folder).any(|folder| real.starts_with(folder)) {
            Ok(path)
        } else {
            Err(outside())
        }
    }
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
