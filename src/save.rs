//! Writes files for the user: whole or not at all, and never over a model.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::model::Model;

/// Fails if `path` is the model's graph file or one of its weights files, under any name.
pub fn refuse_model_files(model: &Model, path: &Path) -> io::Result<()> {
    let Ok(target) = path.canonicalize() else { return Ok(()) };
    let mut own = model.files.iter().map(|file| &file.path).chain([&model.path]);
    if own.any(|own| own.canonicalize().is_ok_and(|own| own == target)) {
        return Err(io::Error::other(format!("{} is part of the open model; choose another name", path.display())));
    }
    Ok(())
}

/// Replaces `path` in one step, so that nobody ever reads half a file. The error names the path.
pub fn atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    streamed(path, |file| file.write_all(content))
}

/// As [`atomically`], for content too large to hold in memory.
pub fn streamed(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let replace = || {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(path.with_file_name("."))?;
        write(file.as_file_mut())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    replace().map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
}

/// As [`atomically`], for something made from `model`.
pub fn beside_model(model: &Model, path: &Path, content: &[u8]) -> io::Result<()> {
    refuse_model_files(model, path)?;
    atomically(path, content)
}
