//! Links `If` and `While` to their sub-graphs, whose tensors they bind by name.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Reader;
use crate::formats::flatbuffer::Table;
use crate::model::*;

const INPUT_ALIASES: usize = 2;
const OUTPUT_ALIASES: usize = 3;
const UPDATES: usize = 4;

pub struct Pending<'a> {
    pub op: OpId,
    pub parameter: Table<'a>,
}

type Bindings<'a> = FxHashMap<Cow<'a, str>, Operand>;

impl<'a> Reader<'a> {
    pub fn link_control_flow(&mut self) {
        let graphs: FxHashMap<_, _> =
            self.model.graph_ids().skip(1).map(|id| (self.model[id].name.clone(), id)).collect();
        for Pending { op, parameter } in std::mem::take(&mut self.control) {
            let is_if = self.model[op].op_type == "If";
            let roles = if is_if { ["then", "else"] } else { ["cond", "body"] };
            let linked = [0, 1].map(|slot| {
                let name = parameter.get::<Cow<str>>(slot)?;
                let graph = graphs.get(name.as_ref()).copied();
                match graph {
                    Some(graph) => self.model.op_mut(op).subgraphs.push((roles[slot].into(), graph)),
                    None => self.damage.add(|| format!("sub-graph \"{name}\" is used, but is not in the file")),
                }
                graph
            });
            // Binding visits every input and output of the graphs, and many ops may share them.
            let graphs = linked.iter().flatten().map(|&graph| &self.model[graph]);
            let ports = graphs.flat_map(|graph| graph.inputs.iter().chain(&graph.outputs));
            if self.buffer.charge(ports.map(|&id| self.model[id].name.len()).sum(), parameter.position()).is_none() {
                return;
            }
            let plan = match linked {
                [Some(then), Some(otherwise)] if is_if => self.branches(parameter, [then, otherwise]),
                [Some(test), Some(body)] => Some(self.tensorflow_loop(parameter, test, body)),
                [None, Some(body)] if !is_if && !parameter.has(0) => Some(self.onnx_loop(op, body)),
                _ => None,
            };
            self.model.op_mut(op).lowering = plan.map_or(Lowering::Opaque, Lowering::Plan);
        }
    }

    fn call(&self, graph: GraphId, bindings: &Bindings) -> Call {
        let argument = |&id: &TensorId| bindings.get(self.model[id].name.as_str()).cloned().unwrap_or_default();
        Call { graph, arguments: self.model[graph].inputs.iter().map(argument).collect() }
    }

    fn output_positions(&self, graph: GraphId) -> FxHashMap<&str, usize> {
        self.model[graph].outputs.iter().enumerate().map(|(at, &id)| (self.model[id].name.as_str(), at)).collect()
    }

    fn branches(&mut self, parameter: Table, graphs: [GraphId; 2]) -> Option<Plan> {
        // Each entry names one result in both branches, so the branches list their outputs in that order.
        let results = name_lists(parameter, OUTPUT_ALIASES);
        for (side, graph) in graphs.into_iter().enumerate().filter(|_| !results.is_empty()) {
            let positions = self.output_positions(graph);
            let output =
                |names: &Vec<Cow<str>>| Some(self.model[graph].outputs[*positions.get(names.get(side)?.as_ref())?]);
            self.model.graph_mut(graph).outputs = results.iter().map(output).collect::<Option<_>>()?;
        }
        let bindings = input_bindings(parameter);
        let [then, otherwise] = graphs.map(|graph| self.call(graph, &bindings));
        Some(Semantics::If { condition: Operand::Input(0), then, otherwise: Some(otherwise) }.into())
    }

    fn onnx_loop(&mut self, op: OpId, body: GraphId) -> Plan {
        let inputs = &mut self.model.op_mut(op).inputs;
        for (port, role) in inputs.iter_mut().zip(["trip_count", "condition"]) {
            port.role = role.into();
        }
        let carried = (2..inputs.len()).map(Operand::Input).collect();
        Semantics::Loop { trip_count: Operand::Input(0), condition: Operand::Input(1), carried, body }.into()
    }

    /// The graphs need not take or give the loop's variables in any order, so one pass through the loop stands for
    /// all: a variable keeps the sizes that this pass leaves unchanged.
    fn tensorflow_loop(&self, parameter: Table, test: GraphId, body: GraphId) -> Plan {
        let mut plan = Plan::default();
        let mut bindings = input_bindings(parameter);
        let updates: Vec<[Cow<str>; 2]> =
            name_lists(parameter, UPDATES).into_iter().filter_map(|pair| pair.try_into().ok()).collect();
        for [_, variable] in &updates {
            if let Some(operand) = bindings.get_mut(variable) {
                // Its first value is not the only one.
                *operand = plan.push(Semantics::formula(Category::Control, [Output::like(operand.clone())]));
            }
        }
        let selector = plan.push(Semantics::Call(self.call(test, &bindings)));
        let results = plan.push(Semantics::Call(self.call(body, &bindings)));
        let positions = self.output_positions(body);
        let sources: FxHashMap<_, _> = updates.iter().map(|[source, variable]| (variable, source)).collect();
        let variables: FxHashMap<_, _> = updates.iter().map(|[source, variable]| (source, variable)).collect();
        let outputs = parameter.vector::<Cow<str>>(OUTPUT_ALIASES).iter().map(|name| {
            let before = bindings.get(variables.get(&name).copied().unwrap_or(&name)).cloned();
            let after = positions.get(sources.get(&name).copied().unwrap_or(&name).as_ref());
            match (before, after.map(|&position| results.result(position))) {
                (Some(before), Some(after)) => {
                    plan.push(Semantics::Either { selector: selector.clone(), choices: vec![before, after] })
                }
                (before, _) => before.unwrap_or_default(),
            }
        });
        let outputs = outputs.collect();
        plan.with_outputs(outputs)
    }
}

fn name_lists<'a>(parameter: Table<'a>, slot: usize) -> Vec<Vec<Cow<'a, str>>> {
    parameter.vector::<Table>(slot).iter().map(|list| list.vector(0).iter().collect()).collect()
}

fn input_bindings(parameter: Table) -> Bindings {
    let lists = name_lists(parameter, INPUT_ALIASES).into_iter().enumerate();
    lists.flat_map(|(slot, names)| names.into_iter().map(move |name| (name, Operand::Input(slot)))).collect()
}
