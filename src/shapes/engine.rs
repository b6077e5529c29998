//! Walks the graphs, runs each op's plan and records the results.

use std::rc::Rc;

use super::inputs::Symbols;
use super::order::Order;
use super::step::Step;
use super::value::MAX_VALUES;
use super::*;
use crate::model::{Container, Form, GraphId, MAX_NESTING, MAX_RANK, Tensor};

/// Loops are inferred more than once, and nest. No op is inferred much more often than this, on average.
const PASSES_PER_OP: usize = 64;

pub(super) struct Engine<'a> {
    pub model: &'a Model,
    pub result: Inference,
    pub symbols: Symbols,
    pub reach: Reach,
    sizes: &'a InputSizes,
    order: Rc<[Vec<OpId>]>,
    depth: usize,
    passes_left: usize,
}

impl<'a> Engine<'a> {
    pub fn new(model: &'a Model, sizes: &'a InputSizes) -> Self {
        let Order { ops, cyclic } = Order::of(model);
        let result = Inference {
            tensors: Vec::with_capacity(model.tensors.len()),
            ops: vec![Facts::default(); model.ops.len()],
            origins: Vec::new(),
            cyclic,
            departs_from_file: sizes.departs_from(model),
        };
        let passes_left = model.ops.len() * PASSES_PER_OP + 10_000;
        let (symbols, reach) = Default::default();
        Self { model, result, symbols, reach, sizes, order: ops.into(), depth: 0, passes_left }
    }

    pub fn run(mut self) -> Inference {
        let model = self.model;
        for id in model.tensor_ids() {
            let info = self.initial(id);
            self.result.tensors.push(info);
        }
        for input in model.inputs() {
            let tensor = &model[input];
            let shape = self.symbols.input_shape(model, input, self.sizes);
            let unknown =
                shape.is_none().then_some(Unknown { place: Place::Tensor(input), reason: Reason::Undeclared });
            let info =
                self.declared_as(input, Info { shape, unknown, dependence: Dependence::Values, ..typed(tensor) });
            self.store(input, info, Unknown { place: Place::Tensor(input), reason: Reason::DependsOnValues });
        }
        for graph in model.graph_ids().filter(|&graph| model[graph].owner.is_none()) {
            self.run_ops(graph);
        }
        self.result
    }

    /// Infers a graph with its inputs bound to `arguments`, and gives its outputs. None where it nests too deeply.
    pub fn call(&mut self, graph: GraphId, arguments: Vec<Info>, reach: Reach, unknown: Unknown) -> Option<Vec<Info>> {
        let cost = self.model.graphs.get(graph.index())?.ops.len() + 1;
        self.passes_left =
            self.passes_left.checked_sub(cost).filter(|_| self.depth < MAX_NESTING && graph != GraphId::MAIN)?;
        for (&input, argument) in self.model[graph].inputs.iter().zip(arguments) {
            self.store(input, argument, unknown);
        }
        let outer_reach = self.reach;
        (self.reach, self.depth) = (outer_reach.max(reach), self.depth + 1);
        self.run_ops(graph);
        (self.reach, self.depth) = (outer_reach, self.depth - 1);
        Some(self.model[graph].outputs.iter().map(|&output| self.result[output].clone()).collect())
    }

    /// What is known before any op runs.
    fn initial(&mut self, id: TensorId) -> Info {
        let tensor = &self.model[id];
        let unknown = |reason| Unknown { place: tensor.producer.map_or(Place::Tensor(id), Place::Op), reason };
        let reason = match (&tensor.constant, tensor.producer) {
            (Some(_), _) if !tensor.is_input => return self.constant(id, unknown(Reason::Undeclared)),
            (_, Some(_)) => Reason::Cycle,
            _ if tensor.is_input => Reason::Undeclared,
            _ => Reason::NoSource,
        };
        Info { unknown: Some(unknown(reason)), dependence: Dependence::Values, ..typed(tensor) }
    }

    fn constant(&mut self, id: TensorId, unknown: Unknown) -> Info {
        let tensor = &self.model[id];
        let shape = tensor.shape.as_ref().map(|dims| dims.iter().map(|dim| Dim::from(dim.fixed())).collect());
        let is_small = tensor.element_count().is_some_and(|count| count <= MAX_VALUES as u64);
        let values =
            is_small.then(|| tensor.small_values()).flatten().map(|all| all.into_iter().map(Value::from).collect());
        self.settle(id, Info { shape, values, ..typed(tensor) }, unknown)
    }

