//! Copies nodes and weights into a cut, moving external data and stripping weights on the way.

use std::path::Path;

use bytes::Bytes;
use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{EXTERNAL, is_small};
use super::external::read_at;
use super::functions::{Key, called_key, key};
use super::numbers::byte_length;
use super::proto::*;
use crate::formats::{Source, file_name};
use crate::model::{DType, MAX_NESTING};

/// Each external weight starts on a page, so that runtimes can map it.
const ALIGNMENT: usize = 4096;

pub fn decode<M: Message + Default>(bytes: &Bytes) -> Result<M, String> {
    M::decode(bytes.clone()).map_err(|_| "the file is damaged, so no part of it can be written".into())
}

pub struct Copier<'a> {
    source: &'a Source,
    strip: bool,
    data_name: String,
    external_data: Vec<u8>,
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
            external_data: Vec::new(),
            used_names: FxHashSet::default(),
            called: Vec::new(),
        }
    }

    pub fn into_external_data(self) -> Vec<u8> {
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
        let mut copy = TensorProto { external_data: Vec::new(), data_location: 0, raw_data: None, ..tensor.clone() };
        let small = is_small(dtype, length);
        if !is_external && small {
            return Ok(bytes.clone());
        }

        let mut own_data = Vec::new();
        let stays_external = is_external && !small;
        let data = if stays_external { &mut self.external_data } else { &mut own_data };
        let offset = data.len().next_multiple_of(ALIGNMENT);
        let end = usize::try_from(length).ok().and_then(|length| offset.checked_add(length));
        let end =
            end.filter(|&end| data.try_reserve(end - data.len()).is_ok() && (is_external || end < i32::MAX as usize));
        let end = end.ok_or_else(|| failure("it is too large".into()))?;
        data.resize(offset, 0);
        if !strip || small {
            match read_external(self.source, &tensor, length, data) {
                // A model can be stripped without its weights, though not without its shape constants.
                Err(_) if strip && dtype.is_float() => {}
                result => result.map_err(failure)?,
            }
        }
        data.resize(end, 0);
        if stays_external {
            let entries =
                [("location", self.data_name.clone()), ("offset", offset.to_string()), ("length", length.to_string())];
            copy.external_data =
                entries.into_iter().map(|(key, value)| Entry { key: key.into(), value: value.into() }).collect();
            copy.data_location = EXTERNAL;
        } else {
            copy.raw_data = Some(own_data.into());
        }
        Ok(copy.encode_to_vec().into())
    }
}

fn read_external(source: &Source, tensor: &TensorProto, length: u64, data: &mut Vec<u8>) -> Result<(), String> {
    let (location, offset) = tensor.external_place()?;
    let name = text(location);
    read_at(&source.inside_folder(&name)?, offset, length, data)
        .map_err(|error| format!("\"{name}\" cannot be read: {error}"))
}
