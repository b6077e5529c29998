//! Recognises model files by content, decodes them and lowers each op to neutral semantics.
//!
//! A reader returns whatever it could read, with [`Problem`](crate::model::Problem)s for the rest. It fails only when
//! there is no graph to show.

pub mod flatbuffer;
mod layer_list;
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

use std::path::{Path, PathBuf};

use crate::model::{DType, DeclaredDim, MAX_OPS, Model, OpId, TensorId};

pub use source::Source;
use source::{file_name, has_extension};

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
pub type Extractor = fn(&Model, &Cut, &Path) -> Result<Vec<(PathBuf, Vec<u8>)>, String>;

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
    let failure = |path: &Path, cause: String| LoadError { path: path.to_owned(), cause };
    let (format, source) = if path.is_dir() { find_in_folder(path) } else { find_from_file(path) }
        .map_err(|cause| failure(path, cause))?;
    let mut model = (format.read)(&source).map_err(|cause| failure(source.path(), cause))?;
    within_limit(model.ops.len()).map_err(|cause| failure(source.path(), cause))?;
    model.path = source.path().to_owned();
    Ok(model)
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
    let mut candidates = FORMATS.iter().flat_map(|format| (format.graph_candidates)(path));
    candidates.find_map(|candidate| open_graph(&candidate)).ok_or_else(|| {
        let names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
        format!(
            "is not a model in a format that opscope reads ({}), or is a weights file with no graph beside it",
            names.join(", ")
        )
    })
}

fn find_in_folder(folder: &Path) -> Result<Recognised, String> {
    let entries = folder.read_dir().map_err(|error| format!("cannot be read: {error}"))?;
    let mut found: Vec<_> = entries.flatten().filter_map(|entry| open_graph(&entry.path())).collect();
    if found.len() > 1 {
        let mut names: Vec<_> = found.iter().filter_map(|(_, source)| source.path().file_name()).collect();
        names.sort_unstable();
        let names: Vec<_> = names.iter().map(|name| name.to_string_lossy()).collect();
        return Err(format!("holds several models; open one of {}", names.join(", ")));
    }
    found.pop().ok_or_else(|| "is a folder with no model in it".to_owned())
}
