//! One model as the matcher sees it: a single graph, in an order that does not depend on the file's.

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::boundary::{Boundary, Trial};
use super::constants;
use super::kind::{self, hash};
use super::reading::Reading;
use crate::analysis::Analysis;
use crate::model::{Category, Lowering, Model, OpId, TensorId};
use crate::shapes::Place;

pub(super) struct Side<'a> {
    pub analysis: &'a Analysis,
    pub model: &'a Model,
    pub reading: Reading<'a>,
    /// Depth first from the outputs, each op after its sources. Ops that only mark a constant or an input are left out.
    pub order: Vec<OpId>,
    nodes: Vec<Node>,
    trial: Trial,
    /// What each sub-graph's input is given.
    arguments: FxHashMap<TensorId, TensorId>,
    /// By tensor, which of its writer's results it is.
    pub slots: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Tier {
    /// Convolutions and products, which survive every conversion.
    Layer,
    /// Anything else that computes on activations.
    Work,
    /// Rearranges, casts or quantises an activation.
    Passage,
    /// Computes sizes or prepares constants.
    Arithmetic,
}

pub(super) struct Node {
    /// The ops and model inputs that it reads. For an op on activations, only those that give activations.
    pub sources: Vec<Place>,
    pub tier: Tier,
    pub category: Category,
    /// Its type within one format, and its meaning across two.
    pub kind: u64,
    /// Of its first result: the number of elements, and a hash of the sizes.
    pub volume: Option<i64>,
    pub shape: u64,
    /// Of its largest constant: the number of elements, and a hash of those that no transposition moves.
    pub weight_count: u64,
    pub weight_print: Option<u64>,
}

impl Node {
    pub fn computes(&self) -> bool {
        matches!(self.tier, Tier::Layer | Tier::Work)
    }

    pub fn source_ops(&self) -> impl DoubleEndedIterator<Item = OpId> + '_ {
        self.sources.iter().filter_map(|source| if let Place::Op(op) = source { Some(*op) } else { None })
    }
}

impl Index<OpId> for Side<'_> {
    type Output = Node;

    fn index(&self, op: OpId) -> &Node {
        &self.nodes[op.index()]
    }
}

impl<'a> Side<'a> {
    pub fn new(analysis: &'a Analysis, boundary: &Boundary, which: usize, is_across: bool) -> Self {
        let model = &*analysis.model;
        // A body's own inputs, such as a loop's counter, come first.
        let given = model
            .graphs
            .iter()
            .filter_map(|graph| Some(graph.inputs.iter().rev().zip(model[graph.owner?].inputs.iter().rev())));
        let arguments = given.flatten().filter_map(|(&input, port)| Some((input, port.tensor?))).collect();
        let mut slots = vec![0; model.tensors.len()];
        for (slot, port) in model.ops.iter().flat_map(|op| op.outputs.iter().enumerate()).rev() {
            if let Some(tensor) = port.tensor {
                slots[tensor.index()] = slot;
            }
        }
        let trial = boundary.trials[which].clone();
        let mut side = Self {
            analysis,
            model,
            reading: Reading::new(analysis),
            order: Vec::new(),
            nodes: Vec::new(),
            trial,
            arguments,
            slots,
        };
        let mut prints = FxHashMap::default();
        side.nodes = model.op_ids().map(|op| side.node(op, is_across, &mut prints)).collect();
        let writers = boundary.outputs.iter().filter_map(|pair| model[pair[which]?].producer);
        side.order = side.depth_first(writers.chain(model.op_ids()));
        side
    }

    /// The op or the model input that a tensor comes from. None for a constant.
    pub fn source(&self, tensor: TensorId) -> Option<Place> {
        let passed_on = std::iter::successors(Some(tensor), |tensor| self.arguments.get(tensor).copied());
        let tensor = passed_on.take(crate::model::MAX_NESTING).last()?;
        match self.model[tensor].producer.filter(|&op| !self.is_marker(op)) {
            Some(op) => Some(Place::Op(op)),
            None => self.model[tensor].is_input.then_some(Place::Tensor(tensor)),
        }
    }