    fn run_ops(&mut self, graph: GraphId) {
        for &op in &self.order.clone()[graph.index()] {
            self.run_op(op);
        }
    }

    fn run_op(&mut self, id: OpId) {
        let op = &self.model[id];
        let mut facts = Facts { reach: self.reach, ..Facts::default() };
        let unknowns = op
            .input_tensors()
            .filter_map(|input| self.result[input].unknown)
            .filter(|unknown| unknown.reason != Reason::NotFollowed);
        let inherited = unknowns.min_by_key(|unknown| unknown.reason != Reason::Failed);
        let here = |reason| Unknown { place: Place::Op(id), reason };
        let chosen = match &op.lowering {
            Lowering::Late(choose) => choose(&op.inputs.iter().map(|port| self.form(port.tensor)).collect::<Vec<_>>()),
            _ => None,
        };
        let plan = match &op.lowering {
            Lowering::Marker => return self.pass_through_marker(id, facts),
            Lowering::Plan(plan) => Some(plan),
            Lowering::Late(_) | Lowering::Opaque => chosen.as_ref(),
        };
        let (results, missing) = match plan {
            Some(plan) => (Step::run_plan(self, id, plan, &mut facts, inherited), here(Reason::NotFollowed)),
            None if matches!(op.lowering, Lowering::Opaque) => (self.visit_subgraphs(id), here(Reason::NoRule)),
            None => (self.visit_subgraphs(id), inherited.unwrap_or(here(Reason::NoRule))),
        };

        let inputs = || op.input_tensors().map(|input| &self.result[input]);
        let layout = plan.and_then(|plan| plan.layout).or_else(|| inputs().find_map(|input| input.layout));
        let basis = inputs().map(|input| input.basis).max().unwrap_or_default().min(Basis::FromDeclared);
        let may_give_sizes = |input: &Info| {
            input.dependence == Dependence::Values
                && (input.rank() < Some(2) || input.dtype.is_some_and(|dtype| !dtype.is_float()))
        };
        let loose = inherited.unwrap_or_else(|| match plan.and_then(|plan| plan.steps.last()) {
            Some(Semantics::If { .. } | Semantics::Either { .. }) => here(Reason::BranchesDiffer),
            Some(Semantics::Loop { .. } | Semantics::While { .. } | Semantics::Scan { .. }) => {
                here(Reason::ChangesInLoop)
            }
            _ if inputs().any(may_give_sizes) => here(Reason::DependsOnValues),
            _ => inputs().find_map(Info::why_unknown).unwrap_or(here(Reason::TooComplex)),
        });
        let mut results = results.into_iter();
        for port in &op.outputs {
            let result = results.next().flatten();
            let Some(output) = port.tensor else { continue };
            let mut info =
                result.unwrap_or(Info { unknown: Some(missing), dependence: Dependence::Values, ..Info::default() });
            info.layout = if op.subgraphs.is_empty() { layout } else { info.layout.or(layout) };
            info.basis = info.basis.max(basis).min(Basis::FromDeclared);
            let info = self.fall_back_on_declared(output, info);
            self.store(output, info, loose);
        }
        facts.plan = chosen.map(Box::new);
        self.result.ops[id.index()] = facts;
    }

    /// A marker's inputs and constants are known already. One that fetches a tensor under another name copies it.
    fn pass_through_marker(&mut self, id: OpId, facts: Facts) {
        let model = self.model;
        let unknown = Unknown { place: Place::Op(id), reason: Reason::Undeclared };
        for output in
            model[id].output_tensors().filter(|&output| !model[output].is_input && model[output].constant.is_none())
        {
            let copied = model[id].input_tensors().next().map(|input| self.result[input].clone());
            let info =
                copied.unwrap_or(Info { unknown: Some(unknown), dependence: Dependence::Values, ..Info::default() });
            let info = self.fall_back_on_declared(output, info);
            self.store(output, info, unknown);
        }
        self.result.ops[id.index()] = facts;
    }

