//! The `dtype-mismatch` rule.

use itertools::Itertools;

use crate::checks::{Context, Finding, Rule};
use crate::model::{Clash, DType};

pub static RULE: Rule = Rule {
    name: "dtype-mismatch",
    what: "Operands that must share an element type have different ones.",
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
    context.conflicts(&RULE, Clash::Dtype, |op, conflict| {
        let typed =
            context.model[op].input_tensors().filter_map(|tensor| Some((tensor, context.shapes[tensor].dtype?)));
        let by_width = |(_, dtype): &(_, DType)| (*dtype != DType::Bool, dtype.is_float(), dtype.bits());
        let help = match typed.minmax_by_key(by_width).into_option() {
            Some(((tensor, narrow), (_, wide))) if narrow != wide => {
                format!("Cast {} from {narrow} to {wide}.", context.quoted(tensor))
            }
            _ => RULE.fix.into(),
        };
        (format!("needs operands of one type, but {}", conflict.detail), help)
    })
}