    fn is_marker(&self, op: OpId) -> bool {
        let is_constant = |tensor: TensorId| self.model[tensor].constant.is_some();
        matches!(self.model[op].lowering, Lowering::Marker) || self.model[op].output(0).is_some_and(is_constant)
    }

    /// At the trial values. A size that depends on the inputs' values is None.
    pub fn sizes(&self, tensor: TensorId) -> Option<Vec<Option<i64>>> {
        Some(self.analysis.shapes[tensor].shape.as_ref()?.sizes().map(|size| self.trial.value(size)).collect())
    }

    fn node(&self, id: OpId, is_across: bool, prints: &mut FxHashMap<TensorId, Option<u64>>) -> Node {
        let (op, category) = (&self.model[id], self.reading.category(id));
        let tier = match category {
            _ if op.output_tensors().next().is_some()
                && !op.output_tensors().any(|tensor| self.reading.is_activation(tensor)) =>
            {
                Tier::Arithmetic
            }
            Category::Layer => Tier::Layer,
            Category::Shape | Category::Quantization => Tier::Passage,
            _ => Tier::Work,
        };
        let owned = op.subgraphs.iter().map(|(_, graph)| &self.model[*graph]).filter(|graph| graph.owner == Some(id));
        let read = op.input_tensors().chain(owned.flat_map(|graph| graph.outputs.iter().copied()));
        let followed = read.filter(|&tensor| tier == Tier::Arithmetic || self.reading.is_activation(tensor));
        let sources: Vec<_> = followed.filter_map(|tensor| self.source(tensor)).collect();
        let sizes = op.output_tensors().next().and_then(|tensor| self.sizes(tensor));
        let count = |tensor: &TensorId| self.model[*tensor].element_count();
        let weight = constants::weights(&self.reading, id).map(|(_, tensor)| tensor).max_by_key(count);
        let weight_count = weight.as_ref().and_then(count).unwrap_or(0);
        let kind = match is_across {
            // A bias is no partner for the scalar in an activation that a converter has spelt out.
            true => hash((kind::meaning(&self.reading, id), category == Category::Arithmetic && weight_count > 1)),
            false => hash((&op.op_type, &op.variant)),
        };
        Node {
            tier,
            category,
            kind,
            volume: sizes.as_deref().and_then(super::sizes::volume),
            shape: hash(&sizes),
            weight_count,
            weight_print: weight
                .and_then(|tensor| *prints.entry(tensor).or_insert_with(|| constants::print(self.model, tensor))),
            sources,
        }
    }

    fn depth_first(&self, roots: impl Iterator<Item = OpId>) -> Vec<OpId> {
        let mut seen = vec![false; self.nodes.len()];
        let (mut order, mut stack) = (Vec::with_capacity(self.nodes.len()), Vec::new());
        for root in roots.filter(|&op| !self.is_marker(op)) {
            stack.push((root, false));
            while let Some((op, is_ready)) = stack.pop() {
                if is_ready {
                    order.push(op);
                } else if !std::mem::replace(&mut seen[op.index()], true) {
                    stack.push((op, true));
                    let sources = self[op].source_ops().chain(self.fed_by(op));
                    stack.extend(sources.rev().map(|source| (source, false)));
                }
            }
        }
        order
    }

    /// Its sources, then the ops that give it sizes and constants. Shape arithmetic does not count as reading an
    /// activation, since a converter may have folded it away.
    pub fn fed_by(&self, op: OpId) -> impl DoubleEndedIterator<Item = OpId> + '_ {
        let is_arithmetic = |op: OpId| self[op].tier == Tier::Arithmetic;
        let writers = self.model[op].inputs.iter().filter_map(|port| self.model[port.tensor?].producer);
        let sources = self[op].source_ops().filter(move |_| !is_arithmetic(op));
        sources.chain(writers.filter(move |&writer| is_arithmetic(writer) && !self.is_marker(writer)))
    }
}
