//! Writes a cut's files, whole or not at all.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use tempfile::NamedTempFile;

use crate::formats::{self, Cut, Extractor, FORMATS};
use crate::model::Model;

fn extractor(model: &Model) -> Option<Extractor> {
    formats::by_id(model.format)?.extract
}

/// Whether the model's format can be written.
pub fn is_supported(model: &Model) -> bool {
    extractor(model).is_some()
}

/// Saves a cut at `path`, and gives every file written. It never replaces the model or its weights.
pub fn save(model: &Model, cut: &Cut, path: &Path) -> Result<Vec<PathBuf>, String> {
    let extract = extractor(model).ok_or_else(|| {
        let names = FORMATS.iter().filter(|format| format.extract.is_some()).map(|format| format.name);
        format!("this format cannot be written; those that can are {}", names.format(", "))
    })?;
    check_destination(model, path)?;
    let files = extract(model, cut, path)?;
    let failure = |path: &Path, error: io::Error| format!("{} cannot be written: {error}", path.display());
    let mut staged = Vec::new();
    for (path, content) in &files {
        check_destination(model, path)?;
        staged.push((stage(path, content).map_err(|error| failure(path, error))?, path));
    }
    // The graph appears last, so that whoever watches it finds its weights in place.
    staged.sort_by_key(|(_, destination)| *destination == path);
    for (file, path) in staged {
        file.persist(path).map_err(|error| failure(path, error.error))?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

fn check_destination(model: &Model, path: &Path) -> Result<(), String> {
    let Ok(real) = path.canonicalize() else { return Ok(()) };
    let mut sources = std::iter::once(&model.path).chain(model.files.iter().map(|file| &file.path));
    if sources.any(|source| source.canonicalize().is_ok_and(|source| source == real)) {
        Err(format!("{} is a file of the model being cut; choose another name", path.display()))
    } else if !real.is_file() {
        Err(format!("{} is not a regular file; choose another name", path.display()))
    } else {
        Ok(())
    }
}

fn stage(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    // Made as any new file is, so that it gets the usual permissions and not a temporary file's.
    let mut file = tempfile::Builder::new().make_in(path.with_file_name("."), |path| std::fs::File::create_new(path))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}
