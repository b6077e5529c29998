//! The ranks of tensors at and after a fault. Inference gives them no shape, but a valid model must declare a rank.

use rustc_hash::FxHashMap;

use crate::model::{Model, OpId, Operand, Semantics, TensorId};
use crate::shapes::Inference;

pub struct Ranks<'a> {
    model: &'a Model,
    inference: &'a Inference,
    past_fault: FxHashMap<TensorId, usize>,
}

impl<'a> Ranks<'a> {
    pub fn new(model: &'a Model, inference: &'a Inference) -> Self {
        let mut ranks = Self { model, inference, past_fault: FxHashMap::default() };
        for &op in &model.main().ops {
            let Some(output) = model[op].output(0).filter(|&output| inference[output].shape.is_none()) else {
                continue;
            };
            let mut steps = inference.steps(model, op).iter().filter(|step| !matches!(step, Semantics::Require { .. }));
            if let Some(rank) =
                steps.try_fold(None, |earlier, step| ranks.of_step(op, step, earlier).map(Some)).flatten()
            {
                ranks.past_fault.insert(output, rank);
            }
        }
        ranks
    }

    pub fn of(&self, tensor: TensorId) -> Option<usize> {
        let declared = || self.model[tensor].shape.as_ref().map(Vec::len);
        self.inference[tensor].rank().or_else(declared).or_else(|| self.past_fault.get(&tensor).copied())
    }

    /// Where it is the same whatever the sizes are.
    fn of_step(&self, op: OpId, step: &Semantics, earlier: Option<usize>) -> Option<usize> {
        let input = |operand: &Operand| match operand {
            Operand::Input(slot) => self.model[op].input(*slot),
            _ => None,
        };
        let rank = |operand: &Operand| if let Operand::Step(..) = operand { earlier } else { self.of(input(operand)?) };
        match step {
            Semantics::Map { input, .. }
            | Semantics::Along { input, .. }
            | Semantics::Pad { input, .. }
            | Semantics::Transpose { input, .. }
            | Semantics::Reduce { input, keep_dims: true, .. } => rank(input),
            Semantics::Conv(conv) => rank(&conv.input),
            Semantics::Pool(pool) => rank(&pool.input),
            Semantics::Resize(resize) => rank(&resize.input),
            Semantics::Matrix { .. } => Some(2),
            Semantics::Elementwise { operands, .. } | Semantics::Concat { inputs: operands, new_axis: false, .. } => {
                operands.iter().try_fold(0, |highest, operand| Some(rank(operand)?.max(highest)))
            }
            Semantics::MatMul { left, right, .. } => {
                let (left, right) = (rank(left)?, rank(right)?);
                (left.min(right) >= 2).then_some(left.max(right))
            }
            Semantics::Reshape { shape: Operand::Ints(sizes), .. } => Some(sizes.len()),
            Semantics::Reshape { shape, .. } => Some(self.inference[input(shape)?].values.as_ref()?.len()),
            _ => None,
        }
    }
}
