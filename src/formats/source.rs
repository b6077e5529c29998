//! A file's bytes for the time it takes to parse them, and safe ways to find the files beside it.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;

use super::mapped;
use crate::model::{Constant, Extent, FileId, Problem, WeightFile};

/// Smaller files are read whole.
const MAP_FROM_BYTES: u64 = 4 << 20;

thread_local! {
    /// A file that was not the same when its [`Source`] was dropped as when it was opened.
    static CHANGED: Cell<Option<PathBuf>> = const { Cell::new(None) };
}

/// Runs a job that opens and drops [`Source`]s. If one of their files changed meanwhile, the job may have seen parts
/// of two versions, so its outcome is void, even a panic, and the error is that file's path.
pub(super) fn unless_changed<T>(job: impl FnOnce() -> T) -> Result<T, PathBuf> {
    CHANGED.set(None);
    let outcome = panic::catch_unwind(AssertUnwindSafe(job));
    CHANGED.take().map_or_else(|| Ok(outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))), Err)
}

/// An open file. Large ones are mapped, so nothing that outlives parsing may keep a slice of [`Source::bytes`].
pub struct Source {
    file: WeightFile,
    bytes: Bytes,
}

impl Drop for Source {
    fn drop(&mut self) {
        if mapped::is_lost(&self.bytes) || !self.file.is_unchanged() {
            CHANGED.set(Some(self.file.path.clone()));
        }
    }
}

impl Source {
    /// Fails as [`WeightFile::open`] does.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, handle) = WeightFile::open(path)?;
        let bytes = if file.length < MAP_FROM_BYTES { read(handle, file.length) } else { mapped::map(&handle) };
        // A file that was emptied just now cannot be mapped. That is a change, not a fault of the file.
        let mut source = Self { file, bytes: Bytes::new() };
        source.bytes = bytes?;
        Ok(source)
    }

    /// Opens the weights file, if there is one. Gives a problem in its place where it cannot be read.
    pub(super) fn open_weights(path: Option<PathBuf>) -> (Option<Self>, Option<Problem>) {
        let Some(path) = path else { return (None, None) };
        match Self::open(&path) {
            Ok(source) => (Some(source), None),
            Err(error) => (None, Problem::unreadable_weights(&file_name(&path), &error)),
        }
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

    /// What has the same stem as `path` and this extension, in lower or upper case. It need not be readable.
    pub fn companion(path: &Path, extension: &str) -> Option<PathBuf> {
        [extension.to_owned(), extension.to_uppercase()]
            .iter()
            .map(|e| path.with_extension(e))
            .find(|path| path.symlink_metadata().is_ok())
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

fn read(file: File, length: u64) -> io::Result<Bytes> {
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
