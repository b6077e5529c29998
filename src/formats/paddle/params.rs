//! Paddle's weights files: tensor records without names, either end to end in one file or one to a file.

use std::path::{Path, PathBuf};

use bytes::Buf;
use prost::Message;

use super::desc;
use super::program::proto::TensorDesc;
use super::weights::{Audit, Weight};
use crate::formats::{Content, Source, byte_length, file_name, has_extension};
use crate::model::{Builder, Constant, FileId, Model, Problem, TensorId};

/// One tensor, as stored.
struct Record<'a> {
    desc: TensorDesc,
    data: &'a [u8],
}

/// Splits off the next `length` bytes.
pub fn take<'a>(rest: &mut &'a [u8], length: u64) -> Option<&'a [u8]> {
    rest.split_off(..usize::try_from(length).ok()?)
}

/// The description at the start of a record, after a version and the sequence offsets.
fn header(rest: &mut &[u8]) -> Option<TensorDesc> {
    rest.try_get_u32_le().ok().filter(|&version| version == 0)?;
    for _ in 0..rest.try_get_u64_le().ok()? {
        let length = rest.try_get_u64_le().ok()?;
        take(rest, length)?;
    }
    rest.try_get_u32_le().ok().filter(|&version| version == 0)?;
    let length = rest.try_get_u32_le().ok().filter(|&length| length > 0)?;
    TensorDesc::decode(take(rest, length.into())?).ok()
}

impl<'a> Record<'a> {
    fn read(rest: &mut &'a [u8]) -> Option<Self> {
        let desc = header(rest)?;
        let length = byte_length(desc::dtype(desc.data_type)?, &desc.dims)?;
        Some(Self { data: take(rest, length)?, desc })
    }

    fn weight(self, source: &Source, file: FileId) -> Option<Weight> {
        let dtype = desc::dtype(self.desc.data_type)?;
        Some(Weight { dtype, sizes: self.desc.dims, data: source.constant(file, self.data) })
    }
}

fn starts_with_record(source: Source) -> bool {
    header(&mut &source.bytes()[..]).is_some()
}

/// The path with the last `from` in its file name replaced.
fn renamed(path: &Path, from: &str, to: &str) -> Option<PathBuf> {
    let (before, after) = path.file_name()?.to_str()?.rsplit_once(from)?;
    Some(path.with_file_name(format!("{before}{to}{after}")))
}

pub fn graph_candidates(path: &Path) -> Vec<PathBuf> {
    let path = if has_extension(path, "info") { &path.with_extension("") } else { path };
    if has_extension(path, "pdiparams") {
        ["pdmodel", "json"].iter().filter_map(|extension| Source::companion(path, extension)).collect()
    } else if Source::open(path).is_ok_and(starts_with_record) {
        renamed(path, "params", "model").into_iter().chain([path.with_file_name("__model__")]).collect()
    } else {
        Vec::new()
    }
}

/// Where Paddle expects the weights of this graph.
pub fn path_for(graph: &Path) -> PathBuf {
    if graph.ends_with("__model__") { graph.with_file_name("__params__") } else { graph.with_extension("pdiparams") }
}

/// The one file that holds all the weights of this graph.
fn combined_file(graph: &Path) -> Option<PathBuf> {
    Source::companion(graph, "pdiparams").or_else(|| {
        let old_names = renamed(graph, "model", "params").into_iter().chain([graph.with_file_name("params")]);
        // The other names are so common that a folder or a file of another kind may have one.
        old_names.into_iter().filter(|path| path.symlink_metadata().is_ok()).find(|path| {
            path.ends_with("__params__") || !path.is_dir() && Source::open(path).ok().is_none_or(starts_with_record)
        })
    })
}

/// Gives `weights`, which are sorted by name, their data from the files beside the graph.
pub fn attach(builder: &mut Builder, graph: &Source, weights: &[TensorId]) {
    if weights.is_empty() {
        return;
    }
    match combined_file(graph.path()) {
        Some(path) => attach_combined(builder, &path, weights),
        None => attach_separate(builder, graph, weights),
    }
}

fn attach_combined(builder: &mut Builder, path: &Path, weights: &[TensorId]) {
    let name = file_name(path);
    let mut audit = Audit::new(&name, weights.len());
    let source = match Source::open(path) {
        Ok(source) => source,
        Err(error) => return builder.problems.extend(Problem::unreadable_weights(&name, &error)),
    };
    builder.add_property("Weights", name);
    let file = builder.add_file(source.weight_file());
    let mut rest = &source.bytes()[..];
    for (position, &tensor) in weights.iter().enumerate() {
        let offset = source.bytes().len() - rest.len();
        match Record::read(&mut rest).and_then(|record| record.weight(&source, file)) {
            Some(weight) => audit.compare(builder, tensor, weight),
            None => {
                audit.cut_short(&weights[position..], offset);
                rest = &[];
                break;
            }
        }
    }
    audit.surplus(rest.len());
    audit.report(builder);
}

fn attach_separate(builder: &mut Builder, graph: &Source, weights: &[TensorId]) {
    let mut audit = Audit::new("The model's folder", weights.len());
    let (mut found, mut unreadable) = (0, None);
    for &tensor in weights {
        let name = &builder[tensor].name;
        // A weight's name need not be one that a file can have.
        let path = graph.inside_folder(name).ok().filter(|path| path.symlink_metadata().is_ok());
        found += usize::from(path.is_some());
        let source = match path.map(|path| Source::open(&path)).transpose() {
            Ok(source) => source,
            Err(error) => {
                unreadable = unreadable.or_else(|| Problem::unreadable_weights(name, &error));
                continue;
            }
        };
        let weight = source.and_then(|source| {
            let record = Record::read(&mut &source.bytes()[..])?;
            record.weight(&source, builder.add_file(source.weight_file()))
        });
        match weight {
            Some(weight) => audit.compare(builder, tensor, weight),
            None => audit.lacks(tensor),
        }
    }
    if found == 0 {
        return Audit::report_no_file(builder, &file_name(&path_for(graph.path())));
    }
    builder.add_property("Weights", "one file for each");
    builder.problems.extend(unreadable);
    audit.report(builder);
}

/// A combined weights file. With `strip`, weights too large to decide a shape become zeros.
pub fn write(model: &Model, weights: &[TensorId], strip: bool) -> Result<Content, String> {
    let mut content = Content::default();
    for tensor in weights.iter().map(|&id| &model[id]) {
        let missing = || format!("the weight {} is missing from the model's weights", tensor.name);
        let (dtype, dims) = tensor.dtype.zip(tensor.sizes()).ok_or_else(missing)?;
        let desc = TensorDesc { data_type: desc::dtype_code(dtype).ok_or_else(missing)?, dims }.encode_to_vec();
        // The record's version, its number of sequence levels and the tensor's version.
        content.push_zeros(4 + 8 + 4);
        content.push([&(desc.len() as u32).to_le_bytes(), &desc[..]].concat());
        match tensor.constant {
            Some(Constant::Inline(ref data)) => content.push(data.to_vec()),
            Some(Constant::Stored(extent)) if strip => content.push_zeros(extent.length),
            Some(Constant::Stored(extent)) => {
                content.push_copy(model[extent.file].clone(), extent.offset, extent.length)
            }
            _ => return Err(missing()),
        }
    }
    Ok(content)
}
