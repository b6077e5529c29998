//! Reads tensors: their declared types, their quantisation and where their data lies.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::sparse::Sparsity;
use super::{CATALOG, Reader, root};
use crate::formats::flatbuffer::{Buffer, Table};
use crate::formats::{Source, text};
use crate::model::*;

const SHAPE: usize = 0;
const TYPE: usize = 1;
const BUFFER: usize = 2;
pub const NAME: usize = 3;
const QUANTIZATION: usize = 4;
const IS_VARIABLE: usize = 5;
const SPARSITY: usize = 6;
const SHAPE_SIGNATURE: usize = 7;
const HAS_RANK: usize = 8;
const EXTERNAL_BUFFER: usize = 10;

/// Data that is not stored in full can claim any size, so it is expanded only up to this many bytes.
const MAX_EXPANDED_BYTES: u64 = 1 << 28;

impl<'a> Reader<'a> {
    /// A tensor that cannot be read in full keeps only its name, and loses its table.
    pub fn declare_tensors(&mut self, graph: GraphId, tables: &mut [Option<Table>]) {
        self.marks_ranks = tables.iter().flatten().any(|table| table.scalar(HAS_RANK));
        self.tensors.clear();
        for (index, entry) in tables.iter_mut().enumerate() {
            let name = entry.map(|table| table.text(NAME)).filter(|name| !name.is_empty());
            let id = self.model.add_numbered_tensor(graph, &name.unwrap_or_else(|| format!("%{index}").into()));
            self.tensors.push(id);
            let Some(table) = *entry else { continue };
            let tensor = self.model.tensor_mut(id);
            let type_name = CATALOG.label("Type", table.scalar::<i8>(TYPE).into());
            tensor.dtype = DType::from_name(&type_name.to_lowercase());
            if matches!(type_name.as_ref(), "RESOURCE" | "VARIANT") {
                tensor.container = Container::Other;
            }
            let signature = Some(table.ints::<i32>(SHAPE_SIGNATURE)).filter(|sizes| !sizes.is_empty());
            let sizes = signature.unwrap_or_else(|| table.ints::<i32>(SHAPE));
            if !sizes.is_empty() || table.scalar(HAS_RANK) {
                tensor.set_sizes(sizes);
            }
            if let Some(parameters) = table.table(QUANTIZATION) {
                self.read_quantization(id, parameters);
            }
            if self.damage.check(self.buffer, || format!("tensor {index}")) {
                let tensor = self.model.tensor_mut(id);
                (*entry, tensor.shape, tensor.quantization) = (None, None, None);
            }
        }
    }

    fn read_quantization(&mut self, id: TensorId, parameters: Table) {
        let scales: Arc<[f32]> = parameters.vector(2).iter().collect();
        // Kinds 2 and 3 keep their scales in tensors of their own.
        if let Some((2 | 3, details)) = parameters.union(4) {
            let note = match details.scalar::<i32>(2) {
                0 => "quantised along several axes".into(),
                size => format!("quantised with one scale per {size} values"),
            };
            self.storage_notes.insert(id, note);
        } else if !scales.is_empty() {
            let axis = (scales.len() > 1).then(|| parameters.scalar::<i32>(6).into());
            let quantization = Quantization { scales, zero_points: parameters.vector(3).iter().collect(), axis };
            self.model.tensor_mut(id).quantization = Some(Box::new(quantization));
        }
    }

    /// Gives data to the tensors that neither the caller nor an op fills.
    pub fn read_constants(&mut self, graph: GraphId, tables: &[Option<Table<'a>>]) {
        let Graph { inputs, ops, .. } = &self.model[graph];
        let inputs = inputs.clone();
        let results = ops.iter().flat_map(|&op| self.model[op].output_tensors());
        let filled: FxHashSet<_> = results.chain(inputs.iter().copied()).collect();
        for id in inputs.into_iter().filter(|_| !self.marks_ranks && self.damage.is_empty()) {
            self.model.tensor_mut(id).shape.get_or_insert_default();
        }
        for (index, table) in tables.iter().enumerate() {
            let id = self.tensors[index];
            let Some(table) = table.filter(|_| !filled.contains(&id)) else { continue };
            let declared = self.model.tensor_mut(id).shape.take();
            self.model.tensor_mut(id).set_sizes(table.ints::<i32>(SHAPE));
            let constant = self.constant(id, table);
            let is_damaged = self.damage.check(self.buffer, || format!("the data of tensor {index}"));
            let tensor = self.model.tensor_mut(id);
            // It may be the result of an op that is lost, whose sizes need not be fixed.
            if is_damaged || constant.is_none() {
                tensor.shape = declared;
            }
            tensor.constant = if is_damaged { Some(Constant::Absent) } else { constant };
        }
    }

    fn constant(&mut self, id: TensorId, table: Table<'a>) -> Option<Constant> {
        let tensor = &self.model[id];
        let (dtype, count, sizes) = (tensor.dtype, tensor.element_count(), tensor.sizes());
        let needed = dtype.zip(count).and_then(|(dtype, count)| dtype.byte_length(count));
        if let external @ 1.. = table.scalar::<u32>(EXTERNAL_BUFFER) {
            return Some(self.external_constant(id, external, needed).unwrap_or(Constant::Absent));
        }
        let Some(bytes) = self.buffer_bytes(table.scalar(BUFFER)) else {
            self.short_weights.push((id, "has its data past the end of the file".into()));
            return Some(Constant::Absent);
        };
        let extent = self.source.extent(self.file, bytes).unwrap_or(Extent { file: self.file, offset: 0, length: 0 });
        let dense_length = move || {
            let length = needed.filter(|&length| length <= MAX_EXPANDED_BYTES);
            length.map(|length| length as usize).ok_or("the tensor is too large to expand")
        };
        if let Some(parameters) = table.table(SPARSITY) {
            let sparsity = Sparsity::read(parameters, sizes.unwrap_or_default());
            let width = dtype.map_or(0, |dtype| dtype.bits() as usize / 8);
            let decoder = move |bytes: &[u8]| Ok(sparsity.expand(bytes, width, dense_length()?)?);
            return Some(Constant::Encoded(extent, Arc::new(decoder)));
        }
        Some(match needed {
            // A recurrent layer's state, which starts at zero.
            _ if bytes.is_empty() && table.scalar(IS_VARIABLE) => {
                Constant::Encoded(extent, Arc::new(move |_| Ok(vec![0; dense_length()?])))
            }
            _ if bytes.is_empty() && count != Some(0) => return None,
            _ if dtype == Some(DType::String) => {
                Constant::Strings(strings(self.buffer, bytes, extent).unwrap_or_default())
            }
            Some(needed) if needed > bytes.len() as u64 => {
                self.short_weights
                    .push((id, format!("has {} bytes of data, but its shape needs {needed}", bytes.len())));
                Constant::Absent
            }
            _ => self.source.constant(self.file, bytes),
        })
    }

    /// A buffer's data, within the FlatBuffer or after it. None where it would lie past the end of the file.
    pub fn buffer_bytes(&self, index: u32) -> Option<&'a [u8]> {
        let Some(table) = self.root.vector::<Table>(root::BUFFERS).get(index as usize) else {
            // Buffer 0 stands for no data, and need not exist.
            return (index == 0).then_some(&[]);
        };
        self.data(table, 0, [1, 2])
    }

