//! ncnn: a `.param` of text or a binary `.param.bin`, with its weights in the `.bin` beside it.

mod arrange;
mod arrays;
mod bin;
mod declared;
mod expression;
mod formulas;
mod layers;
mod lower;
mod param;
mod windows;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::layer_list::{self, Blobs, Params, ports};
use super::{Format, Source, file_name, has_extension, within_limit};
use crate::model::*;
use arrays::Array;
use declared::Declared;
use lower::Layer;
use param::{Line, MAGIC};

pub const FORMAT: Format = Format {
    id: "ncnn",
    name: "ncnn",
    extensions: &["param", "bin"],
    recognise,
    read,
    graph_candidates,
    extract: None,
};

fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes())
}

fn recognise(bytes: &[u8]) -> bool {
    let start = Source::decode(&bytes[..bytes.len().min(64)]);
    is_binary(bytes) || start.split_ascii_whitespace().next().and_then(|word| word.parse().ok()) == Some(MAGIC)
}

fn graph_candidates(weights: &Path) -> Vec<PathBuf> {
    let extensions = ["param", "param.bin"].into_iter().filter(|_| has_extension(weights, "bin"));
    extensions.filter_map(|extension| Source::companion(weights, extension)).collect()
}

fn read(source: &Source) -> Result<Model, String> {
    let text = (!is_binary(source.bytes())).then(|| source.text());
    let mut param = match &text {
        Some(text) => {
            within_limit(text.lines().filter(|line| !line.trim().is_empty()).count().saturating_sub(2))?;
            param::parse_text(text)?
        }
        None => param::parse_binary(source.bytes())?,
    };
    if param.layers.is_empty() {
        return Err(layer_list::no_layers(&param.damage));
    }
    let mut builder = Builder::new(FORMAT.id);
    builder.description = if text.is_some() { "ncnn" } else { "ncnn, binary" }.into();
    builder.batchless = true;
    builder.sizes_unstated = true;
    builder.problems.extend(param.problem());
    builder.add_property("layers", param.layer_count.to_string());
    builder.add_property("blobs", param.blob_count.to_string());

    let arrays_of = |line: &Line| line.layer_type.map_or(Vec::new(), |known| arrays::of(known.name, &line.params));
    let arrays = param.layers.iter().map(arrays_of).collect_vec();
    let stem = Some(source.path().with_extension("")).filter(|stem| has_extension(stem, "param"));
    let stem = stem.as_deref().unwrap_or(source.path());
    // A line that cannot be read would shift every array after it.
    let weights = Source::companion(stem, "bin").filter(|path| path != source.path() && param.damage.is_empty());
    let (weights, unreadable) = Source::open_weights(weights);
    let (data, mismatch) = match &weights {
        Some(weights) => bin::read(weights, &param.layers, &arrays),
        None => (
            Vec::new(),
            arrays.iter().any(|arrays| !arrays.is_empty()).then(|| unreadable.unwrap_or_else(|| no_weights(stem))),
        ),
    };
    if builder.problems.iter().all(|problem| problem.severity != Severity::Error) {
        builder.problems.extend(mismatch);
    }
    let weights = weights.as_ref().map(|weights| (weights, builder.add_file(weights.weight_file())));

    let declared = declared::of_outputs(&param.layers);
    let (blobs, batches) = Default::default();
    let mut reader = Reader { builder, blobs, batches, weights, data: data.into_iter() };
    for ((line, arrays), declared) in param.layers.iter_mut().zip(arrays).zip(declared) {
        reader.add_layer(line, &arrays, declared);
    }
    let mut builder = reader.builder;
    let mut is_read = vec![false; builder.tensors.len()];
    builder.ops.iter().flat_map(Op::input_tensors).for_each(|tensor| is_read[tensor.index()] = true);
    let unread = builder.ops.iter().flat_map(Op::output_tensors).filter(|&tensor| !is_read[tensor.index()]).collect();
    builder.graph_mut(GraphId::MAIN).outputs = unread;
    Ok(builder.finish())
}

fn no_weights(stem: &Path) -> Problem {
    let file = file_name(&stem.with_extension("bin"));
    let message = format!("There is no {file} beside the graph. The shapes do not depend on it.");
    Problem::weights(Severity::Note, message, format!("Put {file} beside the graph to see and check the weights."))
}

struct Reader<'a> {
    builder: Builder,
    blobs: Blobs<'a>,
    /// The blobs whose batch count is not 1.
    batches: FxHashMap<TensorId, Option<i64>>,
    weights: Option<(&'a Source, FileId)>,
    data: std::vec::IntoIter<bin::Data<'a>>,
}

