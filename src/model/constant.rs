//! Where a constant's data lies. Only small constants are copied out of the file.

use std::fmt;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::FileId;

/// A file that holds weights, as it was when the model was read. Reading it later first checks that it still is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WeightFile {
    pub path: PathBuf,
    pub length: u64,
    pub modified: Option<SystemTime>,
}

impl WeightFile {
    /// Opens a regular file, and notes its state. The error is `NotFound` only if nothing at all has that name.
    pub fn open(path: &Path) -> io::Result<(Self, File)> {
        // Asked before opening, because opening a pipe blocks.
        let metadata = path.metadata().map_err(|error| match path.read_link() {
            Ok(target) if error.kind() == io::ErrorKind::NotFound => {
                io::Error::other(format!("it is a link to {}, which does not exist", target.display()))
            }
            _ => error,
        })?;
        if !metadata.is_file() {
            return Err(io::Error::other(if metadata.is_dir() {
                "it is a folder"
            } else {
                "it is not a regular file"
            }));
        }
        let file = Self { path: path.to_owned(), length: metadata.len(), modified: metadata.modified().ok() };
        Ok((file, File::open(path)?))
    }

    /// Whether this is the state that was noted.
    pub fn matches(&self, now: &Metadata) -> bool {
        now.len() == self.length && now.modified().ok() == self.modified
    }

    /// Whether the path still leads to a file in the state that was noted.
    pub fn is_unchanged(&self) -> bool {
        self.path.metadata().is_ok_and(|now| self.matches(&now))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub file: FileId,
    pub offset: u64,
    pub length: u64,
}

/// Turns a format's own encoding into plain little-endian elements of the tensor's dtype.
pub type Decoder = Arc<dyn Fn(&[u8]) -> Result<Vec<u8>, String> + Send + Sync>;

#[derive(Clone)]
pub enum Constant {
    /// Little-endian elements. Shape inference reads these, so every small constant must be inline.
    Inline(Box<[u8]>),
    /// Little-endian elements, read on demand.
    Stored(Extent),
    /// Varints, codebooks or sparse data, read and decoded on demand.
    Encoded(Extent, Decoder),
    Strings(Vec<String>),
    /// The graph expects the data from a weights file that is missing or short.
    Absent,
}

impl Constant {
    /// Constants up to this size are copied out while the file is parsed.
    pub const INLINE_BYTES: usize = 512;

    /// The constant whose elements are `bytes`, found at `offset` of `file`.
    pub fn at(file: FileId, offset: u64, bytes: &[u8]) -> Self {
        if bytes.len() <= Self::INLINE_BYTES {
            Self::Inline(bytes.into())
        } else {
            Self::Stored(Extent { file, offset, length: bytes.len() as u64 })
        }
    }
}

impl fmt::Debug for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inline(bytes) => write!(f, "Inline({} bytes)", bytes.len()),
            Self::Stored(extent) => write!(f, "Stored({extent:?})"),
            Self::Encoded(extent, _) => write!(f, "Encoded({extent:?})"),
            Self::Strings(texts) => write!(f, "Strings({texts:?})"),
            Self::Absent => f.write_str("Absent"),
        }
    }
}

/// A real value is `(stored - zero_point) * scale`, with one pair per tensor or per index along `axis`.
///
/// Many tensors may have the same lists, so a clone shares them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quantization {
    pub scales: Arc<[f32]>,
    pub zero_points: Arc<[i64]>,
    pub axis: Option<i64>,
}

/// One element of a constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(value) => value.fmt(f),
            // Most floats were stored in 32 bits, and 0.1 should not read as 0.10000000149011612.
            Self::Float(value) if f64::from(value as f32) == value => write!(f, "{:?}", value as f32),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}