    /// The bytes in the slot `inline`, or those that an offset and a size place after the FlatBuffer.
    pub fn data(&self, table: Table, inline: usize, place: [usize; 2]) -> Option<&'a [u8]> {
        let bytes: &'a [u8] = self.source.bytes();
        match place.map(|slot| table.scalar::<u64>(slot)) {
            [offset, size] if offset > 1 => slice(bytes, offset, size),
            _ => bytes.get(table.vector::<u8>(inline).range()),
        }
    }

    fn external_constant(&mut self, id: TensorId, external: u32, needed: Option<u64>) -> Option<Constant> {
        let place = *self.external.get(&external)?;
        let number = place.scalar::<u32>(1);
        let name = self.root.vector::<Table>(root::EXTERNAL_FILES).get(number as usize)?.text(0);
        let (file, source) = self.external_file(&name)?;
        let bytes = slice(source.bytes(), place.scalar(2), place.scalar(3));
        let bytes = bytes.filter(|bytes| needed.is_none_or(|needed| bytes.len() as u64 >= needed));
        let constant = bytes.map(|bytes| source.constant(*file, bytes));
        if constant.is_none() {
            self.short_weights.push((id, format!("has too little data in \"{name}\"")));
        }
        constant
    }

    /// Opens a file of weights once, however it is spelt, or reports once why that cannot be done.
    fn external_file(&mut self, name: &str) -> Option<&(FileId, Source)> {
        let path = self.source.inside_folder(name);
        let key = path.as_ref().ok().and_then(|path| path.canonicalize().ok()).unwrap_or_else(|| name.into());
        let note = |cause| {
            let message = format!("The weights file {cause}. Only the graph is shown.");
            Problem::weights(Severity::Note, message, "Put the weights file in the model's folder.")
        };
        let open = || {
            let cause = path.as_ref().err().cloned().unwrap_or_else(|| format!("\"{name}\" is not beside the model"));
            let (source, unreadable) = Source::open_weights(path.ok());
            self.model.problems.extend(source.is_none().then(|| unreadable.unwrap_or_else(|| note(cause))));
            source.map(|source| (self.model.add_file(source.weight_file()), source))
        };
        self.external_files.entry(key).or_insert_with(open).as_ref()
    }

    pub fn report_weights(&mut self) {
        let Some((id, lack)) = self.short_weights.first() else { return };
        let reader = self.model.op_ids().find(|&op| self.model[op].input_tensors().any(|input| input == *id));
        let layer = reader.map(|op| format!(", read by {},", self.model.op_label(op))).unwrap_or_default();
        let others = match self.short_weights.len() - 1 {
            0 => String::new(),
            count => format!(" {count} more weights are short."),
        };
        let message = format!(
            "The weight {}{layer} {lack}.{others} The runtime refuses to load the model.",
            self.model[*id].name
        );
        let help = "Copy or convert the model again.";
        let problem = Problem::weights(Severity::Error, message, help);
        self.model.problems.push(Problem { op: reader, ..problem });
    }
}

fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

/// A string tensor is a count, then where each string starts and where the last one ends.
fn strings(buffer: &Buffer, bytes: &[u8], extent: Extent) -> Option<Vec<String>> {
    buffer.charge(bytes.len(), extent.offset as usize)?;
    let mut numbers = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word) as usize);
    let count = numbers.next()?;
    let bounds: Vec<_> = numbers.take(count.saturating_add(1)).collect();
    // Bounds that run backwards end the list, so that no byte is copied twice.
    bounds.windows(2).map(|pair| bytes.get(pair[0]..pair[1]).map(text)).collect()
}
