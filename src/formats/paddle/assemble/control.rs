//! Ops that run a sub-block. A sub-block reads and writes its parent's variables; here the writes become results.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::desc::{Kind, OpDesc};
use super::{Assembler, written_slots};
use crate::model::{
    AttributeValue, Call, GraphId, MAX_NESTING, Op, Operand, Plan, Port, Problem, Semantics, SequenceOp, TensorId, Type,
};

impl Assembler<'_> {
    /// The block that the op runs, if that can be built here.
    pub(super) fn sub_block(&mut self, desc: &OpDesc) -> Option<usize> {
        let index = desc.sub_block()?;
        let block = Some(index).filter(|&block| self.ops.get(block).is_some_and(Option::is_some));
        let cause = match block {
            Some(block) if self.frames.len() <= MAX_NESTING => return Some(block),
            Some(block) => {
                // Otherwise every op that leads to these blocks would look through them again.
                self.reachable(block).into_iter().for_each(|block| self.ops[block] = None);
                format!("lies deeper than the limit of {MAX_NESTING} levels")
            }
            None => "is missing, or is already run by another op".into(),
        };
        let message = format!("Block {index}, which a {} op runs, {cause}.", desc.op_type);
        self.builder.problems.push(Problem::damaged(message));
        None
    }

    pub(super) fn control(&mut self, op: &mut Op, desc: &OpDesc, block: usize) {
        for (role, name) in self.operands(&desc.inputs) {
            // Beside the condition, the op lists all that its block mentions, even what the block itself first writes.
            let tensor = if role.starts_with("Cond") { self.read(name) } else { self.latest(name) };
            op.inputs.extend(tensor.map(|tensor| Port::new(role.to_owned(), tensor)));
        }
        let results = self.results(desc, block);
        let mut plan = Plan::default();
        let slots = op.inputs.iter().enumerate().filter_map(|(slot, port)| Some((port.tensor?, slot))).collect();
        let before: Vec<_> = results.iter().map(|name| self.value_before(op, &slots, &mut plan, name)).collect();

        let graph = self.builder.add_graph(format!("block {block}"));
        self.enter(block, graph);
        if op.op_type == "while" {
            let carried = results.iter().map(|name| self.write(name)).collect();
            self.builder.graph_mut(graph).inputs = carried;
        }
        self.run(block);
        let outputs = results.iter().map(|name| self.latest(name).unwrap_or_else(|| self.write(name))).collect();
        self.builder.graph_mut(graph).outputs = outputs;
        self.frames.pop();

        op.outputs = results.iter().map(|name| Port::new("Out", self.write(name))).collect();
        op.subgraphs.push(("sub_block".into(), graph));
        for attribute in op.attributes.iter_mut().filter(|attribute| attribute.name == "sub_block") {
            attribute.value = AttributeValue::Graph(graph);
        }
        if let Some(plan) = lower(&op.op_type, plan, graph, before) {
            op.lowering = plan.into();
        }
    }

    /// The names that the block writes and its parent can see.
    fn results(&self, desc: &OpDesc, block: usize) -> Vec<String> {
        let listed: FxHashSet<_> = desc.outputs.iter().flat_map(|(_, names)| names).collect();
        let ops = self.reachable(block).into_iter().flat_map(|block| self.ops[block].iter().flatten());
        let written = ops.flat_map(|op| self.operands(written_slots(&op.op_type, op))).map(|(_, name)| name);
        let is_visible = |name: &&String| match self.latest(name) {
            Some(tensor) => !self.weights.contains(&tensor),
            None => listed.contains(name) && self.declaration(name).is_some(),
        };
        written.unique().filter(is_visible).cloned().collect()
    }

    /// The block and those that it runs, at any depth, as far as they are not built yet.
    fn reachable(&self, block: usize) -> Vec<usize> {
        let (mut pending, mut seen, mut found) = (vec![block], FxHashSet::from_iter([block]), Vec::new());
        while let Some(block) = pending.pop() {
            let Some(Some(ops)) = self.ops.get(block) else { continue };
            found.push(block);
            pending.extend(ops.iter().filter_map(OpDesc::sub_block).filter(|&inner| seen.insert(inner)));
        }
        found
    }

    /// What the name holds if the block does not run.
    fn value_before(&self, op: &mut Op, slots: &FxHashMap<TensorId, usize>, plan: &mut Plan, name: &str) -> Operand {
        match self.latest(name) {
            Some(tensor) => Operand::Input(slots.get(&tensor).copied().unwrap_or_else(|| {
                op.inputs.push(Port::new("Previous", tensor));
                op.inputs.len() - 1
            })),
            None if self.kind(name) == Kind::Array => {
                plan.push(SequenceOp::Construct { items: Vec::new(), dtype: Type::Unknown })
            }
            None => Operand::Absent,
        }
    }
}

fn lower(op_type: &str, mut plan: Plan, graph: GraphId, before: Vec<Operand>) -> Option<Plan> {
    let call = Call { graph, arguments: Vec::new() };
    match op_type {
        "while" => Some(plan.then(Semantics::While { carried: before, body: graph, test: None })),
        "subgraph" => Some(plan.then(Semantics::Call(call))),
        "conditional_block" | "conditional_block_infer" => {
            let ran = plan.push(Semantics::If { condition: Operand::Input(0), then: call, otherwise: None });
            for (position, before) in before.into_iter().enumerate() {
                let result = match before {
                    Operand::Absent => ran.result(position),
                    _ => plan.push(Semantics::Either {
                        selector: Operand::Input(0),
                        choices: vec![before, ran.result(position)],
                    }),
                };
                plan.outputs.push(result);
            }
            Some(plan)
        }
        _ => None,
    }
}
