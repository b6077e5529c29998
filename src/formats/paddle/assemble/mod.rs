//! Turns blocks of ops that read and overwrite named variables into graphs where each tensor is written once.

mod control;

use std::collections::BTreeMap;
use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::desc::{Block, Kind, OpDesc, Slot, Var};
use crate::formats::clipped;
use crate::model::{Builder, Constant, Container, GraphId, Lowering, MAX_RANK, Op, Port, TensorId};

/// Files sort slots by name. These come first instead, in this order, so that the data precedes its weights.
const LEADING_INPUTS: [&str; 16] = [
    "Cond",
    "Condition",
    "X",
    "Input",
    "Ids",
    "BBoxes",
    "Y",
    "Filter",
    "W",
    "Index",
    "Start",
    "End",
    "Stop",
    "Scale",
    "Bias",
    "Mean",
];
const LEADING_OUTPUTS: [&str; 11] = [
    "Out",
    "Y",
    "Output",
    "fmha_out",
    "Hidden",
    "Boxes",
    "Anchors",
    "RpnRois",
    "FpnRois",
    "MultiFpnRois",
    "SentenceIds",
];
/// Outputs that update a weight during training, and leave it alone during inference.
const TRAINING_STATE: [&str; 7] =
    ["MeanOut", "VarianceOut", "OutScale", "OutScales", "OutState", "OutAccum", "DropoutState"];

pub const UNREADABLE: &str = "(unreadable)";

/// Stands in for an op that could not be decoded.
pub fn unreadable_op() -> OpDesc {
    OpDesc { op_type: UNREADABLE.into(), ..OpDesc::default() }
}

/// Fills the main graph from block 0. Returns the weights, still without data, sorted by name as files store them.
pub fn build(builder: &mut Builder, blocks: Vec<Block>) -> Vec<TensorId> {
    let (vars, ops): (Vec<_>, Vec<_>) = blocks.into_iter().map(|block| (block.vars, Some(block.ops))).unzip();
    let weights: BTreeMap<_, _> =
        vars.iter().flatten().rev().filter(|var| var.is_weight()).map(|var| (var.name.as_str(), var)).collect();
    let has_feeds = ops.iter().flatten().flatten().any(|op| op.op_type == "feed");
    let mut assembler = Assembler { builder, vars: &vars, ops, frames: Vec::new(), weights: FxHashSet::default() };
    assembler.enter(0, GraphId::MAIN);
    let weights = weights.into_values().map(|var| assembler.add_weight(var)).collect();
    for var in vars.iter().take(1).flatten().filter(|var| var.fed && !has_feeds) {
        let input = assembler.write(&var.name);
        assembler.builder.graph_mut(GraphId::MAIN).inputs.push(input);
    }
    assembler.run(0);
    list_ends(builder);
    weights
}

/// The model's inputs and outputs are its `feed` and `fetch` ops, in the order of their `col`.
pub fn list_ends(builder: &mut Builder) {
    let ends = |title: &str| {
        let mut ops: Vec<_> =
            builder.main().ops.iter().map(|&op| &builder[op]).filter(|op| op.title() == title).collect();
        ops.sort_by_key(|op| op.attribute("col").and_then(|col| col.int()));
        ops.into_iter().filter_map(|op| op.input(0).or(op.output(0))).collect::<Vec<_>>()
    };
    let inputs = [ends("feed"), ends("data")].concat();
    let outputs = [ends("fetch"), ends("fetch_v2")].concat();
    let main = builder.graph_mut(GraphId::MAIN);
    main.inputs.extend(inputs);
    main.outputs = outputs;
}

struct Assembler<'a> {
    builder: &'a mut Builder,
    vars: &'a [Vec<Var>],
    /// Taken when the block is built, so that none is built twice.
    ops: Vec<Option<Vec<OpDesc>>>,
    /// The block being built, after those that enclose it.
    frames: Vec<Frame<'a>>,
    weights: FxHashSet<TensorId>,
}

struct Frame<'a> {
    graph: GraphId,
    declared: FxHashMap<&'a str, &'a Var>,
    /// What each name holds at this point of the block.
    latest: FxHashMap<String, TensorId>,
}

impl<'a> Assembler<'a> {
    fn enter(&mut self, block: usize, graph: GraphId) {
        let declared = self.vars.get(block).into_iter().flatten().map(|var| (var.name.as_str(), var)).collect();
        self.frames.push(Frame { graph, declared, latest: FxHashMap::default() });
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("the main block stays open")
    }

