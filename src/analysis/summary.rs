//! How much of a model is understood.

use std::fmt;

use super::Analysis;
use crate::model::{Lowering, TensorId};
use crate::shapes::{Basis, Reach};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub ops: usize,
    /// Ops with no shape rule, or with an operand of unknown shape: the rules could say nothing about them.
    pub unchecked_ops: usize,
    /// Op results that are tensors.
    pub shapes: usize,
    /// Those whose rank is inferred. A size in one may still depend on values.
    pub known_shapes: usize,
    /// Ops that stretch an operand.
    pub broadcasts: usize,
    /// Ops that reduce or normalise along axes.
    pub reductions: usize,
}

impl Summary {
    pub(super) fn of(Analysis { model, shapes, .. }: &Analysis) -> Self {
        let mut summary = Self { ops: model.ops.len(), ..Self::default() };
        let is_followed = |tensor: &TensorId| shapes[*tensor].is_followed();
        for id in model.op_ids() {
            let (op, facts) = (&model[id], &shapes[id]);
            summary.broadcasts += usize::from(facts.stretching().is_some());
            summary.reductions += usize::from(facts.axes.is_some());
            if facts.reach == Reach::Never || matches!(op.lowering, Lowering::Marker) {
                continue;
            }
            let is_blind = op.input_tensors().filter(is_followed).any(|input| shapes[input].shape.is_none());
            summary.unchecked_ops += usize::from(is_blind || shapes.plan(model, id).is_none());
            for output in op.output_tensors().filter(is_followed) {
                summary.shapes += 1;
                summary.known_shapes +=
                    usize::from(shapes[output].shape.is_some() && shapes[output].basis != Basis::Declared);
            }
        }
        summary
    }
}

/// `all 743 shapes known`, or `700 of 743 shapes known`.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known_shapes == self.shapes {
            true => write!(f, "all {} shapes known", self.shapes),
            false => write!(f, "{} of {} shapes known", self.known_shapes, self.shapes),
        }
    }
}
