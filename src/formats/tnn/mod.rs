//! TNN: a `.tnnproto` of text, with its weights in the `.tnnmodel` beside it.

mod diagnosis;
mod formulas;
mod layers;
mod lower;
mod proto;
mod resources;
mod stored;
mod windows;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::layer_list::{self, Blobs, ports};
use super::{Format, Source, file_name, has_extension, within_limit};
use crate::model::{Builder, Constant, DType, FileId, GraphId, Label, Model, Op, OpId, Port, Problem, TensorId};
use diagnosis::Diagnosis;
use lower::{Layer, Origin};
use proto::{Line, NEW_MAGIC};
use resources::{Buffer, Resources, SCALE_SUFFIX};

pub const FORMAT: Format = Format {
    id: "tnn",
    name: "TNN",
    extensions: &["tnnproto", "tnnmodel"],
    recognise,
    read,
    graph_candidates,
    extract: None,
};

fn recognise(bytes: &[u8]) -> bool {
    proto::magic(&proto::without_quotes(&Source::decode(&bytes[..bytes.len().min(256)]))).is_some()
}

fn graph_candidates(weights: &Path) -> Vec<PathBuf> {
    Source::companion(weights, "tnnproto").filter(|_| has_extension(weights, "tnnmodel")).into_iter().collect()
}

fn read(source: &Source) -> Result<Model, String> {
    let text = proto::without_quotes(&source.text());
    within_limit(text.matches(',').count().saturating_sub(5))?;
    let proto = proto::parse(&text)?;
    let mut builder = Builder::new(FORMAT.id);
    let revision = if proto.magic == NEW_MAGIC { 2 } else { 1 };
    builder.description = format!("TNN v{revision}");
    builder.add_property("magic number", format!("{:#X}", proto.magic));

    let companion = Source::companion(source.path(), "tnnmodel");
    let weights_name = file_name(&companion.clone().unwrap_or_else(|| source.path().with_extension("tnnmodel")));
    let (weights, unreadable) = Source::open_weights(companion);
    let resources =
        weights.as_ref().map(|weights| resources::parse(weights.bytes(), &proto.layers)).unwrap_or_default();
    let weights = weights.as_ref().map(|weights| (weights, builder.add_file(weights.weight_file())));
    let (blobs, quantized, diagnosis) = Default::default();
    let invents_weights = weights.is_none() && unreadable.is_none();
    let mut reader = Reader { builder, blobs, weights, invents_weights, resources: &resources, quantized, diagnosis };

    for input in &proto.inputs {
        let id = reader.blobs.write(&mut reader.builder, input.name);
        reader.builder.tensor_mut(id).dtype = input.dtype;
        reader.builder.tensor_mut(id).set_sizes(input.sizes.iter().copied());
        reader.builder.graph_mut(GraphId::MAIN).inputs.push(id);
    }
    let names: FxHashSet<_> = proto.layers.iter().map(|line| line.head.name).collect();
    let unclaimed = resources.entries.keys().filter(|name| !names.contains(&***name) && !name.ends_with(SCALE_SUFFIX));
    reader.diagnosis.unclaimed = unclaimed.map(|name| name.to_string()).sorted().collect();
    proto.layers.into_iter().for_each(|line| reader.add_layer(line));

    let Reader { mut builder, blobs, diagnosis, .. } = reader;
    let (found, lost): (Vec<_>, Vec<&&str>) =
        proto.outputs.iter().map(|name| blobs.get(name).ok_or(name)).partition_result();
    builder.graph_mut(GraphId::MAIN).outputs = found;
    let damage = layer_list::unreadable_layers(&proto.damage).or_else(|| {
        Some(Problem::damaged(format!("No layer writes the output \"{}\"; the file may be cut short.", lost.first()?)))
    });
    let mismatch = match weights {
        Some(_) => diagnosis.present(&builder, &weights_name, resources.damage.as_ref()),
        None => unreadable.or_else(|| diagnosis.absent(&builder, &weights_name)),
    };
    builder.problems.extend(damage.into_iter().chain(mismatch));
    Ok(builder.finish())
}

struct Reader<'a> {
    builder: Builder,
    blobs: Blobs<'a>,
    weights: Option<(&'a Source, FileId)>,
    /// There is no weights file, so only a benchmark build runs the graph.
    invents_weights: bool,
    resources: &'a Resources<'a>,
    /// The outputs of quantised layers.
    quantized: FxHashSet<TensorId>,
    diagnosis: Diagnosis,
}