    fn declaration(&self, name: &str) -> Option<&'a Var> {
        self.frames.iter().rev().find_map(|frame| frame.declared.get(name).copied())
    }

    fn kind(&self, name: &str) -> Kind {
        let undeclared = if matches!(name, "@EMPTY@" | "feed" | "fetch") { Kind::Plumbing } else { Kind::Dense };
        self.declaration(name).map_or(undeclared, |var| var.kind)
    }

    fn latest(&self, name: &str) -> Option<TensorId> {
        self.frames.iter().rev().find_map(|frame| frame.latest.get(name).copied())
    }

    fn add_weight(&mut self, var: &Var) -> TensorId {
        let id = self.write_declared(&var.name, Some(var));
        self.builder.tensor_mut(id).constant = Some(Constant::Absent);
        self.weights.insert(id);
        id
    }

    /// A new tensor, which the name means from here on.
    fn write(&mut self, name: &str) -> TensorId {
        self.write_declared(name, self.declaration(name))
    }

    fn write_declared(&mut self, name: &str, var: Option<&Var>) -> TensorId {
        let graph = self.frame().graph;
        // Writes are numbered in the outermost block that has the name, so that a block never sees two alike.
        let earlier = self.frames.iter().find(|frame| frame.latest.contains_key(name)).map(|frame| frame.graph);
        let id = self.builder.add_numbered_tensor(earlier.unwrap_or(graph), name);
        self.builder.tensor_mut(id).graph = graph;
        self.frame().latest.insert(name.to_owned(), id);
        let Some(var) = var else { return id };
        let tensor = self.builder.tensor_mut(id);
        tensor.dtype = var.dtype;
        match var.kind {
            // The declared sizes of a reused name are those of only one of its tensors.
            Kind::Dense if earlier.is_none() => {
                // Every block that writes the name gets a copy.
                let dims = var.dims.iter().filter(|dims| graph == GraphId::MAIN || dims.len() <= MAX_RANK);
                dims.for_each(|dims| tensor.set_sizes(dims.iter().copied()));
            }
            Kind::Dense => {}
            Kind::Array => tensor.container = Container::Sequence,
            Kind::Plumbing | Kind::Other => tensor.container = Container::Other,
        }
        id
    }

    /// None for an array that nothing has been written to. Any other unwritten name gives a tensor with no source.
    fn read(&mut self, name: &str) -> Option<TensorId> {
        self.latest(name).or_else(|| (self.kind(name) == Kind::Dense).then(|| self.write(name)))
    }

    fn run(&mut self, block: usize) {
        let ops = self.ops.get_mut(block).and_then(Option::take).unwrap_or_default();
        // A cut takes the first ops of a Paddle Lite file. A box for each would bury the rest.
        let lost = ops.iter().position(|desc| desc.op_type != UNREADABLE).unwrap_or(0);
        for (index, mut desc) in ops.into_iter().enumerate().skip(lost) {
            sort_slots(&mut desc.inputs, &LEADING_INPUTS);
            sort_slots(&mut desc.outputs, &LEADING_OUTPUTS);
            let sub_block = self.sub_block(&desc);
            let mut op = Op::new(mem::take(&mut desc.op_type), "");
            op.attributes = mem::take(&mut desc.attributes);
            op.notes = mem::take(&mut desc.notes);
            op.scope = desc.scope.take();
            if desc.is_damaged {
                op.mark_damaged();
            }
            match sub_block {
                Some(block) => self.control(&mut op, &desc, block),
                None => self.connect(&mut op, &desc),
            }
            if matches!(op.title(), "feed" | "data" | "fetch" | "fetch_v2") {
                op.lowering = Lowering::Marker;
            }
            let graph = self.frame().graph;
            let id = self.builder.add_op(graph, op);
            self.builder.op_mut(id).index = index as u32;
        }
    }

    /// Each slot's variables with its role, but for the runtime's own holders.
    fn operands<'s>(&self, slots: &'s [Slot]) -> Vec<(&'s str, &'s String)> {
        let all = slots.iter().flat_map(|(role, names)| names.iter().map(move |name| (clipped(role), name)));
        all.filter(|(_, name)| self.kind(name) != Kind::Plumbing).collect()
    }

    fn connect(&mut self, op: &mut Op, desc: &OpDesc) {
        let is_write_back = op.op_type == "write_back";
        for (role, name) in self.operands(&desc.inputs) {
            // Only the source of a `write_back` is read; its other inputs just order it after their writers.
            let tensor = if is_write_back && !role.starts_with("Src") { self.latest(name) } else { self.read(name) };
            op.inputs.push(Port::new(role.to_owned(), tensor));
        }
        for (role, name) in self.operands(written_slots(&op.op_type, desc)) {
            if op.op_type == "write_to_array" {
                op.inputs.push(Port::new("Array", self.latest(name)));
            }
            let keeps_weight =
                TRAINING_STATE.contains(&role) && self.latest(name).is_some_and(|t| self.weights.contains(&t));
            op.outputs.push(Port::new(role.to_owned(), (!keeps_weight).then(|| self.write(name))));
        }
        // Some runtimes insist that a slot exists, even when it is empty.
        let empty = desc.outputs.iter().filter(|(_, names)| names.is_empty());
        op.outputs.extend(empty.map(|(role, _)| Port::new(role.clone(), None)));
    }
}

/// Paddle Lite's `write_back` lists its destination among its inputs.
fn written_slots<'s>(op_type: &str, desc: &'s OpDesc) -> &'s [Slot] {
    let destination = |(role, names): &&Slot| role.starts_with("Dst") && !names.is_empty();
    match op_type {
        "write_back" => desc.inputs.iter().find(destination).map_or(&[], std::slice::from_ref),
        _ => &desc.outputs,
    }
}

fn sort_slots(slots: &mut [Slot], leading: &[&str]) {
    slots.sort_by_key(|(role, _)| {
        leading.iter().position(|name| name.eq_ignore_ascii_case(role)).unwrap_or(leading.len())
    });
}
