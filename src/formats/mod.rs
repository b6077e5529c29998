//! Recognises model files by content, decodes them and lowers each op to neutral semantics.
//!
//! A reader returns whatever it could read, with [`Problem`](crate::model::Problem)s for the rest. It fails only when
//! there is no graph to show.

mod content;
pub mod flatbuffer;
mod layer_list;
mod mapped;
mod mixups;
mod mnn;
mod ncnn;
mod onnx;
mod paddle;
pub mod protobuf;
mod source;
mod tensorflow;
mod tflite;
mod tnn;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::model::{DType, DeclaredDim, MAX_OPS, Model, OpId, TensorId, WeightFile};

pub use content::Content;
pub use source::Source;
use source::{file_name, has_extension, unless_changed};

/// In bytes. No real name of a size, a role or an attribute is longer.
const LONGEST_NAME: usize = 512;

/// Every format, those with the surest signature first.
#[rustfmt::skip]
pub const FORMATS: &[&Format] = &[
    &tflite::FORMAT,
    &tnn::FORMAT,
    &ncnn::FORMAT,
    &paddle::PIR,
    &paddle::PROGRAM,
    &paddle::LITE,
    &onnx::FORMAT,
    &mnn::FORMAT,
];

pub struct Format {
    /// As `dump` reports it.
    pub id: &'static str,
    pub name: &'static str,
    /// Of the graph and weights files, in lower case and without the dot. They only filter the file dialog.
    pub extensions: &'static [&'static str],
    /// Whether these bytes are a graph of this format, possibly cut short. Cheap, and never fooled by another format.
    pub recognise: fn(&[u8]) -> bool,
    /// The error says what is wrong and where, as a phrase that follows the file's name.
    pub read: fn(&Source) -> Result<Model, String>,
    /// The files that may hold the graph, given the path of a weights file.
    pub graph_candidates: fn(&Path) -> Vec<PathBuf>,
    /// Writes part of a model as a model of its own.
    pub extract: Option<Extractor>,
}

/// Gives the files of a cut, each with its content, for the graph file to be saved at the given path.
pub type Extractor = fn(&Model, &Cut, &Path) -> Result<Vec<(PathBuf, Content)>, String>;

/// A part of the main graph that can run by itself.
#[derive(Clone, Debug)]
pub struct Cut {
    /// In file order.
    pub ops: Vec<OpId>,
    pub inputs: Vec<Boundary>,
    pub outputs: Vec<Boundary>,
    /// Large weights become zeros; constants that decide shapes are kept.
    pub strip_weights: bool,
}

/// An input or output of a [`Cut`], with the type to declare for it.
#[derive(Clone, Debug)]
pub struct Boundary {
    pub tensor: TensorId,
    pub dtype: Option<DType>,
    pub shape: Option<Vec<DeclaredDim>>,
}

/// Why a path gave no graph.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LoadError {
    pub path: PathBuf,
    pub cause: String,
}

pub fn by_id(id: &str) -> Option<&'static Format> {
    FORMATS.iter().copied().find(|format| format.id == id)
}

/// Reads the model at `path`, which may be its graph file, its weights file or its folder.
pub fn load(path: &Path) -> Result<Model, LoadError> {
    let file = if path.is_dir() { &find_in_folder(path).map_err(failure(path))? } else { path };
    let read = || {
        let (format, source) = find_from_file(file).map_err(failure(file))?;
        let mut model = (format.read)(&source).map_err(failure(source.path()))?;
        within_limit(model.ops.len()).map_err(failure(source.path()))?;
        model.path = source.path().to_owned();
        Ok(model)
    };
    unless_changed(read).map_err(changed)?
}

/// The files of a cut, as the format's [`Extractor`] gives them.
pub fn extract(extractor: Extractor, model: &Model, cut: &Cut, path: &Path) -> Result<Vec<(PathBuf, Content)>, String> {
    unless_changed(|| extractor(model, cut, path)).map_err(|path| changed(path).to_string())?
}

fn failure(path: &Path) -> impl FnOnce(String) -> LoadError {
    |cause| LoadError { path: path.to_owned(), cause }
}

fn changed(path: PathBuf) -> LoadError {
    LoadError { path, cause: "changed while being read. Open it again once it is fully written".into() }
}

/// The fault of a file that has `length` bytes and needs `least`, as a phrase that follows its name.
fn cut_short(length: usize, least: u64) -> String {
    format!("is cut short: it ends at byte {length}, but should have at least {least} bytes")
}

/// The bytes that a tensor's elements take, unless a size is negative or the product overflows.
fn byte_length(dtype: DType, sizes: &[i64]) -> Option<u64> {
    dtype.byte_length(sizes.iter().try_fold(1u64, |count, &size| count.checked_mul(u64::try_from(size).ok()?))?)
}

/// A name from a file. Bytes that are not UTF-8 are replaced.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The start of a name that is about to be copied many times.
fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}

/// Readers call this as soon as they can count the ops, so that a file past the limit costs little.
fn within_limit(ops: usize) -> Result<(), String> {
    if ops > MAX_OPS { Err(format!("has more than {MAX_OPS} ops, which is the limit")) } else { Ok(()) }
}

type Recognised = (&'static Format, Source);

fn recognise(source: &Source) -> Option<&'static Format> {
    FORMATS.iter().copied().find(|format| (format.recognise)(source.bytes()))
}

fn open_graph(path: &Path) -> Option<Recognised> {
    let source = Source::open(path).ok()?;
    Some((recognise(&source)?, source))
}

fn find_from_file(path: &Path) -> Result<Recognised, String> {
    let source = Source::open(path).map_err(|error| format!("cannot be read: {error}"))?;
    if let Some(format) = recognise(&source) {
        return Ok((format, source));
    }
    if let Some(advice) = mixups::identify(source.bytes()) {
        return Err(advice.to_owned());
    }
    let candidates: Vec<_> = FORMATS.iter().flat_map(|format| (format.graph_candidates)(path)).collect();
    candidates.iter().find_map(|candidate| open_graph(candidate)).ok_or_else(|| {
        if let Some(fault) = candidates.iter().find_map(|candidate| unreadable(candidate)) {
            return format!("may hold the weights of {fault}");
        }
        let names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
        format!(
            "is not a model in a format that opscope reads ({}), or is a weights file with no graph beside it",
            names.join(", ")
        )
    })
}

fn find_in_folder(folder: &Path) -> Result<PathBuf, String> {
    let entries = folder.read_dir().map_err(|error| format!("cannot be read: {error}"))?;
    let paths: Vec<_> = entries.flatten().map(|entry| entry.path()).sorted().collect();
    match paths.iter().filter(|path| open_graph(path).is_some()).at_most_one() {
        Ok(Some(path)) => Ok(path.clone()),
        Err(several) => {
            Err(format!("holds several models; open one of {}", several.map(|path| file_name(path)).format(", ")))
        }
        Ok(None) => {
            let extensions = || FORMATS.iter().flat_map(|format| format.extensions);
            let mut likely = paths.iter().filter(|path| extensions().any(|extension| has_extension(path, extension)));
            let fault = likely.find_map(|path| unreadable(path));
            Err(fault.map_or("is a folder with no model in it".into(), |fault| format!("holds {fault}")))
        }
    }
}

/// The name of a file that is there and cannot be opened, with the cause.
fn unreadable(path: &Path) -> Option<String> {
    let error = WeightFile::open(path).err().filter(|error| error.kind() != ErrorKind::NotFound && !path.is_dir())?;
    Some(format!("{}, which cannot be read: {error}", file_name(path)))
}
