//! Writes a cut as an ONNX file. Nodes and weights are copied from the source as they are.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};
use rustc_hash::{FxHashMap, FxHashSet};

use super::copier::{Copier, decode};
use super::proto::*;
use crate::formats::{Boundary, Content, Cut, Source};
use crate::model::{DeclaredDim, Lowering, Model, TensorId};

pub fn extract(model: &Model, cut: &Cut, path: &Path) -> Result<Vec<(PathBuf, Content)>, String> {
    let source =
        Source::open(&model.path).map_err(|error| format!("{} cannot be read: {error}", model.path.display()))?;
    if model.files.first() != Some(&source.weight_file()) {
        return Err(format!("{} has changed since it was opened; reload it", model.path.display()));
    }
    let mut header: ModelProto = decode(source.bytes())?;
    let whole: GraphProto = decode(&header.graph.take().unwrap_or_default())?;
    let data_path = path.with_added_extension("data");
    let mut copier = Copier::new(&source, cut.strip_weights, &data_path);
    let graph = cut_graph(model, cut, &whole, &mut copier)?;
    header.functions = copier.called_functions(&header.functions)?;
    if cut.strip_weights {
        (header.doc_string, header.metadata) = Default::default();
    }

    let mut content = header.encode_to_vec();
    if content.len() + graph.encoded_len() >= i32::MAX as usize {
        return Err("the part is over 2 GB, which is more than one ONNX file can hold".into());
    }
    // Appended as a field, which saves copying the weights twice.
    encode_key(7, WireType::LengthDelimited, &mut content);
    encode_varint(graph.encoded_len() as u64, &mut content);
    graph.encode(&mut content).map_err(|error| error.to_string())?;
    let data = Some(copier.into_external_data()).filter(|data| data.length() > 0);
    Ok(std::iter::once((path.to_owned(), content.into())).chain(data.map(|data| (data_path, data))).collect())
}

fn cut_graph(model: &Model, cut: &Cut, whole: &GraphProto, copier: &mut Copier) -> Result<GraphProto, String> {
    let mut graph = GraphProto { name: whole.name.clone(), ..GraphProto::default() };
    if graph.name.is_empty() {
        graph.name = "part".into();
    }
    // The model's names are for display; the file's own may not be UTF-8.
    let mut names = FxHashMap::<TensorId, Bytes>::default();
    let mut uninferred = FxHashSet::default();
    for op in cut.ops.iter().map(|&op| &model[op]) {
        let bytes = whole.nodes.get(op.index as usize).ok_or("an op is not in the file")?;
        let node: NodeProto = decode(bytes)?;
        let ports = op.inputs.iter().zip(&node.inputs).chain(op.outputs.iter().zip(&node.outputs));
        names.extend(ports.filter_map(|(port, name)| Some((port.tensor?, name.clone()))));
        if matches!(op.lowering, Lowering::Opaque) {
            uninferred.extend(node.outputs);
        }
        graph.nodes.push(copier.node(bytes, 0)?);
    }
    let name = |tensor: TensorId| names.get(&tensor).cloned().unwrap_or_else(|| model[tensor].name.clone().into());

    let mut declared = FxHashMap::default();
    for bytes in whole.value_info.iter().chain(&whole.inputs).chain(&whole.outputs) {
        declared.insert(decode::<ValueInfoProto>(bytes)?.name, bytes);
    }
    let declaration = |boundary: &Boundary| {
        let name = name(boundary.tensor);
        let own = declared.get(&name).and_then(|bytes| decode::<ValueInfoProto>(bytes).ok()?.value_type);
        // A boundary cannot describe a sequence, a map or an optional value, so the file's word is kept for those.
        ValueInfoProto { name, value_type: own.filter(|own| own.tensor.is_none()).or_else(|| tensor_type(boundary)) }
    };
    for input in cut.inputs.iter().map(declaration) {
        if input.value_type.is_none() {
            return Err(format!("the element type of \"{}\" is unknown, so it cannot be an input", text(&input.name)));
        }
        copier.used_names.remove(&input.name);
        graph.inputs.push(input.encode_to_vec().into());
    }
    for output in cut.outputs.iter().map(declaration) {
        uninferred.remove(&output.name);
        graph.outputs.push(output.encode_to_vec().into());
    }
    let returned = cut.outputs.iter().filter(|output| cut.inputs.iter().all(|input| input.tensor != output.tensor));
    copier.used_names.extend(returned.map(|output| name(output.tensor)));

    let mut weights = FxHashSet::default();
    for (sparse, listed, kept) in [
        (false, &whole.initializers, &mut graph.initializers),
        (true, &whole.sparse_initializers, &mut graph.sparse_initializers),
    ] {
        for bytes in listed {
            let values = if sparse { decode::<SparseTensorProto>(bytes)?.values } else { bytes.clone() };
            let name = decode::<TensorProto>(&values)?.name;
            if copier.used_names.contains(&name) {
                kept.push(if sparse { copier.sparse_tensor(bytes)? } else { copier.tensor(bytes)? });
                weights.insert(name);
            }
        }
    }
    let among = |listed: &[Bytes], names: &FxHashSet<Bytes>| -> Vec<Bytes> {
        listed
            .iter()
            .filter(|bytes| decode(bytes).is_ok_and(|info: ValueInfoProto| names.contains(&info.name)))
            .cloned()
            .collect()
    };
    // Early files must list their weights among their inputs.
    graph.inputs.extend(among(&whole.inputs, &weights));
    // Other declared shapes could be stale at new input sizes, and a runtime can infer them.
    graph.value_info = among(&whole.value_info, &uninferred);
    Ok(graph)
}

fn tensor_type(boundary: &Boundary) -> Option<TypeProto> {
    let dimension = |dim: &DeclaredDim| match dim {
        DeclaredDim::Named(name) => Dimension { size: None, name: Some(name.clone().into()) },
        _ => Dimension { size: dim.fixed(), name: None },
    };
    let shape = boundary.shape.as_ref().map(|dims| ShapeProto { dims: dims.iter().map(dimension).collect() });
    Some(TypeProto {
        tensor: Some(TensorType { data_type: code_of_dtype(boundary.dtype?)?, shape }),
        ..TypeProto::default()
    })
}
