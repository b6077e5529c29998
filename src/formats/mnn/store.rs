//! Finds a weight's bytes, in the model or in its weights file, and reports the ones that are not there.

use std::path::PathBuf;

use bytes::Bytes;

use crate::formats::flatbuffer::{Scalar, Table};
use crate::formats::{Source, file_name};
use crate::model::*;

const CONVERT_AGAIN: &str = "Convert the model again, and keep the .mnn and .mnn.weight of one conversion together.";

/// Bytes of weights, and where they lie.
#[derive(Clone)]
pub struct Span {
    pub extent: Extent,
    pub bytes: Bytes,
}

impl Span {
    pub fn constant(&self) -> Constant {
        Constant::at(self.extent.file, self.extent.offset, &self.bytes)
    }
}

/// One array of an op's parameters.
#[derive(Clone, Default)]
pub struct Array {
    /// In bytes, as the model states it.
    pub length: u64,
    /// None where the weights file is missing or too short.
    pub span: Option<Span>,
}

impl Array {
    pub fn constant(&self) -> Constant {
        self.span.as_ref().map_or(Constant::Absent, Span::constant)
    }
}

pub struct Store<'a> {
    source: &'a Source,
    own_file: FileId,
    external_path: PathBuf,
    /// Opened when first needed.
    external: Option<Option<(FileId, Source)>>,
    /// Why that file cannot be opened, unless it is absent.
    unreadable: Option<Problem>,
    /// The end of the last byte of the weights file that an op refers to.
    needed: u64,
    /// The ops whose weights lie past the end of that file, and those whose weights do not fit them, with the reason.
    past_end: Vec<OpId>,
    misfits: Vec<(OpId, String)>,
    /// How many convolutions have no weights anywhere.
    pub weightless: usize,
}

impl<'a> Store<'a> {
    pub fn new(source: &'a Source, model: &mut Builder) -> Self {
        let external_path = source.path().with_added_extension("weight");
        Self {
            source,
            own_file: model.add_file(source.weight_file()),
            external_path: Source::companion(&external_path, "weight").unwrap_or(external_path),
            external: None,
            unreadable: None,
            needed: 0,
            past_end: Vec::new(),
            misfits: Vec::new(),
            weightless: 0,
        }
    }

    /// The array in a slot of the model itself.
    pub fn inline<T: Scalar>(&self, table: Table, slot: usize) -> Array {
        let range = table.vector::<T>(slot).range();
        let extent = Extent { file: self.own_file, offset: range.start as u64, length: range.len() as u64 };
        Array { length: extent.length, span: Some(Span { extent, bytes: self.source.bytes().slice(range) }) }
    }

    /// The arrays that `slot` places in the weights file, as an offset and then each length; otherwise `inline`.
    pub fn arrays<const N: usize>(
        &mut self,
        model: &mut Builder,
        table: Table,
        slot: usize,
        inline: [Array; N],
    ) -> [Array; N] {
        let places = table.vector::<u64>(slot);
        let Some(mut offset) = places.get(0).filter(|_| places.len() > 1) else { return inline };
        let external = self.external.get_or_insert_with(|| {
            let source;
            (source, self.unreadable) = Source::open_weights(Some(self.external_path.clone()));
            source.map(|source| (model.add_file(source.weight_file()), source))
        });
        let arrays = std::array::from_fn(|position| {
            let (start, length) = (offset, places.get(position + 1).unwrap_or(0));
            offset = start.saturating_add(length);
            let span =
                external.as_ref().filter(|(_, source)| offset <= source.bytes().len() as u64).map(|(file, source)| {
                    let bytes = source.bytes().slice(start as usize..offset as usize);
                    Span { extent: Extent { file: *file, offset: start, length }, bytes }
                });
            Array { length, span }
        });
        self.needed = self.needed.max(offset);
        if arrays.iter().any(|array: &Array| array.span.is_none()) {
            self.past_end.push(OpId(model.ops.len() as u32));
        }
        arrays
    }

    /// The bytes from the start of the first span to the end of the last. All lie in one file.
    pub fn covering(spans: &[&Span]) -> Option<Extent> {
        let filled = spans.iter().map(|span| span.extent).filter(|extent| extent.length > 0);
        let offset = filled.clone().map(|extent| extent.offset).min()?;
        let last = filled.max_by_key(|extent| extent.offset + extent.length)?;
        Some(Extent { file: last.file, offset, length: last.offset + last.length - offset })
    }

    pub fn add_misfit(&mut self, op: OpId, reason: String) {
        self.misfits.push((op, reason));
    }

    pub fn report(&self, model: &mut Builder, may_have_surplus: bool) {
        let file = file_name(&self.external_path);
        let others =
            |count: usize| if count > 1 { format!(" {} more ops are affected.", count - 1) } else { String::new() };
        let needed = self.needed;
        let size = self.external.as_ref().map(|file| file.as_ref().map(|(_, source)| source.bytes().len() as u64));
        let found = if let (Some(Some(size)), Some(&op)) = (size, self.past_end.first()) {
            let message = format!(
                "{file} has {size} bytes, but the model needs {needed}: the weights of {} lie past its end.{} \
                 MNN runs such a model without a message and computes wrong numbers.",
                model.op_label(op),
                others(self.past_end.len())
            );
            Problem::weights(Severity::Error, message, CONVERT_AGAIN).at(op)
        } else if let Some((op, reason)) = self.misfits.first() {
            let message = format!("The weights of {} {reason}.{}", model.op_label(*op), others(self.misfits.len()));
            Problem::weights(
                Severity::Error,
                message,
                if size.is_some() { CONVERT_AGAIN } else { "Convert the model again." },
            )
            .at(*op)
        } else if let Some(unreadable) = &self.unreadable {
            unreadable.clone()
        } else if size == Some(None) {
            let message = format!("The weights are in {file}, which is not beside the model. Only the graph is shown.");
            Problem::weights(Severity::Note, message, "Put the weights file in the model's folder.")
        } else if let Some(size) = size.flatten().filter(|&size| size > needed && !may_have_surplus) {
            let message = format!(
                "{file} has {size} bytes, but the model uses only {needed}, so it may come from another conversion. \
                 MNN does not check."
            );
            Problem::weights(Severity::Warning, message, CONVERT_AGAIN)
        } else if self.weightless > 0 {
            let message = format!(
                "The file holds no weights for {} of its convolutions, as in a model converted for benchmarking. \
                 Its shapes compute, but it cannot give results.",
                self.weightless
            );
            Problem::weights(Severity::Note, message, "Convert the model without --benchmarkModel to run it.")
        } else {
            return;
        };
        model.problems.push(found);
    }
}
