//! Paddle 3's PIR: ops in single-assignment form, whose values are numbered.
//!
//! PIR passes a list of tensors as one vector value, packed by `combine` and unpacked by `split`. Here the tensors go
//! straight from their producers to their consumers, as in ProgramDesc, and those two ops are left out.

mod json;
pub mod signature;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use self::json::{Block, Definition, PirOp, ValueType};
use super::lower::{self, Dialect};
use super::{assemble, params};
use crate::formats::{Source, within_limit};
use crate::model::{
    Builder, Call, Constant, Container, GraphId, Label, Lowering, Model, Op, Operand, Plan, Port, Problem, Semantics,
    TensorId, Unary, Version,
};

static MAGIC: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^\s*\{[\s\S]*"magic"\s*:\s*"pir""#).expect("valid"));
static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""version"\s*:\s*(\d+)"#).expect("valid"));

const END_BYTES: usize = 1024;

/// In-place ops after which the front end may still use the operand.
const OVERWRITING: [&str; 7] =
    ["array_write_", "assign_out_", "assign_value_", "fill_", "increment_", "set_value_", "set_value_with_tensor_"];

/// The start and the end of the text. Paddle writes `base_code` first, and other JSON tools may write it last.
fn ends(bytes: &[u8]) -> String {
    // Even, so that UTF-16 stays in step.
    let tail = bytes.len().saturating_sub(END_BYTES).max(END_BYTES) & !1;
    let ends = [&bytes[..bytes.len().min(END_BYTES)], bytes.get(tail..).unwrap_or_default()];
    Source::decode(&ends.concat()).into_owned()
}

pub fn recognise(bytes: &[u8]) -> bool {
    let ends = ends(bytes);
    ends.contains("\"pir\"") && MAGIC.is_match(&ends)
}

pub fn read(source: &Source) -> Result<Model, String> {
    let text = source.text();
    // Every op has a list of results.
    within_limit(text.matches("\"O\"").count())?;
    let (block, error) = json::parse(&text);
    if block.ops.is_empty() {
        return Err(error.map_or("is a PIR program with no ops".into(), |error| format!("is damaged PIR: {error}")));
    }
    let mut builder = Builder::new(super::PIR.id);
    let version: Option<u32> = VERSION.captures(&ends(source.bytes())).and_then(|found| found[1].parse().ok());
    builder.description = version.map_or("Paddle PIR".into(), |version| format!("Paddle PIR version {version}"));
    builder.add_property("PIR version", version.map(|version| version.to_string()).unwrap_or_default());
    // The file names no release. These are the ones known to write each version of PIR.
    builder.writer_version = Some(if version >= Some(4) { Version(3, 3, 0) } else { Version(3, 0, 0) });
    let is_whole = error.is_none();
    builder.problems.extend(error.map(|error| Problem::damaged(format!("The end of the program is lost: {error}."))));

    let (values, weights, changed_from_inside) = Default::default();
    let mut reader = Reader { builder, values, weights, changed_from_inside, reads_left: source.bytes().len() };
    reader.block(block, GraphId::MAIN);
    if reader.reads_left == 0 {
        return Err("passes long lists of tensors to far more ops than any real model does".into());
    }
    let Reader { mut builder, weights, changed_from_inside, .. } = reader;
    assemble::list_ends(&mut builder);
    // Records have no names, so they can only be matched with the complete list of parameters.
    if is_whole {
        params::attach(&mut builder, source, &weights.into_values().collect::<Vec<_>>());
    }
    lower::all(&mut builder, Dialect::PIR);
    for op in builder.ops.iter_mut().filter(|op| op.output(0).is_some_and(|array| changed_from_inside.contains(&array)))
    {
        op.lowering = Lowering::Opaque;
    }
    Ok(builder.finish())
}

struct Reader {
    builder: Builder,
    /// The tensor of each value, or the tensors of a vector.
    values: FxHashMap<i64, Vec<TensorId>>,
    weights: BTreeMap<String, TensorId>,
    /// Arrays that a branch or a loop writes to without handing them back.
    changed_from_inside: FxHashSet<TensorId>,
    /// One number can stand for a long vector, so a small file can describe a huge graph.
    reads_left: usize,
}

impl Reader {
    fn block(&mut self, block: Block, graph: GraphId) {
        let arguments = block.args.iter().flat_map(|argument| self.define(graph, argument)).collect();
        self.builder.graph_mut(graph).inputs = arguments;
        for (index, op) in block.ops.into_iter().enumerate() {
            if let Some(op) = self.op(op, graph) {
                let id = self.builder.add_op(graph, op);
                self.builder.op_mut(id).index = index as u32;
            }
        }
    }

    fn define(&mut self, graph: GraphId, definition: &Definition) -> Vec<TensorId> {
        let id = definition.id;
        let tensors = match &definition.value_type {
            ValueType::Null => Vec::new(),
            _ if id == 0 => Vec::new(),
            ValueType::Vector(items) => {
                items.iter().enumerate().map(|(at, item)| self.tensor(graph, format!("%{id}[{at}]"), item)).collect()
            }
            single => vec![self.tensor(graph, format!("%{id}"), single)],
        };
        self.values.insert(id, tensors.clone());
        tensors
    }

    fn tensor(&mut self, graph: GraphId, name: String, value_type: &ValueType) -> TensorId {
        let id = self.builder.add_tensor(graph, name);
        let tensor = self.builder.tensor_mut(id);
        match value_type {
            ValueType::Dense(dtype, dims) => {
                tensor.dtype = *dtype;
                dims.iter().for_each(|dims| tensor.set_sizes(dims.iter().copied()));
            }
            ValueType::Array(dtype) => (tensor.dtype, tensor.container) = (*dtype, Container::Sequence),
            _ => tensor.container = Container::Other,
        }
        id
    }

    /// A value that nothing has defined gives a tensor with no source.
    fn operand(&mut self, graph: GraphId, id: i64) -> &[TensorId] {
        let undefined = || if id == 0 { Vec::new() } else { vec![self.builder.add_tensor(graph, format!("%{id}"))] };
        let tensors = self.values.entry(id).or_insert_with(undefined);
        self.reads_left = self.reads_left.saturating_sub(tensors.len());
        if self.reads_left == 0 { &[] } else { tensors }
    }

    /// Handles `combine` and `split` by renaming alone. False for any other op, and for one that needs to stay.
    fn dissolve(&mut self, source: &PirOp, graph: GraphId) -> bool {
        match (source.name.as_str(), &source.operands[..], &source.results[..]) {
            ("0.combine", operands, [vector]) => {
                let items = operands.iter().filter_map(|&id| self.operand(graph, id).first().copied()).collect();
                self.values.insert(vector.id, items);
                true
            }
            ("0.split", &[vector], results) => {
                let items = self.operand(graph, vector).to_vec();
                let is_unnamed = |&item: &TensorId| self.builder[item].name.ends_with(']');
                if items.len() != results.len() || !items.iter().all(is_unnamed) {
                    return false;
                }
                for (item, result) in items.into_iter().zip(results) {
                    self.builder.tensor_mut(item).name = format!("%{}", result.id);
                    self.values.insert(result.id, vec![item]);
                }
                true
            }
            _ => false,
        }
    }

    fn op(&mut self, source: PirOp, graph: GraphId) -> Option<Op> {
        if self.dissolve(&source, graph) {
            return None;
        }
        let title = match source.name.as_str() {
            "p" => "parameter",
            "0.split" | "0.slice" => "unpack",
            name => name.split_once('.').map_or(name, |(_, title)| title),
        };
        let mut op = Op::new(source.name.clone(), "");
        op.variant = Some(title.to_owned().into());
        op.attributes = source.attributes;
        op.scope = op.attribute("struct_name").and_then(|scope| scope.text()).map(str::to_owned);
        op.attributes.retain(|attribute| attribute.name != "struct_name");
        for (position, &id) in source.operands.iter().enumerate() {
            op.inputs.extend(ports(signature::input_role(title, position), self.operand(graph, id)));
        }
        for block in source.blocks {
            let roles: &[&str] = if title == "if" { &["true_block", "false_block"] } else { &["body"] };
            let role = roles.get(op.subgraphs.len()).copied().unwrap_or("region");
            let inner = self.builder.add_graph(format!("block {}", self.builder.graphs.len()));
            self.block(block, inner);
            op.subgraphs.push((role.into(), inner));
        }
        // What a fetch gives is only its operand again.
        for (position, result) in source.results.iter().enumerate().filter(|_| title != "fetch") {
            op.outputs.extend(ports(signature::output_role(title, position), &self.define(graph, result)));
        }
        if OVERWRITING.contains(&title) {
            self.overwrite(&op, graph, &source.operands);
        }
        self.structure(&mut op, graph, source.persistable);
        Some(op)
    }

    /// An in-place op changes its operand, which later ops may go on reading by the old number.
    fn overwrite(&mut self, op: &Op, graph: GraphId, operands: &[i64]) {
        let position = usize::from(op.title() == "assign_out_");
        let (Some(old), Some(new), Some(&id)) = (op.input(position), op.output(0), operands.get(position)) else {
            return;
        };
        if self.builder[old].graph == graph {
            self.values.insert(id, vec![new]);
        } else if self.builder[old].container == Container::Sequence {
            self.changed_from_inside.insert(old);
        }
    }

    /// Lowers the ops that shape the graph rather than compute.
    fn structure(&mut self, op: &mut Op, graph: GraphId, persistable: bool) {
        let name = ["name", "parameter_name"].iter().find_map(|key| op.attribute(key)?.text()).map(str::to_owned);
        let call = |position: usize| Some(Call { graph: op.subgraphs.get(position)?.1, arguments: Vec::new() });
        op.lowering = match (op.title(), op.output(0), call(0)) {
            ("parameter", Some(tensor), _) => {
                self.builder.tensor_mut(tensor).constant = Some(Constant::Absent);
                self.weights.extend(name.clone().filter(|_| persistable).map(|name| (name, tensor)));
                Lowering::Marker
            }
            // The user feeds a name, and the op turns that into a numbered value.
            ("data" | "feed", Some(value), _) => {
                let input = self.builder.add_numbered_tensor(graph, name.as_deref().unwrap_or("input"));
                let declared = (self.builder[value].dtype, self.builder[value].shape.clone());
                let tensor = self.builder.tensor_mut(input);
                (tensor.dtype, tensor.shape) = declared;
                op.inputs = vec![Port::new("name", input)];
                op.lowering = Semantics::map(Operand::Input(0), Unary::Identity).into();
                return;
            }
            ("fetch" | "shadow_output", ..) => Lowering::Marker,
            ("yield", ..) => {
                // A loop's body yields its condition first, and then one value for each of its arguments.
                let graph = self.builder.graph_mut(graph);
                graph.outputs = op.input_tensors().collect();
                if !graph.inputs.is_empty() && graph.outputs.len() == graph.inputs.len() + 1 {
                    graph.outputs.remove(0);
                }
                Lowering::Marker
            }
            ("if", _, Some(then)) => Semantics::If { condition: Operand::Input(0), then, otherwise: call(1) }.into(),
            ("while", _, Some(body)) => {
                let carried = (1..op.inputs.len()).map(Operand::Input).collect();
                Semantics::While { carried, body: body.graph, test: None }.into()
            }
            ("unpack", ..) => {
                let first = op.attribute("index").and_then(|index| usize::try_from(index.int()?).ok()).unwrap_or(0);
                let mut plan = Plan::default();
                let items = (first..op.inputs.len()).take(op.outputs.len());
                let copies = items.map(|item| plan.push(Semantics::Copies { input: Operand::Input(item) })).collect();
                plan.with_outputs(copies).into()
            }
            _ => return,
        };
        op.name = name.unwrap_or_default();
    }
}

/// A port for each tensor of a value, or an empty one.
fn ports(role: Label, tensors: &[TensorId]) -> Vec<Port> {
    match tensors {
        [] => vec![Port::new(role, None)],
        _ => tensors.iter().map(|&tensor| Port::new(role.clone(), tensor)).collect(),
    }
}