    /// The graphs of an op that is not understood still get shapes, from what their inputs declare.
    fn visit_subgraphs(&mut self, id: OpId) -> Vec<Option<Info>> {
        let model = self.model;
        let unknown = Unknown { place: Place::Op(id), reason: Reason::NoRule };
        for &(_, graph) in model[id].subgraphs.iter().filter(|(_, graph)| model[*graph].owner == Some(id)) {
            let blank = Info { unknown: Some(unknown), dependence: Dependence::Values, ..Info::default() };
            let arguments =
                model[graph].inputs.iter().map(|&input| self.fall_back_on_declared(input, blank.clone())).collect();
            self.call(graph, arguments, Reach::Sometimes, unknown);
        }
        Vec::new()
    }

    fn form(&self, tensor: Option<TensorId>) -> Form {
        tensor.map(|tensor| self.result[tensor].form()).unwrap_or_default()
    }

    fn fall_back_on_declared(&mut self, id: TensorId, mut info: Info) -> Info {
        let tensor = &self.model[id];
        info.dtype = info.dtype.or(tensor.dtype);
        let (Some(unknown), Some(declared)) = (info.unknown, &tensor.shape) else { return info };
        // Downstream of a fault the file's shapes are as suspect as the op, and a side output's are often dummies.
        // Where a rank is open, the file's is its writer's guess.
        if matches!(
            unknown.reason,
            Reason::Failed | Reason::NoSource | Reason::Cycle | Reason::NotFollowed | Reason::RankOpen
        ) {
            return info;
        }
        let is_stale = self.result.departs_from_file;
        let size = |dim: &DeclaredDim| match dim {
            DeclaredDim::Fixed(size) if !is_stale => (*size).into(),
            DeclaredDim::Named(name) => self.symbols.declared(name, unknown),
            _ => self.symbols.fresh(unknown),
        };
        let shape = Some(declared.iter().map(size).collect());
        self.declared_as(id, Info { shape, unknown: None, basis: Basis::Declared, ..info })
    }

    /// Wraps a declared type in the container that the tensor is declared as.
    fn declared_as(&self, id: TensorId, info: Info) -> Info {
        match self.model[id].container {
            Container::Tensor => info,
            Container::Sequence => {
                let sequence = Sequence { length: Dim::UNKNOWN, item: info.clone(), items: None };
                Info { shape: None, unknown: None, sequence: Some(sequence.into()), ..info }
            }
            Container::Other => Info {
                shape: None,
                unknown: Some(Unknown { place: Place::Tensor(id), reason: Reason::NotFollowed }),
                ..info
            },
        }
    }

    fn store(&mut self, id: TensorId, info: Info, unknown: Unknown) {
        self.result.tensors[id.index()] = self.settle(id, info, unknown);
    }

    /// Gives each new size an origin, and a fresh symbol if it is unknown or negative.
    fn settle(&mut self, tensor: TensorId, mut info: Info, unknown: Unknown) -> Info {
        let is_new = |axis: &Axis| axis.derived || axis.origin.is_none() || axis.size.is_unknown();
        match &info.shape {
            Some(shape) if shape.len() > MAX_RANK => {
                return Info {
                    shape: None,
                    values: None,
                    unknown: Some(Unknown { reason: Reason::TooComplex, ..unknown }),
                    ..info
                };
            }
            Some(shape) if shape.iter().any(is_new) => {
                let settle = |(position, axis): (usize, &Axis)| {
                    if !is_new(axis) {
                        return axis.clone();
                    }
                    let is_no_size = axis.size.is_unknown() || axis.size.int().is_some_and(|size| size < 0);
                    let size = if is_no_size { self.symbols.fresh(unknown) } else { axis.size.clone() };
                    self.result.origins.push(Origin {
                        tensor,
                        axis: position,
                        size: size.clone(),
                        parent: axis.origin,
                    });
                    Axis {
                        size,
                        role: axis.role,
                        origin: Some(OriginId(self.result.origins.len() as u32 - 1)),
                        derived: false,
                    }
                };
                info.shape = Some(shape.iter().enumerate().map(settle).collect());
            }
            None if info.sequence.is_none() => info.unknown = info.unknown.or(Some(unknown)),
            _ => {}
        }
        info
    }
}

fn typed(tensor: &Tensor) -> Info {
    Info { dtype: tensor.dtype, layout: tensor.layout, ..Info::default() }
}