impl<'a> Reader<'a> {
    fn add_layer(&mut self, line: &'a mut Line, arrays: &[Array], declared: Vec<Declared>) {
        let (params, head) = (std::mem::take(&mut line.params), &line.head);
        let mut op = Op::new(head.layer_type.to_string(), &*head.name);
        op.attributes = std::mem::take(&mut line.attributes);
        let inputs = head.inputs.iter().map(|name| self.blobs.read(&mut self.builder, name)).collect_vec();
        let outputs = head.outputs.iter().map(|name| self.write_blob(name)).collect_vec();
        for (&output, declared) in outputs.iter().zip(declared) {
            let tensor = self.builder.tensor_mut(output);
            (tensor.dtype, tensor.shape) = (declared.dtype, declared.shape);
        }
        op.outputs = ports(line.layer_type.map_or("output", |known| known.outputs()), outputs.iter().copied());
        let batches = inputs.iter().map(|input| self.batches.get(input).copied().unwrap_or(Some(1))).collect();
        op.inputs = input_ports(line.layer_type.map_or("input", |known| known.inputs), &params, inputs);
        match (line.layer_type.map(|known| known.name), &outputs[..], arrays) {
            (None, ..) => {}
            (Some("Input"), ..) => {
                op.lowering = Lowering::Marker;
                self.builder.graph_mut(GraphId::MAIN).inputs.extend(outputs);
            }
            (Some("MemoryData"), &[output], [array]) if !array.tagged => {
                op.lowering = Lowering::Marker;
                self.fill(output, array);
            }
            (Some(name), ..) => {
                op.inputs.extend(self.array_ports(&head.name, arrays));
                op.variant = variant(name, &params);
                let layer = Layer { name, params, blobs: head.inputs.len(), outputs: outputs.len(), batches };
                let batch = layer.output_batch();
                self.batches.extend(outputs.iter().filter(|_| batch != Some(1)).map(|&output| (output, batch)));
                op.lowering = layer_list::lowering(move |forms| layer.plan(forms));
            }
        }
        self.builder.add_op(GraphId::MAIN, op);
    }

    /// ncnn finds the first blob of a name, so a second one is never read.
    fn write_blob(&mut self, name: &'a str) -> TensorId {
        match self.blobs.get(name) {
            Some(_) => self.builder.add_numbered_tensor(GraphId::MAIN, name),
            None => self.blobs.write(&mut self.builder, name),
        }
    }

    fn array_ports(&mut self, layer: &str, arrays: &[Array]) -> Vec<Port> {
        let mut ports = Vec::<Port>::new();
        for array in arrays {
            let id = self.builder.add_numbered_tensor(GraphId::MAIN, &format!("{layer}.{}", array.role));
            let data = self.fill(id, array);
            let scaled = ports.iter().find(|port| Some(&*port.role) == array.scales_of).and_then(|port| port.tensor);
            let scaled = scaled.filter(|&scaled| self.builder[scaled].dtype == Some(DType::Int8));
            if let Some((scaled, data)) = scaled.zip(data) {
                self.builder.tensor_mut(scaled).quantization = Some(Box::new(data.quantization()));
            }
            ports.push(Port::new(array.role, id));
        }
        ports
    }

    /// Gives a tensor the next array of the weights file.
    fn fill(&mut self, id: TensorId, array: &Array) -> Option<bin::Data<'a>> {
        let data = self.data.next();
        let constant = data.as_ref().zip(self.weights).map(|(data, (source, file))| data.constant(source, file));
        let tensor = self.builder.tensor_mut(id);
        tensor.set_sizes(array.sizes.iter().map(|&size| size.max(0)));
        tensor.dtype = Some(data.as_ref().map_or(DType::Float32, |data| data.dtype));
        tensor.constant = Some(constant.unwrap_or(Constant::Absent));
        data
    }
}

/// Gemm's blobs are the operands that it does not store. Attention takes its mask and caches last.
fn input_ports(roles: &'static str, params: &Params, inputs: Vec<TensorId>) -> Vec<Port> {
    let roles = match (params.flag("constantA"), params.flag("constantB")) {
        (true, true) => "C",
        (true, false) => "B C",
        (false, true) => "A C",
        (false, false) => roles,
    };
    let mut ports = ports(roles, inputs);
    let last = [("kv_cache", "past_value"), ("kv_cache", "past_key"), ("attn_mask", "mask")];
    for (port, (_, role)) in ports.iter_mut().rev().zip(last.into_iter().filter(|(flag, _)| params.flag(flag))) {
        port.role = role.into();
    }
    ports
}

fn variant(layer: &str, params: &Params) -> Option<Label> {
    match layer {
        "Reduction" => Some(format!("Reduce{}", params.member("operation")?).into()),
        _ => Some(params.member("op_type")?.into()),
    }
}
