//! Reads a whole file: its header, its main graph, and what is wrong with either.

use bytes::Bytes;
use itertools::Itertools;

use super::external::ExternalFiles;
use super::functions::Functions;
use super::graph::Scope;
use super::proto::{GraphProto, ModelProto, OperatorSet, text};
use super::salvage::{Damage, Salvage};
use crate::formats::{Source, cut_short, within_limit};
use crate::model::*;

/// A damaged file can repeat one fault for every op.
const MAX_PROBLEMS: usize = 200;

pub struct Reader<'a> {
    pub source: &'a Source,
    pub file: FileId,
    pub model: Builder,
    /// The graphs being read, outermost first.
    pub scopes: Vec<Scope>,
    pub functions: Functions,
    pub external: ExternalFiles,
    /// Of the default domain, in the graph or function being read. A file that is cut short has lost it.
    pub opset: Option<i64>,
    /// The first place where the file cannot be read; any later one usually follows from it.
    damage: Option<String>,
    weight_problems: Vec<(TensorId, Problem)>,
}

pub fn read(source: &Source) -> Result<Model, String> {
    let mut model = Builder::new("onnx");
    let file = model.add_file(source.weight_file());
    let (scopes, functions, external, weight_problems) = Default::default();
    let mut reader =
        Reader { source, file, model, scopes, functions, external, opset: None, damage: None, weight_problems };

    let header: ModelProto = reader.decode(source.bytes(), "the model");
    let length = source.bytes().len();
    let graph =
        header.graph.as_ref().ok_or_else(|| format!("is an ONNX file that ends at byte {length}, before its graph"))?;
    let graph: GraphProto = reader.decode(graph, "the graph");
    within_limit(graph.nodes.len())?;
    reader.opset = default_opset(&header.opset_import);
    reader.describe(&header, &graph);
    reader.define_functions(&header.functions);
    reader.read_graph(GraphId::MAIN, &graph);
    if let Some(damage) = reader.damage.as_ref().filter(|_| reader.model.ops.is_empty()) {
        return Err(format!("{damage}, and none of its ONNX ops can be read"));
    }
    if header.opset_import.is_empty() && header.ir_version >= 3 && reader.damage.is_none() {
        let message = format!("The file ends at byte {length} without naming its opset, so no runtime loads it.");
        reader.report(Problem::damaged(message));
    }
    Ok(reader.finish())
}

pub fn is_default_domain(domain: &[u8]) -> bool {
    matches!(domain, b"" | b"ai.onnx")
}

pub fn default_opset(imports: &[OperatorSet]) -> Option<i64> {
    imports.iter().rfind(|import| is_default_domain(&import.domain)).map(|import| import.version)
}

impl Reader<'_> {
    /// As much of a message as can be read.
    pub fn decode<M: Salvage>(&mut self, bytes: &Bytes, what: &str) -> M {
        let (message, damage) = M::salvage(bytes);
        if let Some(damage) = damage {
            self.report_damage(&damage, what);
        }
        message
    }

    pub fn report_damage(&mut self, damage: &Damage, what: &str) {
        if self.damage.is_some() {
            return;
        }
        let length = self.source.bytes().len() as u64;
        let extent = self.source.extent(self.file, &damage.rest);
        let (offset, end) = extent.map_or((length, length), |extent| (extent.offset, extent.offset + extent.length));
        self.damage = Some(if damage.missing > 0 && end == length {
            cut_short(length as usize, length.saturating_add(damage.missing))
        } else {
            format!("is damaged at byte {offset}, in {what}")
        });
    }

    pub fn is_last_of_damaged_file(&self, bytes: &[u8]) -> bool {
        self.damage.is_some() && bytes.as_ptr_range().end == self.source.bytes().as_ptr_range().end
    }

    pub fn report(&mut self, problem: Problem) {
        if self.model.problems.len() < MAX_PROBLEMS {
            self.model.problems.push(problem);
        }
    }

    /// Reports a problem at the first op that uses a weight, unless the file's damage accounts for it.
    pub fn report_weight(&mut self, weight: TensorId, problem: Problem) {
        if self.damage.is_none() && self.weight_problems.len() < MAX_PROBLEMS {
            self.weight_problems.push((weight, problem));
        }
    }

    fn describe(&mut self, header: &ModelProto, graph: &GraphProto) {
        let model = &mut self.model;
        model.description = self.opset.map_or("ONNX".into(), |opset| format!("ONNX opset {opset}"));
        model.add_property(
            "Producer",
            format!("{} {}", text(&header.producer_name), text(&header.producer_version)).trim(),
        );
        let import = |import: &OperatorSet| {
            let domain = if import.domain.is_empty() { "ai.onnx".into() } else { text(&import.domain) };
            format!("{domain} {}", import.version)
        };
        model.add_property("Opsets", header.opset_import.iter().map(import).join("\n"));
        for (name, number) in [("IR version", header.ir_version), ("Model version", header.model_version)] {
            if number != 0 {
                model.add_property(name, number.to_string());
            }
        }
        model.add_property("Graph", text(&graph.name));
        model.add_property("Domain", text(&header.domain));
        model.add_property("Description", text(&header.doc_string));
        model.add_property("Graph description", text(&graph.doc_string));
        for entry in &header.metadata {
            model.add_property(text(&entry.key), text(&entry.value));
        }
    }

    fn finish(mut self) -> Model {
        self.report_external_files();
        self.attach_quantization();
        if let Some(damage) = self.damage.take() {
            let message = format!("The file {damage}. The part that can be read is shown.");
            self.model.problems.insert(0, Problem::damaged(message));
            self.stand_in_for_lost_tensors();
        }
        let mut model = self.model.finish();
        for (weight, problem) in self.weight_problems {
            let op = model.consumers(weight).first().copied().or(model[weight].producer);
            model.problems.push(Problem { op, ..problem });
        }
        model
    }

    /// Weights and inputs follow the ops in a file, so they are the first to be lost. Each would otherwise be reported
    /// as missing. An op's first operand is taken for an input, and any other for a weight.
    fn stand_in_for_lost_tensors(&mut self) {
        for op in self.model.op_ids() {
            let data_slot = usize::from(self.model[op].op_type == "Gather");
            for slot in 0..self.model[op].inputs.len() {
                let Some(id) = self.model[op].input(slot).filter(|&id| self.model.is_dangling(id)) else { continue };
                if slot == data_slot && self.model[id].graph == GraphId::MAIN {
                    self.model.tensor_mut(id).is_input = true;
                    self.model.graph_mut(GraphId::MAIN).inputs.push(id);
                } else {
                    self.model.tensor_mut(id).constant = Some(Constant::Absent);
                }
            }
        }
    }
}
