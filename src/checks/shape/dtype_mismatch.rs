//! The `dtype-mismatch` rule.

use itertools::Itertools;

use super::Remedy;
use crate::checks::{Context, Finding, Rule};
use crate::model::{Clash, DType, TensorId};

pub static RULE: Rule = Rule {
    name: "dtype-mismatch",
    what: "Operands that must share an element type have different ones, or an index, a shape or a condition has a type that the op does not take.",
    why: "Most runtimes refuse the op, some with only a shape error. TNN does not check, and reads integers as floats. \
          Exponents, conditions and the biases of quantised ops are spared.",
    example: "float32 activations times an int64 attention mask.",
    fix: "Cast one operand to the other's type.",
    messages: &[
        "bound to different types",
        "has inconsistent type",
        "must be consistent",
        "input1->type != input2->type",
    ],
    check,
};

fn check(context: &Context) -> Vec<Finding> {
    context.conflicts(&RULE, Clash::Dtype, |_, conflict| {
        let typed = conflict.sides.iter().filter_map(|side| Some((side.tensor?, context.shapes[side.tensor?].dtype?)));
        // Integers give way to floats, and then a constant to an activation, and a narrow type to a wide one.
        let precedence = |&(tensor, dtype): &(TensorId, DType)| {
            (dtype != DType::Bool, dtype.is_float(), context.shapes[tensor].dependence, dtype.bits())
        };
        let help = match typed.minmax_by_key(precedence).into_option() {
            Some(((tensor, from), (_, to))) if from != to => {
                format!("Cast {} from {from} to {to}.", context.quoted(tensor))
            }
            _ => RULE.fix.into(),
        };
        (format!("needs operands of one type, but {}", conflict.detail), Remedy::Rewire(help))
    })
}
