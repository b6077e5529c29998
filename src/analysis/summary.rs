//! How much of a model is understood.

use std::fmt;

use super::{Analysis, Gap, gap};
use crate::model::{Lowering, TensorId};
use crate::shapes::{Basis, Place, Reach, Reason, Unknown};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub ops: usize,
    /// Ops with no shape rule, or with an operand of unknown shape: the rules could say nothing about them.
    pub unchecked_ops: usize,
    /// Why, apart from those that lie behind a fault.
    pub gaps: Vec<Gap>,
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
        let mut causes = Vec::new();
        for id in model.op_ids() {
            let (op, facts) = (&model[id], &shapes[id]);
            summary.broadcasts += usize::from(facts.stretching().is_some());
            summary.reductions += usize::from(facts.axes.is_some());
            if facts.reach == Reach::Never || matches!(op.lowering, Lowering::Marker) {
                continue;
            }
            let blind = op.input_tensors().filter(is_followed).find(|&input| shapes[input].shape.is_none());
            let no_rule =
                shapes.plan(model, id).is_none().then_some(Unknown { place: Place::Op(id), reason: Reason::NoRule });
            summary.unchecked_ops += usize::from(blind.is_some() || no_rule.is_some());
            causes.extend(blind.map_or(no_rule, |input| shapes[input].unknown));
            for output in op.output_tensors().filter(is_followed) {
                summary.shapes += 1;
                summary.known_shapes +=
                    usize::from(shapes[output].shape.is_some() && shapes[output].basis != Basis::Declared);
            }
        }
        Self { gaps: gap::tally(model, causes.into_iter()), ..summary }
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
