//! Copies nodes and weights into a cut, moving external data and stripping weights on the way.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{EXTERNAL, has_length, is_small};

use super::functions::{Key, called_key, key};

use super::proto::*;
use crate::formats::{Content, Source, byte_length, content, file_name};
use crate::model::{DType, MAX_NESTING, WeightFile};

/// Each external weight starts on a page, so that runtimes can map it.
const ALIGNMENT: u64 = 4096;
/// The most zeros that are written for weights whose file is not there to bear out their sizes.
const MAX_UNSEEN_BYTES: u64 = 1 << 40;

pub fn decode<M: Message + Default>(bytes: &Bytes) -> Result<M, String> {
    M::decode(bytes.clone()).map_err(|_| "the file is damaged, so no part of it can be written".into())
}

pub struct Copier<'a> {
    source: &'a Source,
    strip: bool,
    data_name: String,
    external_data: Content,
    /// Every name that the copied nodes read, at any depth.
    pub used_names: FxHashSet<Bytes>,
    called: Vec<Key>,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Source, strip: bool, data_path: &Path) -> Self {
        let data_name = file_name(data_path);
        Self {
            source,
            strip,
            data_name,
            external_data: Content::default(),
            used_names: FxHashSet::default(),
            called: Vec::new(),
        }
    }

    pub fn into_external_data(self) -> Content {
        self.external_data
    }

    pub fn node(&mut self, bytes: &Bytes, depth: usize) -> Result<Bytes, String> {
        let mut node: NodeProto = decode(bytes)?;
        self.used_names.extend(node.inputs.iter().cloned());
        self.called.push(called_key(&node));
        let mut changed = self.strip;
        for attribute in &mut node.attributes {
            changed |= self.attribute(attribute, depth)?;
        }
        if self.strip {
            // Exporters put lines of the model's source code here.
            (node.doc_string, node.metadata) = Default::default();
        }
        Ok(if changed { node.encode_to_vec().into() } else { bytes.clone() })
    }

    /// Gives whether the attribute holds graphs or tensors.
    fn attribute(&mut self, attribute: &mut AttributeProto, depth: usize) -> Result<bool, String> {
        let mut nested = false;
        for graph in attribute.graph.iter_mut().chain(&mut attribute.graphs) {
            (*graph, nested) = (self.graph(graph, depth + 1)?, true);
        }
        for tensor in attribute.tensor.iter_mut().chain(&mut attribute.tensors) {
            (*tensor, nested) = (self.tensor(tensor)?, true);
        }
        for tensor in attribute.sparse_tensor.iter_mut().chain(&mut attribute.sparse_tensors) {
            (*tensor, nested) = (self.sparse_tensor(tensor)?, true);
        }
        // Trees and linear models keep their weights in lists.
        if self.strip && !is_small(DType::Float32, attribute.floats.len() as u64 * 4) {
            attribute.floats.fill(0.0);
        }
        Ok(nested)
    }

    fn graph(&mut self, bytes: &Bytes, depth: usize) -> Result<Bytes, String> {
        if depth > MAX_NESTING {
            return Err(format!("graphs nest more than {MAX_NESTING} deep"));
        }
        let mut graph: GraphProto = decode(bytes)?;
        for node in &mut graph.nodes {
            *node = self.node(node, depth)?;
        }
        for tensor in &mut graph.initializers {
            *tensor = self.tensor(tensor)?;
        }
        for tensor in &mut graph.sparse_initializers {
            *tensor = self.sparse_tensor(tensor)?;
        }
        for output in &graph.outputs {
            self.used_names.insert(decode::<ValueInfoProto>(output)?.name);
        }
        Ok(graph.encode_to_vec().into())
    }

    /// The functions that the copied nodes call, directly or not, in the file's order.
    pub fn called_functions(&mut self, functions: &[Bytes]) -> Result<Vec<Bytes>, String> {
        let mut uncalled = FxHashMap::default();
        for (position, bytes) in functions.iter().enumerate() {
            let function: FunctionProto = decode(bytes)?;
            uncalled.insert(key(&function), (position, function));
        }
        let mut copies = vec![None; functions.len()];
        while let Some(called) = self.called.pop() {
            let Some((position, mut function)) = uncalled.remove(&called) else { continue };
            for node in &mut function.nodes {
                *node = self.node(node, 0)?;
            }
            for default in &mut function.defaults {
                self.attribute(default, 0)?;
            }
            copies[position] = Some(function.encode_to_vec().into());
        }
        Ok(copies.into_iter().flatten().collect())
    }

    pub fn sparse_tensor(&mut self, bytes: &Bytes) -> Result<Bytes, String> {
        let sparse: SparseTensorProto = decode(bytes)?;
        let values = self.tensor(&sparse.values)?;
        // Indices that are all zero would be invalid.
        let indices = self.copy_tensor(&sparse.indices, false)?;
        Ok(SparseTensorProto { values, indices, ..sparse }.encode_to_vec().into())
    }

    pub fn tensor(&mut self, bytes: &Bytes) -> Result<Bytes, String> {
        self.copy_tensor(bytes, self.strip)
    }

    fn copy_tensor(&mut self, bytes: &Bytes, strip: bool) -> Result<Bytes, String> {
        let tensor: TensorProto = decode(bytes)?;
        let failure = |cause: String| format!("the weight \"{}\" cannot be copied: {cause}", text(&tensor.name));
        let is_external = tensor.data_location == EXTERNAL;
        if !is_external && !strip {
            return Ok(bytes.clone());
        }
        let dtype = dtype_from_code(tensor.data_type).ok_or_else(|| failure("its element type is unknown".into()))?;
        let length = byte_length(dtype, &tensor.dims).ok_or_else(|| failure("its sizes are impossible".into()))?;
        let small = is_small(dtype, length);
        let mut copy = TensorProto { external_data: Vec::new(), data_location: 0, raw_data: None, ..tensor.clone() };
        match (is_external, small) {
            (false, true) => return Ok(bytes.clone()),
            (false, false) => copy.raw_data = Some(zeros_for(&tensor, bytes.len(), length).map_err(failure)?.into()),
            (true, true) => {
                copy.raw_data = Some(self.inlined(&tensor, length, strip && dtype.is_float()).map_err(failure)?.into())
            }
            (true, false) => {
                let offset = self.moved(&tensor, length, strip).map_err(failure)?;
                let entries = [
                    ("location", self.data_name.clone()),
                    ("offset", offset.to_string()),
                    ("length", length.to_string()),
                ];
                copy.external_data =
                    entries.into_iter().map(|(key, value)| Entry { key: key.into(), value: value.into() }).collect();
                copy.data_location = EXTERNAL;
            }
        }
        Ok(copy.encode_to_vec().into())
    }

    /// The data of a small external tensor. A model can be stripped without its weights, though not without its shape
    /// constants.
    fn inlined(&self, tensor: &TensorProto, length: u64, may_lack: bool) -> Result<Vec<u8>, String> {
        let mut data = Vec::new();
        if let Some((file, offset)) = self.locate(tensor, length, may_lack)? {
            content::copy(&file, offset, length, &mut data).map_err(|error| error.to_string())?;
        }
        data.resize(length as usize, 0);
        Ok(data)
    }

    /// Adds a weight to the part's own weights file, and gives its offset there.
    fn moved(&mut self, tensor: &TensorProto, length: u64, strip: bool) -> Result<u64, String> {
        let place = self.locate(tensor, length, strip)?;
        let data = &mut self.external_data;
        data.push_zeros(data.length().wrapping_neg() % ALIGNMENT);
        let start = data.length();
        match place {
            None if start.saturating_add(length) > MAX_UNSEEN_BYTES => return Err("it is too large".into()),
            Some((file, offset)) if !strip => data.push_copy(file, offset, length),
            _ => data.push_zeros(length),
        }
        Ok(start)
    }

    /// The file that holds an external tensor, and the offset. None if the file cannot be opened and need not be.
    fn locate(&self, tensor: &TensorProto, length: u64, may_lack: bool) -> Result<Option<(WeightFile, u64)>, String> {
        let (location, offset) = tensor.external_place(length)?;
        let name = text(location);
        let open =
            |path: PathBuf| WeightFile::open(&path).map_err(|error| format!("\"{name}\" cannot be read: {error}"));
        match self.source.inside_folder(&name).and_then(open) {
            Ok((file, _)) if offset.saturating_add(length) <= file.length => Ok(Some((file, offset))),
            Ok((file, _)) => {
                Err(format!("it needs {length} bytes at byte {offset} of \"{name}\", which has {}", file.length))
            }
            Err(_) if may_lack => Ok(None),
            Err(cause) => Err(cause),
        }
    }
}

/// Zeros for a weight that lies in the model itself, provided that its data bears out the length that its sizes give.
fn zeros_for(tensor: &TensorProto, encoded_length: usize, length: u64) -> Result<Vec<u8>, String> {
    match tensor.raw_data.as_ref().filter(|raw| !raw.is_empty()) {
        Some(raw) => has_length(raw.len() as u64, length)?,
        // In a list, one byte stands for at most eight.
        None if length / 8 > encoded_length as u64 => {
            return Err(format!("it holds far less than the {length} bytes that its sizes and type need"));
        }
        None => {}
    }
    Ok(vec![0; length as usize])
}
