//! Writes a cut's files.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::formats::{self, Cut, Extractor, FORMATS};
use crate::model::Model;
use crate::save::{refuse_model_files, streamed};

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
    let refuse = |path: &Path| match path.metadata() {
        Ok(metadata) if !metadata.is_file() => {
            Err(format!("{} is not a regular file; choose another name", path.display()))
        }
        _ => refuse_model_files(model, path).map_err(|error| error.to_string()),
    };
    refuse(path)?;
    let files = formats::extract(extract, model, cut, path)?;
    files.iter().try_for_each(|(path, _)| refuse(path))?;
    // The graph appears last, so that whoever watches it finds its weights in place.
    for (path, content) in files.iter().sorted_by_key(|(destination, _)| destination == path) {
        streamed(path, |file| content.write_to(file)).map_err(|error| error.to_string())?;
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}