impl<'a> Reader<'a> {
    fn add_layer(&mut self, line: Line<'a>) {
        let head = &line.head;
        let mut op = Op::new(head.layer_type.to_owned(), head.name);
        let quantized = head.layer_type.starts_with("Quantized");
        let inputs = head.inputs.iter().map(|name| self.read_blob(name)).collect_vec();
        let outputs = head.outputs.iter().map(|name| self.write_blob(name, quantized)).collect_vec();
        op.inputs = ports(input_roles(&line), inputs);
        op.outputs = ports(line.layer_type.map_or("output", |known| known.outputs()), outputs);
        op.inputs.extend(self.stored_ports(&line));
        if let Some(layer_type) = line.layer_type {
            op.variant = match layer_type.name {
                "ArgMaxOrMin" => Some(if line.params.flag("mode") { "ArgMax" } else { "ArgMin" }.into()),
                _ => None,
            };
            let inputs =
                op.inputs.iter().filter_map(|port| Some(self.origin(port.role.clone(), port.tensor?))).collect();
            let (name, blobs, outputs) = (layer_type.name, head.inputs.len(), head.outputs.len());
            let invents_weights = self.invents_weights;
            let entry = self.resources.entries.get(head.name);
            let lacks_dims = entry.is_some_and(|entry| entry.buffers.iter().all(|(_, buffer)| buffer.dims.is_empty()));
            let layer =
                Layer { name, params: line.params, inputs, blobs, outputs, quantized, invents_weights, lacks_dims };
            op.lowering = layer_list::lowering(move |forms| layer.plan(forms));
        }
        op.attributes = line.attributes;
        self.builder.add_op(GraphId::MAIN, op);
    }

    fn origin(&self, role: Label, id: TensorId) -> Origin {
        let tensor = &self.builder[id];
        Origin {
            role,
            tensor: id,
            stored_sizes: tensor.constant.as_ref().and_then(|_| tensor.sizes()),
            is_absent: matches!(tensor.constant, Some(Constant::Absent)),
            is_quantized: self.quantized.contains(&id),
            is_narrow: tensor.constant.is_some()
                && (tensor.quantization.is_some() || matches!(tensor.dtype, Some(DType::Float16 | DType::Bfloat16))),
        }
    }

    /// A blob that no layer has written comes from the constant map.
    fn read_blob(&mut self, name: &'a str) -> TensorId {
        if let Some(id) = self.blobs.get(name) {
            return id;
        }
        let id = self.blobs.write(&mut self.builder, name);
        match self.resources.constants.get(name) {
            Some(buffer) => self.fill(id, Some(buffer.sizes()), Some(buffer)),
            None if self.weights.is_none() || self.resources.damage.is_some() => self.fill(id, None, None),
            None => {}
        }
        id
    }

    fn write_blob(&mut self, name: &'a str, quantized: bool) -> TensorId {
        let id = self.blobs.write(&mut self.builder, name);
        if quantized {
            self.quantized.insert(id);
            let entry = self.resources.entries.get(format!("{name}{SCALE_SUFFIX}").as_str());
            self.builder.tensor_mut(id).quantization = entry.and_then(|entry| entry.quantization.clone()).map(Box::new);
        }
        id
    }

    fn stored_ports(&mut self, line: &Line) -> Vec<Port> {
        let Some(layer_type) = line.layer_type else { return Vec::new() };
        let op = OpId(self.builder.ops.len() as u32);
        let required = stored::required(line, layer_type);
        let entry = self.resources.entries.get(line.head.name);
        let (buffers, mut quantization) = match entry.map(|entry| (stored::matched(line, layer_type, entry), entry)) {
            Some((Ok(buffers), entry)) => (buffers, entry.quantization.clone()),
            Some((Err(how), _)) if !required.is_empty() => {
                self.diagnosis.misfits.push((op, how));
                (required, None)
            }
            _ => {
                self.diagnosis.missing.extend((!required.is_empty()).then_some(op));
                (required, None)
            }
        };
        let port = |stored: stored::Stored| {
            let id = self.builder.add_numbered_tensor(GraphId::MAIN, &format!("{}.{}", line.head.name, stored.role));
            self.fill(id, stored.sizes, stored.buffer);
            self.builder.tensor_mut(id).quantization = quantization.take().map(Box::new);
            Port::new(stored.role, id)
        };
        buffers.into_iter().map(port).collect()
    }

    fn fill(&mut self, id: TensorId, sizes: Option<Vec<i64>>, buffer: Option<&Buffer>) {
        let data = buffer.zip(self.weights).map(|(buffer, (weights, file))| weights.constant(file, buffer.bytes));
        let tensor = self.builder.tensor_mut(id);
        tensor.constant = Some(data.unwrap_or(Constant::Absent));
        tensor.dtype = buffer.map(|buffer| buffer.dtype);
        if let Some(sizes) = sizes {
            tensor.set_sizes(sizes);
        }
    }
}

/// Where a stored buffer takes the first role, the blobs start at the second.
fn input_roles(line: &Line) -> &'static str {
    let Some(layer_type) = line.layer_type else { return "input" };
    match (layer_type.name, line.head.inputs.len()) {
        ("Gather", 1) if line.params.flag("data_in_resource") => "indices",
        ("Upsample", 2) => "input scales",
        ("ScatterND", 2) => "data updates",
        (_, 1) if layer_type.inputs == "A B" => "input",
        _ => layer_type.inputs,
    }
}
