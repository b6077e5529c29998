//! Weights in other files. A file's size alone tells whether it holds them all.

use std::io;

use bytes::Bytes;
use rustc_hash::FxHashMap;

use super::constants::{has_length, is_small};
use super::proto::{TensorProto, text};
use super::reader::Reader;
use crate::formats::content;
use crate::model::*;

#[derive(Default)]
pub struct ExternalFiles {
    positions: FxHashMap<Bytes, usize>,
    files: Vec<ExternalFile>,
}

struct ExternalFile {
    name: String,
    state: State,
    /// The weights that it should hold and does not.
    lacking: Vec<TensorId>,
    needed_length: u64,
}

enum State {
    Found(FileId),
    Unopened(io::Error),
    Refused(String),
}

impl TensorProto {
    /// The file that holds the data, and the offset in it. `length` is what the tensor's sizes and type need.
    pub fn external_place(&self, length: u64) -> Result<(&Bytes, u64), String> {
        let location = self.external_entry("location").ok_or("it is marked as external, but names no file")?;
        has_length(self.external_number("length")?.filter(|&stated| stated > 0).unwrap_or(length), length)?;
        Ok((location, self.external_number("offset")?.unwrap_or(0)))
    }

    fn external_entry(&self, key: &str) -> Option<&Bytes> {
        self.external_data.iter().rfind(|entry| entry.key == key).map(|entry| &entry.value)
    }

    fn external_number(&self, key: &str) -> Result<Option<u64>, String> {
        let parse =
            |value: &Bytes| text(value).parse().map_err(|_| format!("its {key} \"{}\" is not a number", text(value)));
        self.external_entry(key).map(parse).transpose()
    }
}

impl Reader<'_> {
    pub fn external_constant(
        &mut self,
        id: TensorId,
        tensor: &TensorProto,
        dtype: DType,
        length: u64,
    ) -> Result<Constant, String> {
        let (location, offset) = tensor.external_place(length)?;
        let position = self.external.positions.get(location).copied().unwrap_or_else(|| self.find_file(location));
        let external = &mut self.external.files[position];
        let end = offset.saturating_add(length);
        external.needed_length = external.needed_length.max(end);
        match external.state {
            State::Found(file) if end <= self.model[file].length => {
                if !is_small(dtype, length) {
                    return Ok(Constant::Stored(Extent { file, offset, length }));
                }
                let mut data = Vec::new();
                content::copy(&self.model[file], offset, length, &mut data)
                    .map_err(|error| format!("\"{}\" cannot be read: {error}", external.name))?;
                Ok(Constant::Inline(data.into()))
            }
            _ => {
                external.lacking.push(id);
                Ok(Constant::Absent)
            }
        }
    }

    fn find_file(&mut self, location: &Bytes) -> usize {
        let name = text(location);
        let state = match self.source.inside_folder(&name).map(|path| WeightFile::open(&path)) {
            Ok(Ok((file, _))) => State::Found(self.model.add_file(file)),
            Ok(Err(error)) => State::Unopened(error),
            Err(cause) => State::Refused(cause),
        };
        self.external.positions.insert(location.clone(), self.external.files.len());
        self.external.files.push(ExternalFile { name, state, lacking: Vec::new(), needed_length: 0 });
        self.external.files.len() - 1
    }

    pub fn report_external_files(&mut self) {
        let files = std::mem::take(&mut self.external.files);
        let mut absent = Vec::new();
        for ExternalFile { name, state, lacking, needed_length } in &files {
            let Some(&first) = lacking.first() else { continue };
            match state {
                State::Unopened(error) => match Problem::unreadable_weights(name, error) {
                    Some(problem) => self.report(problem),
                    None => absent.push(name),
                },
                State::Refused(cause) => {
                    let help = "Save the weights in the model's folder, and name them by a relative path.";
                    self.report_weight(
                        first,
                        Problem::weights(Severity::Error, format!("The weights file {cause}."), help),
                    );
                }
                State::Found(file) => {
                    let message = format!(
                        "The weights file \"{name}\" has {} bytes, but the model needs {needed_length}. It lacks the data of \"{}\"{}.",
                        self.model[*file].length,
                        self.model[first].name,
                        and_more(lacking.len()),
                    );
                    let help = "Copy or download the weights file again, or export it together with the model.";
                    self.report_weight(first, Problem::weights(Severity::Error, message, help));
                }
            }
        }
        if let Some(name) = absent.first() {
            let message = format!(
                "The model keeps weights in \"{name}\"{}, which its folder lacks. The graph is checked without them.",
                and_more(absent.len())
            );
            self.report(Problem::weights(
                Severity::Note,
                message,
                "To run the model or see its weights, put them beside it.",
            ));
        }
    }
}

fn and_more(count: usize) -> String {
    if count > 1 { format!(" and {} more", count - 1) } else { String::new() }
}
